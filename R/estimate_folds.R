# Folds are not independent samples of data, whatever the method. Their mean has the corrected t,
# which is also its posterior, and of the variances only that among runs of one fold is left.
on_folds <- function(fit, cells, tail) {
  folded <- cells$overlap > 0
  if (!any(folded)) {
    return(fit)
  }
  unknown <- c("var_data", "var_total", "data_share")
  mean <- mean_variance(cells)
  varied <- folded & !is.na(fit$limits[, "mean", "lower"])
  fit$limits[varied, "mean", ] <- t_interval(cells$mean, sqrt(mean$variance), mean$df, tail)[
    varied,
  ]
  fit$limits[folded, unknown, ] <- NA
  if (!is.null(fit$notes)) {
    fit$notes <- matrix(fit$notes, nrow(cells), length(quantities))
    fit$notes[folded, quantities != "var_train"] <- NA
  }
  independent_draws <- fit$draws
  if (!is.null(independent_draws)) {
    fit$draws <- function() {
      draws <- independent_draws()
      draws[, folded, unknown] <- NA
      for (cell in which(varied)) {
        draws[, cell, "mean"] <- cells$mean[cell] +
          sqrt(mean$variance[cell]) * rt(nrow(draws), mean$df[cell])
      }
      draws
    }
  }
  fit
}
