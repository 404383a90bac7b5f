# A path as it is; a data frame as its columns, with haven's labels and missing values and factors' levels.
transferable <- function(data) {
  if (is.character(data) && length(data) == 1) return(path.expand(data))
  if (!is.data.frame(data)) stop("data must be a data frame or the path of a file.", call. = FALSE)
  unname(Map(transferable_column, names(data), data))
}

transferable_column <- function(name, column) {
  if (is.list(column) || NCOL(column) != 1) {
    stop("Column ", name, " is a list or a matrix. Split it into plain columns.", call. = FALSE)
  }
  own <- function(key) attr(column, key, exact = TRUE)
  labels <- own("labels")
  labels <- labels[!is.na(labels)]
  type <- if (is.factor(column)) "factor" else if (inherits(column, c("Date", "POSIXt"))) "date" else "number"
  if (is.character(column) || inherits(column, "integer64")) type <- "text"
  if (type == "factor") labels <- stats::setNames(as.double(seq_along(levels(column))), levels(column))
  values <- switch(type,
    text = as.list(enc2utf8(replace(as.character(column), is.na(unclass(column)), ""))),
    date = array(as.double(as.POSIXct(column, tz = "UTC"))),
    array(as.double(unclass(column)))
  )
  missing <- c(lapply(own("na_values"), rep, 2), if (!is.null(own("na_range"))) list(own("na_range")))
  list(
    name = name, values = values, type = type, label = c(own("label"), "")[[1]],
    codes = as.list(unname(labels)), labels = as.list(names(labels)), missing = lapply(missing, as.list)
  )
}
