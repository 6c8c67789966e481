# The `bayes` posterior under the user's prior for the two SDs. Grids find where its mass lies, and
# a lattice drawn from their margins then integrates it, without random error.

prior_estimator <- function(prior) {
  list(fit = function(input) {
    with_prior(with_shape(bayes_estimator$fit(input), input), input, prior)
  })
}

# Replaces the limits and draws of the cells that the prior speaks of. `fit` has the default's.
with_prior <- function(fit, input, prior) {
  cells <- input$sums$cells
  has <- function(sd) !is.null(prior$joint) || !is.null(prior[[sd]])
  rows <- which(
    cells$kind == "split" |
      cells$kind == "fixed" & has("train") |
      cells$kind == "unrepeated" & cells$overlap == 0 & has("train") & has("data")
  )
  if (length(rows) == 0) {
    return(fit)
  }
  points <- lattice_points(4, 16381)
  normal <- bayes_limits(cells[rows, ], input$tail)
  found <- map_in_parallel(seq_along(rows), function(place) {
    cell <- cell_rows(cells, rows[place])
    stretch <- lapply(c(train = "train", data = "data"), function(sd) {
      quantity <- if (cell$kind == "unrepeated") "var_total" else paste0("var_", sd)
      factors <- input$shape[[if (cell$kind == "unrepeated") "data" else sd]][rows[place], ]
      log_sd_stretch(normal[place, quantity, ], factors)
    })
    posterior <- prior_posterior(cell, prior, stretch, points)
    values <- posterior$values
    picked <- stratified_picks(posterior$weight)
    list(
      limits = t(apply(values, 2, function(column) {
        if (anyNA(column)) {
          rep(NA, 3)
        } else {
          weighted_quantiles(column, posterior$weight, c(0.5, input$tail, 1 - input$tail))
        }
      })),
      draws = values[picked, ]
    )
  })
  for (place in seq_along(rows)) {
    fit$limits[rows[place], , ] <- found[[place]]$limits
  }
  fit$limits[rows, "mean", 2:3] <- fit$limits[rows, "mean", 2:3] +
    input$shape$mean[rows, ] * by_column(c(-1, 1), length(rows))
  default_draws <- fit$draws
  fit$draws <- function() {
    draws <- default_draws()
    for (place in seq_along(rows)) {
      draws[, rows[place], ] <- found[[place]]$draws[sample.int(nrow(draws)), ]
    }
    draws
  }
  fit$notes <- ifelse(seq_len(nrow(cells)) %in% rows, "with your prior", NA)
  fit
}

stratified_picks <- function(weight, count = chains * draws_per_chain) {
  1 + findInterval((seq_len(count) - 0.5) / count, cumsum(weight) / sum(weight))
}

# The map from a log SD under normal noise to one under the noise's shape, which moves the default
# posterior's `limits` (median, lower, upper) by `factors`.
log_sd_stretch <- function(limits, factors) {
  if (all(factors == 1) || anyNA(limits)) {
    return(identity)
  }
  from <- log(limits[c(2, 1, 3)]) / 2
  by <- c(log(factors[1]), 0, log(factors[2])) / 2
  function(x) x + approx(from[is.finite(from)], by[is.finite(from)], x, rule = 2)$y
}

# Weighted points of the five quantities.
prior_posterior <- function(cell, prior, stretch, points) {
  density <- function(train, data, u) {
    at <- cell_likelihood(cell, train, data, u)
    at$train <- stretch$train(train)
    at$data <- stretch$data(data)
    at$log <- at$log + log_prior_of(prior, at$train, at$data, default_data_prior(cell, train, data))
    at$log[!is.finite(at$log)] <- -Inf
    at
  }
  grid <- posterior_grid(function(train, data) density(train, data, 0.5)$log, cell)
  train <- margin_proposal(points[, 1], grid$train, rowSums(grid$mass))
  data <- margin_proposal(points[, 2], grid$data, colSums(grid$mass))
  at <- density(train$x, data$x, points[, 3])
  log_weight <- at$log - train$log_density - data$log_density
  weight <- exp(log_weight - max(log_weight))
  mean <- cell$mean + at$shift + sqrt(at$mean_variance) * qnorm(points[, 4])
  values <- do.call(cbind, all_quantities(mean, exp(2 * at$train), exp(2 * at$data)))
  if (cell$kind != "split") {
    values[,
      !quantities %in% c("mean", if (cell$kind == "fixed") "var_train" else "var_total")
    ] <- NA
  }
  list(values = values[weight > 0, ], weight = weight[weight > 0])
}

