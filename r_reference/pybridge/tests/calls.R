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

refused <- function(call) conditionMessage(tryCatch(call, error = identity))

# A formula names the treatments, their interactions and the controls, in either order of the arguments.
named <- estimate_effects(data, "y", c("x1", "group"), interactions = "x1:group", controls = c("x2", "x3"))
stopifnot(
  identical(coef(estimate_effects(y ~ x1 * group | x2 + x3, data)), coef(named)),
  identical(coef(estimate_effects(data, y ~ x1 * group, controls = c("x2", "x3"))), coef(named)),
  nobs(named) == n,
  glance(named)$nobs == n,
  grepl("Make any other variable", refused(estimate_effects(y ~ log(x1), data = data))),
  grepl("`level =`", refused(estimate_effects(y ~ x1, data = data, level = 2)))
)

# A factor's levels cross, and not their numbers.
data$kids <- factor(sample(0:2, n, TRUE))
by_kids <- estimate_effects(data, "y", "kids", references = c(kids = 1), controls = "x2", keep = "x2")
stopifnot(
  identical(by_kids$term, c("kids=0", "kids=2")),
  close_to(coef(by_kids), coef(glm(y ~ relevel(kids, "1") + x2, binomial(), data))[2:3])
)

# Ids come back as they went in, each with its own risk.
plain_risk <- risks$risk[order(risks$id)]
number <- as.integer(long$pid)
kinds_of_id <- list(factor(number * 1e5), factor(long$pid, rev(unique(long$pid))), number + 7L)
kinds_of_id <- c(kinds_of_id, list(bit64::as.integer64("9007199254740993") + number, bit64::as.integer64(number)))
for (ids in kinds_of_id) {
  typed <- data.frame(pid = ids, year = factor(long$year))
  scored <- score(panel(typed, id = "pid", wave = "year"))
  person <- number[match(as.character(scored$id), as.character(ids))]
  stopifnot(identical(class(scored$id), class(ids)), close_to(scored$risk[order(person)], plain_risk))
}
stopifnot(identical(summary(panel(typed, id = "pid", wave = "year"))$wave, as.double(2001:2005)))

# A row without an id is treated alike whatever the id's type, and never becomes a person.
without_id <- function(ids) {
  ids[2] <- NA
  tryCatch(nrow(score(data.frame(pid = ids, year = long$year), "pid", "year")), error = function(error) "refused")
}
stopifnot(vapply(c(kinds_of_id, list(long$pid)), function(ids) identical(without_id(ids), without_id(number)), NA))

# Weights become a design of the package survey.
long$score <- rnorm(400)[number]
weights <- attrition_weights(panel(long, id = "pid", wave = "year"), replicates = 20)
last <- long[long$year == 2005, ]
estimate <- survey::svymean(~score, survey::as.svrepdesign(weights, last, by = "pid"))
answers <- last$score[match(weights$id, last$pid)]
means <- vapply(c("weight", paste0("replicate_", 1:20)), function(name) weighted.mean(answers, weights[[name]]), 0)
stopifnot(
  close_to(coef(estimate), means[1]),
  close_to(survey::SE(estimate), sqrt(mean((means[-1] - means[1])^2))),
  close_to(coef(survey::svymean(~score, survey::as.svrepdesign(weights, long, by = c("pid", "year")))), means[1]),
  "weights.csv" %in% basename(save_results(weights, tempfile(), "csv"))
)

# A list that was edited in R is evaluated as edited, and an evaluation steers the next list.
members <- panel(long, id = "pid", wave = "year")
trial <- score(long[long$year < 2005, ], "pid", "year", budget = 150, holdout = 0.5)
as_drawn <- evaluate(members, trial)
trial$action <- c(contact = "hold out", "hold out" = "contact")[trial$action]
stopifnot(
  close_to(evaluate(members, trial)$effect, -as_drawn$effect),
  inherits(score(members, budget = 10, evaluation = as_drawn), "pybridge_score")
)

# A formula names the model of robustness(), whose weights give its coefficients in the package survey.
long$x <- rnorm(nrow(long))
long$kids <- sample(0:2, 400, TRUE)[number]
long$y <- long$score + long$x + rnorm(nrow(long))
long$high <- as.integer(long$y > 0)
members <- panel(long, id = "pid", wave = "year")
last <- long[long$year == 2005, ]
linear <- robustness(y ~ x * factor(kids), members, replicates = 50)
refit <- survey::svyglm(y ~ x * factor(kids), survey::as.svrepdesign(linear, last, by = "pid"))
logit <- robustness(high ~ x, members, model = "pooled", replicates = 50)
pooled <- survey::as.svrepdesign(logit, long, by = c("pid", "year"))
stopifnot(
  close_to(linear$unweighted, coef(lm(y ~ x * factor(kids), last))[-1]),
  close_to(coef(linear), coef(refit)[-1]),
  abs(tidy(linear)$std.error / survey::SE(refit)[-1] - 1) < 0.1,
  close_to(coef(logit), coef(survey::svyglm(high ~ x, pooled, family = quasibinomial()))[-1]),
  close_to(robustness(y ~ 1, members, replicates = 20)$unweighted, mean(last$y))
)
