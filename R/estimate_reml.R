reml_estimator <- list(
  cellwise = TRUE,
  uncut = TRUE,
  fit = function(input) {
    cells <- input$sums$cells
    limits <- limits_by_kind(cells, input$tail, reml_estimates, function(rows) {
      crossed_reml_estimates(input$sums, rows, input$tail)
    })
    notes <- data_variance_notes(cells, limits[,, "estimate"] == 0, "at the boundary of 0")
    notes <- add_note(
      notes,
      cells$crossed & is.na(limits[,, "estimate"]),
      "samples and seeds are paired too irregularly: lmer_fits() has the fit"
    )
    list(limits = limits, notes = notes)
  }
)

# What lme4 gives for `y ~ 1 + (1 | sample)` in each nested cell: REML estimates, and the ML
# profile intervals of its confint(). Both need only the cell's sums. All searches are over
# t = log(1 + k r), which is 0 at the boundary and evenly scaled above it.
reml_estimates <- function(cells, tail) {
  ratio <- ratio_at(cells, minimise_deviance(cells, reml_deviance))
  at <- marginal(cells, ratio)
  var_train <- at$q / (cells$runs - 1)
  limits <- profile_limits(cells, qchisq(1 - 2 * tail, 1))
  limits[,, "estimate"] <- cbind(
    cells$mean + at$shift,
    ratio * var_train,
    var_train,
    (1 + ratio) * var_train,
    share_of(ratio)
  )
  limits
}

ratio_at <- function(cells, t) (exp(t) - 1) / mean_size(cells)

# An unbalanced cell can have two optima, so scan first. Solving for a zero slope then gives all
# digits, where comparing deviances would give half of them and a false 0 when F is just above 1.
minimise_deviance <- function(cells, deviance) {
  profile <- function(t) deviance(cells, marginal(cells, ratio_at(cells, t)))
  # A complex step gives the derivative without a formula for it, and without cancellation.
  slope <- function(t) Im(profile(complex(real = t, imaginary = 1e-20)))
  step <- (log_f_ratio(cells) + 3) / 40
  best <- max.col(-profile(outer(step, 0:40)), "first") - 1
  t <- bisect(slope, step * pmax(0, best - 1), step * (best + 1))
  replace(t, t < 1e-12, 0)
}

# A profile interval is the shadow of the region where the deviance is within `critical` of its
# minimum. At a given ratio that region's extent has a closed form, which leaves one search.
profile_limits <- function(cells, critical) {
  profile <- function(t) ml_deviance(cells, marginal(cells, ratio_at(cells, t)))
  best <- minimise_deviance(cells, ml_deviance)
  cutoff <- profile(best) + critical
  from <- bisect(function(t) cutoff - profile(t), 0 * best, best, 40)
  from[profile(0 * best) <= cutoff] <- 0
  to <- bisect(function(t) profile(t) - cutoff, best, best + 3 + critical, 40)
  extreme <- function(extent) {
    vapply(
      c(-1, 1),
      function(side) {
        side *
          maximum(
            function(t) {
              ratio <- ratio_at(cells, t)
              at <- marginal(cells, ratio)
              slack <- pmax(1e-14, cutoff - ml_deviance(cells, at)) / cells$runs
              side * extent(at, ratio, slack, side)
            },
            from,
            to
          )
      },
      best
    )
  }
  variance <- function(multiple) {
    extreme(function(at, ratio, slack, side) {
      multiple(ratio) * at$q / cells$runs * variance_reach(slack, side)
    })
  }
  limits <- interval_array(length(best))
  limits[, "mean", -1] <- cells$mean +
    extreme(function(at, ratio, slack, side) {
      at$shift + side * sqrt(at$q / at$weight * expm1(slack))
    })
  limits[, "var_train", -1] <- variance(function(ratio) 1)
  limits[, "var_total", -1] <- variance(function(ratio) 1 + ratio)
  limits[, "var_data", -1] <- variance(identity)
  limits[from == 0, "var_data", "lower"] <- 0
  limits[, "data_share", -1] <- share_of(ratio_at(cells, cbind(from, to)))
  limits
}

# The factor x, below or above 1, by which var_train can move: log(x) + 1 / x - 1 = slack.
variance_reach <- function(slack, side) {
  u <- side * sqrt(2 * slack)
  for (step in 1:6) {
    u <- u + (u + expm1(-u) - slack) / expm1(-u)
  }
  exp(u)
}
