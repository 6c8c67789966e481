#' Plan the cheapest design that reaches a precision or a power
#'
#' From a pilot table, finds for each amount the numbers of data samples and of initialisations
#' that cost least while every model's mean gets an interval of the wanted expected width, or
#' every pair of models shows a given difference with the wanted power. Power is that of the
#' simultaneous contrasts of [analyze()], over all pairs and amounts. Variances are the pilot's
#' posterior medians. The design is of the pilot's kind: with the same seeds in every sample if it
#' has them, and in whole repetitions if it has folds.
#'
#' @inheritParams analyze
#' @param width The wanted full width of each mean's interval.
#' @param difference,power The difference between two models to detect, and the wanted chance.
#' @param run_cost,sample_cost The cost of one run, and of one new data sample, in any one unit.
#' @param item_cost With `item`, the cost of one more test item. Without it, the test set grows only
#'   as far as it must.
#' @param min_inits The fewest initialisations to allow. Splitting the variance takes 2.
#' @return A `varsplit_plan`: a list of the data frames `plan`, `options` (the cheapest design
#'   for each number of initialisations) and `findings`. `achieved` is the design's width or
#'   power, and `achieved_worst` the same with the pilot's variances at their upper limits.
#' @examples
#' plan(example_runs(), metrics = "f1", difference = 0.02, run_cost = 1, sample_cost = 20)
#' @export
plan <- function(
  runs,
  metrics,
  model = NULL,
  amount = NULL,
  sample = NULL,
  init = NULL,
  by = NULL,
  average_over = NULL,
  scale = NULL,
  level = 0.9,
  shared_samples = TRUE,
  width = NULL,
  difference = NULL,
  power = 0.8,
  run_cost = 1,
  sample_cost = 0,
  min_inits = 1,
  shared_inits = TRUE,
  fold = NULL,
  test_share = NULL,
  item = NULL,
  weight = NULL,
  item_cost = NULL
) {
  if (is.null(width) == is.null(difference)) {
    refuse("Give either `width`, for the precision of each mean, or `difference`, for power.")
  }
  if (is.null(item) && !is.null(item_cost)) {
    refuse("`item_cost` needs a pilot with a row for each test item, and their column as `item`.")
  }
  study <- open_study(runs, metrics, mget(role_names), scale, level, seed = 0, mget(repeat_names))
  settings <- c(
    study$settings[names(study$settings) != "seed"],
    list(
      run_cost = check_positive(run_cost, "run_cost"),
      sample_cost = check_number(sample_cost, "sample_cost", 0),
      item_cost = if (!is.null(item_cost)) check_positive(item_cost, "item_cost"),
      min_inits = check_number(min_inits, "min_inits", 1, most_inits, whole = TRUE)
    ),
    if (is.null(width)) {
      list(
        difference = check_positive(difference, "difference"),
        power = check_number(power, "power", 0.5, 0.999)
      )
    } else {
      list(width = check_positive(width, "width"))
    }
  )
  opened <- views_of(study$tidy, settings)
  options <- stack_tables(lapply(opened$views, function(view) {
    options <- map_in_parallel(view$slices, function(slice) plan_test_sizes(view, slice))
    label_table(stack_tables(options), view)
  }))
  if (is.null(options)) {
    refuse(
      "The pilot has nothing to plan from: ",
      if (is.null(width)) {
        "`difference` needs two models"
      } else {
        "`width` needs a model"
      },
      " with repeated runs whose scores vary."
    )
  }
  amounts <- combination(options[c("group", "metric", "amount")])
  size <- options$items * is.null(item_cost)
  cheapest <- order(amounts, is.na(options$cost), size, options$cost, options$inits)
  best <- options[cheapest[!duplicated(amounts[cheapest])], ]
  findings <- plan_findings(best, study$tidy, settings, opened$notes)
  tables <- list(plan = best, options = options[!is.na(options$cost), ], findings = findings)
  new_result("plan", tables, study$tidy, settings)
}
