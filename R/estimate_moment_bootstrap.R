# Widens the moment intervals of cells with heavy tails to their union with a bootstrap-t.

widen_intervals <- function(limits, sums, cells, tail, seed) {
  for (cell in cells) {
    wide <- seeded(seed, bootstrap_limits(sums, cell, tail))
    # One collapsed run can send a bootstrap-t limit to absurd heights. No distribution within
    # the scores' range has a variance above a quarter of its square.
    variances <- startsWith(quantities, "var_")
    most <- diff(range(sums$runs$score[sums$runs_of[[cell]]]))^2 / 4
    wide[variances, 2] <- pmin(wide[variances, 2], most)
    limits[cell, , "lower"] <- pmin(limits[cell, , "lower"], wide[, 1], na.rm = TRUE)
    limits[cell, , "upper"] <- pmax(limits[cell, , "upper"], wide[, 2], na.rm = TRUE)
  }
  limits
}

# Bootstrap-t limits, quantities x (lower, upper), from resampling a cell's independent units.
bootstrap_limits <- function(sums, cell, tail) {
  values <- independent_units(sums, cell)
  count <- length(values)
  resamples <- if (count > 2000) 399 else 1999
  # The first column is the cell itself.
  picks <- cbind(seq_len(count), matrix(sample.int(count, count * resamples, TRUE), count))
  resample <- function(column) matrix(column[picks], count)
  centre <- function(terms) terms - by_column(colMeans(terms), count)
  limits <- function(terms) studentised_limits(colMeans(terms), centre(terms), tail)
  log_terms <- function(terms) {
    average <- by_column(colMeans(terms), count)
    log(average) + terms / average - 1
  }
  # Each statistic is the mean of one term for each unit, exactly or to first order.
  units <- resample(values - mean(values))
  between <- centre(units)^2 * count / (count - 1)
  mean_limits <- mean(values) + limits(units)
  if (sums$cells$kind[cell] != "split") {
    row <- cell_rows(sums$cells, cell)
    return(spread_over_quantities(row, t(mean_limits), t(exp(limits(log_terms(between)))))[1, , ])
  }
  samples <- sums$samples[sums$samples_of[[cell]], ]
  ss <- resample(samples$ss)
  df <- resample(samples$size - 1)
  msw <- by_column(colSums(ss) / colSums(df), count)
  within <- msw + (ss - msw * df) / by_column(colMeans(df), count)
  size <- sums$cells$harmonic[cell]
  rbind(
    mean_limits,
    pmax(0, limits(between - within / size)),
    exp(limits(log_terms(within))),
    exp(limits(log_terms(between + within * (1 - 1 / size)))),
    share_from_f(size * exp(limits(log_terms(between) - log_terms(within))), size)
  )
}

studentised_limits <- function(estimate, influence, tail) {
  se <- sqrt(colSums(influence^2))
  # A resample that repeats one unit throughout has no scatter, and so no t.
  usable <- which(se > 1e-8 * se[1])[-1]
  pivot <- (estimate[usable] - estimate[1]) / se[usable]
  estimate[1] - se[1] * quantile(pivot, c(1 - tail, tail), names = FALSE, na.rm = TRUE)
}
