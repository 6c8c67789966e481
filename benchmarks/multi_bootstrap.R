# The paired Multi-Bootstrap of Sellam et al. (2022): resample units and items, with replacement.

# How often each item is drawn, items x draws. Items are exchangeable, so all tables can share it.
item_resamples <- function(items, draws) 1 * rmultinom(draws, items, rep(1, items))

# The two-sided p-value of `gaps`, units x items.
multi_bootstrap <- function(gaps, resamples) {
  units <- rmultinom(ncol(resamples), nrow(gaps), rep(1, nrow(gaps)))
  means <- colSums(units * (gaps %*% resamples))
  min(1, 2 * min(mean(means <= 0), mean(means >= 0)))
}
