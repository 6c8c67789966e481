scaled_runs <- function(inverse, means) {
  runs <- withr::with_seed(191, simulated_runs(means, sd_data = 0.05, sd_train = 0.05, shared = 1))
  replace(runs, c("z", "y"), list(runs$y, inverse(runs$y)))
}

numbers_in <- function(text) {
  as.numeric(regmatches(text, gregexpr("-?\\d+\\.\\d+", text))[[1]])
}

test_that("on the logit scale, sentences are in the metric's own unit", {
  runs <- scaled_runs(plogis, c(A = 4.3, B = 4.2))
  fit <- quick(runs, scale = "logit")
  means <- plogis(tapply(runs$z, runs$model, mean))
  winner <- numbers_in(said(fit, "winner"))
  expect_equal(winner[1], means[["A"]], tolerance = 1e-4)
  expect_equal(winner[4] / (means[["A"]] - means[["B"]]), 1, tolerance = 0.02)
  next_run <- numbers_in(said(fit, "next_run"))
  expect_true(all(next_run > 0.98 & next_run < 1))
  # With scatter this small, the two scales give nearly the same answers.
  plain <- quick(runs)
  expect_equal(
    numbers_in(said(fit, "scatter")) / numbers_in(said(plain, "scatter")),
    rep(1, 6),
    tolerance = 0.05
  )
  expect_equal(fit$unscaled_contrasts$lower / plain$contrasts$lower, 1, tolerance = 0.05)
})

test_that("on the log scale, the unscaled tables hold geometric means and their differences", {
  runs <- scaled_runs(exp, c(A = -8.7, B = -8, C = -7))
  fit <- quick(
    runs,
    scale = "log",
    lower_is_better = "y",
    reference = "B",
    contrasts = list(twice = c(A = 2, C = -2))
  )
  means <- c(exp(tapply(runs$z, runs$model, mean)))
  expect_equal(fit$unscaled_ranks$mean, unname(means))
  expect_equal(fit$unscaled_contrasts$estimate, unname(means[c("A", "C")] - means[["B"]]))
  expect_identical(sign(fit$unscaled_contrasts$lower), sign(fit$contrasts$lower))
  expect_equal(fit$unscaled_named_contrasts$estimate, 2 * (means[["A"]] - means[["C"]]))
  expect_equal(fit$overview$lead, means[["B"]] - means[["A"]])
  expect_lt(max(fit$ranks$mean), 0)
})

test_that("a difference in the metric's unit holds the truth though the level is uncertain", {
  withr::local_seed(192)
  coverage <- function(gap, sd_shared, sd_gap, view) {
    level <- matrix(rnorm(4000 * 10, 1, sd_shared), 10)
    gaps <- matrix(rnorm(4000 * 10, gap, sd_gap), 10)
    reach <- function(draws) qt(0.95, 9) * apply(draws, 2, sd) / sqrt(10)
    rows <- data.frame(estimate = colMeans(gaps))
    rows[c("lower", "upper")] <- rows$estimate + outer(reach(gaps), c(-1, 1))
    rows <- unscaled_differences(rows, list(mean = colMeans(level), reach = reach(level)), view)
    truth <- diff(off_scale(1 + c(-1, 1) * gap / 2, view$scale, view$range))
    mean(rows$lower < truth & truth < rows$upper)
  }
  for (view in list(list(scale = "log"), list(scale = "logit", range = 0:1))) {
    found <- c(
      coverage(0, 0.5, 0.2, view),
      coverage(0.2, 0.5, 0.2, view),
      coverage(1, 0.5, 0.05, view)
    )
    expect_true(all(found > 0.88 & found < 0.94), label = toString(found))
  }
})
