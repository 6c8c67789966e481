# data.frame() without its checks, which cost more than most estimators here.
table_of <- function(...) {
  columns <- Filter(Negate(is.null), list(...))
  columns <- do.call(
    c,
    lapply(seq_along(columns), function(i) {
      if (is.list(columns[[i]])) as.list(columns[[i]]) else columns[i]
    })
  )
  rows <- if (any(lengths(columns) == 0)) 0 else max(lengths(columns))
  list2DF(lapply(columns, function(column) rep_len(unname(column), rows)))
}

stack_tables <- function(tables) {
  tables <- Filter(Negate(is.null), tables)
  if (length(tables) == 0) {
    return(NULL)
  }
  columns <- names(tables[[1]])
  for (table in tables) {
    if (!identical(names(table), columns)) check_columns(table, columns, "A table to be stacked")
  }
  list2DF(lapply(setNames(nm = columns), function(column) {
    unlist(lapply(tables, .subset2, column), use.names = FALSE)
  }))
}

# A fault here is the package's, not the user's.
check_columns <- function(table, columns, title) {
  faults <- list(
    `has the unknown` = setdiff(names(table), columns),
    `lacks the` = setdiff(columns, names(table)),
    `repeats the` = names(table)[duplicated(names(table))]
  )
  for (fault in names(Filter(length, faults))) {
    stop(title, " ", fault, " column ", listing(quoted(faults[[fault]])), ".", call. = FALSE)
  }
}

without_columns <- function(table, columns) table[!names(table) %in% columns]

add_note <- function(note, where, text) {
  text <- rep_len(text, length(note))
  where <- which(where & !is.na(text))
  note[where] <- ifelse(is.na(note[where]), text[where], paste0(note[where], "; ", text[where]))
  note
}
