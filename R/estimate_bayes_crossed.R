# The posterior of a cell whose seeds are crossed, given its three mean squares. The seed and the
# data variance each have the prior of the nested model on the factor 1 + e^t by which they raise
# their mean square, and var_residual has 1 / var_residual. Given both t the rest is conjugate.
# The integrals are taken on a fixed lattice, so they have no random error.

# Korobov lattices (L'Ecuyer and Lemieux 2000), as the ranks of their points in each dimension.
lattice_ranks <- function(dimensions, size = 2039) {
  multiplier <- c(`251` = 33, `2039` = 1487, `16381` = 4026)[[as.character(size)]]
  ranks <- matrix(seq_len(size) - 1, size, dimensions)
  for (dimension in seq_len(dimensions)[-1]) {
    # The offset keeps the first point out of the corner.
    ranks[, dimension] <- (ranks[, dimension - 1] * multiplier + size %/% 3) %% size
  }
  ranks + 1
}

lattice_points <- function(dimensions, size = 2039) (lattice_ranks(dimensions, size) - 0.5) / size

# Quantiles `u` of a little more than the spread that one F statistic leaves to its t, with the
# log density at each.
ratio_proposal <- function(u, f, df, df_noise) {
  step <- min(0.25, sqrt(1 / df + 1 / df_noise) / 2)
  t <- seq.int(-30, log1p(f) + 4 + 40 / df, by = step)
  factor <- 1 + exp(t)
  height <- 0.4 * (t - (df + 1) * log(factor) - (df + df_noise) * log(df_noise + df * f / factor))
  mass <- exp(height - max(height))
  below <- c(0, cumsum(mass))
  u <- u * below[length(below)]
  bin <- findInterval(u, below)
  list(t = t[bin] + step * ((u - below[bin]) / mass[bin] - 0.5), log_density = height[bin])
}

# Weighted points of the two variance ratios to var_residual, which is q / chi-square(N - 1).
crossed_posterior <- function(cell, points) {
  test <- data_f_test(cell)
  f_seed <- cell$ms_seed / cell$ms_residual
  seed <- ratio_proposal(points[, 1], f_seed, cell$df_seed, cell$df_residual)
  data <- ratio_proposal(points[, 2], test$f, test$df_between, test$df_noise)
  by_seed <- exp(seed$t)
  by_data <- exp(data$t)
  seed_ratio <- by_seed / cell$seed_size
  noise <- 1 / cell$harmonic + cell$seed_in_between * seed_ratio
  between <- noise * (1 + by_data)
  q <- cell$df_residual *
    cell$ms_residual +
    cell$df_seed * cell$ms_seed / (1 + by_seed) +
    test$df_between * cell$between / between
  deviance <- (cell$df_seed + 1) *
    log1p(by_seed) +
    log1p(by_data) +
    test$df_between * log(between) +
    (cell$runs - 1) * log(q)
  log_weight <- (seed$t + data$t - deviance) / 2 - seed$log_density - data$log_density
  list(
    weight = exp(log_weight - max(log_weight)),
    q = q,
    seed_ratio = seed_ratio,
    data_ratio = noise * by_data,
    mean_ratio = between / cell$samples + cell$seed_in_mean * seed_ratio
  )
}

weighted_quantiles <- function(values, weight, p) {
  sorted <- order(values)
  weight <- weight[sorted]
  below <- (cumsum(weight) - weight / 2) / sum(weight)
  left <- findInterval(p, below, all.inside = TRUE)
  step <- pmin(1, pmax(0, (p - below[left]) / (below[left + 1] - below[left])))
  values[sorted[left]] * (1 - step) + values[sorted[left + 1]] * step
}

# `summarise` gets each cell, its posterior with `var_residual`, and a standard normal's points.
over_crossed_posteriors <- function(cells, tail, summarise) {
  size <- if (tail < 0.02) 16381 else 2039
  points <- lattice_points(4, size)
  normal <- qnorm(0.5 + points[, 4] / 2)
  sizes <- unique(cells$runs)
  chi_squares <- lapply(sizes - 1, qchisq, p = points[, 3])
  map <- if (length(cells$runs) > 200) map_in_parallel else lapply
  map(seq_along(cells$runs), function(row) {
    cell <- cell_rows(cells, row)
    posterior <- crossed_posterior(cell, points)
    posterior$var_residual <- posterior$q / chi_squares[[match(cell$runs, sizes)]]
    summarise(cell, posterior, normal)
  })
}

crossed_bayes_estimates <- function(cells, tail) {
  quantiles <- over_crossed_posteriors(cells, tail, function(cell, posterior, normal) {
    at <- function(values, p = c(0.5, tail, 1 - tail)) {
      weighted_quantiles(values, posterior$weight, p)
    }
    residual <- posterior$var_residual
    train <- 1 + posterior$seed_ratio
    half <- at(normal * sqrt(residual * posterior$mean_ratio), 1 - 2 * tail)
    rbind(
      cell$mean + c(0, -half, half),
      at(residual * posterior$data_ratio),
      at(residual * train),
      at(residual * (train + posterior$data_ratio)),
      share_of(at(posterior$data_ratio / train))
    )
  })
  limits <- interval_array(length(cells$runs))
  limits[] <- do.call(rbind, lapply(quantiles, c))
  # Two variances that are never 0 raise these sums, which would then miss where both truly are.
  sums <- crossed_variance_sums(cells, tail)
  limits[, names(sums), "lower"] <- pmin(
    limits[, names(sums), "lower"],
    c(sums$var_train[, 2], sums$var_total[, 2])
  )
  allow_zero(limits, cells, tail)
}

# Independent draws x quantities.
crossed_posterior_draws <- function(cell, count) {
  posterior <- crossed_posterior(cell, lattice_points(2))
  picked <- sample.int(length(posterior$q), count, TRUE, posterior$weight)
  posterior <- lapply(posterior, `[`, picked)
  residual <- posterior$q / rchisq(count, cell$runs - 1)
  do.call(
    cbind,
    all_quantities(
      cell$mean + sqrt(residual * posterior$mean_ratio) * rnorm(count),
      residual * (1 + posterior$seed_ratio),
      residual * posterior$data_ratio
    )
  )
}

# The posterior medians and upper limits of the two parts of each crossed cell's var_train.
seed_variances <- function(cells, tail) {
  found <- matrix(NA_real_, nrow(cells), 4)
  if (any(cells$crossed)) {
    parts <- over_crossed_posteriors(
      cell_rows(cells, cells$crossed),
      tail,
      function(cell, posterior, ...) {
        at <- function(values) weighted_quantiles(values, posterior$weight, c(0.5, 1 - tail))
        c(at(posterior$var_residual * posterior$seed_ratio), at(posterior$var_residual))
      }
    )
    found[cells$crossed, ] <- do.call(rbind, parts)
  }
  list(seed = found[, 1:2, drop = FALSE], residual = found[, 3:4, drop = FALSE])
}
