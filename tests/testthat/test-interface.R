small_fit <- function(model = c("A", "B")) {
  withr::with_seed(131, quick(simulated_runs(setNames(c(0, 3), model))))
}

test_that("tidy(), confint() and as_draws_df() agree with the estimates", {
  fit <- small_fit()
  expect_identical(tidy(fit), fit$estimates)
  expect_identical(tidy(fit, "ranks"), fit$ranks)
  limits <- confint(fit, "var_data", method = "reml")
  expect_identical(
    dimnames(limits),
    list(c("var_data[y,A,1]", "var_data[y,B,1]"), c("5 %", "95 %"))
  )
  expect_identical(c(limits), limits_of(fit, "var_data", "reml")[3:6])
  expect_refusal(confint(fit, level = 0.95), "Give another `level`")
  draws <- as_draws_df(fit)
  expect_identical(c(posterior::nchains(draws), posterior::nvariables(draws)), c(4L, 10L))
  expect_equal(
    median(draws[["mean[y,B,1]"]]),
    limits_of(fit, "mean", "bayes", model = "B")[1],
    tolerance = 0.02
  )
})

test_that("print() and summary() give the findings, and plot() spans the intervals", {
  fit <- small_fit()
  expect_output(print(fit), "B is best")
  expect_output(print(summary(fit)), "Columns:.*var_train")
  withr::local_pdf(NULL)
  before <- par("mai")
  plot(fit, "var_data")
  expect_gte(par("usr")[2], max(limits_of(fit, "var_data", "moment")))
  expect_identical(par("mai"), before)
})

test_that("the result folder holds every digit, and text that no spreadsheet will run", {
  fit <- small_fit(c("=1+1", "a\"b,c"))
  out <- save_results(fit, withr::local_tempdir())
  stored <- read.csv(file.path(out, "estimates.csv"))
  expect_identical(stored$upper, fit$estimates$upper)
  expect_identical(unique(stored$model), c("'=1+1", "a\"b,c"))
})

test_that("saving replaces an earlier result and nothing else", {
  out <- withr::local_tempdir()
  writeLines("mine", file.path(out, "design.csv"))
  expect_refusal(save_results(small_fit(), out), "\"design.csv\", not written by varsplit")
  expect_identical(list.files(out, all.files = TRUE, no.. = TRUE), "design.csv")
  file.rename(file.path(out, "design.csv"), file.path(out, "runs.csv"))
  save_results(small_fit(), out)
  save_results(paired(sleep, "1", method = "group", metric = "extra", unit = "ID"), out)
  expect_setequal(
    list.files(out),
    c(
      "runs.csv",
      paste0(c("tests", "differences", "findings"), ".csv"),
      c("result.json", "tables.json", "result.sha256")
    )
  )
})

test_that("report() says how to get the command that it needs", {
  expect_refusal(report(small_fit(), command = "no-such-command"), "pip install")
})

test_that("the number of cores changes no result", {
  withr::local_seed(132)
  runs <- transform(simulated_runs(c(A = 0, B = 1), amounts = 1:2), z = rnorm(192))
  fits <- lapply(1:2, function(cores) {
    withr::with_options(list(mc.cores = cores), analyze(runs, c("y", "z")))
  })
  expect_identical(fits[[1]], fits[[2]])
})
