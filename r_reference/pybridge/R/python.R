# Starting Python, and calling it.

# This line runs when the package is installed, in its source folder, and so remembers the checkout that it came from.
checkout <- if (file.exists("../../pyproject.toml")) normalizePath("../..", winslash = "/")

# Unless the user has chosen a Python, reticulate makes one with what is required here. The package is never asked for
# by its bare name, since whoever held that name on a public index would then run code beside confidential data.
.onLoad <- function(libname, pkgname) {
  source <- getOption("pybridge.source", if (!is.null(checkout) && dir.exists(checkout)) checkout)
  has_own_python <- !Sys.getenv("RETICULATE_PYTHON") %in% c("", "managed")
  if (is.null(source) || has_own_python || reticulate::py_available()) return(invisible())
  reticulate::py_require(source, python_version = ">=3.11")
}

python_calls <- function() {
  tryCatch(reticulate::import("pybridge.r.calls"), error = function(error) {
    stop(
      "pybridge's Python part could not be started. Set RETICULATE_PYTHON to a Python that has it, or set ",
      "options(pybridge.source = ) to its folder or wheel before library(pybridge). Python said: ",
      conditionMessage(error),
      call. = FALSE
    )
  })
}

# A refusal becomes an error of class "pybridge_refusal", whose field `option` names the option at fault.
call_python <- function(name, ...) {
  reply <- python_calls()[[name]](...)
  if (!is.null(reply$error)) {
    stop(errorCondition(reply$error, option = reply$option, class = c("pybridge_refusal", "simpleError")))
  }
  reply$value
}

# An option's value as Python takes it. reticulate would drop a vector's names, which options such as references need.
plain <- function(value) {
  is_untouched_result <- inherits(value, "pybridge") && identical(bare(value), attr(value, "as_made"))
  if (is_untouched_result && is_alive(attr(value, "python"))) return(attr(value, "python"))
  if (is.data.frame(value)) return(list(pybridge_table = transferable(value)))
  if (inherits(value, "Date")) value <- format(value)
  if (is.factor(value)) value <- stats::setNames(as.character(value), names(value))
  if (is.list(value) || !is.null(names(value))) lapply(as.list(value), plain) else value
}

# reticulate takes an empty list for a Python list.
as_dictionary <- function(values) if (length(values)) values else stats::setNames(list(), character())

progress_bar <- function() {
  bar <- NULL
  started <- Sys.time()
  list(
    update = function(done, total) {
      if (is.null(bar) && difftime(Sys.time(), started, units = "secs") > 1) bar <<- utils::txtProgressBar(style = 3)
      if (!is.null(bar)) utils::setTxtProgressBar(bar, done / max(total, 1))
      NULL
    },
    close = function() if (!is.null(bar)) close(bar)
  )
}
