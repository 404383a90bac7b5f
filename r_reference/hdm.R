# Runs the real hdm on a design matrix whose first columns are the treatments.

# hdm's logit result omits the controls it chose. So its own functions are run in an environment where the two lassos
# leave their choices behind; nothing else about them changes.
watched <- function(name, inner, record) {
  hdm <- asNamespace("hdm")
  scope <- new.env(parent = hdm)
  for (lasso in c("rlasso", "rlassologit")) local({
    real <- get(lasso, hdm)
    assign(lasso, function(...) {
      call <- sys.call()
      call[[1]] <- real
      fit <- eval(call, parent.frame())
      record(as.vector(fit$index))
      fit
    }, scope)
  })
  one <- get(inner, hdm)
  environment(one) <- scope
  assign(inner, function(...) {
    record(NULL)
    on.exit(message("step done"))
    one(...)
  }, scope)
  all <- get(name, hdm)
  environment(all) <- scope
  all
}

run_hdm <- function(x, y, treatments, kept, logit) {
  y <- as.vector(y)
  treatments <- seq_len(treatments[1])
  logit <- logit[1] == 1
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  always <- if (any(kept == 1)) as.vector(kept == 1)
  choices <- list()
  record <- function(index) {
    last <- length(choices)
    if (is.null(index)) choices[[last + 1]] <<- list() else choices[[last]] <<- c(choices[[last]], list(index))
  }
  loadNamespace("glmnet")
  seconds <- system.time(fit <- suppressWarnings(if (logit) {
    watched("rlassologitEffects.default", "rlassologitEffect", record)(x, y, index = treatments, I3 = always)
  } else {
    watched("rlassoEffects.default", "rlassoEffect", record)(x, y, treatments, "double selection", I3 = always)
  }))

  for_outcome <- for_term <- matrix(FALSE, ncol(x), length(treatments))
  for (term in treatments[lengths(choices) == 2]) {
    others <- seq_len(ncol(x))[-term]
    for_outcome[if (logit) c(term, others) else others, term] <- choices[[term]][[if (logit) 1 else 2]]
    for_term[others, term] <- choices[[term]][[if (logit) 2 else 1]]
  }
  list(
    estimate = unname(fit$coefficients), std_error = unname(fit$se),
    for_outcome = which(for_outcome), for_term = which(for_term),
    converged = if (logit) which(converged_lasso(x, y)$beta != 0) else integer(),
    seconds = seconds[["elapsed"]], processor_seconds = seconds[["user.self"]] + seconds[["sys.self"]],
    versions = sprintf("hdm %s, glmnet %s, R %s", packageVersion("hdm"), packageVersion("glmnet"), getRversion())
  )
}

# hdm's first lasso with glmnet's stopping tolerance at 1e-14 in place of 1e-7.
converged_lasso <- function(x, y) {
  n <- nrow(x)
  penalty <- 0.55 * sqrt(n) * qnorm(1 - 0.05 / max(n, ncol(x) * log(n))) / (2 * n)
  fit <- suppressWarnings(glmnet::glmnet(x, as.vector(y), family = "binomial", lambda = penalty, thresh = 1e-14, maxit = 1e7))
  list(beta = as.vector(fit$beta))
}
