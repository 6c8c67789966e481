# What is done to an estimator's draws, so that they agree with its intervals and the contrasts.

draws_of <- function(fits, view) {
  joint <- joint_ranks(view)
  Map(
    function(fit, estimator) {
      if (!is.null(fit$draws)) with_joint_means(fit$draws(), joint, isTRUE(estimator$cellwise))
    },
    fits,
    estimators()[names(fits)]
  )
}

# Limits are integrals, which the zero rule and the noise's shape have then moved. The draws follow
# by increasing maps, which keep their order and so their chains.
with_matched_draws <- function(fit, tail, bounds) {
  unmatched <- fit$draws
  limits <- fit$limits
  fit$draws <- function() {
    draws <- unmatched()
    for (cell in which(!is.na(draws[1, , "mean"]))) {
      draws[, cell, ] <- matched_draws(draws[, cell, ], limits[cell, , ], tail)
    }
    within_bounds(draws, bounds, along = 3)
  }
  fit
}

# For one cell. Where its variance is split, the total and the share stay functions of the parts.
matched_draws <- function(draws, limits, tail) {
  count <- nrow(draws)
  ranks <- c(ceiling(1 + tail * (count - 1)), count %/% 2, floor(count - tail * (count - 1)))
  varying <- quantities[which(limits[, "upper"] > limits[, "lower"])]
  split <- all(c("var_train", "var_data") %in% varying)
  for (quantity in setdiff(varying, if (split) c("var_total", "data_share"))) {
    knots <- unname(limits[quantity, c("lower", "estimate", "upper")])
    draws[, quantity] <- through_knots(draws[, quantity], ranks, knots, quantity != "mean")
  }
  if (split) {
    draws[] <- unlist(
      all_quantities(draws[, "mean"], draws[, "var_train"], draws[, "var_data"]),
      use.names = FALSE
    )
  }
  draws
}

# The piecewise linear map that takes the values of three `ranks` to `knots`. Beyond them, values
# are `scaled` or else shifted.
through_knots <- function(values, ranks, knots, scaled) {
  from <- sort.int(values, partial = ranks)[ranks]
  outer <- if (scaled) knots[-2] / from[-2] else c(1, 1)
  slope <- c(outer[1], diff(knots) / diff(from), outer[2])
  slope[!is.finite(slope)] <- 0
  piece <- 1L + (values > from[1]) + (values > from[2]) + (values > from[3])
  anchor <- c(1L, 1L, 2L, 3L)
  knots[anchor][piece] + slope[piece] * (values - from[anchor][piece])
}

# Cells that share samples or seeds share their luck. For each such cell, this gives the ranks of
# its mean in draws of the multivariate t whose covariance is that of the contrasts.
joint_ranks <- function(view) {
  cells <- which(view$sums$cells$runs > 1 & view$sums$cells$kind != "constant")
  if (length(cells) < 2) {
    return(NULL)
  }
  # Like the estimates, the draws hold for this test set.
  means <- if (is.null(view$test_set)) view$means else view$test_set$means
  covariance <- error_covariance(means[cells])
  linked <- diag(covariance) > 0 & rowSums(covariance != 0) > 1
  if (!any(linked)) {
    return(NULL)
  }
  count <- chains * draws_per_chain
  df <- min(vapply(means[cells[linked]], function(mean) mean$terms[[1]]$df, 1))
  scatter <- matrix(rnorm(count * sum(linked)), count) %*%
    matrix_root(cov2cor(covariance[linked, linked, drop = FALSE])) /
    sqrt(rchisq(count, df))
  list(cells = cells[linked], order = apply(scatter, 2, order))
}

# Reorders each cell's draws to those ranks, which changes no interval. Independent draws move
# whole. In a chain only the mean moves, so that the variances stay joint across cells.
with_joint_means <- function(draws, joint, whole) {
  moving <- if (whole) quantities else "mean"
  for (column in seq_along(joint$cells)) {
    cell <- joint$cells[column]
    draws[joint$order[, column], cell, moving] <- draws[order(draws[, cell, "mean"]), cell, moving]
  }
  draws
}
