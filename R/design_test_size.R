# Plans in which the test set may grow.

# The sizes that are tried, as multiples of the pilot's test set.
test_growths <- c(1, 1.5, 2, 3, 5, 10, 20, 50, 100)

# Each of plan_options() for each size of test set. Only the added items cost anything.
plan_test_sizes <- function(view, slice) {
  if (is.null(view$test_set)) {
    return(plan_options(view, slice))
  }
  pilot <- view$test_set$items
  stack_tables(lapply(unique(round(pilot * test_growths)), function(items) {
    options <- plan_options(view, slice, items / pilot)
    if (!is.null(options)) {
      options$cost <- options$cost + (items - pilot) * c(view$item_cost, 0)[1]
      options$note[!is.na(options$note)] <- glue(
        "{options$note[!is.na(options$note)][1]} and {whole_number(pilot * max(test_growths))} ",
        "test items"
      )
      options
    }
  }))
}

# An interval's planning_variances(), as two rows, with a column for the test set after those of
# the seeds. `cells` is its one cell, or the two that it contrasts.
with_test_variance <- function(variances, view, cells, growth) {
  variances <- rbind(variances, 0)[1:2, ]
  test <- matrix(0, 2, 2)
  if (!is.null(view$test_set)) {
    errors <- lapply(view$means[cells], function(mean) mean$terms[[length(mean$terms)]]$error)
    variance <- sum(Reduce(`-`, errors)^2)
    df <- min(view$test_set$df[cells])
    test[1, ] <- variance * c(1, df / qchisq((1 - view$level) / 2, df)) / growth
    # More items also average out each run's luck with single items.
    residual <- variances[, c(2, 5)]
    share <- min(1, sum(view$test_set$run_noise[cells]) / sum(residual[, 1]), na.rm = TRUE)
    variances[, c(2, 5)] <- residual - residual[, 1] * share * (1 - 1 / growth)
  }
  cbind(variances[, 1:3], test[, 1], variances[, 4:6], test[, 2])
}
