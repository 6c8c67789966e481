# The largest tables that are analysed. Beyond them, a column usually has the wrong role.
size_limits <- c(rows = 1e7, models = 200, cells = 2000, all_cells = 20000)

check_size <- function(count, limit, what, fix) {
  if (count > size_limits[[limit]]) {
    digits <- function(number) format(number, big.mark = ",", scientific = FALSE)
    refuse(glue(
      "The table has {digits(count)} {what}, and the limit is {digits(size_limits[[limit]])}. {fix}"
    ))
  }
}

check_design_size <- function(runs, metrics) {
  in_groups <- function(roles) tabulate(runs$group[!duplicated(combination(runs[roles]))])
  roles <- "Check that `model`, `amount` and `by` name the right columns, or analyse it in parts."
  cells <- in_groups(c("group", "model", "amount"))
  check_size(max(in_groups(c("group", "model"))), "models", "models to compare", roles)
  check_size(max(cells), "cells", "cells (models at amounts) in one analysis", roles)
  check_size(sum(cells) * metrics, "all_cells", "cells over all groups and metrics", roles)
}
