# Every method of estimation, in the order of the tables and figures. This is a function so that
# it does not matter which of their files R loads first.
estimators <- function() {
  list(
    moment = moment_estimator,
    reml = reml_estimator,
    bayes = bayes_estimator,
    bayes_pooled = pooled_estimator
  )
}

# An estimator is a list of
#
#   fit       a function of an estimator_input(), called with the random numbers seeded
#   cellwise  TRUE if no cell's result depends on another cell. coverage() then passes all its
#             simulated tables at once, and otherwise one at a time.
#   slow      TRUE if `pooled = FALSE` should skip it, and `pooled_tables` limit its simulation
#   shaped    TRUE if its limits assume normal noise, and should be widened for the noise's shape
#   uncut     TRUE if its limits should not be cut at the metric's range
#
# and `fit` returns a list of
#
#   limits    an interval_array() with a row for every cell, NA where the method has no answer
#   notes     text for each cell, or for each cell and quantity
#   draws     a function without arguments that gives a draws_array(); coverage() never calls it
#   posterior a function of a split cell's number that gives its draws x quantities, the same each
#             time. Where there is one, a widened total and share are taken from it.
#   tables    diagnostic tables, under their names in result_schema
#
# Only `fit` and `limits` are required.

# `runs` has a row for each run with a score: its cell's number, and its sample's and its
# initialisation's labels. `labels` and `shape` have a row for each cell.
estimator_input <- function(
  sums,
  labels,
  level,
  seed,
  shape = noise_shape(sums, labels, level)
) {
  list(
    runs = table_of(
      sums$runs[c("cell", "score")],
      sample = sums$samples$label[sums$runs$sample],
      init = sums$runs$init
    ),
    labels = labels,
    sums = sums,
    shape = shape,
    level = level,
    tail = (1 - level) / 2,
    seed = seed
  )
}

fit_estimator <- function(estimator, input, bounds = c(-Inf, Inf)) {
  fit <- seeded(input$seed, estimator$fit(input))
  # Rows are matched to cells by position, so a missing one would mislabel the rest.
  if (NROW(fit$limits) != nrow(input$labels)) {
    stop("An estimator must give limits for every cell, even one without runs.", call. = FALSE)
  }
  if (isTRUE(estimator$shaped)) {
    fit <- with_shape(fit, input)
  }
  fit <- on_folds(fit, input$sums$cells, input$tail)
  if (!is.null(fit$widened) && !is.null(fit$draws)) {
    fit <- with_matched_draws(fit, input$tail, bounds)
  }
  if (!isTRUE(estimator$uncut)) {
    fit$limits <- within_bounds(fit$limits, bounds, along = 2)
  }
  fit
}
