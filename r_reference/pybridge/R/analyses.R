# `python -m tools.generate` writes this from the declarations; do not edit it.

estimate_effects <- function(data, outcome, treatments, event = NULL,
    interactions = NULL, references = NULL, wild_values = "refuse", groups = NULL,
    variables = NULL, where = NULL, controls = NULL, exclude = NULL, keep = NULL,
    shapes = "flexible", weak_confounders = TRUE, squares = FALSE, pairs = NULL,
    outcome_wave = NULL, weights = NULL, cluster = NULL, strata = NULL,
    independent_rows = FALSE, model = "logit", method = "double-selection",
    penalty = "plug-in", folds = 5, repeats = 3, level = 0.95, seed = 0,
    scale = "log-odds", diagnose = FALSE, at_wave = NULL, from_wave = NULL,
    to_wave = NULL, misses = NULL, controls_at = "treatment", by = NULL,
    beside = NULL, specifications = NULL, benchmark = NULL, benchmark_times = 1.0,
    encoding = NULL, decimal = NULL, day_first = NULL, header = NULL, sheet = NULL,
    kinds = NULL, missing = NULL) {
  given <- with_formula(as.list(environment()))
  run_analysis("effects", given)
}

backtest <- function(data, id = NULL, wave = NULL, responded = NULL,
    covariates = NULL, sources = NULL, learners = NULL, rules = NULL, window = 10,
    waves = NULL, all_pairs = FALSE, model = NULL, top = 0.1, importance = FALSE,
    subgroups = NULL, seed = 0, scheduler = NULL, checkpoints = NULL) {
  given <- as.list(environment())
  run_analysis("backtest", given, c("id", "wave", "responded", "covariates"))
}

forecast <- function(data, horizon = 6, id = NULL, wave = NULL, responded = NULL,
    covariates = NULL, by = NULL, coming_dates = NULL, target = NULL,
    effective = FALSE, probability = 0.9, recruit_every = NULL, design_effect = NULL,
    level = 0.9, seed = 0) {
  given <- as.list(environment())
  run_analysis("forecast", given, c("id", "wave", "responded", "covariates"))
}

score <- function(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL,
    budget = 0, holdout = NULL, arms = NULL, detect = 5, evaluation = NULL,
    strategy = "risk", variables = NULL, answered_within = 3, coming_date = NULL,
    level = 0.95, model = NULL, seed = 0) {
  given <- as.list(environment())
  run_analysis("score", given, c("id", "wave", "responded", "covariates"))
}

monitor <- function(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL,
    day = NULL, by = NULL, level = 0.9, model = NULL, seed = 0) {
  given <- as.list(environment())
  run_analysis("monitor", given, c("id", "wave", "responded", "covariates"))
}

evaluate <- function(data, assignment = NULL, arm = NULL, held_out = NULL,
    wave = NULL, blocks = NULL, exclude = NULL, costs = NULL, variables = NULL,
    by = NULL, level = 0.95, seed = 0) {
  given <- as.list(environment())
  run_analysis("evaluate", given)
}

attrition_weights <- function(data, wave = NULL, since = NULL, by = NULL,
    predictors = NULL, key_variables = NULL, checked_variables = NULL, trim = NULL,
    totals = NULL, totals_file = NULL, previous = NULL, replicates = 0,
    cluster = NULL, strata = NULL, seed = 0) {
  given <- as.list(environment())
  run_analysis("weights", given)
}

response_rates <- function(data, by = NULL, id = NULL, wave = NULL, responded = NULL,
    covariates = NULL) {
  given <- as.list(environment())
  run_analysis("rates", given, c("id", "wave", "responded", "covariates"))
}

representativeness <- function(data, variables = NULL, id = NULL, wave = NULL,
    responded = NULL, covariates = NULL, level = 0.95) {
  given <- as.list(environment())
  run_analysis("representativeness", given, c("id", "wave", "responded", "covariates"))
}

attrition_bias <- function(data, variables = NULL, id = NULL, wave = NULL,
    responded = NULL, covariates = NULL, replicates = 100, weights_by = NULL,
    level = 0.95, folds = 5, predictors = NULL, key_variables = NULL,
    checked_variables = NULL, trim = NULL, totals = NULL, totals_file = NULL,
    previous = NULL, cluster = NULL, strata = NULL, seed = 0) {
  given <- as.list(environment())
  run_analysis("bias", given, c("id", "wave", "responded", "covariates"))
}

release <- function(data, variables = NULL, id = NULL, wave = NULL, responded = NULL,
    covariates = NULL, by = NULL, indicator_variables = NULL,
    no_design_weight = FALSE, predictors = NULL, key_variables = NULL,
    checked_variables = NULL, trim = NULL, totals = NULL, totals_file = NULL,
    previous = NULL, replicates = 100, cluster = NULL, strata = NULL, seed = 0,
    weights_by = NULL, level = 0.95, folds = 5) {
  given <- as.list(environment())
  run_analysis("release", given, c("id", "wave", "responded", "covariates"))
}

robustness <- function(data, outcome, terms = NULL, wave = NULL, model = "wave",
    arm = NULL, since = NULL, family = NULL, event = NULL, references = NULL,
    categorical = NULL, where = NULL, focus = NULL, threshold = NULL, blocks = NULL,
    baseline = NULL, scale = NULL, predictors = NULL, trim = NULL, replicates = 200,
    cluster = NULL, strata = NULL, level = 0.95, seed = 0) {
  given <- with_model_formula(as.list(environment()))
  run_analysis("robustness", given)
}
