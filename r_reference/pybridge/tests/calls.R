library(pybridge)
set.seed(1)
grDevices::pdf(NULL)
close_to <- function(one, other) isTRUE(all.equal(unname(one), unname(other), tolerance = 1e-6))

n <- 1500
x <- matrix(rnorm(n * 20), n, dimnames = list(NULL, paste0("x", 1:20)))
y <- rbinom(n, 1, plogis(x[, 1] / 2 + x[, 3]))

# With every control kept, the estimates are glm's.
fit <- rlassologitEffects(x, y, index = 1:2, I3 = 1:20 > 2)
stopifnot(
  close_to(coef(fit), coef(glm(y ~ x, family = binomial()))[2:3]),
  close_to(sqrt(diag(vcov(fit))), tidy(fit)$std.error),
  close_to(confint(fit)[, 1], fit$conf_low),
  confint(fit, joint = TRUE)[, 2] > confint(fit)[, 2],
  confint(fit, level = 0.9)[, 2] < confint(fit)[, 2],
  identical(class(fit[1, ]), "data.frame"),
  any(grepl("x2", capture.output(print(plot(fit, main = "Mine"))))),
  close_to(as.matrix(tidy(fit, conf.level = 0.9, exponentiate = TRUE)[6:7]), exp(confint(fit, level = 0.9))),
  identical(fit$t, fit$coefficients / fit$se)
)

# No control is lost for its name: blank, repeated, or like an id's or a pattern.
x[, 3] <- round(4 * x[, 3])
for (name in c("", "x1", "pid", "x*")) {
  renamed <- x
  colnames(renamed)[3] <- name
  stopifnot(close_to(coef(rlassologitEffects(renamed, y, 1, post = TRUE)), coef(rlassologitEffects(x, y, 1))))
}

# Labels, user-missing values and a factor's order arrive.
data <- data.frame(x[, 1:5], y = y, group = factor(sample(c("b", "a", "c"), n, TRUE), c("c", "b", "a")))
data$educ <- haven::labelled_spss(
  sample(c(1, 2, 3, 4), n, TRUE), c(niedrig = 1, mittel = 2, "h\u00f6her" = 3), na_values = 4, label = "Bildung"
)
fit <- estimate_effects(data, "y", c("educ", "group"), references = c(educ = "mittel"))
stopifnot(
  identical(fit$term, c("educ=niedrig", "educ=h\u00f6her", "group=b", "group=a")),
  fit$label[1] == "Bildung: niedrig",
  fit$n == sum(unclass(data$educ) != 4)
)

refusal <- tryCatch(estimate_effects(data, "y", "edu"), error = identity)
stopifnot(inherits(refusal, "simpleError"), grepl("Did you mean educ", conditionMessage(refusal)))

long <- expand.grid(pid = sprintf("%05d", 1:400), year = 2001:2005, stringsAsFactors = FALSE)
long <- long[long$year == 2001 | rnorm(400) + rlogis(2000) < 1.5, ]
run <- backtest(long, "pid", "year", learners = c("recommended", "logit"), sources = panel(long, id = "pid", wave = "year"))
risks <- score(long, "pid", "year", budget = 10)
stopifnot(
  setequal(run$rule, c("own", "latest-available", "life-cycle")),
  summary(plot(run))$auroc[1] > 0.55,
  setequal(plot(risks)$id, long$pid),
  sum(risks$action == "contact") == 10
)
