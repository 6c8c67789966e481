test_that("no sentence, standing or probability contradicts a contrast, over random designs", {
  for (seed in c(1:24, 96, 179)) {
    fit <- do.call(analyze, seeded(seed, random_study()))
    expect_identical(contradictions(fit), character(), info = paste("seed", seed))
  }
})

test_that("the search for contradictions finds those that are planted", {
  withr::local_seed(181)
  fit <- quick(simulated_runs(c(A = 9, B = 0, C = 0)))
  planted <- function(table, column, change) {
    fit[[table]][[column]] <- change(fit[[table]][[column]])
    contradictions(fit)
  }
  expect_contains(planted("ranks", "standing", rev), c("behind", "beats_all", "winner_named"))
  expect_contains(planted("ranks", "p_best_mean", rev), "chance")
  expect_contains(planted("ranks", "mean", rev), "means")
  expect_contains(planted("contrasts", "p_better", function(p) 1 - p), "posterior")
  doubted <- function(text) paste(text, "A cannot be told from B.")
  expect_contains(planted("findings", "text", doubted), "not_told_apart")
  slighted <- function(text) paste(text, "A and B are clearly behind at every amount.")
  expect_contains(planted("findings", "text", slighted), c("behind_named", "always_behind"))
})

test_that("a model that lost the hard samples is ranked on those that it has", {
  withr::local_seed(182)
  runs <- simulated_runs(c(A = 1, B = 0), samples = 10, sd_data = 0, sd_train = 0.3)
  runs$y <- runs$y + 2 * runs$sample
  runs$y[runs$model == "B" & runs$sample <= 3] <- NA
  means <- tapply(runs$y, runs[c("sample", "model")], mean)
  peer <- t.test(means[, "A"], means[, "B"], paired = TRUE, conf.level = 0.9)
  fit <- quick(runs)
  expect_gt(mean(means[, "B"], na.rm = TRUE), mean(means[, "A"]))
  expect_equal(c(fit$contrasts$lower, fit$contrasts$upper), c(peer$conf.int))
  expect_identical(fit$ranks$model[fit$ranks$standing == "best"], "A")
  expect_match(said(fit, "winner"), "A is best.*B lacks samples that others have")
})

test_that("the winners at all amounts are one family, whatever the number of models", {
  withr::local_seed(183)
  runs <- simulated_runs(c(A = 2, B = 0, C = 0, D = 0), amounts = 1:3, inits = 1, shared = 1)
  score <- function(model, amount) runs$y[runs$model == model & runs$amount == amount]
  closest <- vapply(
    1:3,
    function(amount) {
      rivals <- lapply(c("B", "C", "D"), score, amount)
      max(vapply(rivals, function(rival) t.test(score("A", amount) - rival)$p.value, 1))
    },
    1
  )
  led <- subset(quick(runs)$contrasts, model == "A")
  expect_equal(
    c(tapply(led$p_adjusted, led$amount, max)),
    p.adjust(closest, "holm"),
    ignore_attr = TRUE
  )
})

test_that("a difference that never varies is clear, in a paired test and in a contrast", {
  scores <- data.frame(old = c(0.7, 0.72, 0.61, 0.8, 0.66, 0.9))
  expect_identical(
    paired(transform(scores, new = old + 0.05), "old", "new")$tests$verdict[1],
    "higher"
  )
  runs <- data.frame(model = rep(c("old", "new"), each = 6), sample = 1:6, y = scores$old)
  fit <- quick(transform(runs, y = y + 0.05 * (model == "new")))
  expect_match(said(fit, "winner"), "new is best")
  expect_identical(fit$ranks$p_best_mean, c(1, 0))
})
