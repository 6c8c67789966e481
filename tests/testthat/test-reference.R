one_way <- function(table, ...) analyze(table, "y", sample = names(table)[1], ...)

test_that("NIST's certified analyses of variance are matched to 9 digits", {
  certified <- read.csv(shared_data("reference", "nist", "certified.csv"))
  for (row in seq_len(nrow(certified))) {
    file <- shared_data("reference", "nist", paste0(certified$dataset[row], ".csv"))
    fit <- one_way(read.csv(file, colClasses = "character"))
    # All are balanced with F above 1, where REML is the moment estimate. SiRstv's F is 1.18.
    for (method in c("moment", "reml")) {
      expect_lt(abs(limits_of(fit, "var_train", method)[1] / certified$ms_within[row] - 1), 1e-9)
      expect_lt(
        abs(limits_of(fit, "var_data", method)[1] / certified$derived_var_between[row] - 1),
        1e-9
      )
    }
  }
})

test_that("VCA's moment estimates are matched, balanced or not, with their sign", {
  published <- list(
    "1" = c(1.818128, 3.375212),
    "2" = c(0.055541, 6.556419),
    "1_unbalanced" = c(3.592088, 1.868201),
    "2_unbalanced" = c(-1.986193, 8.548521)
  )
  for (name in names(published)) {
    fit <- one_way(read.csv(shared_data("reference", "vca", paste0("dataRS0005_", name, ".csv"))))
    found <- c(limits_of(fit, "var_data", "moment")[1], limits_of(fit, "var_train", "moment")[1])
    expect_equal(round(found, 6), published[[name]])
  }
})

test_that("Dyestuff gives lme4's printed estimates and profile interval", {
  fit <- analyze(lme4::Dyestuff, "Yield", sample = "Batch", level = 0.95)
  expect_equal(limits_of(fit, "mean", "reml")[1], 1527.5)
  expect_equal(limits_of(fit, "var_train", "reml")[1], 2451.25)
  expect_equal(limits_of(fit, "var_data", "reml")[1], 1764.05)
  # confint() prints 12.19854 and 84.06305, read off a spline through a few points of the profile.
  # The exact limits are where lme4's own deviance has risen by the chi-square quantile.
  found <- sqrt(limits_of(fit, "var_data", "reml")[2:3])
  expect_equal(round(found, 2), round(c(12.19854, 84.06305), 2))
  model <- lme4::lmer(Yield ~ (1 | Batch), lme4::Dyestuff, REML = FALSE)
  profile <- lme4::devfun2(model)
  for (sd in found) {
    lowest <- optimize(function(sigma) profile(c(sd, sigma)), c(20, 100), tol = 1e-8)$objective
    expect_equal(lowest - deviance(model), qchisq(0.95, 1), tolerance = 1e-6)
  }
})

test_that("Dyestuff2's negative estimate gives REML 0 and intervals from 0 to a positive limit", {
  fit <- analyze(lme4::Dyestuff2, "Yield", sample = "Batch")
  expect_equal(round(limits_of(fit, "var_data", "moment")[1], 6), -1.321913)
  expect_equal(round(limits_of(fit, "var_train", "moment")[1], 5), 14.94589)
  expect_identical(limits_of(fit, "var_data", "reml")[1], 0)
  for (method in c("moment", "reml", "bayes")) {
    for (quantity in c("var_data", "data_share")) {
      limits <- limits_of(fit, quantity, method)
      expect_identical(limits[2], 0)
      expect_true(is.finite(limits[3]) && limits[3] > 0)
    }
  }
  notes <- fit$estimates$note[fit$estimates$quantity == "var_data"]
  expect_match(notes[1], "negative")
  expect_match(notes[2], "boundary")
})

test_that("reml matches lmer() and its confint() on unbalanced cells", {
  withr::local_seed(11)
  runs <- simulated_runs(c(A = 0, B = 5, C = 9), samples = 7, sd_data = 3)[-c(1:3, 9, 30, 31, 60), ]
  fit <- quick(runs)
  models <- lmer_fits(fit)
  expect_named(models, c("y,A,1", "y,B,1", "y,C,1"))
  for (name in c("A", "B", "C")) {
    model <- models[[paste0("y,", name, ",1")]]
    profile <- suppressMessages(confint(model, level = 0.9))
    variances <- as.data.frame(lme4::VarCorr(model))$vcov
    reml <- function(quantity) limits_of(fit, quantity, "reml", model = name)
    expect_equal(reml("var_data"), unname(c(variances[1], profile[1, ]^2)), tolerance = 1e-4)
    expect_equal(reml("var_train"), unname(c(variances[2], profile[2, ]^2)), tolerance = 1e-4)
    expect_equal(reml("mean"), unname(c(lme4::fixef(model), profile[3, ])), tolerance = 1e-4)
  }
})

