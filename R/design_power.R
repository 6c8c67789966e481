# The power or the precision of a design, and the cheapest designs that reach a goal.

most_inits <- 32
most_samples <- 10000

# The variances behind each interval that must be planned for: a matrix with a row for each
# independent part of it (two for a Welch contrast), and columns for the data and the training
# variance at their estimates, then at their upper limits.
planning_variances <- function(view, cells) {
  parts <- function(summary) {
    limits <- bayes_limits(summary, (1 - view$level) / 2)[,,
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

# The power, or the expected width, of every interval (rows) under every design (columns).
power_or_width <- function(view, variances, samples, inits, family) {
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

plan_options <- function(view, slice) {
  summary <- view$sums$cells
  usable <- sort(slice$cells[summary$runs[slice$cells] > 1])
  fixed <- all(summary$samples[usable] == 1)
  cells <- usable[fixed | summary$samples[usable] > 1]
  for_power <- is.null(view$width)
  intervals <- if (length(cells) > for_power) {
    Filter(function(interval) any(interval > 0), planning_variances(view, cells))
  }
  if (length(intervals) == 0) {
    return(NULL)
  }
  variances <- vapply(intervals, function(interval) rbind(interval, 0)[1:2, ], matrix(0, 2, 4))
  family <- if (for_power) choose(length(usable), 2) else 1
  # On fixed data the runs are the independent units, so they take the samples' place here.
  inits <- if (fixed) 1 else view$min_inits:most_inits
  loss <- function(samples, columns) {
    achieved <- power_or_width(view, variances[, columns, , drop = FALSE], samples, inits, family)
    matrix(if (for_power) -achieved else achieved, length(intervals))
  }
  worst <- function(samples, columns = 1:2) apply(loss(samples, columns), 2, max)
  allowed <- if (for_power) -view$power else view$width
  samples <- ceiling(bisect(
    function(samples) allowed - worst(ceiling(samples)),
    rep(1, length(inits)),
    rep(most_samples, length(inits)),
    steps = 30
  ))
  reached <- ifelse(worst(samples) <= allowed, 1, NA)
  hardest <- max.col(t(loss(samples, 1:2)), "first")
  runs <- samples * inits * length(cells)
  data_sets <- if (fixed) 0 else samples * length(unique(view$units$block[cells]))
  table_of(
    amount = slice$amount,
    samples = as.integer(reached * if (fixed) 1 else samples),
    inits = as.integer(reached * if (fixed) samples else inits),
    runs = as.integer(reached * runs),
    cost = reached * (runs * view$run_cost + data_sets * view$sample_cost),
    achieved = reached * abs(worst(samples)),
    achieved_worst = reached * abs(worst(samples, 3:4)),
    limited_by = names(intervals)[hardest],
    var_data = colSums(variances)[1, hardest],
    var_train = colSums(variances)[2, hardest],
    note = ifelse(
      is.na(reached),
      paste("out of reach with", whole_number(most_samples), "samples"),
      NA_character_
    )
  )
}
