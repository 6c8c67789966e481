# What far values, seen in a cell or only in others, add to the error of its variance and mean.

# However many values the model's other cells hold, and the other models' cells, they count as at
# most this many of the cell's own.
borrowed_values <- c(model = 60, pool = 15)

# Adds to `counts`, a row for each cell, those of the other cells of its model and of its pool.
# Only the cells that `lend` add to others.
with_borrowed <- function(counts, cells, lend) {
  lent <- counts * lend
  total_by <- function(group) {
    unname(rowsum(lent, group))[match(group, sort(unique(group))), , drop = FALSE]
  }
  of_model <- total_by(combination(cells[c("pool", "model")]))
  others <- list(model = of_model - lent, pool = total_by(cells$pool) - of_model)
  capped <- function(counts, most) counts * most / (most + rowSums(counts))
  counts +
    capped(others$model, borrowed_values[["model"]]) +
    capped(others$pool, borrowed_values[["pool"]])
}

count_by_cell <- function(cell, bin, cells, bins) {
  matrix(tabulate(cell + cells * (bin - 1), cells * bins), cells)
}

# Each cell's posterior counts of core values, in the first column, and of far ones by their `gap`
# in core SDs. Gaps of one sign that are within a factor of 2 share a column.
far_counts <- function(layer, core, cells) {
  gap <- signif(core$gap / core$sd[layer$cell], 8)
  far <- !core$kept
  class <- sign(gap[far]) * floor(log2(abs(gap[far])))
  bin <- replace(rep(1, length(gap)), far, 1 + match(class, sort(unique(class))))
  used <- core$df[layer$cell] >= 3 &
    (core$size > 1 | far) &
    (core$ss > 0 | has_far(layer, core))[layer$cell]
  count <- nrow(cells)
  counts <- count_by_cell(layer$cell[used], bin[used], count, max(bin))
  slot <- cells$pool[layer$cell] + max(cells$pool) * (bin - 1)
  slots <- max(cells$pool) * max(bin)
  # A gap also holds the error of its group's centre.
  squares <- sum_by((gap^2 - 1 / core$size)[far], slot[far], slots) / pmax(1, tabulate(slot, slots))
  sizes <- matrix(sqrt(squares), max(cells$pool))[cells$pool, , drop = FALSE]
  # A cell with a wide core would otherwise borrow gaps far beyond any that occurred.
  reach <- -2 * least_by(-abs(core$gap), cells$unit[layer$cell], max(cells$unit))[cells$unit]
  reach[tabulate(cells$unit)[cells$unit] == 1] <- Inf
  list(
    counts = with_borrowed(counts, cells, lends(core)),
    gaps = pmin(sizes, reach / core$sd) * by_column(c(0, sign(sort(unique(class)))), count)
  )
}

# A core of tied scores has no SD to measure gaps by.
lends <- function(core) core$ss > core$df * core$sd^2 / 2

has_far <- function(layer, core) tabulate(layer$cell[!core$kept], length(core$df)) > 0

# Limits of one cell's variance, in core variances, and of its mean's shift from the core's, in
# core SDs. The shares of the columns are Dirichlet, and `se` is the error of the core's mean.
far_limits <- function(counts, gaps, df, se, df_mean, tail) {
  draws <- max(1000, ceiling(20 / max(tail, 0.001)))
  present <- counts > 1e-3
  # The same numbers in every cell, so that the order of the cells cannot matter.
  set.seed(1)
  variance <- df / rchisq(draws, df)
  error <- se * rt(draws, df_mean)
  share <- matrix(rgamma(draws * sum(present), by_column(signif(counts[present], 5), draws)), draws)
  moments <- share %*% cbind(1, gaps, pmax(1, gaps^2))[present, , drop = FALSE]
  shift <- moments[, 2] / moments[, 1]
  ranks <- round(c(tail, 1 - tail) * (draws + 1))
  limits <- function(values) sort.int(values, partial = ranks)[ranks]
  c(limits(variance * (moments[, 3] / moments[, 1] - shift^2)), limits(shift + error))
}

# How far each cell's normal-theory limits must move: factors for the variance, and distances for
# the mean. `means` has the mean's estimate, SE and df for all values (`whole`) and for the `core`.
layer_widening <- function(layer, core, cells, evidence, means, tail) {
  whole <- all_of(layer)
  widening <- cbind(low = rep(1, nrow(cells)), high = 1, below = 0, above = 0)
  far <- far_counts(layer, core, cells)
  rows <- which(evidence > 0 & whole$ss > 0 & rowSums(far$counts[, -1, drop = FALSE]) > 1e-3)
  if (length(rows) == 0) {
    return(widening)
  }
  limits <- seeded(
    1,
    t(vapply(
      rows,
      function(row) {
        se <- means$core$se[row] / core$sd[row]
        far_limits(far$counts[row, ], far$gaps[row, ], core$df[row], se, means$core$df[row], tail)
      },
      numeric(4)
    ))
  )
  normal <- chi_square_interval(whole$ss[rows] / whole$df[rows], whole$df[rows], tail)
  factor <- limits[, 1:2, drop = FALSE] * core$sd[rows]^2 / normal[, 2:3, drop = FALSE]
  normal <- with(means$whole[rows, ], t_interval(mean, se, df, tail))
  beyond <- means$core$mean[rows] +
    limits[, 3:4, drop = FALSE] * core$sd[rows] -
    normal[, 2:3, drop = FALSE]
  widening[rows, ] <- cbind(
    cbind(pmin(1, factor[, 1]), pmax(1, factor[, 2]))^evidence[rows],
    cbind(pmax(0, -beyond[, 1]), pmax(0, beyond[, 2])) * evidence[rows]
  )
  widening
}
