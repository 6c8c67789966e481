sample_means <- function(runs, model, amount = 1) {
  cell <- runs[runs$model == model & runs$amount == amount, ]
  tapply(cell$y, cell$sample, mean)
}

expect_t_test <- function(row, test, multiple = 1) {
  testthat::expect_equal(c(row$lower, row$upper), c(test$conf.int))
  testthat::expect_equal(row$p_adjusted / min(1, multiple * test$p.value), 1)
}

test_that("contrasts are paired t tests on shared samples, and Welch's otherwise", {
  withr::local_seed(61)
  runs <- simulated_runs(c(A = 4, B = 2, C = 0), shared = 0.8)[-c(1, 60), ]
  for (shared in c(TRUE, FALSE)) {
    row <- quick(runs, shared_samples = shared)$contrasts[1, ]
    expect_identical(
      c(row$model, row$versus, row$test),
      c("A", "B", if (shared) "paired" else "welch")
    )
    means <- lapply(c("A", "B"), sample_means, runs = runs)
    # The intervals are Bonferroni's, and the leader's closest contest needs no adjustment.
    expect_t_test(row, t.test(means[[1]], means[[2]], paired = shared, conf.level = 1 - 0.1 / 3))
  }
})

test_that("a sample that one model lacks is left out of the pair", {
  withr::local_seed(62)
  runs <- simulated_runs(c(A = 3, B = 0), shared = 1)
  runs <- runs[!(runs$model == "A" & runs$sample == 1), ]
  row <- quick(runs)$contrasts
  expect_t_test(
    row,
    t.test(sample_means(runs, "A"), sample_means(runs, "B")[-1], paired = TRUE, conf.level = 0.9)
  )
  expect_identical(row$note, "on the 11 shared samples")
})

test_that("a baseline's runs are compared with the sample means at every amount", {
  withr::local_seed(63)
  runs <- simulated_runs(c(A = 5), amounts = c(1, 2))
  baseline <- data.frame(init = 1:9, sample = NA, amount = NA, model = "Z", y = rnorm(9))
  rows <- quick(rbind(runs, baseline))$contrasts
  expect_identical(rows$amount, c(1, 2))
  tests <- lapply(1:2, function(amount) {
    t.test(sample_means(runs, "A", amount), baseline$y, conf.level = 1 - 0.1 / 2)
  })
  expect_equal(c(rows$lower[2], rows$upper[2]), c(tests[[2]]$conf.int))
  expect_equal(log(rows$p_adjusted), log(p.adjust(vapply(tests, `[[`, 1, "p.value"), "holm")))
})

test_that("a reference needs less adjustment than the best model, which the data chose", {
  withr::local_seed(64)
  runs <- simulated_runs(c(A = 0, B = 1, C = 9, D = 2))
  test <- function(family) {
    t.test(
      sample_means(runs, "A"),
      sample_means(runs, "C"),
      paired = TRUE,
      conf.level = 1 - 0.1 / family
    )
  }
  reference <- quick(runs, reference = "C")$contrasts
  best <- quick(runs, compare = "best")$contrasts
  expect_identical(c(reference$versus, best$versus), rep("C", 6))
  limits <- function(rows) unlist(rows[rows$model == "A", c("lower", "upper")], use.names = FALSE)
  expect_equal(limits(reference), c(test(3)$conf.int))
  expect_equal(limits(best), c(test(6)$conf.int))
})

test_that("simultaneous contrasts hold their level with shared and with separate samples", {
  withr::local_seed(65)
  for (shared in c(TRUE, FALSE)) {
    held <- replicate(400, {
      runs <- simulated_runs(
        c(A = 0, B = 0, C = 0, D = 0),
        samples = 6,
        inits = 2,
        shared = 0.9 * shared
      )
      view <- view_of(transform(runs, y = y * ifelse(model == "A", 4, 1)), shared)
      all(comparisons_of(view)$pairs$verdict == "undecided")
    })
    expect_gt(mean(held), 0.88)
    expect_lt(mean(held), 0.98)
  }
})

test_that("a margin turns a small difference into equivalence", {
  withr::local_seed(66)
  runs <- simulated_runs(c(A = 1, B = 0.98, C = 0), sd_data = 0.01, sd_train = 0.01)
  expect_identical(quick(runs)$contrasts$verdict, rep("better", 3))
  expect_identical(quick(runs, margin = 0.1)$contrasts$verdict, c("equivalent", "better", "better"))
})

test_that("identical models do not differ", {
  withr::local_seed(67)
  runs <- simulated_runs()
  fit <- quick(rbind(runs, transform(runs, model = "B")))
  expect_identical(c(fit$contrasts$estimate, fit$contrasts$p_adjusted), c(0, 1))
  expect_identical(fit$ranks$rank, c(1L, 1L))
  expect_equal(fit$ranks$p_best_mean, c(0.5, 0.5), tolerance = 0.04)
})

test_that("a named contrast is a t test of its combination in each sample", {
  withr::local_seed(68)
  runs <- simulated_runs(c(A = 0, B = 1, C = 2), amounts = 1:2, shared = 0.5)
  rows <- quick(runs, contrasts = list(rest = c(A = 1, B = -0.5, C = -0.5)))$named_contrasts
  combined <- sample_means(runs, "A", 2) -
    (sample_means(runs, "B", 2) + sample_means(runs, "C", 2)) / 2
  # Page one makes four claims: a winner and this contrast, at each amount.
  expect_equal(
    c(rows$lower[2], rows$upper[2]),
    c(t.test(combined, conf.level = 1 - 0.1 / 4)$conf.int)
  )
  expect_lte(rows$p_adjusted[2], 4 * t.test(combined)$p.value + 1e-12)
  expect_gte(rows$p_adjusted[2], t.test(combined)$p.value)
  expect_refusal(quick(runs, contrasts = list(x = c(A = 1, B = 1))), "sum to 0")
  expect_refusal(quick(runs, contrasts = list(x = c(A = 1, Q = -1))), "no model \"Q\"")
})

test_that("effects are those of a linear model with sum-to-zero contrasts", {
  withr::local_seed(69)
  runs <- simulated_runs(c(A = 0, B = 1, C = 3), amounts = 1:2)
  effects <- quick(runs)$effects
  peer <- model.tables(aov(
    y ~ model * factor(amount),
    transform(runs, model = factor(model))
  ))$tables
  expect_equal(effects$estimate, unname(c(mean(runs$y), peer[[1]], peer[[2]], t(peer[[3]]))))
  by_sample <- tapply(runs$y, runs[c("sample", "model")], mean)
  expect_t_test(
    effects[2, ],
    t.test(by_sample[, 1] - rowMeans(by_sample), conf.level = 1 - 0.1 / 3),
    3
  )
  ragged <- quick(runs[!(runs$model == "C" & runs$amount == 2), ])$effects
  expect_identical(ragged$model[ragged$term == "model"], c("A", "B"))
})
