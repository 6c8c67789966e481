# Every run has a seed of its own.
pilot <- function(shared, ...) {
  runs <- simulated_runs(c(A = 0, B = 0), sd_data = 1, sd_train = 1.5, shared = shared, ...)
  transform(runs, init = seq_len(nrow(runs)))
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
  planned <- plan(simulated_runs(), "y", width = 1, sample_cost = 5, shared_inits = FALSE)$plan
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

test_that("a plan for repeated seeds, simulated, gives the planned power", {
  withr::local_seed(95)
  draw <- function(gap, ...) {
    with_seed_effect(simulated_runs(c(A = gap, B = 0), shared = 1, ...), 0.5)
  }
  runs <- draw(0, samples = 40, inits = 150)
  planned <- plan(runs, "y", difference = 0.9, sample_cost = 5)$plan
  # The truth is the pilot's estimate, which is near twice 0.5^2.
  expect_equal(planned$var_seed, 0.5, tolerance = 0.3)
  found <- replicate(600, {
    runs <- simulated_runs(
      c(A = 0.9, B = 0),
      shared = 1,
      samples = planned$samples,
      inits = planned$inits
    )
    view <- view_of(with_seed_effect(runs, sqrt(planned$var_seed / 2)), shared_inits = TRUE)
    with(comparisons_of(view)$pairs, model == "A" && verdict == "better")
  })
  expect_lt(abs(mean(found) - planned$achieved), 0.05)
  expect_lt(
    plan(runs, "y", difference = 0.9, sample_cost = 5, shared_inits = FALSE)$plan$runs,
    planned$runs
  )
})

test_that("folds are planned in whole repetitions, up to what the data set allows", {
  withr::local_seed(96)
  runs <- transform(simulated_runs(c(A = 0, B = 0), samples = 200, inits = 1), fold = sample %% 5)
  runs <- transform(runs, sample = (sample - 1) %/% 5, init = NULL)
  planned <- plan(runs, "y", difference = 3)$plan
  spread <- sd(runs$y[1:200] - runs$y[201:400])
  power <- function(n) 1 - pt(qt(0.95, n - 1), n - 1, 3 / spread / sqrt(1 / n + 1 / 4))
  folds <- seq(5L, 100L, 5L)
  expect_identical(planned$samples, folds[power(folds) >= 0.8][1])
  expect_equal(planned$achieved, power(planned$samples), tolerance = 0.01)
  expect_match(plan(runs, "y", difference = 1)$plan$note, "out of reach")
})
