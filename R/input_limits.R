# The largest tables that are analysed. Beyond them, a column usually has the wrong role.
size_limits <- c(
  rows = 1e7,
  models = 200,
  cells = 2000,
  all_cells = 20000,
  simulated_cells = 2e5,
  simulated_runs = 2e7
)

check_size <- function(count, limit, what, fix, subject = "The table has") {
  if (count > size_limits[[limit]]) {
    digits <- function(number) format(number, big.mark = ",", scientific = FALSE)
    refuse(glue(
      "{subject} {digits(count)} {what}, and the limit is {digits(size_limits[[limit]])}. {fix}"
    ))
  }
}

# A simulation holds all the copies of one design at once.
check_simulation_size <- function(designs, replicates) {
  check_size(
    replicates,
    "simulated_cells",
    "cells",
    "Ask for fewer `replicates`.",
    "This would simulate"
  )
  for (design in designs) {
    check_size(
      sum(design$size) * ceiling(replicates / length(design$kind)),
      "simulated_runs",
      "runs",
      "Ask for fewer `replicates`, or a smaller design.",
      "This would simulate"
    )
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
