panel <- function(data, ...) {
  options <- Filter(Negate(is.null), list(...))
  if (length(options) > sum(nzchar(names(options)))) {
    stop("Give each option its name, as in id = \"pid\".", call. = FALSE)
  }
  if (inherits(data, "pybridge_panel")) {
    if (!length(options)) return(data)
    options <- c(options, data$options[setdiff(names(data$options), names(options))])
    data <- data$data
  }
  structure(list(data = data, options = options, loaded = new.env()), class = "pybridge_panel")
}

# A data frame cannot change, so it crosses to Python once. Files can, so they are opened again for each analysis.
python_panel <- function(x) {
  x <- panel(x)
  if (!is.data.frame(x$data) || !is_alive(x$loaded$panel)) {
    x$loaded$panel <- call_python("load_panel", transferable(x$data), as_dictionary(plain(x$options)))
  }
  x$loaded$panel
}

python_panels <- function(panels) {
  if (inherits(panels, c("pybridge_panel", "data.frame"))) panels <- list(panels)
  unname(lapply(panels, python_panel))
}

# Python's objects do not survive saveRDS().
is_alive <- function(object) !is.null(object) && !reticulate::py_is_null_xptr(object)

summary.pybridge_panel <- function(object, ...) as_data_frame(call_python("describe_panel", python_panel(object))$table)

print.pybridge_panel <- function(x, digits = 3, ...) {
  described <- call_python("describe_panel", python_panel(x))
  show_result(described$heading, NULL, as_data_frame(described$table), as.character(described$notes), digits, ...)
  invisible(x)
}
