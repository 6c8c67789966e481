test_that("rescaling or shifting scores rescales means and variances and nothing else", {
  withr::local_seed(41)
  runs <- simulated_runs(c(A = 0, B = 1), amounts = c(1, 4))[-c(3, 70), ]
  runs$y[5] <- -12
  plain <- analyze(runs, "y")
  power <- c(mean = 1, var_data = 2, var_train = 2, var_total = 2, data_share = 0)
  power <- unname(power[plain$estimates$quantity])
  for (change in list(c(100, 0), c(1e-6, 0), c(1, 1e6))) {
    fit <- analyze(transform(runs, y = y * change[1] + change[2]), "y")
    for (column in c("estimate", "lower", "upper")) {
      restored <- (fit$estimates[[column]] - change[2] * (power == 1)) / change[1]^power
      expect_equal(restored, plain$estimates[[column]], tolerance = 1e-6)
    }
    expect_identical(fit$estimates$note, plain$estimates$note)
    expect_identical(fit$outliers$row, plain$outliers$row)
    expect_equal(fit$contrasts$p_adjusted, plain$contrasts$p_adjusted, tolerance = 1e-6)
    expect_equal(fit$ranks$p_best_run, plain$ranks$p_best_run, tolerance = 1e-3)
  }
})

test_that("row order and the way seeds are labelled change no estimate", {
  withr::local_seed(42)
  runs <- simulated_runs(c(A = 0, B = 1), amounts = c(1, 4))[-c(3, 70), ]
  runs$y[5] <- -12
  sorted <- function(table) table[order(table$model, table$amount), c("estimate", "lower", "upper")]
  estimates <- function(runs, ...) sorted(analyze(runs, "y", ...)$estimates)
  same <- function(...) expect_equal(..., ignore_attr = TRUE, tolerance = 1e-9)
  unique_seeds <- transform(runs, init = seq_along(init), sample = -sample)
  same(estimates(unique_seeds), estimates(runs, shared_inits = FALSE))
  same(estimates(unique_seeds[sample(nrow(runs)), ]), estimates(unique_seeds))
  same(estimates(transform(runs, init = -init)[sample(nrow(runs)), ]), estimates(runs))
})

test_that("identical scores within every sample give t and chi-square intervals on sample means", {
  means <- c(0.3, 0.5, 0.45, 0.7)
  runs <- data.frame(sample = rep(1:4, each = 3), init = 1:3, y = rep(means, each = 3))
  runs$y[1] <- 0.1 + 0.2
  fit <- analyze(runs, "y")
  for (method in c("moment", "reml", "bayes")) {
    expect_identical(limits_of(fit, "var_train", method), c(0, 0, 0))
    expect_equal(limits_of(fit, "mean", method)[2:3], c(t.test(means, conf.level = 0.9)$conf.int))
    expect_equal(limits_of(fit, "var_data", method)[2:3], 3 * var(means) / qchisq(c(0.95, 0.05), 3))
  }
})

test_that("a constant cell and a cell with one run get a note, and spare the others", {
  withr::local_seed(43)
  good <- simulated_runs()
  runs <- rbind(
    good,
    transform(good, model = "flat", y = 0.5),
    transform(good[1, ], model = "once")
  )
  fit <- analyze(runs, "y")
  expect_identical(
    limits_of(fit, "var_data", "bayes", model = "A"),
    limits_of(crossed(good), "var_data", "bayes")
  )
  expect_identical(limits_of(fit, "mean", "bayes", model = "flat"), c(0.5, NA, NA))
  expect_identical(limits_of(fit, "var_total", "moment", model = "once"), rep(NA_real_, 3))
  expect_match(fit$estimates$note[fit$estimates$model == "flat"], "identical")
  expect_match(fit$estimates$note[fit$estimates$model == "once"], "single run")
})

