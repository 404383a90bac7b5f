# What glm, sandwich and survey make of a logit, for the tests to compare with.

plain_logit <- function(x, y) {
  fit <- glm(as.vector(y) ~ x, family = binomial(), control = list(epsilon = 1e-14))
  list(estimate = unname(coef(fit)), model_based = sqrt(diag(vcov(fit))), robust = sqrt(diag(sandwich::sandwich(fit))))
}

survey_logit <- function(x, y, weights, cluster, strata) {
  old <- options(survey.lonely.psu = "adjust")
  on.exit(options(old))
  data <- data.frame(y = as.vector(y), weights = as.vector(weights), cluster = as.vector(cluster), strata = as.vector(strata))
  data$x <- x
  design <- survey::svydesign(ids = ~cluster, strata = ~strata, weights = ~weights, data = data, nest = TRUE)
  fit <- survey::svyglm(y ~ x, design, family = quasibinomial(), control = list(epsilon = 1e-14))
  list(estimate = unname(coef(fit)), covariance = as.vector(vcov(fit)))
}
