# A rises by 1 and B by 0.5 with each doubling. They cross at the amount 2^1.5.
curves <- function(noise) {
  runs <- simulated_runs(
    c(A = 0, B = 0.75),
    amounts = c(1, 2, 4, 8),
    sd_data = noise,
    sd_train = noise
  )
  runs$y <- runs$y + log2(runs$amount) * ifelse(runs$model == "A", 1, 0.5)
  runs
}

test_that("targets, crossings and gains recover a known pair of curves, in either direction", {
  withr::local_seed(81)
  runs <- curves(0.002)
  for (sign in c(1, -1)) {
    fit <- quick(
      transform(runs, y = sign * y),
      target = sign * 2.5,
      lower_is_better = if (sign < 0) "y"
    )
    expect_equal(fit$targets$estimate, c(2^2.5, NA), tolerance = 0.01)
    expect_match(fit$targets$note[2], "not reached")
    expect_identical(c(fit$crossings$model, fit$crossings$overtakes), c("A", "B"))
    expect_equal(fit$crossings$estimate, 2^1.5, tolerance = 0.01)
    expect_equal(fit$gains$estimate, sign * rep(c(1, 0.5), each = 3), tolerance = 0.01)
    expect_identical(unique(fit$gains$verdict), "better")
  }
})

test_that("nothing is extrapolated beyond the amounts that were run", {
  withr::local_seed(82)
  runs <- curves(0.3)
  low <- quick(runs, target = -5)$targets
  expect_identical(c(low$estimate, low$lower, low$upper), rep(1, 6))
  edge <- quick(runs, target = mean(runs$y[runs$model == "A" & runs$amount == 8]) - 0.01)$targets[
    1,
  ]
  expect_true(edge$estimate < 8 && is.na(edge$upper))
  expect_match(edge$note, "may need more")
})

test_that("intervals for a target and a crossing hold the truth at least 90% of the time", {
  withr::local_seed(83)
  held <- replicate(150, {
    view <- view_of(curves(0.3))
    view$target <- 1.5
    means <- moment_limits(view$sums$cells, 0.05)[, "mean", ]
    pairs <- comparisons_of(view)$pairs
    found <- list(targets_table(view, means)[1, ], crossings_table(view, pairs)[1, ])
    vapply(found, function(row) !isTRUE(row$lower > 2^1.5) && !isTRUE(row$upper < 2^1.5), TRUE)
  })
  expect_gte(min(rowMeans(held)), 0.88)
})
