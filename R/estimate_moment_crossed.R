# ANOVA estimates for cells whose seeds are crossed with their samples. Each variance is a sum or a
# difference of the three mean squares of with_seed_sums(), with a modified large-sample interval.
crossed_moment_estimates <- function(cells, tail) {
  test <- data_f_test(cells)
  noise <- noise_parts(cells)
  train <- training_parts(cells, 1, 1)
  sums <- crossed_variance_sums(cells, tail)
  between <- cells$between
  floored <- pmax(between, rowSums(noise$value) * qf(0.25, test$df_between, test$df_noise))
  lower <- mls_difference(test$df_between, noise$df, tail)
  upper <- mls_difference(test$df_between, noise$df, 1 - tail)
  # A share's limit is the one at which var_data - ratio var_train has its limit at 0.
  share <- function(limit, between) {
    rest <- function(log_ratio) -limit(between, noise$value + exp(log_ratio) * train$value)
    ends <- rep(40, length(between))
    (limit(between, noise$value) > 0) * plogis(bisect(rest, -ends, ends))
  }
  var_data <- between - rowSums(noise$value)
  mean <- mean_variance(cells)
  interval_array(
    length(between),
    mean = t_interval(cells$mean, sqrt(mean$variance), mean$df, tail),
    var_train = sums$var_train,
    var_data = cbind(
      var_data,
      pmax(0, lower(between, noise$value)),
      pmax(0, upper(floored, noise$value))
    ),
    var_total = sums$var_total,
    data_share = cbind(var_data / sums$var_total[, 1], share(lower, between), share(upper, floored))
  )
}

crossed_variance_sums <- function(cells, tail) {
  interval <- function(value, df) cbind(rowSums(value), mls_sum(value, df, tail))
  train <- training_parts(cells, 1, 1)
  rest <- unaveraged_parts(cells)
  list(
    var_train = interval(train$value, train$df),
    var_total = interval(cbind(cells$between, rest$value), cbind(cells$samples - 1, rest$df))
  )
}

# The variance of each cell's mean and its degrees of freedom: what combine() gives for one mean,
# from the sums alone.
mean_variance <- function(cells) {
  scatter <- unsplit_scatter(cells)
  crossed <- function(value, otherwise = 0) ifelse(cells$crossed, value, otherwise)
  in_mean <- cells$seed_in_mean / cells$seed_size
  total_variance(
    rbind(
      replace(scatter$variance, is.na(scatter$variance), 0) *
        (1 / pmax(1, scatter$count) + cells$overlap),
      crossed(in_mean * cells$ms_seed),
      crossed(in_mean * cells$ms_residual),
      cells$seed_overlap * cells$ssw / pmax(1, cells$runs)
    ),
    rbind(
      scatter$count - 1,
      crossed(cells$df_seed, Inf),
      crossed(cells$df_residual, Inf),
      pmax(1, cells$runs - cells$samples)
    ),
    c("sample", "init", "residual", "split"),
    c(NA, 1, 1, 1)
  )
}
