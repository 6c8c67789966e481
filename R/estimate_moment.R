moment_estimator <- list(
  cellwise = TRUE,
  fit = function(input) {
    cells <- input$sums$cells
    widened <- input$tails$widened
    limits <- moment_limits(cells, input$tail)
    limits <- widen_intervals(limits, input$sums, which(widened), input$tail, input$seed)
    notes <- data_variance_notes(
      cells,
      limits[,, "estimate"] < 0,
      "negative estimate: the data variance is small beside the training variance"
    )
    notes <- add_note(
      notes,
      widened & !is.na(limits[,, "lower"]),
      "heavy tails: widened by a bootstrap"
    )
    list(limits = limits, notes = notes, robust = widened)
  }
)

moment_limits <- function(cells, tail) limits_by_kind(cells, tail, moment_estimates)

# ANOVA estimates for split cells. `tail` is the probability outside each limit.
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
      pmax(0, mls_difference(between, df_between, noise, df_within, tail)),
      pmax(0, mls_difference(floored, df_between, noise, df_within, 1 - tail))
    ),
    var_total = cbind(var_total, mls_sum(between, df_between, cells$msw - noise, df_within, tail)),
    data_share = cbind(
      var_data / var_total,
      share_from_f(between / noise / f_high, cells$harmonic),
      share_from_f(floored / noise / f_low, cells$harmonic)
    )
  )
}

share_from_f <- function(f, size) share_of(pmax(0, f - 1) / size)

# The modified large-sample limit, with probability `p` below it, for the difference of two
# mean squares' expectations (Ting et al. 1990).
mls_difference <- function(first, df_first, second, df_second, p) {
  a <- df_first / qchisq(1 - p, df_first) - 1
  b <- df_second / qchisq(p, df_second) - 1
  f <- qf(1 - p, df_first, df_second)
  cross <- ((f - 1)^2 - (a * f)^2 - b^2) / f
  spread <- (a * first)^2 + (b * second)^2 + cross * first * second
  first - second + sign(p - 0.5) * sqrt(pmax(0, spread))
}

# Both modified large-sample limits for their sum (Burdick and Graybill 1992).
mls_sum <- function(first, df_first, second, df_second, tail) {
  reach <- function(variance, df) {
    chi_square_interval(variance, df, tail)[, -1, drop = FALSE] - variance
  }
  half <- sqrt(reach(first, df_first)^2 + reach(second, df_second)^2)
  first + second + cbind(-half[, 1], half[, 2])
}
