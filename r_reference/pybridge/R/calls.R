estimate_effects <- function(data, outcome, treatments, ...) {
  call_python("effects", transferable(data), list(outcome = outcome, treatments = treatments, ...))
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

panel <- function(data, ...) {
  structure(list(data = data, options = list(...)), class = "pybridge_panel")
}

backtest <- function(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL, sources = list(), ...) {
  if (inherits(sources, "pybridge_panel")) sources <- list(sources)
  target <- panel_of(data, id = id, wave = wave, responded = responded, covariates = covariates)
  call_python("backtest", target, list(...), sources = unname(lapply(sources, panel_of)))
}

score <- function(data, id = NULL, wave = NULL, responded = NULL, covariates = NULL, ...) {
  call_python("score", panel_of(data, id = id, wave = wave, responded = responded, covariates = covariates), list(...))
}

run_study <- function(path) {
  call_python("study", path.expand(path), list())
}

panel_of <- function(data, ...) {
  given <- Filter(Negate(is.null), list(...))
  if (!inherits(data, "pybridge_panel")) data <- panel(data)
  data$options[names(given)] <- given
  list(data = transferable(data$data), options = plain(data$options))
}

# reticulate drops a vector's names, which options such as references need.
plain <- function(value) {
  if (inherits(value, "Date")) value <- format(value)
  if (is.list(value) || !is.null(names(value))) lapply(as.list(value), plain) else value
}

call_python <- function(name, data, options, ...) {
  python <- tryCatch(reticulate::import("pybridge.r.calls"), error = function(error) {
    stop("This Python has no pybridge. Install it with pip, and set RETICULATE_PYTHON to that Python.", call. = FALSE)
  })
  if (length(options) > sum(nzchar(names(options)))) {
    stop("Give each option its name, as in controls = \"age\".", call. = FALSE)
  }
  arguments <- c(plain(options), list(...))
  reply <- python$call(name, data, if (length(arguments)) arguments else reticulate::dict())
  if (!is.null(reply$error)) stop(reply$error, call. = FALSE)
  tables <- lapply(reply$tables, function(columns) {
    list2DF(lapply(columns, function(values) replace(as.vector(values), is.nan(values), NA)))
  })
  structure(
    tables[[1]],
    tables = tables[-1], notes = unlist(reply$notes), simulated = reply$simulated,
    class = c(paste0("pybridge_", reply$kind), "pybridge", "data.frame")
  )
}
