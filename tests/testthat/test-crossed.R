mean_squares <- function(runs) anova(lm(y ~ factor(sample) + factor(init), runs))[["Mean Sq"]]

test_that("a balanced crossed cell has the two-way ANOVA's estimates and interval", {
  withr::local_seed(151)
  runs <- with_seed_effect(simulated_runs(samples = 10, inits = 5), 1)
  squares <- mean_squares(runs)
  fit <- crossed(runs)
  var_seed <- (squares[2] - squares[3]) / 10
  for (method in c("moment", "reml")) {
    expect_equal(
      limits_of(fit, "var_data", method)[1],
      (squares[1] - squares[3]) / 5,
      tolerance = 1e-7
    )
    expect_equal(limits_of(fit, "var_train", method)[1], var_seed + squares[3], tolerance = 1e-7)
  }
  expect_equal(fit$checks$var_seed, var_seed)
  total <- sum(squares * c(1, 1, -1))
  half <- qt(0.95, median(c(4, 8, total^2 / sum(squares^2 / c(9, 4, 36))))) * sqrt(total / 50)
  expect_equal(limits_of(fit, "mean", "moment"), mean(runs$y) + c(0, -half, half))
  expect_match(said(fit, "audit"), "taken to be the same seeds")
  expect_no_match(said(fit, "caution"), "Initialisation labels")
})

test_that("a contrast counts the differences' samples, seeds and residual once each", {
  withr::local_seed(152)
  seen <- character()
  for (table in 1:12) {
    runs <- simulated_runs(c(A = 9, B = 0), samples = 6, inits = 4, shared = 1)
    runs <- transform(with_seed_effect(runs, 0.3), y = y + 5 * init)
    squares <- mean_squares(transform(runs[1:24, ], y = y - runs$y[25:48]))
    both <- sum(squares * c(1, 1, -1))
    options <- c(samples = squares[1], seeds = squares[2], both = both)
    df <- c(5, 3, median(c(3, 6, both^2 / sum(squares^2 / c(5, 3, 15)))))[which.max(options)]
    row <- comparisons_of(view_of(runs, shared_inits = TRUE))$pairs
    expect_equal(c(row$se^2, row$df), c(max(options) / 24, df))
    seen <- union(seen, names(which.max(options)))
  }
  expect_length(seen, 3)
})

test_that("the variance of one mean is the same from its sums and from its terms", {
  withr::local_seed(153)
  runs <- with_seed_effect(simulated_runs(setNames(1:6, letters[1:6]), samples = 5), 0.5)
  runs <- runs[runif(nrow(runs)) > 0.2, ]
  for (table in list(runs, transform(runs, fold = sample, sample = NULL))) {
    view <- view_of(table, shared_inits = TRUE)
    combined <- combine(view$means, diag(6))
    expect_equal(mean_variance(view$sums$cells), list(variance = combined$se^2, df = combined$df))
  }
})

test_that("reml is lme4's crossed fit, with lost runs and with either factor the larger", {
  withr::local_seed(154)
  control <- lme4::lmerControl("bobyqa", check.conv.singular = "ignore")
  for (design in list(c(10, 5, 0, 1), c(8, 4, 0.25, 1), c(3, 9, 0.2, 2), c(6, 3, 0.1, 0))) {
    runs <- with_seed_effect(
      simulated_runs(samples = design[1], inits = design[2], sd_data = 2),
      design[4]
    )
    runs <- runs[runif(nrow(runs)) >= design[3], ]
    fit <- crossed(runs)
    model <- lme4::lmer(y ~ 1 + (1 | sample) + (1 | init), runs, control = control)
    variances <- with(as.data.frame(lme4::VarCorr(model)), setNames(vcov, grp))
    expected <- c(lme4::fixef(model), variances[["sample"]], sum(variances[c("init", "Residual")]))
    found <- fit$estimates$estimate[fit$estimates$method == "reml"][1:3]
    expect_lt(max(abs(found / expected - 1)), 1e-4)
    expect_equal(lme4::REMLcrit(lmer_fits(fit)[[1]]), lme4::REMLcrit(model))
  }
})

