# The posterior from the full covariance matrix, on a grid over both variances.
brute_force <- function(runs) {
  same <- outer(runs$sample, runs$sample, "==")
  k <- nrow(runs) / length(unique(runs$sample))
  log_ratio <- seq(-30, 25, by = 0.02)
  parts <- vapply(
    exp(log_ratio),
    function(ratio) {
      precision <- solve(diag(nrow(runs)) + ratio * same)
      centre <- sum(precision %*% runs$y) / sum(precision)
      c(
        centre,
        sum(precision),
        mahalanobis(runs$y, rep(centre, nrow(runs)), precision, inverted = TRUE),
        determinant(precision)$modulus
      )
    },
    numeric(4)
  )
  # Staggered rows keep the grid's own steps out of the distribution functions.
  grid <- expand.grid(row = seq_along(log_ratio), log_train = seq(-5, 5, by = 0.025))
  train <- exp(grid$log_train + 0.025 * (grid$row * 0.618034 %% 1) %% 0.025)
  ratio <- exp(log_ratio[grid$row])
  part <- function(which) parts[which, grid$row]
  u <- 1 / (1 + k * ratio)
  prior <- u^-1 * (k * ratio * u)^-0.5 * k * ratio * u^2
  weight <- prior *
    exp((part(4) - (nrow(runs) - 1) * log(train) - log(part(2)) - part(3) / train) / 2)
  weight <- weight / sum(weight)
  below <- function(values, step) {
    function(limit) sum(weight * pmin(1, pmax(0, 0.5 + log(limit / values) / step)))
  }
  list(
    mean = function(limit) sum(weight * pnorm(limit, part(1), sqrt(train / part(2)))),
    var_data = below(ratio * train, 0.025),
    var_train = below(train, 0.025),
    var_total = below((1 + ratio) * train, 0.025),
    data_share = function(limit) below(ratio, 0.02)(limit / (1 - limit))
  )
}

test_that("bayes matches brute-force integration", {
  withr::local_seed(21)
  tables <- list(
    simulated_runs(samples = 6, inits = 3, sd_data = 2)[-c(1, 2, 5), ],
    simulated_runs(samples = 5, inits = 4, sd_data = 0)
  )
  for (runs in tables) {
    cdf <- brute_force(runs)
    cell <- cell_rows(view_of(runs)$sums$cells, 1)
    found <- posterior_quantiles(cell, c(0.5, 0.05, 0.95))
    for (index in seq_along(quantities)) {
      reached <- vapply(found[index, ], cdf[[quantities[index]]], 1)
      expect_lt(max(abs(reached - c(0.5, 0.05, 0.95))), 2e-4)
    }
    expect_equal(limits_of(quick(runs), "var_total", "bayes"), unname(found[4, ]))
  }
})

test_that("the lower limit of the data variance is 0 unless the F test rejects", {
  withr::local_seed(22)
  runs <- simulated_runs(setNames(1:30, paste0("m", 1:30)), samples = 5, inits = 3, sd_data = 0.8)
  lower <- limits_of(quick(runs), "var_data", "bayes")[31:60]
  p <- vapply(
    unique(runs$model),
    function(model) {
      anova(lm(y ~ factor(sample), runs[runs$model == model, ]))[1, "Pr(>F)"]
    },
    1
  )
  expect_identical(lower > 0, unname(p < 0.05))
  expect_true(any(lower > 0) && any(lower == 0))
})

test_that("the draws follow the exact posterior", {
  withr::local_seed(23)
  fit <- quick(simulated_runs(sd_data = 2)[-(1:3), ])
  draws <- as_draws_df(fit)
  for (quantity in quantities) {
    values <- draws[[paste0(quantity, "[y,A,1]")]]
    limits <- limits_of(fit, quantity, "bayes")
    expect_lt(abs(mean(values < limits[1]) - 0.5), 0.04)
    expect_lt(abs(mean(values < limits[2]) - 0.05), 0.02)
  }
})
