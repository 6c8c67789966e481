missing_words <- c(
  "na",
  "n/a",
  "n.a.",
  "nan",
  "-nan",
  "<na>",
  "null",
  "none",
  "missing",
  "-",
  "--",
  "\u2013",
  "\u2014",
  ".",
  "#n/a",
  "#div/0!",
  "#num!",
  "#value!"
)

number_pattern <- function(decimal, grouping) {
  whole <- sprintf("(\\d+|[1-9]\\d{0,2}([%s'\\h]\\d{3})+)", grouping)
  sprintf("^[-+]?(%s([%s]\\d*)?|[%s]\\d+)(e[-+]?\\d+)?$", whole, decimal, decimal)
}

# Which readings each entry of a text column allows: a decimal point, a decimal comma, or both.
scan_numbers <- function(values) {
  typed <- as_label(values)
  text <- chartr("\u2212", "-", tolower(typed))
  text[text %in% missing_words] <- NA
  percent <- !is.na(text) & endsWith(text, "%")
  text[percent] <- sub("\\h*%$", "", text[percent], perl = TRUE)
  special <- c(
    true = 1,
    false = 0,
    inf = Inf,
    "+inf" = Inf,
    "-inf" = -Inf,
    infinity = Inf,
    "-infinity" = -Inf
  )[text]
  open <- !is.na(text) & is.na(special)
  point <- open & grepl(number_pattern(".", ","), text, perl = TRUE)
  comma <- open & grepl(number_pattern(",", "."), text, perl = TRUE)
  list(
    typed = typed,
    text = text,
    percent = percent,
    special = unname(special),
    open = open,
    point = point,
    comma = comma,
    wrong = open & !point & !comma,
    marks = c(".", ",")[c(any(point & !comma), any(comma & !point))]
  )
}

is_numeric_column <- function(values) is.numeric(values) || !any(scan_numbers(values)$wrong)

# Named columns as doubles. "1,234" is read by the decimal mark that the rest of its column, or
# failing that the other columns, can be seen to use.
parse_numbers <- function(columns, rows) {
  textual <- !vapply(columns, is.numeric, TRUE)
  scans <- lapply(columns[textual], scan_numbers)
  marks <- unique(unlist(lapply(scans, `[[`, "marks")))
  columns[textual] <- Map(read_scan, scans, names(scans), MoreArgs = list(rows, marks))
  lapply(columns, as.double)
}

read_scan <- function(scan, column, rows, table_marks) {
  at <- function(where) {
    first <- which(where)[1]
    paste0(quoted(scan$typed[first]), " in row ", rows[first])
  }
  holds <- paste0("Column ", quoted(column), " holds ")
  if (any(scan$wrong)) {
    refuse(glue(
      "{holds}{at(scan$wrong)}, which is not a number. Correct it, or leave it empty if the ",
      "run was lost."
    ))
  }
  if (length(scan$marks) == 2) {
    refuse(glue(
      "{holds}{at(scan$point & !scan$comma)} and {at(scan$comma & !scan$point)}. Use one ",
      "decimal mark throughout."
    ))
  }
  if (any(scan$percent) && any(scan$open & !scan$percent)) {
    refuse(glue(
      "{holds}{at(scan$percent)} and {at(scan$open & !scan$percent)}. Put a percent sign on ",
      "all values or none."
    ))
  }
  mark <- if (length(scan$marks) == 1) scan$marks else table_marks
  has_comma <- grepl(",", scan$text, fixed = TRUE)
  if (length(mark) != 1 && any(has_comma)) {
    refuse(glue(
      "{holds}{at(has_comma)}, where the comma may mark decimals or thousands. Save the ",
      "numbers with a decimal point and no thousands separator."
    ))
  }
  digits <- if (identical(mark, ",")) {
    chartr(",", ".", gsub("[.'\\h]", "", scan$text[scan$open], perl = TRUE))
  } else {
    gsub("[,'\\h]", "", scan$text[scan$open], perl = TRUE)
  }
  replace(scan$special, scan$open, as.numeric(digits) / if (any(scan$percent)) 100 else 1)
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