test_that("one sample gives the training variance, and one run a sample the total", {
  withr::local_seed(44)
  y <- rnorm(48)
  interval <- c(var(y), 47 * var(y) / qchisq(c(0.95, 0.05), 47))
  fixed <- quick(data.frame(init = 1:48, y = y))
  expect_equal(limits_of(fixed, "var_train", "moment"), interval)
  expect_equal(limits_of(fixed, "var_train", "bayes")[1], 47 * var(y) / qchisq(0.5, 47))
  expect_equal(limits_of(fixed, "mean", "bayes")[2:3], c(t.test(y, conf.level = 0.9)$conf.int))
  expect_identical(limits_of(fixed, "var_data", "moment"), rep(NA_real_, 3))
  expect_match(fixed$estimates$note, "one data sample")
  once <- quick(data.frame(sample = 1:48, y = y))
  expect_equal(limits_of(once, "var_total", "moment"), interval)
  expect_identical(limits_of(once, "var_train", "bayes"), rep(NA_real_, 3))
  expect_match(once$estimates$note, "one run a sample")
})

test_that("a metric that is empty in one group is skipped there, and refused if empty in all", {
  withr::local_seed(45)
  runs <- rbind(
    transform(simulated_runs(), set = "one", z = y),
    transform(simulated_runs(), set = "two", z = NA)
  )
  fit <- analyze(runs, c("y", "z"), by = "set")
  expect_identical(paste(fit$design$set, fit$design$metric), c("one y", "one z", "two y"))
  expect_match(said(fit, "audit"), "\"z\" is empty in \"two\"")
  expect_refusal(analyze(transform(runs, z = NA), c("y", "z"), by = "set"), "\"z\" holds no scores")
})

test_that("missing and infinite scores are lost runs, and are shown", {
  withr::local_seed(46)
  runs <- simulated_runs()
  fit <- quick(transform(runs, y = replace(y, 1:3, c(NA, Inf, -Inf))))
  expect_identical(c(fit$design$runs, fit$design$lost), c(45L, 3L))
  expect_identical(fit$estimates, quick(runs[-(1:3), ])$estimates)
  expect_match(said(fit, "caution"), "lost: 3 for y")
  gone <- quick(rbind(runs, transform(runs, model = "B", y = NaN)))
  expect_identical(gone$design$note, c(NA, "every run was lost"))
})

test_that("text in a metric column is refused by row and value", {
  runs <- data.frame(init = 1:4, y = c("0.5", "0.6", "crashed", "0.7"))
  expect_refusal(quick(runs), "\"crashed\" in row 3")
})

test_that("summary rows are never counted as runs", {
  runs <- data.frame(
    model = "A",
    sample = rep(1:2, each = 3),
    init = paste("Run", 1:3),
    y = c(1, 2, 4, 3, 7, 5)
  )
  extras <- list(
    data.frame(model = "A", sample = 2, init = c("Mean", "Standard deviation"), y = 3.6),
    data.frame(model = c("Average", "SD"), sample = NA, init = NA, y = 3.6),
    data.frame(model = "Total", sample = 9, init = "12", y = 22),
    data.frame(model = "Exported from the lab notebook", sample = NA, init = NA, y = NA)
  )
  for (extra in extras) {
    fit <- quick(rbind(runs, extra))
    expect_identical(fit$estimates, quick(runs)$estimates)
    expect_match(said(fit, "caution"), "Left out rows? 7")
  }
})

test_that("a model named Mean and a sample named SE are runs", {
  runs <- data.frame(
    model = "Mean",
    sample = rep(c("NW", "SE"), each = 2),
    init = 1:2,
    y = c(1, 2, 4, 3)
  )
  expect_identical(quick(runs)$design$runs, 4L)
})

test_that("labels that look alike as numbers stay distinct", {
  runs <- expand.grid(
    init = c("30123456789", "9007199254740992", "9007199254740993"),
    sample = c("1", "01"),
    model = "NA"
  )
  fit <- quick(transform(runs, y = c(1, 2, 4, 3, 7, 5)))
  expect_identical(
    fit$design[c("model", "samples", "runs")],
    data.frame(model = "NA", samples = 2L, runs = 6L)
  )
})

test_that("amounts are in numeric order, or else in order of appearance", {
  withr::local_seed(47)
  expect_identical(quick(simulated_runs(amounts = c("12", "1", "3")))$design$amount, c(1, 3, 12))
  expect_identical(
    quick(simulated_runs(amounts = c("small", "large")))$design$amount,
    c("small", "large")
  )
})

