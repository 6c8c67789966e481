moment_estimator <- list(
  cellwise = TRUE,
  shaped = TRUE,
  fit = function(input) {
    cells <- input$sums$cells
    limits <- moment_limits(cells, input$tail)
    notes <- data_variance_notes(
      cells,
      limits[,, "estimate"] < 0,
      "negative estimate: the data variance is small beside the training variance"
    )
    list(limits = limits, notes = notes)
  }
)

moment_limits <- function(cells, tail) {
  limits_by_kind(cells, tail, moment_estimates, function(rows) {
    crossed_moment_estimates(cell_rows(cells, rows), tail)
  })
}

# ANOVA estimates for split cells with nested seeds. `tail` is the probability outside each limit.
moment_estimates <- function(cells, tail) {
  df_between <- cells$samples - 1
  df_within <- cells$runs - cells$samples
  between <- cells$between
  noise <- cells$msw / cells$harmonic
  # Unfloored, a small B makes the upper limits 0.
  floored <- pmax(between, noise * qf(0.25, df_between, df_within))
  f_high <- qf(1 - tail, df_between, df_within)
  f_low <- qf(tail, df_between, df_within)
  var_data <- (cells$msb - cells$msw) / cells$n0
  var_total <- var_data + cells$msw
  interval_array(
    length(between),
    mean = t_interval(cells$mean, sqrt(between / cells$samples), df_between, tail),
    var_train = chi_square_interval(cells$msw, df_within, tail),
    var_data = cbind(
      var_data,
      pmax(0, mls_difference(df_between, df_within, tail)(between, noise)),
      pmax(0, mls_difference(df_between, df_within, 1 - tail)(floored, noise))
    ),
    var_total = cbind(
      var_total,
      mls_sum(cbind(between, cells$msw - noise), cbind(df_between, df_within), tail)
    ),
    data_share = cbind(
      var_data / var_total,
      share_from_f(between / noise / f_high, cells$harmonic),
      share_from_f(floored / noise / f_low, cells$harmonic)
    )
  )
}

share_from_f <- function(f, size) share_of(pmax(0, f - 1) / size)

# The modified large-sample limit, with probability `p` below it, for one mean square's expectation
# less those of one or more others (Ting et al. 1990), as a function of the mean squares.
mls_difference <- function(df_first, df_others, p) {
  a <- df_first / qchisq(1 - p, df_first) - 1
  b <- df_others / qchisq(p, df_others) - 1
  f <- qf(1 - p, df_first, df_others)
  cross <- ((f - 1)^2 - (a * f)^2 - b^2) / f
  function(first, others) {
    others <- as.matrix(others)
    spread <- (a * first)^2 + rowSums((b * others)^2 + cross * first * others)
    first - rowSums(others) + sign(p - 0.5) * sqrt(pmax(0, spread))
  }
}

# Both modified large-sample limits for the sum of a row of them (Burdick and Graybill 1992).
mls_sum <- function(squares, df, tail) {
  reach <- function(p) sqrt(rowSums((squares * (df / qchisq(p, df) - 1))^2))
  rowSums(squares) + cbind(-reach(1 - tail), reach(tail))
}
