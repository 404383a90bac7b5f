# The arguments of robustness(), with the model's formula taken apart.
with_model_formula <- function(given) {
  if (inherits(given$data, "formula")) given[c("data", "outcome")] <- given[c("outcome", "data")]
  formula <- given$outcome
  if (!inherits(formula, "formula")) return(given)
  if (!is.null(given$terms)) stop("The formula names the terms, so leave out `terms`.", call. = FALSE)
  if (length(formula) != 3 || !is.name(formula[[2]])) {
    stop("A formula has the outcome's name on its left, as in income ~ sex * age.", call. = FALSE)
  }
  right <- formula[[3]]
  if ("|" %in% all.names(right)) {
    stop("For fixed effects of persons, leave out the bar and set `model = \"within\"`.", call. = FALSE)
  }
  given$outcome <- as.character(formula[[2]])
  if (identical(right, 1)) return(given)
  terms <- formula_terms(right)
  # R would fit another model to these than the one with an intercept and all main effects.
  written <- stats::terms(stats::as.formula(call("~", right)))
  if (!attr(written, "intercept") || sum(attr(written, "order") == 1) < length(terms$columns)) {
    stop("The model keeps its intercept and the main effects of an interaction, as in a * b.", call. = FALSE)
  }
  given$terms <- as.list(c(terms$columns, terms$pairs))
  if (length(terms$categorical)) given$categorical <- as.list(c(given$categorical, terms$categorical))
  given
}

coef.pybridge_robustness <- function(object, ...) stats::setNames(object$estimate, object$term)

tidy.pybridge_robustness <- function(x, ...) {
  data.frame(
    term = x$term, unweighted = x$unweighted, estimate = x$estimate, std.error = x$std_error,
    statistic = x$estimate / x$std_error, p.value = x$p_value, conf.low = x$conf_low, conf.high = x$conf_high
  )
}

as.svrepdesign.pybridge_robustness <- function(design, data = NULL, by = "id", ...) {
  replicate_design(attr(design, "tables")$model_weights, attr(design, "overview")$wave, data, by)
}
