# Moves an estimator's limits to where the noise's shape puts them. Those of the mean and the two
# variances only move outwards. The fit gains `widened`, for each cell and quantity.
with_shape <- function(fit, input) {
  normal <- fit$limits
  split <- input$sums$cells$kind == "split"
  rows <- which(input$shape$widened & !is.na(normal[, "mean", "lower"]))
  if (length(rows) > 0) {
    fit$limits[rows, , ] <- widened_limits(
      normal[rows, , , drop = FALSE],
      input$shape[rows, ],
      split[rows]
    )
  }
  derived <- c("var_total", "data_share")
  for (row in if (!is.null(fit$posterior)) rows[split[rows]]) {
    draws <- matched_draws(fit$posterior(row), fit$limits[row, , ], input$tail)
    fit$limits[row, derived, ] <- row_quantiles(t(draws[, derived]), input$tail)
  }
  moved <- rowSums(abs(fit$limits - normal) > 1e-12 * abs(normal), dims = 2, na.rm = TRUE)
  fit$widened <- moved > 0
  fit
}

widened_limits <- function(normal, shape, split) {
  of <- function(limits, quantity, columns = 2:3) matrix(limits[, quantity, columns], nrow(limits))
  limits <- normal
  limits[, "mean", 2:3] <- of(normal, "mean") + shape$mean * by_column(c(-1, 1), nrow(shape))
  limits[, "var_train", 2:3] <- of(normal, "var_train") * shape$train
  limits[, "var_data", 2:3] <- of(normal, "var_data") * shape$data
  # The parts of a modified large-sample limit add in squares.
  reach <- function(limits, quantity) (of(limits, quantity) - pmax(0, limits[, quantity, 1]))^2
  gain <- function(quantity) pmax(reach(limits, quantity) - reach(normal, quantity), 0)
  total <- normal[, "var_total", 1] +
    sqrt(reach(normal, "var_total") + gain("var_train") + gain("var_data")) *
      by_column(c(-1, 1), nrow(shape))
  least <- of(normal, "var_total", 2) * shape$train[, "low"] * shape$data[, "low"]
  total[, 1] <- pmax(total[, 1], least)
  total[!split, ] <- (of(normal, "var_total") * shape$data)[!split, ]
  limits[, "var_total", 2:3] <- total
  odds <- 1 / (1 / of(normal, "data_share") - 1)
  limits[, "data_share", 2:3] <- share_of(odds * shape$data / shape$train[, 2:1, drop = FALSE])
  limits
}
