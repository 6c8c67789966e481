# Columns as numbers. R itself reads only what as.numeric() does. How people spell numbers (91%,
# 0,5, n/a) is known to one parser, in Python, whose verdict on a column is a "reading": for each
# row a `number`, or a `problem`, which is "text" or the end of a refusal's sentence.

# Named columns as doubles.
read_numbers <- function(table, columns) {
  readings <- readings_of(table, columns)
  lapply(setNames(nm = columns), function(column) {
    reading <- readings[[column]]
    first <- which(!is.na(reading$problem))[1]
    if (!is.na(first)) {
      refuse(
        glue("Column {quoted(column)} holds {quoted(as_label(table$columns[[column]][first]))} "),
        glue("in row {as_label(table$rows[first])}"),
        number_problem(as.character(reading$problem[first]))
      )
    }
    reading$number
  })
}

number_problem <- function(problem) {
  correct <- "Correct it, or leave it empty if the run was lost."
  switch(
    problem,
    text = paste(", which is not a number.", correct),
    unread = paste(
      ", which R does not read as a number.",
      correct,
      "For percent signs or decimal commas, make the column numeric, as",
      "read.csv(dec = \",\") does, or install the varsplit command, which reads them."
    ),
    problem
  )
}

is_numeric_column <- function(column, table) {
  !any(readings_of(table, column, ask = FALSE)[[1]]$problem %in% c("text", "unread"))
}

# A table from Python brings its readings. For any other, the command is asked where R is at a loss.
readings_of <- function(table, columns, ask = TRUE) {
  readings <- lapply(setNames(nm = columns), function(column) {
    if (column %in% names(table$readings)) {
      table$readings[[column]]
    } else {
      plain_reading(table$columns[[column]])
    }
  })
  if (ask && any(vapply(readings, function(reading) "unread" %in% reading$problem, TRUE))) {
    text <- Filter(Negate(is.numeric), table$columns[columns])
    asked <- command_readings(text, table$rows)
    readings[names(asked)] <- asked
  }
  readings
}

plain_reading <- function(values) {
  if (is.numeric(values) || is.logical(values)) {
    return(list(number = as.double(values)))
  }
  text <- as_label(values)
  number <- suppressWarnings(as.numeric(text))
  unread <- is.na(number) & !is.nan(number) & !text %in% c(NA, "NA")
  list(number = number, problem = ifelse(unread, "unread", NA))
}

# NULL where the command is not installed.
command_readings <- function(columns, rows) {
  command <- Sys.which("varsplit")
  if (!nzchar(command)) {
    return(NULL)
  }
  question <- withr::local_tempfile()
  cells <- list(rows = rows, columns = unname(lapply(columns, as_label)))
  jsonlite::write_json(cells, question, na = "null")
  answer <- withr::local_tempfile()
  if (system2(command, "numbers", stdin = question, stdout = answer, stderr = FALSE) != 0) {
    return(NULL)
  }
  readings <- lapply(jsonlite::read_json(answer), function(reading) {
    text <- lapply(reading, function(cells) as.character(unlist(cells)))
    list(number = as.numeric(text$number), problem = replace(text$problem, text$problem == "", NA))
  })
  setNames(readings, names(columns))
}

# Squares and fourth powers of larger scores overflow.
check_magnitude <- function(scores, rows) {
  for (column in names(scores)) {
    huge <- which(is.finite(scores[[column]]) & abs(scores[[column]]) > 1e60)
    if (length(huge) > 0) {
      refuse(glue(
        "Column {quoted(column)} holds {format(scores[[column]][huge[1]])} in row ",
        "{rows[huge[1]]}, beyond the limit of 1e60. Leave it empty if the run diverged."
      ))
    }
  }
  scores
}
