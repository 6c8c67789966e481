small <- data.frame(sample = rep(1:3, each = 2), init = 1:2, y = c(1.5, 2.25, 4, 3, 7, 5))

test_that("roles are found in any letter case, and a misspelt column gets its nearest match", {
  expect_identical(quick(setNames(small, c("Sample", " INIT", "Y")))$design$samples, 3L)
  expect_refusal(quick(small, sample = "sampel"), "Did you mean \"sample\"")
  expect_refusal(quick(cbind(small, y = 1)), "2 columns are named \"y\"")
  expect_refusal(quick(small, model = "init", init = "init"), "both `model` and `init`")
})

test_that("dependent rows are refused with the columns that tell them apart", {
  twice <- rbind(transform(small, task = "a"), transform(small, task = "b"))
  expect_refusal(quick(twice), "Rows 1 and 7 .*apart: \"task\"")
  expect_refusal(quick(twice[-2]), "apart: \"task\"")
  expect_refusal(quick(rbind(small, small[3, ])), "Rows 3 and 7 .*No other column")
  expect_refusal(quick(data.frame(seed = 1:6, y = small$y)), "no replicates.*\"seed\"")
  expect_refusal(quick(data.frame(model = 1:6, init = 1, y = small$y)), "no replicates")
  expect_identical(quick(small[-2])$estimates, quick(small)$estimates)
})

test_that("gaps in a role, as merged cells leave them, are refused", {
  expect_refusal(
    quick(transform(small, model = c("A", rep("", 5)))),
    "\"model\" is empty in rows 2"
  )
  expect_refusal(
    quick(transform(small, amount = c(1, rep(NA, 5)))),
    "\"amount\" is empty in rows 2"
  )
  expect_refusal(quick(transform(small, sample = c(1, NA, 2, NA, 3, NA))), "\"sample\" is empty")
})

test_that("a slip in a name cannot split a cell", {
  for (slip in c("NET", "Net.", "\uff2eet")) {
    expect_refusal(quick(transform(small, model = c(slip, rep("Net", 5)))), "look like one name")
  }
  accents <- transform(small, model = c("Re\u0301s", rep("R\u00e9s", 5)))
  expect_identical(quick(accents)$design$runs, 6L)
  both <- quick(rbind(transform(small, model = "b"), transform(small, model = "B")))
  expect_match(said(both, "caution"), "different models: \"b\" and \"B\"")
})

test_that("R alone reads what as.numeric() does, and refuses other text with the fix", {
  withr::local_envvar(PATH = "")
  typed <- transform(small, y = c(" 1.5", "225e-2", "4", "3", "7.", "+5"))
  expect_identical(quick(typed)$estimates, quick(small)$estimates)
  expect_identical(quick(transform(small, y = c("NA", "", 4, 3, 7, 5)))$design$lost, 2L)
  expect_refusal(
    quick(transform(small, y = c(1, "91%", 4, 3, 7, 5))),
    "\"y\" holds \"91%\" in row 2.*make the column numeric"
  )
})

test_that("spelled numbers are read by the varsplit command, where there is one", {
  skip_if(!nzchar(Sys.which("varsplit")) && Sys.getenv("CI") != "true")
  percent <- transform(small, y = c("150%", "225,0 %", "400%", "300%", "700%", "500%"))
  expect_identical(quick(percent)$estimates, quick(small)$estimates)
  expect_refusal(quick(transform(small, y = paste0(1:6, ",250"))), "row 1.*decimals or thousands")
})

test_that("a crashed run that was started again is one lost run", {
  retried <- rbind(transform(small[1, ], y = NA), small)
  fit <- quick(retried)
  expect_identical(fit$estimates, quick(small)$estimates)
  expect_identical(fit$design$lost, 1L)
  expect_match(said(fit, "caution"), "failed attempts.*row 1\\.")
  cases <- rbind(transform(retried, case = "a"), transform(small, case = "b"))
  expect_equal(quick(cases, average_over = "case")$estimates, quick(small)$estimates)
})

test_that("colour codes and control characters are dropped from labels, scores and names", {
  painted <- transform(small, model = c("\033[1;32mNet\033[0m", "N\aet"), y = paste0("\033[2K", y))
  names(painted)[3] <- "\033[1my\033[0m"
  expect_identical(quick(painted)$estimates, quick(transform(small, model = "Net"))$estimates)
})

test_that("bytes that are no letters are shown, and stop nothing", {
  skip_if_not(l10n_info()$`UTF-8`)
  expect_identical(quick(transform(small, model = "5 \xb5s"))$design$model, "5 <b5>s")
})

test_that("a ditto mark stands for the cell above it", {
  dittoed <- transform(small, model = c("Net", rep("\"", 5)), sample = c(1, "\"", 2, "''", 3, 3))
  expect_identical(quick(dittoed)$estimates, quick(transform(small, model = "Net"))$estimates)
})

test_that("rows of one run are averaged, and a run that lacks one is lost", {
  rows <- rbind(transform(small, case = "a", y = y - 1), transform(small, case = "b", y = y + 1))
  expect_equal(quick(rows, average_over = "case")$estimates, quick(small)$estimates)
  rows$y[1] <- NA
  expect_identical(quick(rows, average_over = "case")$design$lost, 1L)
})

test_that("groups are analysed apart, and their column never hides one of ours", {
  both <- rbind(transform(small, method = "a"), transform(small, method = "b", y = y * 2))
  fit <- quick(both, by = "method")
  expect_identical(
    limits_of(fit, "mean", "moment", by_method = "b"),
    2 * limits_of(quick(small), "mean", "moment")
  )
})

test_that("the logit and log scales take scores on their bounds, and refuse those beyond", {
  runs <- data.frame(init = 1:4, y = c(0, 0.2, 0.9, 1))
  expect_equal(
    limits_of(quick(runs, scale = "logit"), "mean", "moment")[1],
    mean(qlogis(c(0.05, 0.2, 0.9, 0.95)))
  )
  logged <- quick(runs, scale = c(y = "log"))
  expect_equal(limits_of(logged, "mean", "moment")[1], mean(log(c(0.1, 0.2, 0.9, 1))))
  expect_match(said(logged, "caution"), "1 score of y at 0 moved inward by 0.1")
  expect_refusal(quick(transform(runs, y = 1000 * y), scale = "logit"), "200 in row 2.*percentages")
})

test_that("arguments are checked by name, with the value received", {
  expect_refusal(quick(small, level = 90), "`level` must be a number from 0.5 to 0.999; got 90")
  expect_refusal(quick(small, scale = "sqrt"), "\"logit\" or \"log\"")
  expect_refusal(quick(small, lower_is_better = "z"), "no metric \"z\"")
  expect_refusal(quick(small, target = 3), "two or more numeric amounts")
  expect_refusal(quick(transform(small, y = y * 1e200)), "limit of 1e60")
  expect_refusal(quick(as.matrix(small)), "must be a data frame")
})

test_that("the session's random numbers are left alone", {
  withr::local_seed(1)
  before <- .Random.seed
  analyze(small, "y")
  expect_identical(.Random.seed, before)
})
