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
  if (is.null(source)) {
    source <- list(
      name = "a data frame",
      sha256 = digest::digest(lapply(columns, as_label), algo = "sha256", serializeVersion = 2),
      rows = seq_len(nrow(table))
    )
  }
  list(columns = columns, rows = source$rows, input = source[c("name", "sha256")])
}

keep_rows <- function(table, keep) {
  table$columns <- lapply(table$columns, `[`, keep)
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
