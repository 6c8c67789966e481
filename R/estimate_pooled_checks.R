# For each pooled cell: how well the model predicts it, and how much the priors move it.
pooled_checks <- function(pool, posterior, terms, centre, prior) {
  posterior_p <- predictive_p(pool, posterior$train$log_sd, posterior$data$log_sd)
  # The same check with a fresh cell deviation asks whether the other cells predict this one.
  replicated <- Map(
    function(parameters, centre) {
      trend <- Map(function(term, value) term$design %*% value, terms, parameters[names(terms)])
      trend <- Reduce(`+`, trend, centre)
      trend + by_column(parameters$cell_scale, nrow(trend)) * rt(length(trend), 3)
    },
    posterior,
    centre
  )
  mixed_p <- predictive_p(pool, replicated$train, replicated$data)
  p_pool <- pmin(
    1,
    4 * pmin(mixed_p$within, 1 - mixed_p$within, mixed_p$between, 1 - mixed_p$between)
  )
  log_prior <- Reduce(`+`, lapply(posterior, log_prior_density, prior))
  shifts <- lapply(posterior, function(parameters) prior_shift(parameters$log_sd, log_prior))
  table_of(
    p_within = posterior_p$within,
    p_between = posterior_p$between,
    p_pool = p_pool,
    conflict = p_pool < 0.02,
    prior_shift = pmax(abs(shifts$train), abs(shifts$data))
  )
}

# The chance that a replicated cell scatters more than the observed one, within and between
# samples. Given the SDs, both sums of squares are chi-square.
predictive_p <- function(pool, log_sd_train, log_sd_data) {
  var_train <- exp(2 * log_sd_train)
  between <- marginal(pool, exp(2 * (log_sd_data - log_sd_train)))$q - pool$ssw
  beyond <- function(ss, df) rowMeans(pchisq(ss / var_train, df, lower.tail = FALSE), na.rm = TRUE)
  list(
    within = beyond(pool$ssw, pool$runs - pool$samples),
    between = beyond(between, pool$samples - 1)
  )
}

log_prior_density <- function(parameters, prior) {
  present <- intersect(names(prior), names(parameters))
  c(Reduce(`+`, Map(function(value, sd) -(value / sd)^2 / 2, parameters[present], prior[present])))
}

# How far a posterior mean moves, in posterior SDs and to first order, when the prior density is
# squared: the derivative with respect to the prior's power is a covariance.
prior_shift <- function(draws, log_prior) {
  log(2) * drop(cor(t(draws), log_prior)) * sd(log_prior)
}
