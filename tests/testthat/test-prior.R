# The posterior by brute force: the runs' own multivariate normal density, on a grid of the SDs.
brute_force <- function(
  runs,
  log_prior,
  seed_shares = 0,
  share_weight = function(share) 1,
  size = 70,
  sds = c(0.1, 6)
) {
  grid <- expand.grid(
    train = exp(seq(log(sds[1]), log(sds[2]), length.out = size)),
    data = (seq_len(size) - 0.5) / size * sds[2],
    share = seed_shares
  )
  same <- function(label) outer(label, label, "==")
  samples <- same(runs$sample)
  seeds <- same(runs$init)
  residual <- diag(nrow(runs))
  found <- mapply(grid$train, grid$data, grid$share, FUN = function(train, data, share) {
    root <- chol(data^2 * samples + train^2 * (share * seeds + (1 - share) * residual))
    white <- backsolve(root, cbind(1, runs$y), transpose = TRUE)
    precision <- sum(white[, 1]^2)
    mean <- sum(white[, 1] * white[, 2]) / precision
    squares <- sum((white[, 2] - mean * white[, 1])^2)
    c(-sum(log(diag(root))) - log(precision) / 2 - squares / 2, mean, 1 / sqrt(precision))
  })
  weight <- exp(found[1, ] + log_prior(grid$train, grid$data)) *
    grid$train *
    share_weight(grid$share)
  weight <- weight / sum(weight)
  margin <- function(sd, variance) {
    mass <- rowsum(weight, sd)
    approx(c(0, sort(unique(sd))), c(0, cumsum(mass) - mass / 2), sqrt(variance))$y
  }
  # The posterior probability below each of a fit's limits.
  function(fit) {
    below <- function(mean) sum(weight * pnorm(mean, found[2, ], found[3, ]))
    rbind(
      vapply(limits_of(fit, "mean", "bayes"), below, 1),
      margin(grid$train, limits_of(fit, "var_train", "bayes")),
      margin(grid$data, limits_of(fit, "var_data", "bayes"))
    )
  }
}

promised <- matrix(c(0.5, 0.05, 0.95), 3, 3, byrow = TRUE)

test_that("a prior's posterior is that of brute-force integration", {
  withr::local_seed(151)
  runs <- simulated_runs(samples = 5, inits = 3)[-c(1, 5), ]
  log_prior <- function(train, data) dlnorm(train, log(0.7), 0.4, TRUE) + dnorm(data, 0, 1.5, TRUE)
  below <- brute_force(runs, log_prior, size = 120)
  fit <- quick(runs, prior = "train ~ log-normal(0.7, 0.4); data ~ half-normal(1.5)")
  expect_lt(max(abs(below(fit) - promised)), 0.003)
  expect_equal(quick(runs, prior = log_prior)$estimates, fit$estimates)
  named <- c(data = "half_normal(1.5)", train = "LogNormal(0.7, 0.4)")
  expect_equal(quick(runs, prior = named)$estimates, fit$estimates)
  changes <- fit$prior_changes[fit$prior_changes$quantity == "var_train", ]
  expect_identical(changes$default_upper, limits_of(quick(runs), "var_train", "bayes")[3])
  expect_match(
    said(fit, "prior"),
    paste("training SD by", signif(sqrt(changes$estimate / changes$default_estimate), 2))
  )
})

test_that("with crossed seeds, the seeds' share is integrated out", {
  withr::local_seed(152)
  runs <- with_seed_effect(simulated_runs(samples = 5, inits = 3), 0.7)
  log_prior <- function(train, data) dt(train, 7, log = TRUE) + dt(data, 7, log = TRUE)
  # The default prior of t = log(5 share / (1 - share)), on an even grid of sqrt(share).
  default <- function(share) sqrt(5 / (1 + 4 * share)) / (1 - share)
  below <- brute_force(runs, log_prior, ppoints(20, 0.5)^2, default, size = 45, sds = c(0.4, 6))
  expect_lt(max(abs(below(crossed(runs, prior = "half-t(7, 1)")) - promised)), 0.01)
})

test_that("on fixed data a conjugate prior gives its closed form, however sharp or far it is", {
  runs <- data.frame(init = 1:5, y = c(3, 1, 4, 1, 5))
  for (shape in c(2, 5000)) {
    rate <- shape / 100
    log_prior <- function(train, data) {
      dgamma(train^-2, shape, rate, log = TRUE) - 3 * log(train) + dexp(data, log = TRUE)
    }
    expected <- 1 / qgamma(c(0.5, 0.95, 0.05), shape + 2, rate + 2 * var(runs$y))
    expect_equal(
      limits_of(quick(runs, prior = log_prior), "var_train", "bayes"),
      expected,
      tolerance = 2e-3
    )
  }
})

test_that("a vague prior keeps what heavy tails add, and a sharp one overrules it", {
  withr::local_seed(153)
  runs <- simulated_runs()
  runs$y[c(1, 20)] <- -15
  limits <- function(...) limits_of(quick(runs, ...), "var_train", "bayes")
  vague <- limits(prior = "train ~ log-normal(1, 50)")
  expect_equal(vague[1:2], limits()[1:2], tolerance = 0.01)
  expect_gt(vague[3], 1.2 * limits_of(quick(runs), "var_train", "reml")[3])
  expect_equal(limits(prior = "train ~ log-normal(3, 0.001)"), rep(9, 3), tolerance = 0.01)
})

test_that("a prior that cannot be read is refused", {
  runs <- data.frame(init = 1:3, y = c(3, 1, 4))
  for (prior in list("normal(1)", "half-t(1)", "half-normal(-1)", "seed ~ half-normal(1)", 3)) {
    expect_refusal(quick(runs, prior = prior), "Write `prior` like")
  }
  expect_refusal(quick(runs, prior = "half-normal(1); data ~ half-normal(1)"), "each once")
  expect_refusal(quick(runs, prior = function(train, data) 0), "for each pair")
  expect_refusal(quick(runs, prior = function(train) train), "It failed with")
  expect_refusal(quick(runs, prior = function(train, data) train - Inf), "no weight")
})
