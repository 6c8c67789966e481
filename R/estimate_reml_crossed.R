# What lme4 gives for `y ~ 1 + (1 | sample) + (1 | init)` in each of the crossed cells `rows`. The
# searches are over the logarithms of the factors by which the data and the seed variance raise
# their mean squares. A cell whose layout has too many patterns gets no answer.
crossed_reml_estimates <- function(sums, rows, tail) {
  cells <- sums$cells
  layouts <- lapply(rows, function(cell) {
    runs <- lapply(sums$runs[c("score", "sample", "seed")], `[`, sums$runs_of[[cell]])
    crossed_layout((runs$score - cells$mean[cell]) / sqrt(cells$msw[cell]), runs$sample, runs$seed)
  })
  patterns <- lengths(lapply(layouts, `[[`, "column_size"))
  swapped <- vapply(layouts, function(layout) isTRUE(layout$swapped), TRUE)
  fitted <- which(patterns > 0)
  alike <- combination(list(swapped, ceiling(log(patterns, 3)), seq_along(rows) %/% 500))
  batches <- split(fitted, alike[fitted])
  map <- if (length(rows) > 200) map_in_parallel else lapply
  found <- map(batches, function(batch) {
    crossed_reml_batch(cell_rows(cells, rows[batch]), crossed_marginal(layouts[batch]), tail)
  })
  limits <- interval_array(length(rows))
  for (batch in seq_along(batches)) {
    limits[batches[[batch]], , ] <- found[[batch]]
  }
  limits[, "mean", ] <- cells$mean[rows] + sqrt(cells$msw[rows]) * limits[, "mean", ]
  variances <- startsWith(quantities, "var_")
  limits[, variances, ] <- cells$msw[rows] * limits[, variances, ]
  limits
}

crossed_reml_batch <- function(cells, marginal, tail) {
  critical <- qchisq(1 - 2 * tail, 1)
  at_point <- function(t_data, t_seed) {
    seed <- expm1(t_seed) / cells$seed_size
    data <- expm1(t_data) * (1 / cells$harmonic + cells$seed_in_between * seed)
    # A derivative at 0 looks just below it, where the covariance must stay positive.
    data <- pmax.int(data, -0.5 / cells$runs)
    c(marginal(data, seed), list(data = data, train = 1 + seed))
  }
  ml <- function(at) cells$runs * log(at$q) + at$log_det
  reml <- function(at) ml(at) - log(at$q / at$weight)
  most <- list(
    data = log1p(cells$harmonic * cells$between / cells$ms_residual) + 3 + critical,
    seed = log1p(cells$ms_seed / cells$ms_residual) + 3 + critical
  )
  fitted <- function(deviance) {
    best <- minimum_in_box(function(x, y) deviance(at_point(x, y)), most$data, most$seed)
    at_point(best$x, best$y)
  }
  limits <- crossed_profile_limits(cells, at_point, ml, ml(fitted(ml)) + critical, most)
  at <- fitted(reml)
  residual <- at$q / (cells$runs - 1)
  limits[,, "estimate"] <- unlist(all_quantities(at$shift, residual * at$train, residual * at$data))
  limits
}

# As profile_limits(), with a search over the seed variance around that over the data variance. All
# ten limits are sought side by side. Outside the region, a penalty leads back to it.
crossed_profile_limits <- function(cells, at_point, deviance, cutoff, most) {
  count <- length(cells$runs)
  side <- rep(c(-1, 1), each = 5 * count)
  of <- lapply(setNames(nm = quantities), `==`, rep(quantities, each = count, times = 2))
  on_data <- of$var_data | of$var_total
  on_train <- of$var_train | of$var_total
  reach <- function(t_data, t_seed) {
    at <- at_point(t_data, t_seed)
    slack <- (cutoff - deviance(at)) / cells$runs
    inside <- pmax.int(1e-14, slack)
    extent <- (on_data * at$data + on_train * at$train) *
      at$q /
      cells$runs *
      variance_reach(inside, side) +
      of$mean * (at$shift + side * sqrt(at$q / at$weight * expm1(inside))) +
      of$data_share * at$data / (at$data + at$train)
    side * extent + (slack < 0) * 1e100 * (slack - 1)
  }
  over_data <- function(t_seed, steps = 26) {
    none <- 0 * t_seed
    inner <- maximum(function(t_data) reach(t_data, t_seed), none, none + most$data, steps)
    pmax.int(inner, reach(none, t_seed))
  }
  # Either variance can explain a large total, so there can be two optima: scan first.
  step <- rep(most$seed, 10) / 6
  scanned <- matrix(over_data(c(outer(step, 0:5))), ncol = 6)
  best <- max.col(scanned, "first") - 1
  found <- pmax(scanned[, 1], maximum(over_data, step * pmax(0, best - 1), step * (best + 1), 11))
  limits <- interval_array(count)
  limits[,, -1] <- side * found + 0
  limits
}