test_that("the profile limits of the total and the share lie on the likelihood's contour", {
  withr::local_seed(12)
  runs <- simulated_runs(samples = 8, inits = 3, sd_data = 2)[-c(1, 2, 7), ]
  fit <- quick(runs)
  same <- outer(runs$sample, runs$sample, "==")
  deviance <- function(mean, total, share) {
    covariance <- total * (share * same + (1 - share) * diag(nrow(runs)))
    determinant(covariance)$modulus[1] + mahalanobis(runs$y, rep(mean, nrow(runs)), covariance)
  }
  lowest <- function(f, start) optim(start, f, control = list(reltol = 1e-13, maxit = 2000))$value
  best <- lowest(function(p) deviance(p[1], exp(p[2]), plogis(p[3])), c(0, 1, 0))
  for (side in 2:3) {
    total <- limits_of(fit, "var_total", "reml")[side]
    share <- limits_of(fit, "data_share", "reml")[side]
    rises <- c(
      lowest(function(p) deviance(p[1], total, plogis(p[2])), c(0, 0)),
      lowest(function(p) deviance(p[1], exp(p[2]), share), c(0, 1))
    ) -
      best
    expect_equal(rises, rep(qchisq(0.9, 1), 2), tolerance = 1e-5)
  }
})

test_that("reml matches glmmTMB's joint heteroskedastic fit to 1e-4", {
  withr::local_seed(13)
  runs <- simulated_runs(c(A = 0, B = 1, C = 2), sd_data = 1.5)[-c(1, 2, 50, 99, 100), ]
  runs$y <- runs$y * c(A = 1, B = 3, C = 0.5)[runs$model]
  runs$unit <- paste(runs$model, runs$sample)
  # conda-forge's glmmTMB warns of the TMB version that it was built with.
  suppressWarnings(loadNamespace("glmmTMB"))
  joint <- glmmTMB::glmmTMB(
    y ~ 0 + model + diag(0 + model | unit),
    runs,
    dispformula = ~ 0 + model,
    REML = TRUE
  )
  fit <- quick(runs[names(runs) != "unit"])
  peer <- list(
    mean = glmmTMB::fixef(joint)$cond,
    var_data = diag(glmmTMB::VarCorr(joint)$cond$unit),
    var_train = exp(2 * glmmTMB::fixef(joint)$disp)
  )
  for (quantity in names(peer)) {
    expect_lt(max(abs(limits_of(fit, quantity, "reml")[1:3] / peer[[quantity]] - 1)), 1e-4)
  }
})

test_that("the moment intervals follow their textbook formulas", {
  fit <- analyze(lme4::Dyestuff, "Yield", sample = "Batch")
  squares <- anova(lm(Yield ~ Batch, lme4::Dyestuff))[["Mean Sq"]]
  means <- tapply(lme4::Dyestuff$Yield, lme4::Dyestuff$Batch, mean)
  expect_equal(limits_of(fit, "mean", "moment")[2:3], c(t.test(means, conf.level = 0.9)$conf.int))
  expect_equal(
    limits_of(fit, "var_train", "moment")[2:3],
    24 * squares[2] / qchisq(c(0.95, 0.05), 24)
  )
  f <- squares[1] / squares[2] / qf(c(0.95, 0.05), 5, 24)
  expect_equal(limits_of(fit, "data_share", "moment")[2:3], (f - 1) / (f + 4))
  g <- 1 - 1 / qf(0.95, c(5, 24), Inf)
  h <- 1 / qf(0.05, c(5, 24), Inf) - 1
  f <- qf(c(0.95, 0.05), 5, 24)
  cross <- ((f - 1)^2 - (c(g[1], h[1]) * f)^2 - c(h[2], g[2])^2) / f
  spread <- (c(g[1], h[1]) * squares[1])^2 + (c(h[2], g[2]) * squares[2])^2 + cross * prod(squares)
  expect_equal(
    limits_of(fit, "var_data", "moment")[2:3],
    (-diff(squares) + c(-1, 1) * sqrt(spread)) / 5
  )
})
