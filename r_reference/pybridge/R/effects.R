# The arguments of estimate_effects(), with a formula taken apart: outcome ~ treatments | controls.
with_formula <- function(given) {
  if (inherits(given$data, "formula")) given[c("data", "outcome")] <- given[c("outcome", "data")]
  formula <- given$outcome
  if (!inherits(formula, "formula")) return(given)
  if (!is.symbol(given$treatments)) stop("The formula names the treatments, so leave out `treatments`.", call. = FALSE)
  if (length(formula) != 3 || !is.name(formula[[2]])) {
    stop("A formula has the outcome's name on its left, as in dropout ~ online * education.", call. = FALSE)
  }
  right <- formula[[3]]
  has_controls <- is.call(right) && identical(right[[1]], as.name("|"))
  treatments <- formula_terms(if (has_controls) right[[2]] else right)
  given$outcome <- as.character(formula[[2]])
  given$treatments <- treatments$columns
  given$interactions <- c(given$interactions, treatments$pairs)
  categorical <- treatments$categorical
  if (has_controls) {
    controls <- formula_terms(right[[3]])
    if (length(controls$pairs)) stop("For products of controls, use `pairs =`.", call. = FALSE)
    given$controls <- as.list(c(given$controls, controls$columns))
    categorical <- c(categorical, controls$categorical)
  }
  if (length(categorical)) given$kinds <- replace(as.list(given$kinds), categorical, "categorical")
  given
}

formula_terms <- function(side) {
  if ("." %in% all.names(side)) {
    stop("Name each term, and leave out the dot. For effects, all other columns are controls by default.", call. = FALSE)
  }
  terms <- stats::terms(stats::as.formula(call("~", side)))
  variables <- as.list(attr(terms, "variables"))[-1]
  is_factor <- vapply(variables, function(v) is.call(v) && identical(v[[1]], quote(factor)) && length(v) == 2, NA)
  variables[is_factor] <- lapply(variables[is_factor], `[[`, 2)
  if (!length(attr(terms, "term.labels")) || !all(vapply(variables, is.name, NA))) {
    stop("A formula takes columns and factor(column). Make any other variable in the data first.", call. = FALSE)
  }
  if (any(attr(terms, "order") > 2)) stop("An interaction has two variables, not more.", call. = FALSE)
  columns <- vapply(variables, as.character, "")
  is_in_term <- attr(terms, "factors") > 0
  pairs <- vapply(which(attr(terms, "order") == 2), function(k) paste(columns[is_in_term[, k]], collapse = ":"), "")
  list(columns = columns[rowSums(is_in_term) > 0], pairs = if (length(pairs)) pairs, categorical = columns[is_factor])
}

rlassologitEffects <- function(x, y, index = seq_len(ncol(x)), I3 = NULL, post = TRUE, ...) {
  if (length(dim(x)) != 2) stop("x must be a matrix. In place of a formula, use estimate_effects().", call. = FALSE)
  if (length(y) != nrow(x)) stop("y needs one value for each row of x.", call. = FALSE)
  if (!isTRUE(post)) stop("pybridge always refits after the lasso. Drop post.", call. = FALSE)
  if (!is.data.frame(x)) x <- as.matrix(x)
  rownames(x) <- NULL  # copying model.matrix's into every column would take longer than the fit
  data <- as.data.frame(x)
  names(data) <- columns <- make.unique(names(data))
  treatments <- if (is.character(index)) index else columns[index]
  if (anyNA(treatments)) stop("index must point to columns of x, which has ", ncol(x), ".", call. = FALSE)
  # As in hdm, numbers are taken at face value, even under a name that looks like an id's.
  kinds <- lapply(Filter(function(column) is.numeric(column) && !is.object(column), data), function(column) "numeric")
  controls <- setdiff(columns, c(treatments, unlist(list(...)[c("weights", "cluster", "strata")])))
  outcome <- make.unique(c(columns, "y"))[ncol(x) + 1]
  data[[outcome]] <- if (is.factor(y)) y else as.vector(y)
  estimate_effects(
    data, outcome, treatments, controls = as.list(controls), keep = as.list(columns[I3]), kinds = kinds, ...
  )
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

summary.pybridge_effects <- function(object, ...) tidy(object)

nobs.pybridge_effects <- function(object, ...) as.integer(glance(object)$nobs)
