# The result folder: result.json describes the tables, tables.json holds them exactly, and each
# is exported as a CSV file.
folder_format <- 2

machine_files <- function(result) {
  about <- c(
    list(format = folder_format),
    attr(result, "about"),
    Filter(length, list(paper = paper_texts(result))),
    list(front_page = front_page(result), tables = lapply(unclass(result), lapply, typeof))
  )
  tables <- lapply(unclass(result), lapply, json_column)
  list(
    result.json = utf8_bytes(
      jsonlite::toJSON(about, auto_unbox = TRUE, digits = NA, null = "null", pretty = TRUE)
    ),
    tables.json = utf8_bytes(jsonlite::toJSON(tables, json_verbatim = TRUE, na = "null"))
  )
}

# 17 digits read back exactly. JSON has no infinity, so that is text.
json_column <- function(column) {
  if (!is.double(column)) {
    return(as.vector(column))
  }
  text <- sprintf("%.17g", column)
  text[is.infinite(column)] <- sprintf("\"%s\"", text[is.infinite(column)])
  text[is.na(column)] <- "null"
  structure(paste0("[", paste(text, collapse = ","), "]"), class = "json")
}

utf8_bytes <- function(lines) charToRaw(paste0(enc2utf8(lines), "\n", collapse = ""))

#' Write a result folder, or a PDF report
#'
#' `save_results()` writes one CSV file for each table, their exact copy in `tables.json`, and
#' `result.json`. It replaces an earlier result in that folder once the new one is complete, and
#' touches no other file. `report()` renders such a folder with the `varsplit` command, which
#' comes with the Python package.
#'
#' @param result A result of [analyze()], [paired()], [plan()], [coverage()] or [mixed_model()].
#' @param out The folder to write to.
#' @param file The PDF file to write.
#' @param command The `varsplit` command: its name on the PATH, or its path.
#' @param title,author The report's title, and its author.
#' @param appendix Whether to add every sentence, figure and full table to the report.
#' @return The path written, invisibly.
#' @examples
#' fit <- analyze(example_runs(), metrics = "f1", pooled = FALSE)
#' out <- save_results(fit, tempfile())
#' list.files(out)
#' \dontrun{
#' report(fit, "report.pdf")
#' }
#' @export
save_results <- function(result, out) {
  if (!inherits(result, "varsplit_result")) {
    refuse("`result` must come from analyze(), paired(), plan(), coverage() or mixed_model().")
  }
  out <- path.expand(out)
  exports <- setNames(lapply(unclass(result), csv_bytes), paste0(names(result), ".csv"))
  publish(out, c(machine_files(result), exports))
  invisible(out)
}

#' @rdname save_results
#' @export
report <- function(
  result,
  file = "report.pdf",
  command = "varsplit",
  title = NULL,
  author = NULL,
  appendix = FALSE
) {
  if (!nzchar(Sys.which(command))) {
    refuse(
      "The PDF is drawn by the varsplit command, which was not found. Install the Python package ",
      "(pip install . in the project's folder), or give the command's path as `command`."
    )
  }
  folder <- save_results(result, withr::local_tempdir())
  cover <- c(sprintf("--title=%s", title), sprintf("--author=%s", author))
  appendix <- if (check_flag(appendix, "appendix")) "--appendix"
  arguments <- shQuote(c("report", folder, "--pdf", path.expand(file), cover, appendix))
  output <- suppressWarnings(system2(command, arguments, stdout = TRUE, stderr = TRUE))
  if (!is.null(attr(output, "status"))) {
    refuse(paste(output, collapse = "\n"))
  }
  for (line in grep("^Warning: ", output, value = TRUE)) {
    warning(sub("^Warning: ", "", line), call. = FALSE)
  }
  invisible(file)
}
