#' Plan the cheapest design that reaches a precision or a power
#'
#' From a pilot table, finds for each amount the numbers of data samples and of initialisations
#' that cost least while every model's mean gets an interval of the wanted expected width, or
#' every pair of models shows a given difference with the wanted power. Power is that of the
#' simultaneous contrasts of [analyze()]. Variances are the pilot's posterior medians.
#'
#' @inheritParams analyze
#' @param width The wanted full width of each mean's interval.
#' @param difference,power The difference between two models to detect, and the wanted chance.
#' @param run_cost,sample_cost The cost of one run, and of one new data sample, in any one unit.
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
  min_inits = 1
) {
  if (is.null(width) == is.null(difference)) {
    refuse("Give either `width`, for the precision of each mean, or `difference`, for power.")
  }
  study <- open_study(runs, metrics, mget(role_names), scale, shared_samples, level, seed = 0)
  settings <- c(
    study$settings[names(study$settings) != "seed"],
    list(
      run_cost = check_positive(run_cost, "run_cost"),
      sample_cost = check_number(sample_cost, "sample_cost", 0),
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
    options <- map_in_parallel(view$fields, function(field) plan_options(view, field))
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
  cheapest <- order(amounts, options$cost, options$inits)
  best <- options[cheapest[!duplicated(amounts[cheapest])], ]
  findings <- plan_findings(best, study$tidy, settings, opened$notes)
  tables <- list(plan = best, options = options[!is.na(options$cost), ], findings = findings)
  new_result("plan", tables, study$tidy, settings)
}

most_inits <- 32
most_samples <- 10000

# The variances behind each interval that must be planned for: a matrix with a row for each
# independent part of it (two for a Welch contrast), and columns for the data and the training
# variance at their estimates, then at their upper limits.
plan_needs <- function(view, cells) {
  parts <- function(summary) {
    limits <- cell_estimates(summary, (1 - view$level) / 2, "bayes")[,,
      c("estimate", "upper"),
      drop = FALSE
    ]
    # With no split to go by, only more samples can be relied on to help.
    unrepeated <- summary$kind == "unrepeated"
    limits[unrepeated, "var_data", ] <- limits[unrepeated, "var_total", ]
    limits <- matrix(limits[, c("var_data", "var_train"), ], nrow(summary))
    replace(limits, is.na(limits), 0)
  }
  single <- parts(view$sums$cells[cells, ])
  models <- view$labels$model[cells]
  if (!is.null(view$width)) {
    return(setNames(lapply(seq_along(cells), function(row) single[row, , drop = FALSE]), models))
  }
  pairs <- utils::combn(length(cells), 2, simplify = FALSE)
  setNames(
    lapply(pairs, function(pair) {
      summary <- difference_cell(view, cells[pair])
      if (is.null(summary)) single[pair, ] else parts(summary)
    }),
    vapply(pairs, function(pair) paste(models[pair], collapse = " vs "), "")
  )
}

# The differences between two cells on their shared samples, summarised as if they were one
# cell's sample means. What the samples do to both models alike has cancelled.
difference_cell <- function(view, pair) {
  if (view$units$block[pair[1]] != view$units$block[pair[2]]) {
    return(NULL)
  }
  gaps <- drop(na.omit(block_values(view$units, pair)) %*% c(1, -1))
  if (length(gaps) < 2) {
    return(NULL)
  }
  cells <- view$sums$cells[pair, ]
  repeated <- all(cells$runs > cells$samples)
  size <- if (repeated) 1 / mean(1 / cells$harmonic) else 1
  ss <- if (repeated) sum(cells$msw / cells$harmonic) * size * (size - 1) else 0
  cell_sums(table_of(cell = 1L, size = size, mean = gaps, ss = ss), 1, 0)
}

# The power, or the expected width, of every need (rows) under every design (columns).
performance <- function(view, variances, samples, inits, family) {
  part <- function(row) variances[row, 1, ] + outer(variances[row, 2, ], 1 / inits)
  total <- part(1) + part(2)
  samples <- by_column(samples, nrow(total))
  df <- (samples - 1) * total^2 / (part(1)^2 + part(2)^2)
  se <- sqrt(total / samples)
  critical <- qt(1 - (1 - view$level) / 2 / family, df)
  if (is.null(view$width)) {
    suppressWarnings(pt(critical, df, view$difference / se, lower.tail = FALSE))
  } else {
    2 * critical * se * sqrt(2 / df) * exp(lgamma((df + 1) / 2) - lgamma(df / 2))
  }
}

plan_options <- function(view, field) {
  summary <- view$sums$cells
  usable <- sort(field$cells[summary$runs[field$cells] > 1])
  fixed <- all(summary$samples[usable] == 1)
  cells <- usable[fixed | summary$samples[usable] > 1]
  for_power <- is.null(view$width)
  needs <- if (length(cells) > for_power) {
    Filter(function(need) any(need > 0), plan_needs(view, cells))
  }
  if (length(needs) == 0) {
    return(NULL)
  }
  variances <- vapply(needs, function(need) rbind(need, 0)[1:2, ], matrix(0, 2, 4))
  family <- if (for_power) choose(length(usable), 2) else 1
  # On fixed data the runs are the independent units, so they take the samples' place here.
  inits <- if (fixed) 1 else view$min_inits:most_inits
  badness <- function(samples, columns) {
    achieved <- performance(view, variances[, columns, , drop = FALSE], samples, inits, family)
    matrix(if (for_power) -achieved else achieved, length(needs))
  }
  worst <- function(samples, columns = 1:2) apply(badness(samples, columns), 2, max)
  allowed <- if (for_power) -view$power else view$width
  samples <- ceiling(bisect(
    function(samples) allowed - worst(ceiling(samples)),
    rep(1, length(inits)),
    rep(most_samples, length(inits)),
    steps = 30
  ))
  reached <- ifelse(worst(samples) <= allowed, 1, NA)
  hardest <- max.col(t(badness(samples, 1:2)), "first")
  runs <- samples * inits * length(cells)
  data_sets <- if (fixed) 0 else samples * length(unique(view$units$block[cells]))
  table_of(
    amount = field$amount,
    samples = as.integer(reached * if (fixed) 1 else samples),
    inits = as.integer(reached * if (fixed) samples else inits),
    runs = as.integer(reached * runs),
    cost = reached * (runs * view$run_cost + data_sets * view$sample_cost),
    achieved = reached * abs(worst(samples)),
    achieved_worst = reached * abs(worst(samples, 3:4)),
    limited_by = names(needs)[hardest],
    var_data = colSums(variances)[1, hardest],
    var_train = colSums(variances)[2, hardest],
    note = ifelse(
      is.na(reached),
      paste("out of reach with", whole_number(most_samples), "samples"),
      NA_character_
    )
  )
}
