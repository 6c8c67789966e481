test_that("a metric's name gives its direction", {
  lower <- c(
    "loss",
    "val/loss",
    "valLoss",
    "valloss",
    "Test RMSE",
    "testMSE",
    "top1_err",
    "top-5 error",
    "mse_adaptive",
    "dice_loss",
    "brier_score",
    "FID",
    "fp",
    "fn",
    "fpr95",
    "false_negative_rate",
    "false_alarm_rate",
    "train_seconds",
    "seconds_per_epoch",
    "time_to_accuracy",
    "fpr@95tpr",
    "negative_log_likelihood",
    "cross-entropy",
    "eval/WER",
    "accuracy_drop",
    "fp16_loss",
    "1-accuracy",
    "delay",
    "mixed_precision_loss"
  )
  higher <- c(
    "acc",
    "fp16_acc",
    "FP32 accuracy",
    "f1_strict",
    "error_reduction",
    "loss_improvement",
    "neg_log_loss",
    "test_neg_mean_squared_error",
    "neg_recall",
    "tokens_per_sec",
    "tpr_at_fpr",
    "accuracy_at_best_loss",
    "test_time_accuracy",
    "error_free_rate",
    "one_minus_error",
    "matthews_correlation",
    "mIoU",
    "rouge1",
    "true_negative_rate",
    "error_detection_f1"
  )
  silent <- c(
    "y",
    "score",
    "lossless_rate",
    "glossary",
    "answer",
    "confidence",
    "fp16",
    "terror",
    "\u635f\u5931",
    "_"
  )
  expected <- rep(c(-1, 1, NA), lengths(list(lower, higher, silent)))
  names(expected) <- c(lower, higher, silent)
  expect_identical(vapply(names(expected), direction_in_name, 1), expected)
})

test_that("the direction decides the winner, is printed beside it, and can be overridden", {
  withr::local_seed(171)
  runs <- transform(simulated_runs(c(good = 0, bad = 9)), rmse = y, y = NULL)
  winner <- function(...) {
    fit <- analyze(runs, "rmse", pooled = FALSE, ...)
    paste(said(fit, "winner"), said(fit, "direction"))
  }
  expect_match(winner(), "good is best.* Lower is better, going by the metric's name\\.")
  expect_match(winner(higher_is_better = "RMSE"), "bad is best.* Higher is better\\.")
  expect_refusal(winner(higher_is_better = "rmse", lower_is_better = "rmse"), "in both")
  expect_refusal(winner(higher_is_better = "mae"), "no metric \"mae\"")
})

test_that("a silent name is asked about when every model gets worse with more data", {
  withr::local_seed(172)
  runs <- simulated_runs(c(A = 0, B = 1), amounts = c(1, 10))
  falling <- transform(runs, y = y - amount)
  expect_refusal(
    quick(falling),
    "Is a lower \"y\" better.*`lower_is_better` or in `higher_is_better`"
  )
  expect_identical(quick(falling, higher_is_better = "y")$gains$verdict, c("worse", "worse"))
  expect_identical(quick(falling, lower_is_better = "y")$gains$verdict, c("better", "better"))
  expect_no_error(quick(transform(runs, y = y - amount * ifelse(model == "A", 1, -1))))
  expect_no_error(analyze(transform(falling, acc = y, y = NULL), "acc", pooled = FALSE))
})

test_that("paired tests say which side is better where the names or the user do", {
  scores <- data.frame(mse_old = c(5, 7, 6, 9, 8, 7), mse_new = c(4, 5, 3, 5, 6, 6))
  answer <- function(table, ...) {
    said(paired(table, names(table)[1], names(table)[2], ...), "answer")
  }
  expect_match(answer(scores), "lower than mse_old, so better\\..*Lower is better")
  expect_match(answer(scores, higher_is_better = "mse_new"), "so worse\\..*Higher is better")
  expect_no_match(answer(setNames(scores, c("plain", "focal_loss"))), "better|worse")
})
