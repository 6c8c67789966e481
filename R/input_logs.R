# Tables that are training logs, or were made from them by `varsplit gather`.

# python/varsplit/tables/logs/rows.py knows a log by the same words.
is_step_name <- function(names) {
  grepl("(^|[\\W_])(epoch|step|timestep|checkpoint)s?$", names, ignore.case = TRUE, perl = TRUE)
}

# Refuses a table in which the rows of one `key` follow each other by an epoch or a step. The
# epochs at which separate runs were stopped neither rise steadily nor are evenly spaced, and pass.
check_not_log <- function(table, columns, key = rep(1L, length(table$rows))) {
  for (column in Filter(is_step_name, setdiff(names(table$columns), unlist(columns)))) {
    step <- suppressWarnings(as.numeric(sub("^\\D+", "", as_label(table$columns[[column]]))))
    sorted <- order(key)[!is.na(step[order(key)])]
    gaps <- signif(diff(step[sorted])[diff(key[sorted]) == 0], 6)
    gaps <- gaps[gaps != 0]
    even <- max(tabulate(match(gaps, gaps))) > length(gaps) / 2
    if (even || isTRUE(mean(gaps > 0) >= 0.8)) {
      refuse(glue(
        "The table has a row for each {quoted(column)} of a run, as a training log has. These ",
        "are not separate runs, and their average favours a model that learns early. Take one ",
        "row of each run first: varsplit gather FILE --step {quoted(column)} --out runs.csv. ",
        "If each is a setting to compare, name the column as `by`."
      ))
    }
  }
}

log_notes <- function(table, columns) {
  picked <- unique(as_label(c(table$columns[["picked_by"]], character())))
  flattered <- intersect(columns$metrics, picked)
  steps <- Filter(is_step_name, unlist(columns[c("sample", "init", "average_over")]))
  c(
    if (length(flattered) > 0) {
      glue(
        "Each run's epoch was picked by {listing(quoted(flattered))}, which flatters that score, ",
        "and a noisy or long run most. Compare a score on other data."
      )
    },
    if (length(steps) > 0) {
      glue(
        "If {quoted(steps[1])} counts the steps of training, its rows are neither separate runs ",
        "nor a final score. varsplit gather takes one row of each run."
      )
    }
  )
}
