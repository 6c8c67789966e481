#' An analysis in one row
#'
#' @param x A result of [analyze()].
#' @param ... Ignored.
#' @return A data frame with one row for each metric and `by` group: the leader at the amount of the
#'   report's first page, its standing, its mean and its lead over the runner-up in the metric's own
#'   unit, and the number of runs.
#' @examples
#' glance(analyze(example_runs(), metrics = "f1", pooled = FALSE, shared_inits = FALSE))
#' @export
glance.varsplit_analysis <- function(x, ...) {
  runs <- rowsum(x$design$runs, analysis_names(x$design, x))
  rows <- without_columns(x$overview, "behind")
  table_of(rows, nobs = runs[match(analysis_names(rows, x), rownames(runs))])
}

#' @exportS3Method knitr::knit_print
knit_print.varsplit_text <- function(x, ...) knitr::asis_output(paste0("\n", x, "\n"))

#' @exportS3Method knitr::knit_print
knit_print.varsplit_result <- function(x, ...) {
  page <- front_page(x)
  answers <- vapply(page$answers, FUN.VALUE = "", function(answer) {
    lead <- sprintf("**%s.**", markdown_escape(as.character(answer$heading)))
    paste(c(lead, markdown_escape(answer$text)), collapse = " ")
  })
  table <- list(
    caption = "Each analysis. Its arrow points to the better scores.",
    columns = page$table,
    numeric = names(page$table) %in% c("Mean", "Lead over the next")
  )
  parts <- c(
    answers,
    if (!is.null(page$table)) marked_up(table, table_markups$markdown),
    markdown_escape(page$design),
    sprintf("*Caution.* %s", markdown_escape(page$cautions))
  )
  knit_print.varsplit_text(paste(parts, collapse = "\n\n"))
}
