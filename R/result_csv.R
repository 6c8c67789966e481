# Numbers get the fewest digits that read back exactly.
csv_number <- function(values) {
  text <- sprintf("%.15g", values)
  inexact <- which(suppressWarnings(as.numeric(text)) != values)
  replace(text, inexact, sprintf("%.17g", values[inexact]))
}

# A spreadsheet would run text that starts like a formula. A leading apostrophe prevents that,
# and the folder's reader takes it off again.
csv_text <- function(values) {
  distinct <- unique(values)
  text <- enc2utf8(distinct)
  risky <- grepl("^'*[-=+@\t\r]", text) & !grepl("^[-+][0-9.]+$", text)
  text[risky] <- paste0("'", text[risky])
  needs_quotes <- grepl("[,\"\r\n]|^NA$", text)
  text[needs_quotes] <- paste0("\"", gsub("\"", "\"\"", text[needs_quotes], fixed = TRUE), "\"")
  text[match(values, distinct)]
}

write_lines <- function(lines, path) writeLines(enc2utf8(lines), path, useBytes = TRUE)

write_table <- function(table, path) {
  fields <- lapply(unname(table), function(column) {
    text <- switch(typeof(column), character = csv_text, double = csv_number, as.character)(column)
    replace(text, is.na(column), "")
  })
  write_lines(
    c(paste(csv_text(names(table)), collapse = ","), do.call(paste, c(fields, sep = ","))),
    path
  )
}

# Lets the reader tell a table that a spreadsheet only saved again from one that was sorted or
# edited. A hash would refuse both.
checksum <- function(column) {
  if (is.character(column)) {
    distinct <- unique(column[!is.na(column)])
    bytes <- vapply(enc2utf8(distinct), function(text) sum(as.double(charToRaw(text))), 1)
    column <- bytes[match(column, distinct)]
  }
  sum((abs(as.double(column)) * seq_along(column))[is.finite(column)])
}
