# Where seeds are crossed, the pool is one of residual and data SDs. The same few seeds serve every
# cell, so other cells add little to what a cell knows of their variance, and it is not pooled.

# Each crossed cell as the nested cell with the same likelihood for those two SDs.
without_seed_effects <- function(cells) {
  rows <- which(cells$crossed)
  if (length(rows) == 0) {
    return(cells)
  }
  crossed <- cell_rows(cells, rows)
  seed_ratio <- pmax(0, crossed$ms_seed / crossed$ms_residual - 1) / crossed$seed_size
  size <- 1 / (1 / crossed$harmonic + crossed$seed_in_between * seed_ratio)
  cells$runs[rows] <- crossed$samples + crossed$df_residual
  cells$ssw[rows] <- crossed$df_residual * crossed$ms_residual
  cells$msw[rows] <- crossed$ms_residual
  cells$harmonic[rows] <- size
  classes <- list(
    class_size = size,
    class_count = crossed$samples,
    class_sum = 0,
    class_squares = (crossed$samples - 1) * crossed$between
  )
  for (name in names(classes)) {
    cells[[name]][rows, ] <- 0
    cells[[name]][rows, 1] <- classes[[name]]
  }
  used <- colSums(cells$class_count) > 0
  cells[names(classes)] <- lapply(cells[names(classes)], function(class) {
    class[, used, drop = FALSE]
  })
  cells
}

# Adds to the draws (cells x draws) of such cells what their seeds add, given var_residual.
with_seed_effects <- function(draws, cells) {
  rows <- which(cells$crossed)
  if (length(rows) == 0) {
    return(draws)
  }
  crossed <- cell_rows(cells, rows)
  residual <- draws$var_train[rows, , drop = FALSE]
  expected <- crossed$df_seed * crossed$ms_seed / rchisq(length(residual), crossed$df_seed)
  var_seed <- pmax(0, expected - residual) / crossed$seed_size
  draws$var_train[rows, ] <- residual + var_seed
  draws$mean[rows, ] <- draws$mean[rows, ] +
    sqrt(crossed$seed_in_mean * var_seed) * rnorm(length(residual))
  all_quantities(draws$mean, draws$var_train, draws$var_data)
}
