# What all results can do. A result is its main table, with the rest in attributes.

bare <- function(x) list2DF(unclass(x)[names(x)])

"[.pybridge" <- function(x, ...) bare(x)[...]

tidy.pybridge <- function(x, ...) bare(x)

glance.pybridge <- function(x, ...) attr(x, "overview")

summary.pybridge <- function(object, ...) attr(object, "summary")

summary.pybridge_backtest <- function(object, ...) attr(object, "tables")$means

print.pybridge <- function(x, digits = 3, ...) {
  notes <- setdiff(attr(x, "notes"), attr(x, "findings"))
  show_result(attr(x, "heading"), attr(x, "findings"), attr(x, "summary"), as.character(notes), digits, ...)
  invisible(x)
}

show_result <- function(heading, findings, table, notes, digits, ...) {
  writeLines(c(heading, "", if (length(findings)) c(strwrap(findings, exdent = 2), "")))
  print(table, digits = digits, row.names = FALSE, ...)
  writeLines(c("", strwrap(notes, exdent = 2)))
}

# Python draws the chart, so that it is the same as in the explorer and in reports.
plot.pybridge <- function(x, chart = NULL, main = NULL, scale = NULL, metric = NULL, ...) {
  options <- Filter(Negate(is.null), list(scale = scale, metric = metric))
  picture <- call_python("picture", python_result(x), chart, main, as_dictionary(options))
  grid::grid.newpage()
  grid::grid.raster(png::readPNG(picture, native = TRUE))
  invisible(x)
}

as.svrepdesign.pybridge_weights <- function(design, data = NULL, by = "id", ...) {
  replicate_design(bare(design), attr(design, "overview")$wave, data, by)
}

# The variance is the mean squared distance of the replicates' estimates from the full sample's.
replicate_design <- function(table, wave, data, by) {
  if (is.null(table[["wave"]])) table$wave <- wave
  replicates <- grep("^replicate_[0-9]+$", names(table), value = TRUE)
  if (!length(replicates)) stop("These weights have no replicates. Ask for them with `replicates = 200`.", call. = FALSE)
  variables <- table[setdiff(names(table), replicates)]
  if (!is.null(data)) {
    keys <- c("id", "wave")[seq_along(by)]
    key_of <- function(columns) do.call(paste, c(unname(lapply(columns, as_key)), sep = "\r"))
    if (anyDuplicated(key_of(data[by]))) {
      stop("`data` has several rows for one person. Name its wave column too, as in by = c(\"pid\", \"year\").", call. = FALSE)
    }
    rows <- match(key_of(table[keys]), key_of(data[by]))
    if (anyNA(rows)) stop(sum(is.na(rows)), " weighted rows are not in `data`. Check `by`.", call. = FALSE)
    variables <- cbind(variables, as.data.frame(data)[rows, setdiff(names(data), names(variables)), drop = FALSE])
  }
  survey::svrepdesign(
    variables = variables, repweights = as.matrix(table[replicates]), weights = table$weight, type = "bootstrap",
    scale = 1 / length(replicates), rscales = rep(1, length(replicates)), mse = TRUE, combined.weights = TRUE
  )
}