test_that("labels that say their size are put in its order, whatever the table's", {
  withr::local_envvar(PATH = "")
  ordered <- list(
    c("500", "1k", "2.5K", "10k", "1M"),
    c("25% of data", "50% of data", "100% of data"),
    c("none", "100", "1000", "all"),
    c("zero-shot", "1 shot", "8 shots", "16 shots", "full data"),
    c("n=500", "n=1,000", "n=10,000"),
    c("1/16", "1/4", "1/2", "1"),
    c("small", "medium", "large")
  )
  for (amounts in ordered) {
    runs <- expand.grid(init = 1:2, amount = sort(amounts, decreasing = TRUE))
    fit <- quick(transform(runs, y = match(amount, amounts) + init / 100))
    expect_identical(fit$design$amount, amounts)
    expect_identical(unique(fit$gains$verdict), "better")
    expect_no_match(said(fit, "caution"), "which is more")
  }
  amounts_of <- function(...) {
    runs <- expand.grid(init = 1:2, amount = c(...))
    quick(transform(runs, model = amount %in% c("n/a", "none"), y = init))$design$amount
  }
  expect_identical(amounts_of("100%", "25%", "n/a"), c(0.25, 1, NA))
  expect_identical(amounts_of("10", "none", "2"), c(2, 10, NA))
  expect_refusal(amounts_of("1k", "1000"), "\"1k\" and \"1000\", which are one amount")
})

test_that("labels that do not say their size keep their order, and say nothing of more data", {
  for (amounts in list(c("pilot", "main"), c("2 h", "30 min"))) {
    runs <- expand.grid(init = 1:3, amount = amounts, stringsAsFactors = FALSE)
    fit <- quick(transform(runs, y = init / 100 - match(amount, amounts)))
    expect_identical(fit$design$amount, amounts)
    expect_no_match(fit$findings$text, "More data")
    expect_match(said(fit, "caution"), "do not say which is more")
  }
})

test_that("amounts that differ by rounding alone are one", {
  runs <- data.frame(
    amount = c(0.1 * 3, 0.3, 0.30000001192092896, 1e8, 1e8 + 1, 1 / 3),
    init = 1:6,
    y = c(1, 2, 4, 3, 7, 5)
  )
  expect_identical(quick(runs)$design$amount, c(0.3, 1 / 3, 1e8, 1e8 + 1))
})

test_that("prose and tables name the same winner in either direction", {
  withr::local_seed(48)
  runs <- simulated_runs(c(C = 1, A = 3, B = 2), sd_data = 0.01, sd_train = 0.01)
  for (case in list(list(NULL, "A"), list("y", "C"))) {
    fit <- quick(runs, lower_is_better = case[[1]])
    expect_identical(fit$ranks$model[fit$ranks$standing == "best"], case[[2]])
    expect_identical(fit$ranks$model[fit$ranks$p_best_mean == 1], case[[2]])
    expect_match(said(fit, "winner"), paste(case[[2]], "is best.*It leads B by (0\\.99|1\\.00)"))
  }
})

test_that("one run against five declares no winner", {
  for (lone in c(10, -10)) {
    fit <- quick(data.frame(
      model = c("A", rep("B", 5)),
      init = 1:6,
      y = c(lone, 1, 1.1, 0.9, 1.2, 1)
    ))
    expect_false("best" %in% fit$ranks$standing)
    expect_identical(fit$ranks$p_best_mean, c(NA_real_, NA_real_))
    expect_match(said(fit, "winner"), "no clear winner.*single run cannot be ranked: A")
  }
})

test_that("a table beyond a limit is refused with that limit", {
  grid <- function(...) transform(expand.grid(..., init = 1:2), y = init)
  expect_refusal(analyze(grid(model = 1:201), "y"), "201 models to compare, and the limit is 200")
  expect_refusal(analyze(grid(model = 1:3, amount = 1:667), "y"), "2,001 cells")
  expect_refusal(analyze(grid(set = 1:20001), "y", by = "set"), "20,001 cells over all groups")
  expect_refusal(analyze(data.frame(y = seq_len(1e7 + 1)), "y"), "10,000,001 rows")
  expect_refusal(
    coverage(samples = 1000, inits = 1000, data_share = 0.5),
    "simulate 2,000,000,000 runs.*fewer `replicates`"
  )
  expect_refusal(
    coverage(samples = 2, inits = 2, data_share = 0.5, replicates = 1e6),
    "simulate 1,000,000 cells, and the limit is 200,000"
  )
})