# The log prior density of the two log SDs. One that the user left out keeps the default's.
log_prior_of <- function(prior, train, data, default_data) {
  if (!is.null(prior$joint)) {
    return(prior$joint(exp(train), exp(data)) + train + data)
  }
  of <- function(sd, x, default) if (is.null(prior[[sd]])) default else prior[[sd]](exp(x)) + x
  of("train", train, 0) + of("data", data, default_data)
}

# With one sample the data SD is not in the likelihood, and any proper density will do.
default_data_prior <- function(cell, train, data) {
  if (cell$kind == "fixed") {
    dnorm(data - log(cell$msw) / 2, log = TRUE)
  } else {
    plogis(log(mean_size(cell)) + 2 * (data - train), log.p = TRUE) / 2
  }
}

# The log likelihood of the two log SDs with the mean integrated out, and the mean given them.
#
# With crossed seeds, var_seed / var_residual keeps the default prior. It is integrated out over
# 1 - u^2, the quantiles of what the residual mean square says of var_residual.
cell_likelihood <- function(cell, train, data, u) {
  var_train <- exp(2 * train)
  if (!cell$crossed) {
    at <- marginal(cell, exp(2 * (data - train)))
    return(list(
      log = restricted_log_likelihood(cell, train, data),
      shift = at$shift,
      mean_variance = var_train / at$weight
    ))
  }
  above <- function(f, x) f(x, cell$df_residual, lower.tail = FALSE, log.p = TRUE)
  ss <- cell$df_residual * cell$ms_residual
  possible <- above(pchisq, ss / var_train)
  residual <- pmin(var_train, ss / above(qchisq, possible + log1p(-u^2)))
  seed <- var_train - residual
  between <- exp(2 * data) + residual / cell$harmonic + cell$seed_in_between * seed
  mean_square <- function(observed, expected, df) -df / 2 * (log(expected) + observed / expected)
  list(
    log = possible +
      log(u * var_train / seed) +
      plogis(log(cell$seed_size * seed / residual), log.p = TRUE) / 2 +
      mean_square(cell$ms_seed, residual + cell$seed_size * seed, cell$df_seed) +
      mean_square(cell$between, between, cell$samples - 1),
    shift = 0,
    mean_variance = between / cell$samples + cell$seed_in_mean * seed
  )
}

# Zooms in on the part of the plane of log SDs that holds all but about 1e-7 of the mass.
posterior_grid <- function(log_density, cell, size = 61) {
  scatter <- log(max(cell$msw, cell$between, na.rm = TRUE)) / 2
  box <- rep(list(scatter + c(-30, 30)), 2)
  for (round in 1:12) {
    axes <- lapply(box, function(ends) seq(ends[1], ends[2], length.out = size))
    height <- matrix(log_density(rep(axes[[1]], size), rep(axes[[2]], each = size)), size)
    if (max(height) == -Inf) {
      refuse("The `prior` gives no weight to any SDs near those of the scores. Check its unit.")
    }
    high <- which(height > max(height) - 16, arr.ind = TRUE)
    kept <- lapply(1:2, function(axis) pmin(size, pmax(1, range(high[, axis]) + c(-2, 2))))
    if (min(vapply(kept, diff, 1)) > 0.7 * size) {
      break
    }
    box <- Map(`[`, axes, kept)
  }
  list(train = axes[[1]], data = axes[[2]], mass = exp(height - max(height)))
}

# Quantiles `u` of a histogram a little wider than `mass`, with its log density at each.
margin_proposal <- function(u, x, mass) {
  mass <- (mass / max(mass))^0.7 + 1e-4
  below <- c(0, cumsum(mass))
  u <- u * below[length(below)]
  bin <- findInterval(u, below)
  list(
    x = x[bin] + (x[2] - x[1]) * ((u - below[bin]) / mass[bin] - 0.5),
    log_density = log(mass[bin])
  )
}

# What the prior changed: the rows of `bayes` beside those under the default prior.
prior_changes_table <- function(limits, default, level) {
  table <- limits_table(limits, level)
  before <- limits_table(default, level)[c("estimate", "lower", "upper")]
  changed <- which(rowSums(before != table[names(before)]) > 0)
  table_of(table, setNames(before, paste0("default_", names(before))))[changed, ]
}
