# The result folder: a CSV file for each table, and result.json, which describes them.
folder_format <- 1

write_folder <- function(result, folder) {
  for (name in names(result)) {
    write_table(result[[name]], file.path(folder, paste0(name, ".csv")))
  }
  about <- c(
    list(format = folder_format),
    attr(result, "about"),
    list(
      front_page = front_page(result),
      tables = lapply(unclass(result), lapply, typeof),
      checksums = lapply(unclass(result), lapply, checksum)
    )
  )
  json <- jsonlite::toJSON(about, auto_unbox = TRUE, digits = NA, null = "null", pretty = TRUE)
  write_lines(json, file.path(folder, "result.json"))
}

# The files of an earlier result in `folder`. Nothing else there is ever replaced or removed.
owned_files <- function(folder) {
  about <- tryCatch(
    suppressWarnings(jsonlite::read_json(file.path(folder, "result.json"))),
    error = function(error) NULL
  )
  if (is.list(about) && is.numeric(about[["format"]]) && is.list(about[["tables"]])) {
    c(
      basename(paste0(names(about$tables), ".csv")),
      "result.json",
      "sections.json",
      "report.pdf",
      "posterior.nc",
      "posterior_pooled.nc"
    )
  }
}

# An empty folder inside `out`, so that finished files reach their place by renaming alone.
open_staging <- function(out) {
  staging <- tempfile(".varsplit-", tmpdir = out)
  if (!dir.create(staging, showWarnings = FALSE, recursive = TRUE)) {
    refuse("Cannot write to the folder ", quoted(out), ". Choose another for `out`.")
  }
  staging
}

publish <- function(staging, out) {
  new <- list.files(staging)
  earlier <- owned_files(out)
  foreign <- setdiff(new[file.exists(file.path(out, new))], earlier)
  if (length(foreign) > 0) {
    refuse(glue(
      "The folder {quoted(out)} holds {listing(quoted(foreign))}, not written by varsplit, ",
      "which the results would replace. Choose another folder for `out`."
    ))
  }
  moved <- file.rename(file.path(staging, new), file.path(out, new))
  if (!all(moved)) {
    refuse(glue(
      "Cannot replace {listing(quoted(new[!moved]))} in {quoted(out)}. Is it open elsewhere?"
    ))
  }
  unlink(file.path(out, setdiff(earlier, new)), expand = FALSE)
}

#' Write a result folder, or a PDF report
#'
#' `save_results()` writes one CSV file for each table, and `result.json`. It replaces an earlier
#' result in that folder and touches no other file. `report()` renders such a folder with the
#' `varsplit` command, which comes with the Python package.
#'
#' @param result A result of [analyze()], [paired()], [plan()] or [coverage()].
#' @param out The folder to write to.
#' @param file The PDF file to write.
#' @param command The `varsplit` command: its name on the PATH, or its path.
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
    refuse("`result` must come from analyze(), paired(), plan() or coverage().")
  }
  out <- path.expand(out)
  staging <- open_staging(out)
  on.exit(unlink(staging, recursive = TRUE, expand = FALSE))
  write_folder(result, staging)
  publish(staging, out)
  invisible(out)
}

#' @rdname save_results
#' @export
report <- function(result, file = "report.pdf", command = "varsplit") {
  if (!nzchar(Sys.which(command))) {
    refuse(
      "The PDF is drawn by the varsplit command, which was not found. Install the Python package ",
      "(pip install . in the project's folder), or give the command's path as `command`."
    )
  }
  folder <- save_results(result, withr::local_tempdir())
  arguments <- shQuote(c("report", folder, "--pdf", path.expand(file)))
  output <- suppressWarnings(system2(command, arguments, stdout = TRUE, stderr = TRUE))
  if (!is.null(attr(output, "status"))) {
    refuse(paste(output, collapse = "\n"))
  }
  for (line in grep("^Warning: ", output, value = TRUE)) {
    warning(sub("^Warning: ", "", line), call. = FALSE)
  }
  invisible(file)
}
