# Outliers are listed, never dropped. Each is judged by its deletion residual, at a 5% chance of
# any false listing in the whole analysis.

# Peels off the most extreme values one by one and keeps all up to the last significant one, so
# that several collapsed runs cannot hide each other. `least_sd` is the least believable SD.
peel_outliers <- function(values, group, least_sd, alpha) {
  typical <- median(values)
  values <- values - typical
  left <- seq_along(values)
  peeled <- list(index = integer(), gap = numeric(), gap_in_sd = numeric())
  significant <- 0
  for (step in seq_len(min(20, ceiling(length(values) / 5)))) {
    id <- match(group[left], unique(group[left]))
    size <- tabulate(id)
    df <- length(left) - length(size) - 1
    if (df < 2) {
      break
    }
    residual <- values[left] - (rowsum(values[left], id) / size)[id]
    inflation <- (size / pmax(1, size - 1))[id]
    drop_in_ss <- residual^2 * inflation
    # A sample of two, or one split evenly, cannot say which side is off. Its cell can.
    rivals <- which(id == id[which.max(drop_in_ss)] & drop_in_ss >= max(drop_in_ss) / 2)
    worst <- rivals[which.max(abs(values[left[rivals]]))]
    sd <- sqrt(max(least_sd^2, (sum(residual^2) - drop_in_ss[worst]) / df))
    gap <- residual[worst] * inflation[worst]
    peeled <- Map(c, peeled, list(left[worst], gap, gap / sd))
    if (sqrt(drop_in_ss[worst]) > sd * qt(alpha / 2, df, lower.tail = FALSE)) {
      significant <- step
    }
    left <- left[-worst]
  }
  lapply(peeled, `[`, seq_len(significant))
}

# Scores at a ceiling have an SD of 0, yet one step below the ceiling is no outlier.
score_resolution <- function(score) {
  steps <- diff(sort(unique(score)))
  min(steps[steps > 1e-12 * max(abs(score))], Inf)
}

outlying_runs <- function(sums, resolution) {
  runs <- sums$runs
  stack_tables(lapply(which(sums$cells$kind %in% c("split", "fixed")), function(cell) {
    rows <- sums$runs_of[[cell]]
    found <- peel_outliers(runs$score[rows], runs$sample[rows], resolution, 0.025 / nrow(runs))
    run <- rows[found$index]
    list(
      cell = runs$cell[run],
      run = run,
      score = runs$score[run],
      gap = found$gap,
      gap_in_sd = found$gap_in_sd
    )
  }))
}

outlying_samples <- function(sums, resolution) {
  cells <- sums$cells
  stack_tables(lapply(which(cells$samples >= 4 & cells$kind != "constant"), function(cell) {
    means <- independent_units(sums, cell)
    noise <- sqrt(cells$msw[cell] / cells$harmonic[cell])
    found <- peel_outliers(
      means,
      rep(1, length(means)),
      max(resolution, noise, na.rm = TRUE),
      0.025 / nrow(sums$samples)
    )
    list(
      cell = rep(cell, length(found$index)),
      id = sums$samples_of[[cell]][found$index],
      score = means[found$index],
      gap = found$gap,
      gap_in_sd = found$gap_in_sd
    )
  }))
}

# `runs` labels the rows of `sums$runs`. Samples are judged without their outlying runs.
outlier_tables <- function(sums, runs, level, bounds = c(-Inf, Inf)) {
  without <- function(from, dropped) {
    kept <- from$runs[!dropped, ]
    sample <- from$samples$label[kept$sample]
    summarise_cells(kept$score, kept$cell, sample, nrow(from$cells), kept$init, from$repeats)
  }
  resolution <- score_resolution(sums$runs$score)
  run_outliers <- outlying_runs(sums, resolution)
  trimmed_sums <- without(sums, seq_len(nrow(sums$runs)) %in% run_outliers$run)
  sample_outliers <- outlying_samples(trimmed_sums, resolution)
  measures <- c("cell", "score", "gap", "gap_in_sd")
  outliers <- stack_tables(list(
    if (NROW(run_outliers) > 0) {
      table_of(
        run_outliers[measures],
        kind = "run",
        runs[run_outliers$run, c("sample", "init", "row")]
      )
    },
    if (NROW(sample_outliers) > 0) {
      table_of(
        sample_outliers[measures],
        kind = "sample",
        sample = trimmed_sums$samples$label[sample_outliers$id],
        init = NA,
        row = NA
      )
    }
  ))
  if (is.null(outliers)) {
    return(NULL)
  }
  moment <- function(from) {
    tail <- (1 - level) / 2
    fit <- on_folds(list(limits = moment_limits(from$cells, tail)), from$cells, tail)
    limits_table(within_bounds(fit$limits, bounds, along = 2), level)
  }
  trimmed <- moment(without(trimmed_sums, trimmed_sums$runs$sample %in% sample_outliers$id))
  trimmed$with_all <- moment(sums)$estimate
  list(
    outliers = outliers[order(outliers$cell), ],
    without_outliers = trimmed[trimmed$cell %in% outliers$cell, ]
  )
}
