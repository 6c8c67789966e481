# Numbers get the fewest digits that read back exactly.
csv_number <- function(values) {
  text <- sprintf("%.15g", values)
  inexact <- which(suppressWarnings(as.numeric(text)) != values)
  replace(text, inexact, sprintf("%.17g", values[inexact]))
}

# A spreadsheet would run text that starts like a formula. A leading apostrophe prevents that.
csv_text <- function(values) {
  distinct <- unique(values)
  text <- enc2utf8(distinct)
  risky <- grepl("^'*[-=+@\t\r]", text) & !grepl("^[-+][0-9.]+$", text)
  text[risky] <- paste0("'", text[risky])
  needs_quotes <- grepl("[,\"\r\n]|^NA$", text)
  text[needs_quotes] <- paste0("\"", gsub("\"", "\"\"", text[needs_quotes], fixed = TRUE), "\"")
  text[match(values, distinct)]
}

csv_bytes <- function(table) {
  fields <- lapply(unname(table), function(column) {
    text <- switch(typeof(column), character = csv_text, double = csv_number, as.character)(column)
    replace(text, is.na(column), "")
  })
  utf8_bytes(c(paste(csv_text(names(table)), collapse = ","), do.call(paste, c(fields, sep = ","))))
}