test_that("crossed profile limits lie on the likelihood's contour", {
  withr::local_seed(155)
  runs <- with_seed_effect(simulated_runs(samples = 6, inits = 4, sd_data = 2), 1)[-c(1, 2, 7), ]
  fit <- crossed(runs)
  same <- lapply(runs[c("sample", "init")], function(label) outer(label, label, "=="))
  deviance <- function(mean, data, train, angle) {
    covariance <- data * same$sample + train * (sin(angle)^2 * same$init + cos(angle)^2 * diag(21))
    determinant(covariance)$modulus[1] + mahalanobis(runs$y, rep(mean, 21), covariance)
  }
  lowest <- function(f, size = 3) nlminb(c(0.5, 1, 1, 1)[seq_len(size)], f)$objective
  best <- lowest(function(p) deviance(p[2], p[3]^2, exp(p[4]), p[1]), 4)
  for (side in 2:3) {
    at <- lapply(setNames(nm = quantities), function(name) limits_of(fit, name, "reml")[side])
    rises <- c(
      lowest(function(p) deviance(at$mean, p[2]^2, exp(p[3]), p[1])),
      lowest(function(p) deviance(p[2], at$var_data, exp(p[3]), p[1])),
      lowest(function(p) deviance(p[2], p[3]^2, at$var_train, p[1])),
      lowest(function(p) {
        deviance(p[2], at$var_total * plogis(p[3]), at$var_total * plogis(-p[3]), p[1])
      }),
      lowest(function(p) {
        deviance(p[2], exp(p[3]) * at$data_share, exp(p[3]) * (1 - at$data_share), p[1])
      })
    )
    expect_lt(max(abs(rises - best - qchisq(0.9, 1))), 5e-4)
  }
})

test_that("the crossed posterior matches rejection sampling from the mean squares", {
  withr::local_seed(156)
  for (sd_seed in c(0, 1)) {
    runs <- with_seed_effect(simulated_runs(samples = 6, inits = 4, sd_data = 1.5), sd_seed)
    df <- c(5, 3, 15)
    theta <- t(mean_squares(runs) * df / matrix(rchisq(1.5e6, df), 3))
    theta <- theta[theta[, 1] > theta[, 3] & theta[, 2] > theta[, 3], ]
    weight <- 1 / sqrt((1 - theta[, 3] / theta[, 1]) * (1 - theta[, 3] / theta[, 2]))
    data <- (theta[, 1] - theta[, 3]) / 4
    train <- theta[, 3] + (theta[, 2] - theta[, 3]) / 6
    centre <- mean(runs$y) + sqrt(drop(theta %*% c(1, 1, -1)) / 24) * rnorm(nrow(theta))
    peer <- all_quantities(centre, train, data)
    fit <- crossed(runs)
    draws <- as_draws_df(fit)
    for (quantity in quantities) {
      limits <- limits_of(fit, quantity, "bayes")[-2]
      below <- vapply(limits, function(limit) weighted.mean(peer[[quantity]] < limit, weight), 1)
      expect_lt(max(abs(below - c(0.5, 0.95))), 0.008)
      expect_lt(abs(mean(draws[[paste0(quantity, "[y,A,1]")]] < limits[1]) - 0.5), 0.04)
    }
  }
})

test_that("crossed intervals cover where nested ones do not", {
  measure <- function(...) {
    coverage(
      samples = 10,
      inits = 3,
      data_share = 0.1,
      seed_share = 0.5,
      replicates = 500,
      ...
    )$coverage
  }
  found <- measure()
  expect_gte(min((found$coverage + 2 * found$se)[found$method != "reml"]), 0.87)
  found <- measure(shared_inits = FALSE)
  expect_lt(max(found$coverage[found$quantity == "mean"]), 0.7)
})

test_that("seeds that repeat name no more false winners than the level allows", {
  withr::local_seed(157)
  named <- replicate(300, {
    runs <- with_seed_effect(
      simulated_runs(c(A = 0, B = 0), samples = 10, inits = 5, shared = 1),
      1
    )
    vapply(
      c(TRUE, FALSE),
      function(shared) comparisons_of(view_of(runs, shared_inits = shared))$pairs$p_adjusted < 0.1,
      TRUE
    )
  })
  expect_lt(mean(named[1, ]), 0.145)
  expect_gt(mean(named[2, ]), 0.45)
})

