bayes_estimator <- list(
  cellwise = TRUE,
  shaped = TRUE,
  fit = function(input) {
    cells <- input$sums$cells
    # Widened cells are asked for twice. coverage() can pass too many to keep.
    kept <- list()
    posterior <- function(row) {
      draws <- kept[row][[1]]
      if (is.null(draws)) {
        draws <- cell_draws(cell_rows(cells, row))
      }
      if (nrow(cells) <= 500) {
        kept[[row]] <<- draws
      }
      draws
    }
    list(
      limits = bayes_limits(cells, input$tail),
      draws = function() bayes_draws(cells, posterior),
      posterior = posterior
    )
  }
)

bayes_limits <- function(cells, tail) {
  crossed <- function(rows) crossed_bayes_estimates(cell_rows(cells, rows), tail)
  limits_by_kind(cells, tail, bayes_estimates, crossed, posterior_median = TRUE)
}

bayes_draws <- function(cells, posterior) {
  draws <- draws_array(nrow(cells))
  for (row in which(cells$runs > 1)) {
    draws[, row, ] <- posterior(row)[sample.int(nrow(draws)), ]
  }
  draws
}

# Every cell uses the same random numbers, so that neither the seed nor the order of the cells can
# move a limit. Shuffling makes the cells independent again.
cell_draws <- function(cell) {
  draw <- if (cell$crossed) {
    crossed_posterior_draws
  } else if (cell$kind == "split") {
    posterior_draws
  } else {
    unsplit_draws
  }
  seeded(1, draw(cell, chains * draws_per_chain))
}

# The exact posterior of a nested cell. Priors: flat on the mean, 1 / var_train, and
# u^-1 (1 - u)^-1/2 with u = 1 / (1 + k r). Given r the rest is conjugate, so every quantile
# comes from a one-dimensional integral over log(k r), with no Monte Carlo error.
bayes_estimates <- function(cells, tail) {
  limits <- interval_array(length(cells$runs))
  # Forking costs about as much as 50 cells.
  map <- if (nrow(limits) > 200) map_in_parallel else lapply
  quantiles <- map(seq_len(nrow(limits)), function(row) {
    posterior_quantiles(cell_rows(cells, row), c(0.5, tail, 1 - tail))
  })
  limits[] <- do.call(rbind, lapply(quantiles, c))
  classical <- chi_square_interval(cells$msw, cells$runs - cells$samples, tail)
  limits[, "var_train", "upper"] <- pmax(limits[, "var_train", "upper"], classical[, 3])
  allow_zero(limits, cells, tail)
}

# A posterior interval never holds 0 itself, so it could never cover a data variance of 0.
allow_zero <- function(limits, cells, tail) {
  test <- data_f_test(cells)
  critical <- qf(1 - tail, test$df_between, test$df_noise)
  limits[test$f < critical, c("var_data", "data_share"), "lower"] <- 0
  limits
}

# The posterior of log(k r) on an even grid, `refine` times finer than the integrals need: their
# integrands are smooth, and vary over sqrt(2 / N) at the least.
ratio_posterior <- function(cell, refine = 1) {
  step <- min(0.4, sqrt(2 / cell$runs)) / refine
  t <- seq.int(-14, log_f_ratio(cell) + 3 + 56 / (cell$samples - 1), by = step)
  ratio <- exp(t) / mean_size(cell)
  at <- marginal(cell, ratio)
  log_weight <- (plogis(t, log.p = TRUE) - reml_deviance(cell, at)) / 2
  weight <- exp(log_weight - max(log_weight))
  # Below the grid the weight falls as exp(t / 2); its sum joins the first point.
  weight[1] <- weight[1] / -expm1(-step / 2)
  kept <- weight > 1e-12
  lapply(c(at, list(t = t, ratio = ratio, mass = weight / sum(weight))), `[`, kept)
}

ratio_quantile <- function(cell, p) {
  grid <- ratio_posterior(cell, refine = 8)
  below <- cumsum(grid$mass) - grid$mass / 2
  exp(approx(below, grid$t, p, rule = 2, ties = "ordered")$y) / mean_size(cell)
}

posterior_quantiles <- function(cell, p) {
  grid <- ratio_posterior(cell)
  df <- cell$runs - 1
  rows <- function(values) matrix(values, length(p), length(values), byrow = TRUE)
  log_q <- rows(log(grid$q))
  log_variances <- mixture_quantile(
    rep(p, 3),
    grid$mass,
    location = rbind(log_q + rows(log(grid$ratio)), log_q, log_q + rows(log1p(grid$ratio))),
    scale = 1,
    log_inverse_chi_square(df)
  )
  shift <- mixture_quantile(
    p,
    grid$mass,
    rows(grid$shift),
    rows(sqrt(grid$q / df / grid$weight)),
    student(df)
  )
  rbind(
    cell$mean + shift,
    matrix(exp(log_variances), 3, byrow = TRUE),
    share_of(ratio_quantile(cell, p))
  )
}

student <- function(df) {
  list(cdf = function(z) pt(z, df), density = function(z) dt(z, df), quantile = function(p) {
    qt(p, df)
  })
}

log_inverse_chi_square <- function(df) {
  list(
    cdf = function(z) pchisq(exp(-z), df, lower.tail = FALSE),
    density = function(z) exp(-df / 2 * (z + log(2)) - exp(-z) / 2 - lgamma(df / 2)),
    quantile = function(p) -log(qchisq(1 - p, df))
  )
}

# Independent draws x quantities.
posterior_draws <- function(cell, count) {
  ratio <- ratio_quantile(cell, runif(count))
  var_train <- marginal(cell, ratio)$q / rchisq(count, cell$runs - 1)
  do.call(cbind, complete_draws(cell, var_train, ratio * var_train))
}

# All five quantities from draws of the two variances, which have a row for each cell.
complete_draws <- function(cells, var_train, var_data) {
  at <- marginal(cells, var_data / var_train)
  mean <- cells$mean + at$shift + sqrt(var_train / at$weight) * rnorm(length(var_train))
  all_quantities(mean, var_train, var_data)
}

all_quantities <- function(mean, var_train, var_data) {
  list(
    mean = mean,
    var_data = var_data,
    var_train = var_train,
    var_total = var_data + var_train,
    data_share = var_data / (var_data + var_train)
  )
}
