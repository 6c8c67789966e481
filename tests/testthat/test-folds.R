fold_runs <- function(repetitions = 3, folds = 5) {
  runs <- expand.grid(fold = seq_len(folds), rep = seq_len(repetitions), model = c("A", "B"))
  transform(runs, y = rnorm(nrow(runs)) + (runs$model == "A"))
}

# Bouckaert and Frank (2004), as a p-value.
corrected_p <- function(runs, test_over_train) {
  gaps <- runs$y[runs$model == "A"] - runs$y[runs$model == "B"]
  n <- length(gaps)
  2 * pt(-abs(mean(gaps)) / sqrt((1 / n + test_over_train) * var(gaps)), n - 1)
}

paired_folds <- function(runs, ...) paired(runs, "B", method = "model", metric = "y", ...)

test_that("folds and their repetitions are found by name, whichever role they were given", {
  withr::local_seed(191)
  runs <- fold_runs()
  renamed <- setNames(runs, c("cvFold", "round", "model", "y"))
  found <- c(
    quick(runs)$contrasts$p_adjusted,
    quick(runs, sample = "fold", init = "rep")$contrasts$p_adjusted,
    quick(renamed, sample = "round", init = "cvFold")$contrasts$p_adjusted,
    quick(setNames(runs, c("k", "r", "model", "y")), fold = "k", sample = "r")$contrasts$p_adjusted,
    paired_folds(runs)$tests$p_value[1],
    paired_folds(runs, unit = "fold")$tests$p_value[1]
  )
  expect_equal(found, rep(corrected_p(runs, 1 / 4), 6))
})

test_that("labels that may number several repetitions need the test share", {
  withr::local_seed(192)
  runs <- transform(fold_runs(5, 2), fold = paste0("r", rep, "f", fold), rep = NULL)
  expect_refusal(quick(runs), "give `test_share`")
  expect_refusal(paired_folds(transform(fold_runs(1, 21), rep = NULL)), "has 21 labels")
  expect_equal(quick(runs, test_share = 0.5)$contrasts$p_adjusted, corrected_p(runs, 1))
  expect_equal(quick(runs, test_share = 0)$contrasts$p_adjusted, corrected_p(runs, 0))
  expect_refusal(quick(simulated_runs(), test_share = 0.1), "name it as `fold`")
})

test_that("repetitions that nothing labels are refused, not averaged", {
  withr::local_seed(193)
  runs <- transform(fold_runs(), shuffle = rep, rep = NULL)
  expect_refusal(quick(runs), "name the column of the repetition as `sample`.*shuffle")
  expect_refusal(paired_folds(runs), "name the column of the repetition")
})

test_that("folds give a corrected mean, no data variance and no rank test", {
  withr::local_seed(194)
  runs <- fold_runs()
  fit <- quick(runs)
  scores <- runs$y[runs$model == "A"]
  half <- qt(0.95, 14) * sqrt((1 / 15 + 1 / 4) * var(scores))
  for (method in c("moment", "reml", "bayes")) {
    expect_equal(limits_of(fit, "mean", method, model = "A"), mean(scores) + c(0, -half, half))
  }
  expect_true(all(is.na(fit$estimates$estimate[fit$estimates$quantity != "mean"])))
  expect_match(said(fit, "variance"), "no data variance")
  expect_identical(is.na(paired_folds(runs)$tests$p_value), c(FALSE, TRUE, TRUE))
})
