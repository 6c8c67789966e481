# Solvers that work on many problems at once, one for each element of `lower` and `upper`.

# Where the increasing function `f` crosses 0, or the nearer end if it does not.
bisect <- function(f, lower, upper, steps = 52) {
  for (step in seq_len(steps)) {
    middle <- (lower + upper) / 2
    below <- f(middle) < 0
    lower[below] <- middle[below]
    upper[!below] <- middle[!below]
  }
  upper
}

# The largest value of the unimodal function `f`, by golden-section search.
maximum <- function(f, lower, upper, steps = 32) {
  golden <- (3 - sqrt(5)) / 2
  best <- lower + golden * (upper - lower)
  height <- f(best)
  for (step in seq_len(steps)) {
    trial <- lower + upper - best
    trial_height <- f(trial)
    better <- trial_height > height
    worse <- replace(trial, better, best[better])
    best[better] <- trial[better]
    height[better] <- trial_height[better]
    left <- worse < best
    lower[left] <- worse[left]
    upper[!left] <- worse[!left]
  }
  height
}

# Quantiles of mixtures of one distribution, by Newton's method inside a shrinking bracket.
# `location` and `scale` have a row for each probability and a column for each component.
mixture_quantile <- function(p, weight, location, scale, distribution) {
  ends <- location + scale * distribution$quantile(p)
  rows <- seq_along(p)
  lower <- ends[cbind(rows, max.col(-ends, "first"))]
  upper <- ends[cbind(rows, max.col(ends, "first"))]
  x <- ends[, which.max(cumsum(weight) >= 0.5)]
  for (step in seq_len(200)) {
    z <- (x - location) / scale
    excess <- drop(distribution$cdf(z) %*% weight) - p
    lower[excess < 0] <- x[excess < 0]
    upper[excess > 0] <- x[excess > 0]
    x <- x - excess / drop((distribution$density(z) / scale) %*% weight)
    outside <- is.na(x) | x < lower | x > upper
    x[outside] <- (lower[outside] + upper[outside]) / 2
    # Newton's last step squares this error.
    if (max(abs(excess)) < 1e-6) break
  }
  x
}
