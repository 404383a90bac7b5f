bare <- function(x) list2DF(unclass(x)[names(x)])

"[.pybridge" <- function(x, ...) bare(x)[...]

tidy.pybridge <- function(x, ...) bare(x)

summary.pybridge <- function(object, ...) if (inherits(object, "pybridge_effects")) tidy(object) else summary(bare(object))

summary.pybridge_backtest <- function(object, ...) attr(object, "tables")$means

print.pybridge <- function(x, digits = 3, ...) {
  shown <- if ("id" %in% names(x)) bare(x)[seq_len(min(10, nrow(x))), ] else summary(x)
  print(shown, digits = digits, row.names = FALSE, ...)
  writeLines(c("", if (attr(x, "simulated")) "Simulated data.", strwrap(attr(x, "notes"), exdent = 2)))
  invisible(x)
}

coef.pybridge_effects <- function(object, ...) stats::setNames(object$estimate, object$term)

# Scripts written for hdm read these fields.
"$.pybridge_effects" <- function(x, name) {
  column <- switch(name, coefficients = "estimate", se = "std.error", t = "statistic", pval = "p.value")
  if (is.null(column)) x[[name]] else stats::setNames(tidy(x)[[column]], x[["term"]])
}

vcov.pybridge_effects <- function(object, ...) {
  matrix(unlist(attr(object, "tables")$covariance[-1]), nrow(object), dimnames = list(object$term, object$term))
}

confint.pybridge_effects <- function(object, parm = object$term, level = NULL, joint = FALSE, ...) {
  fitted <- round(mean(2 * stats::pt((object$conf_high - object$estimate) / object$std_error, object$df) - 1, na.rm = TRUE), 6)
  if (is.null(level)) level <- fitted
  if (joint && level != fitted) stop("For other simultaneous intervals, fit again with level = ", level, ".", call. = FALSE)
  half <- if (joint) object$joint_high - object$estimate else stats::qt((1 + level) / 2, object$df) * object$std_error
  ends <- cbind(object$estimate - half, object$estimate + half)
  dimnames(ends) <- list(object$term, paste(100 * (1 + c(-1, 1) * level) / 2, "%"))
  ends[parm, , drop = FALSE]
}

tidy.pybridge_effects <- function(x, conf.level = NULL, exponentiate = FALSE, ...) {
  shown <- if (exponentiate) exp else identity
  ends <- unname(shown(confint(x, level = conf.level)))
  data.frame(
    term = x$term, estimate = shown(x$estimate), std.error = x$std_error, statistic = x$estimate / x$std_error,
    p.value = x$p_value, conf.low = ends[, 1], conf.high = ends[, 2], adj.p.value = x$p_adjusted
  )
}

marked <- function(x, title) paste0(title, if (attr(x, "simulated")) " (simulated data)")

plot.pybridge_effects <- function(x, main = marked(x, "Effects"), xlab = "Estimate; thin lines hold for all terms at once",
                                  xlim = range(0, x$joint_low, x$joint_high, na.rm = TRUE), ...) {
  labels <- strtrim(x$label, 50)
  rows <- rev(seq_along(labels))
  old <- graphics::par(mai = c(0.9, max(graphics::strwidth(labels, "inches", cex = 0.8)) + 0.3, 0.5, 0.2))
  on.exit(graphics::par(old))
  plot(NA, xlim = xlim, ylim = c(0.5, length(rows) + 0.5), yaxt = "n", ylab = "", xlab = xlab, main = main, ...)
  graphics::axis(2, rows, labels, las = 1, tick = FALSE, cex.axis = 0.8)
  graphics::abline(v = 0, lty = 2, col = "grey50")
  graphics::segments(x$joint_low, rows, x$joint_high, col = "#0072B2")
  graphics::segments(x$conf_low, rows, x$conf_high, col = "#0072B2", lwd = 3)
  graphics::points(x$estimate, rows, pch = 21, bg = "white", col = "#0072B2")
  invisible(x)
}

plot.pybridge_backtest <- function(x, main = marked(x, "AUROC by wave"), xlab = "Wave", ylab = "AUROC", ...) {
  series <- ifelse(x$rule == "own", x$learner, paste0(x$learner, " from ", x$source, ", ", x$rule))
  waves <- unique(x$wave)
  auroc <- tapply(x$auroc, list(factor(x$wave, waves), factor(series, unique(series))), mean)
  colours <- rep_len(c("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#999999"), ncol(auroc))
  dashes <- 1 + (seq_along(colours) - 1) %/% 7
  graphics::matplot(auroc, type = "o", pch = 20, lty = dashes, col = colours, xaxt = "n",
                    xlab = xlab, ylab = ylab, main = main, ...)
  graphics::axis(1, seq_along(waves), waves)
  graphics::legend("bottomright", colnames(auroc), col = colours, lty = dashes, bty = "n", cex = 0.75)
  invisible(x)
}

plot.pybridge_score <- function(x, main = marked(x, "Risks"), xlab = "Risk of missing the coming wave", ...) {
  graphics::hist(x$risk, seq(0, 1, 0.05), xlab = xlab, main = main, ...)
  invisible(x)
}
