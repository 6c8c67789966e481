test_that("collapsed runs are listed even when they could hide each other, and are kept", {
  withr::local_seed(51)
  runs <- simulated_runs()
  runs$y[c(1, 2, 20)] <- runs$y[c(1, 2, 20)] - 30
  fit <- quick(runs)
  expect_setequal(fit$outliers$row, c(1, 2, 20))
  expect_true(all(fit$outliers$gap < -14))
  expect_equal(limits_of(fit, "mean", "moment")[1], mean(runs$y))
  without <- fit$without_outliers
  expect_equal(
    without$estimate[without$quantity == "var_train"],
    sigma(lm(y ~ factor(sample), runs[-c(1, 2, 20), ]))^2
  )
})

test_that("heavy tails widen the interval that page one quotes", {
  withr::local_seed(52)
  runs <- simulated_runs()
  runs$y[c(1, 20)] <- -15
  fit <- quick(runs)
  normal <- 36 * limits_of(fit, "var_train", "moment")[1] / qchisq(0.05, 36)
  widened <- limits_of(fit, "var_train", "bayes")
  expect_gt(min(widened[3], limits_of(fit, "var_train", "moment")[3]), 1.2 * normal)
  quoted <- fit$headline[fit$headline$quantity == "var_train", ]
  expect_identical(c(quoted$lower, quoted$upper), widened[2:3])
  expect_match(said(fit, "scatter"), "widened for heavy tails")
  expect_match(fit$estimates$note[fit$estimates$method == "reml"], "may be too narrow")
})

test_that("a poor sample is an outlying sample, not four outlying runs", {
  withr::local_seed(53)
  fit <- quick(transform(simulated_runs(), y = y - 30 * (sample == 7)))
  expect_identical(paste(fit$outliers$kind, fit$outliers$sample), "sample 7")
})

test_that("one step below a ceiling is no outlier, and normal tables seldom have any", {
  expect_identical(nrow(quick(data.frame(init = 1:40, y = c(0.999, rep(1, 39))))$outliers), 0L)
  withr::local_seed(54)
  listed <- replicate(200, {
    view <- view_of(simulated_runs(c(A = 0, B = 0)))
    !is.null(outlier_tables(view$sums, view$runs, 0.9))
  })
  expect_lt(mean(listed), 0.1)
})

test_that("a seed effect that repeats across samples is the two-way F test, and is flagged", {
  withr::local_seed(55)
  runs <- simulated_runs()[-c(1, 6, 7), ]
  expect_no_match(said(quick(runs), "caution"), "Initialisation labels")
  runs$y <- runs$y + runs$init
  fit <- quick(runs)
  expect_equal(
    log(fit$checks$p_seed_effect),
    log(anova(lm(y ~ factor(sample) + factor(init), runs))[2, "Pr(>F)"])
  )
  expect_match(said(fit, "caution"), "Initialisation labels repeat")
})

test_that("the audit names baselines, absent models and whether samples are shared", {
  withr::local_seed(56)
  runs <- simulated_runs(c(A = 0, B = 1))
  baseline <- data.frame(init = 1:5, sample = NA, amount = NA, model = "Z", y = rnorm(5))
  fit <- quick(
    rbind(transform(rbind(runs, baseline), set = "one"), transform(runs, set = "two")),
    by = "set"
  )
  expect_match(said(fit, "audit"), "paired.*every amount: Z.*Z has no runs in \"two\"")
  expect_match(said(quick(runs, shared_samples = FALSE), "audit"), "do not share")
})
