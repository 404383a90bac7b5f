# Tables between R and Python; pybridge/r/transfer.py is the other end.

# A path as it is; a data frame as its columns, with haven's labels and missing values and factors' levels.
transferable <- function(data) {
  if (is.character(data) && length(data) == 1) return(path.expand(data))
  if (!is.data.frame(data)) stop("data must be a data frame, a panel() or the path of a file.", call. = FALSE)
  unname(Map(transferable_column, names(data), unclass(data)))
}

transferable_column <- function(name, column) {
  if (inherits(column, "POSIXlt")) column <- as.POSIXct(column)
  if (is.list(column) || NCOL(column) != 1) {
    stop("Column ", name, " is a list or a matrix. Split it into plain columns.", call. = FALSE)
  }
  own <- function(key) attr(column, key, exact = TRUE)
  labels <- if (!is.factor(column)) own("labels")
  labels <- labels[!is.na(labels)]
  missing <- c(lapply(own("na_values"), rep, 2), if (!is.null(own("na_range"))) list(own("na_range")))
  c(
    list(name = name, label = c(own("label"), "")[[1]], missing = lapply(missing, as.list)),
    list(codes = as.list(unname(labels)), labels = as.list(names(labels))),
    transferable_values(column)
  )
}

transferable_values <- function(column) {
  by_level <- function(type, texts, levels = unique(texts[!is.na(texts)]), sent = enc2utf8(levels)) {
    list(type = type, values = array(as.double(match(texts, levels))), levels = as.list(sent))
  }
  if (is.factor(column)) {
    levels <- levels(column)[!is.na(levels(column))]
    by_level("factor", as.character(column), levels, level_values(levels))
  } else if (inherits(column, "integer64")) {
    by_level("integer64", bit64::as.character.integer64(column))
  } else if (is.character(column)) {
    by_level("text", as.character(unclass(column)))
  } else if (inherits(column, c("Date", "POSIXt"))) {
    # The time on the clock, whatever its zone.
    list(type = "date", values = array(as.double(as.POSIXct(as.POSIXlt(column), tz = "UTC"))))
  } else {
    list(type = "number", values = array(as.double(unclass(column))))
  }
}

# The levels of factor(year) are numbers again. Others stay text, and so do "007" and ids too long for a double.
level_values <- function(levels) {
  numbers <- suppressWarnings(as.double(levels))
  is_number <- is.finite(numbers) & abs(numbers) < 1e15 & (levels == as.character(numbers) | levels == as_key(numbers))
  if (all(is_number) && !anyDuplicated(numbers)) numbers else enc2utf8(levels)
}

# Values as text by which they can be matched, whatever their type.
as_key <- function(values) {
  if (is.factor(values)) values <- level_values(levels(values))[as.integer(values)]
  if (inherits(values, "integer64")) return(bit64::as.character.integer64(values))
  if (is.numeric(values)) sprintf("%.17g", as.double(unclass(values))) else trimws(as.character(values))
}

as_data_frame <- function(columns) {
  vectors <- lapply(columns, function(column) {
    values <- as.vector(column$values)
    values[is.nan(values)] <- NA
    if (!is.null(column$levels)) as.character(unlist(column$levels))[as.integer(values)]
    else if (column$logical) values == 1
    else values
  })
  list2DF(stats::setNames(vectors, vapply(columns, `[[`, "", "name")))
}

# Ids come back in the type in which they went, so that a merge finds them.
with_ids_like <- function(table, ids) {
  if (is.null(ids) || is.null(table[["id"]])) return(table)
  distinct <- ids[!duplicated(ids)]
  rows <- match(as_key(table[["id"]]), as_key(distinct))
  if (!anyNA(rows)) table[["id"]] <- distinct[rows]
  table
}
