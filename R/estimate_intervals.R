# Limits are an array of cells x quantities x (estimate, lower, upper).
interval_array <- function(count, ...) {
  limits <- array(NA_real_, c(count, 5, 3), list(NULL, quantities, c("estimate", "lower", "upper")))
  given <- list(...)
  for (quantity in names(given)) {
    limits[, quantity, ] <- given[[quantity]]
  }
  limits
}

t_interval <- function(estimate, se, df, tail) {
  half <- qt(1 - tail, df) * se
  cbind(estimate, estimate - half, estimate + half)
}

chi_square_interval <- function(variance, df, tail) {
  variance * cbind(1, df / qchisq(1 - tail, df), df / qchisq(tail, df))
}

# Notes, cells x quantities, on the data variance and share of split cells where `applies`.
data_variance_notes <- function(cells, applies, text) {
  notes <- matrix(NA_character_, nrow(cells), length(quantities))
  replace(
    notes,
    applies & outer(cells$kind == "split", quantities %in% c("var_data", "data_share")),
    text
  )
}
