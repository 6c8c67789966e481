test_that("confint, tidy, the draws and page one give one interval for each method", {
  withr::local_seed(161)
  runs <- simulated_runs(c(A = 0, B = 0), amounts = 1:3, samples = 6, inits = 3)
  runs$y[c(1, 30, 70)] <- -20
  fit <- analyze(runs, "y")
  expect_true(all(fit$checks$widened))
  for (method in c("bayes", "bayes_pooled")) {
    limits <- confint(fit, method = method)
    draws <- as.matrix(as.data.frame(as_draws_df(fit, method = method)))
    drawn <- t(apply(draws[, rownames(limits)], 2, quantile, c(0.05, 0.95)))
    expect_lt(max(abs(drawn - limits) / (limits[, 2] - limits[, 1])), 0.005)
    expect_equal(
      draws[, "var_total[y,A,1]"],
      draws[, "var_data[y,A,1]"] + draws[, "var_train[y,A,1]"]
    )
    expect_identical(unname(limits[, 2]), tidy(fit)$upper[tidy(fit)$method == method])
  }
  columns <- c("model", "amount", "quantity", "method", "estimate", "lower", "upper")
  expect_identical(nrow(merge(fit$headline[columns], fit$estimates[columns])), nrow(fit$headline))
})

test_that("draws of means are joint where samples are shared", {
  withr::local_seed(162)
  runs <- simulated_runs(c(A = 0.4, B = 0), amounts = 1:2, sd_data = 5, shared = 0.99)
  runs$y <- runs$y + 20 * runs$amount
  chance <- function(fit, method = "bayes") {
    draws <- as_draws_df(fit, method = method)
    mean(draws[["mean[y,A,1]"]] > draws[["mean[y,B,1]"]])
  }
  means <- with(subset(runs, amount == 1), tapply(y, list(sample, model), mean))
  expected <- function(paired) t.test(means[, 1], means[, 2], "less", paired = paired)$p.value
  fit <- analyze(runs, "y", shared_inits = FALSE)
  expect_gt(abs(expected(TRUE) - expected(FALSE)), 0.2)
  expect_lt(abs(chance(fit) - expected(TRUE)), 0.03)
  expect_lt(abs(chance(fit, "bayes_pooled") - expected(TRUE)), 0.06)
  expect_lt(abs(chance(quick(runs, shared_samples = FALSE)) - expected(FALSE)), 0.04)
})

test_that("the ratio of two SDs has the F interval, and says which model is more stable", {
  runs <- data.frame(model = rep(c("A", "B"), c(5, 12)), init = 1:17)
  runs$y <- c(10 + qnorm(ppoints(5)) / 4, qnorm(ppoints(12)))
  fit <- quick(runs)
  expected <- sqrt(c(var.test(y ~ model, runs, conf.level = 0.9)$conf.int))
  expect_equal(c(fit$sd_ratios$lower, fit$sd_ratios$upper), expected, tolerance = 0.01)
  expect_match(said(fit, "stability"), "training SD of A is .* that of B, so A is the more stable")
  expect_match(said(quick(runs, reference = "A"), "stability"), "SD of B .* so A is the more")
  runs$y[1:5] <- 10 + qnorm(ppoints(5))
  expect_match(said(quick(runs), "stability"), "neither is clearly")
})

test_that("R-hat and both effective sizes are the posterior package's", {
  withr::local_seed(163)
  draws <- vapply(
    c(-0.3, 0.5, 0.97),
    function(ar) round(c(arima.sim(list(ar = ar), 2000)), 1),
    numeric(2000)
  )
  expected <- apply(draws, 2, function(values) {
    by_chain <- matrix(values, 500)
    c(posterior::rhat(by_chain), posterior::ess_bulk(by_chain), posterior::ess_tail(by_chain))
  })
  expect_equal(unname(as.matrix(chain_diagnostics(draws))), t(expected))
  expect_false(has_converged(list(rhat = 1, ess = 2000, ess_tail = 399)))
})
