local_estimator <- function(estimator, frame = parent.frame()) {
  listed <- c(estimators(), list(toy = estimator))
  testthat::local_mocked_bindings(estimators = function() listed, .env = frame)
}

test_that("a listed estimator sees the runs, and reaches every view of the estimates", {
  withr::local_seed(141)
  runs <- simulated_runs(c(A = 0, B = 3), samples = 3)
  runs$sample <- c("x", "y", "z")[runs$sample]
  runs$y[5] <- NA
  before <- quick(runs)
  local_estimator(toy_estimator)
  fit <- quick(runs)
  first <- runs[runs$init == 1, ]
  medians <- c(tapply(first$y, first$model, median, na.rm = TRUE), use.names = FALSE)
  ends <- rep(range(runs$y, na.rm = TRUE), each = 2)
  expect_identical(limits_of(fit, "mean", "toy"), c(medians, ends))
  expect_match(subset(tidy(fit), method == "toy")$note, "from x, y, z")
  expect_identical(c(confint(fit, "mean", method = "toy")), ends)
  expect_identical(methods_with_draws(fit), c("bayes", "toy"))
  expect_equal(mean(as_draws_df(fit, "toy")[["mean[y,B,1]"]]), medians[2], tolerance = 1e-3)
  expect_identical(as.list(subset(fit$estimates, method != "toy")), as.list(before$estimates))
  drawn <- withr::local_tempfile()
  withr::with_pdf(drawn, plot(fit), compress = FALSE, useKerning = FALSE)
  expect_match(readLines(drawn, warn = FALSE), "(toy)", fixed = TRUE, all = FALSE, useBytes = TRUE)
})

test_that("an estimator that skips a cell without runs is stopped, not mislabelled", {
  runs <- data.frame(model = rep(c("A", "B"), each = 2), init = 1:2, y = c(NA, NA, 1, 2))
  local_estimator(list(fit = function(input) {
    list(limits = interval_array(length(unique(input$runs$cell))))
  }))
  expect_error(quick(runs), "limits for every cell")
})

test_that("coverage() gives an estimator that borrows across cells one table at a time", {
  local_estimator(toy_estimator)
  found <- coverage(samples = 2, inits = 2, data_share = 0, replicates = 400)
  toy <- subset(found$coverage, method == "toy")
  # The range of four independent runs misses their median when all fall on one side of it.
  expect_lt(abs(toy$coverage - (1 - 2 / 2^4)), 0.05)
  expect_match(said(found, "answer"), "Intervals by toy")
})

test_that("only methods that drew something are said to have draws", {
  withr::local_seed(142)
  runs <- simulated_runs(c(A = 0, B = 1), amounts = 1:2)
  expect_identical(methods_with_draws(analyze(runs, "y")), c("bayes", "bayes_pooled"))
  too_few <- analyze(runs[runs$amount == 1, ], "y")
  expect_identical(methods_with_draws(too_few), "bayes")
  expect_refusal(as_draws_df(too_few, "reml"), "no reml draws, only those of bayes")
  lone <- quick(data.frame(init = 1:2, y = c(1, NA)))
  expect_identical(methods_with_draws(lone), character())
  pairs <- paired(sleep, "1", method = "group", metric = "extra", unit = "ID")
  expect_identical(methods_with_draws(pairs), character())
})
