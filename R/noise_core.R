# Splits scatter into a normal core and the values that lie far from it. A `layer` is a list of each
# `value` with its `group` and `cell`, and each cell's `resolution`. The runs within their samples
# are one layer, and the sample means within their cells another.

# The chance that a normal value is taken for a far one.
far_chance <- 0.005

# The most of a cell's degrees of freedom that its far values may take.
far_share <- 0.3

# A run has collapsed if it is worse than its sample's others by this many core SDs.
collapse_gap <- 5

# Each value's gap from the `kept` values of its group, and each cell's SD among those.
core_of <- function(layer, kept) {
  count <- length(layer$resolution)
  size <- tabulate(layer$group[kept], max(layer$group))
  centre <- (sum_by(layer$value[kept], layer$group[kept], length(size)) / size)[layer$group]
  gap <- layer$value - centre
  df <- sum_by((1 - 1 / size[layer$group])[kept], layer$cell[kept], count)
  ss <- sum_by(gap[kept]^2, layer$cell[kept], count)
  list(
    kept = kept,
    centre = centre,
    gap = gap,
    size = size[layer$group],
    ss = ss,
    df = round(df),
    sd = pmax(sqrt(ss / df), layer$resolution / 2)
  )
}

# The two middle values of each group, which are one where its size is odd.
middle_rows <- function(value, group) {
  size <- tabulate(group)
  before <- (cumsum(size) - size)[size > 0]
  sorted <- order(group, value)
  at <- function(position) replace(size, size > 0, sorted[before + position[size > 0]])[group]
  list(low = at((size + 1) %/% 2), high = at(size %/% 2 + 1))
}

# Starts from the values nearest their groups' medians, so that far ones cannot hide each other,
# and takes back every value that a t test cannot tell from those kept.
split_core <- function(layer) {
  value <- layer$value
  median_by <- function(middle) (value[middle$low] + value[middle$high]) / 2
  middle <- middle_rows(value, layer$group)
  # A pair cannot say which of the two is off. Its cell can.
  off_cell <- signif(abs(value - median_by(middle_rows(value, layer$cell))), 8)
  anchor <- ifelse(off_cell[middle$low] <= off_cell[middle$high], middle$low, middle$high)
  distance <- signif(abs(value - value[anchor]), 8)
  sorted <- order(layer$cell, -distance, -off_cell, value)
  place <- replace(sorted, sorted, sequence(tabulate(layer$cell)))
  df <- all_of(layer)$df
  kept <- place > pmin(floor(far_share * df), df - 3)[layer$cell] | distance == 0
  repeat {
    core <- core_of(layer, kept)
    limit <- qt(1 - far_chance / 2, pmax(1, core$df)) * core$sd
    near <- !kept & abs(core$gap) <= limit[layer$cell] * sqrt(1 + 1 / core$size)
    if (!any(near)) {
      return(core)
    }
    kept <- kept | near
  }
}

all_of <- function(layer) core_of(layer, !logical(length(layer$value)))

# Which values lie far out on the side `side`, beyond what a t test at `chance` allows.
collapsed_in <- function(layer, core, side, chance) {
  by_test <- qt(chance / 2, pmax(1, core$df), lower.tail = FALSE)[layer$cell]
  limit <- pmax(collapse_gap, by_test * sqrt(1 + 1 / core$size)) * core$sd[layer$cell]
  !core$kept & side[layer$cell] * core$gap > limit
}
