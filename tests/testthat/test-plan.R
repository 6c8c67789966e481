pilot <- function(shared, ...) {
  simulated_runs(c(A = 0, B = 0), sd_data = 1, sd_train = 1.5, shared = shared, ...)
}

test_that("a planned design, simulated, gives the planned power", {
  withr::local_seed(91)
  for (shared in c(0.8, 0)) {
    planned <- plan(
      pilot(shared, samples = 3000),
      "y",
      difference = 1,
      sample_cost = 10,
      shared_samples = shared > 0
    )$plan
    found <- replicate(1500, {
      runs <- pilot(shared, samples = planned$samples, inits = planned$inits)
      means <- tapply(runs$y + (runs$model == "A"), runs[c("sample", "model")], mean)
      t.test(means[, "A"], means[, "B"], paired = shared > 0, conf.level = 0.9)$conf.int[1] > 0
    })
    expect_gte(planned$achieved, 0.8)
    expect_lt(abs(mean(found) - planned$achieved), 0.03)
  }
})

test_that("the plan is the cheapest design that power.t.test() accepts", {
  withr::local_seed(92)
  planned <- plan(pilot(0.5), "y", difference = 0.8, run_cost = 2, sample_cost = 30)$plan
  designs <- expand.grid(samples = 2:80, inits = 1:32)
  power <- power.t.test(
    designs$samples,
    0.8,
    sqrt(planned$var_data + planned$var_train / designs$inits),
    0.1,
    type = "paired"
  )$power
  cost <- designs$samples * (30 + 2 * 2 * designs$inits)
  expect_identical(planned$cost, min(cost[power >= 0.8]))
  expect_lt(planned$achieved_worst, planned$achieved)
})

test_that("a planned width is the mean width of simulated intervals", {
  withr::local_seed(93)
  planned <- plan(simulated_runs(), "y", width = 1, sample_cost = 5)$plan
  widths <- replicate(4000, {
    means <- rnorm(planned$samples, sd = sqrt(planned$var_data + planned$var_train / planned$inits))
    diff(t.test(means, conf.level = 0.9)$conf.int)
  })
  expect_lte(planned$achieved, 1)
  expect_equal(mean(widths), planned$achieved, tolerance = 0.015)
})

test_that("pilots that cannot split the variance plan what they can", {
  withr::local_seed(94)
  expect_identical(plan(pilot(0, inits = 1), "y", width = 1, sample_cost = 100)$plan$inits, 1L)
  fixed <- plan(pilot(0, samples = 1, inits = 30), "y", difference = 1)$plan
  expect_identical(fixed$samples, 1L)
  expect_equal(
    fixed$inits,
    ceiling(power.t.test(NULL, 1, sqrt(fixed$var_train / 2), 0.1, 0.8)$n),
    tolerance = 0.05
  )
  expect_match(plan(pilot(0), "y", width = 1e-6)$plan$note, "out of reach")
  expect_refusal(plan(simulated_runs(), "y", difference = 1), "needs two models")
  expect_refusal(plan(simulated_runs(), "y"), "either `width`")
})