test_that("three seeds hold the small tail that a family of seven amounts leaves to each", {
  withr::local_seed(162)
  df <- c(9, 2, 18)
  # The mean squares of 10 x 3, with a seed SD equal to the residual SD.
  squares <- c(1, 11, 1) * matrix(rchisq(3e5, df), 3) / df
  total <- total_variance(squares, matrix(df, 3, 1e5), c("sample", "init", "residual"), c(NA, 1, 1))
  p <- 2 * pt(-abs(rnorm(1e5, sd = sqrt(11))) / sqrt(total$variance), total$df)
  expect_lt(1 - mean(p > 0.1 / 7)^7, 0.12)
})

test_that("the pooled method and the next run carry the seeds' variance", {
  withr::local_seed(158)
  runs <- simulated_runs(c(A = 0, B = 0), amounts = 1:2, sd_data = 0.3, sd_train = 0.3)
  runs$y <- runs$y + c(-3, -1, 1, 3)[runs$init]
  fit <- analyze(runs, "y")
  seeds <- qt(0.95, 3) * sd(c(-3, -1, 1, 3))
  half <- function(limits) (limits[3] - limits[2]) / 2
  pooled <- function(quantity) limits_of(fit, quantity, "bayes_pooled", model = "A", amount = 1)
  expect_equal(half(pooled("mean")), seeds / 2, tolerance = 0.15)
  expect_equal(pooled("var_train")[1], 20 / qchisq(0.5, 3), tolerance = 0.15)
  expect_equal(sqrt(pooled("var_data")[1]), 0.3, tolerance = 0.4)
  expect_equal(
    fit$predictions$upper[1] - fit$predictions$estimate[1],
    seeds * sqrt(1.25),
    tolerance = 0.1
  )
})

test_that("models on fixed data are paired by seed, unless the labels only count", {
  withr::local_seed(159)
  runs <- data.frame(
    model = rep(c("A", "B"), each = 6),
    init = 1:6,
    y = rnorm(12, rep(1:0, each = 6)) + 5 * 1:6
  )
  for (shared in c(TRUE, FALSE)) {
    row <- quick(runs, shared_inits = shared)$contrasts
    peer <- t.test(runs$y[1:6], runs$y[7:12], paired = shared, conf.level = 0.9)
    expect_equal(c(row$lower, row$upper, row$p_adjusted), c(peer$conf.int, peer$p.value))
    expect_identical(row$test, if (shared) "paired" else "welch")
  }
})

test_that("seeds that never repeat, or only by chance, change nothing", {
  withr::local_seed(160)
  runs <- simulated_runs(c(A = 0, B = 1), amounts = 1:2)
  counted <- quick(runs)
  runs$init <- replace(seq_len(nrow(runs)), 5, 1)
  for (table in c("estimates", "contrasts", "ranks", "predictions", "gains", "effects")) {
    expect_identical(crossed(runs)[[table]], counted[[table]])
  }
})

test_that("scores that are exactly additive, or depend on the seed alone, are analysed", {
  runs <- expand.grid(init = 1:3, sample = 1:4)
  for (by_sample in 0:1) {
    for (rows in list(1:12, 2:12)) {
      table <- transform(runs, y = init + by_sample * sample^2)[rows, ]
      estimates <- expect_no_warning(crossed(table))$estimates
      expect_true(all(is.finite(unlist(estimates[c("estimate", "lower", "upper")]))))
      expect_equal(limits_of(crossed(table), "var_train", "reml")[1], 1, tolerance = 0.01)
    }
  }
})

test_that("two seeds, or one seed throughout, get a caution", {
  withr::local_seed(161)
  expect_match(said(crossed(simulated_runs(inits = 2)), "caution"), "only 2 seeds")
  expect_match(
    said(crossed(simulated_runs(inits = 1)), "caution"),
    "hold for the seeds that were used"
  )
})
