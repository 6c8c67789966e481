# The user's table as plain columns. A reader of files attaches the file's name, hash and row
# numbers as the attribute "varsplit_source", so that messages point into the file.
open_table <- function(table) {
  if (!is.data.frame(table)) {
    refuse("The table must be a data frame; got an object of class ", quoted(class(table)[1]), ".")
  }
  if (nrow(table) == 0) {
    refuse("The table has no rows.")
  }
  check_size(nrow(table), "rows", "rows", "Analyse it in parts.")
  source <- attr(table, "varsplit_source")
  columns <- Filter(function(column) is.atomic(column) && is.null(dim(column)), as.list(table))
  names(columns) <- trim(names(columns))
  added <- grepl(reading_prefix, names(columns))
  readings <- sent_readings(columns[added])
  columns <- columns[!added]
  if (is.null(source)) {
    source <- list(
      name = "a data frame",
      sha256 = digest::digest(lapply(columns, as_label), algo = "sha256", serializeVersion = 2),
      rows = seq_len(nrow(table))
    )
  }
  fill_dittos(list(
    columns = columns,
    readings = readings,
    rows = source$rows,
    input = source[c("name", "sha256")]
  ))
}

# Python sends its reading of a text column "y" in columns such as "varsplit_number:y".
reading_prefix <- "^varsplit_(number|problem):"

sent_readings <- function(columns) {
  parts <- sub(paste0(reading_prefix, "(?s).*"), "\\1", names(columns), perl = TRUE)
  split(setNames(columns, parts), trim(sub(reading_prefix, "", names(columns))))
}

ditto_marks <- c("\"", "''", "\u201c", "\u201d", "\u2033", "\u3003")

# A ditto mark stands for the cell above it.
fill_dittos <- function(table) {
  for (at in which(vapply(table$columns, function(x) is.character(x) || is.factor(x), TRUE))) {
    ditto <- table$columns[[at]] %in% ditto_marks
    if (any(ditto)) {
      above <- cummax(ifelse(ditto, 1, seq_along(ditto)))
      table$columns[[at]] <- table$columns[[at]][above]
      name <- names(table$columns)[at]
      if (name %in% names(table$readings)) {
        table$readings[[name]] <- lapply(table$readings[[name]], `[`, above)
      }
    }
  }
  table
}

keep_rows <- function(table, keep) {
  if (all(keep)) {
    return(table)
  }
  table$columns <- lapply(table$columns, `[`, keep)
  table$readings <- lapply(table$readings, lapply, `[`, keep)
  table$rows <- table$rows[keep]
  table
}

require_labels <- function(labels, column, rows) {
  if (anyNA(labels)) {
    refuse(glue(
      "Column {quoted(column)} is empty in {rows_named(rows[is.na(labels)])}. Fill it in on ",
      "every row (merged cells leave gaps), or delete those rows."
    ))
  }
  labels
}
