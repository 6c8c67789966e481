# Variance intervals from normal theory fail when a few runs collapse. These functions find such
# cells.

# A cell's residuals with the sizes of the groups that they were taken within.
cell_residuals <- function(sums, cell) {
  if (sums$cells$kind[cell] == "split") {
    runs <- sums$runs_of[[cell]]
    size <- sums$samples$size[sums$samples_of[[cell]]]
    repeated <- sums$samples$size[sums$runs$sample[runs]] > 1
    return(list(values = sums$runs$residual[runs[repeated]], sizes = sort(size[size > 1])))
  }
  values <- independent_units(sums, cell)
  list(values = values - mean(values), sizes = length(values))
}

kurtosis <- function(residuals) {
  squares <- as.matrix(residuals)^2
  colMeans(squares^2) / colMeans(squares)^2
}

# The 95% point of the residuals' kurtosis under normal noise. It depends on the group sizes.
kurtosis_limit <- function(sizes) {
  count <- sum(sizes)
  df <- count - length(sizes)
  if (df < 4) {
    return(NA_real_)
  }
  if (df > 400) {
    # The exact mean, and the first Cornish-Fisher term beyond the normal limit.
    leverage <- 1 - 1 / sizes
    centre <- 3 * count * sum(sizes * leverage^2) / (df * (df + 2))
    fourth <- sum(sizes * (leverage^4 + (sizes - 1) / sizes^4))
    z <- qnorm(0.95)
    return(centre + sqrt(24 * fourth) * count / (df + 4)^2 * (z + (z^2 - 1) * sqrt(6 / df)))
  }
  group <- rep(seq_along(sizes), sizes)
  noise <- seeded(1, matrix(rnorm(count * 4000), count))
  quantile(kurtosis(noise - (rowsum(noise, group) / sizes)[group, ]), 0.95, names = FALSE)
}

tail_check <- function(sums) {
  varied <- which(sums$cells$kind %in% c("split", "fixed", "unrepeated", "tied"))
  residuals <- lapply(varied, cell_residuals, sums = sums)
  layouts <- lapply(residuals, `[[`, "sizes")
  distinct <- unique(layouts)
  observed <- limit <- rep(NA_real_, nrow(sums$cells))
  observed[varied] <- vapply(residuals, function(cell) kurtosis(cell$values), 1)
  limit[varied] <- vapply(distinct, kurtosis_limit, 1)[match(layouts, distinct)]
  heavy <- !is.na(limit) & observed > limit
  units <- unsplit_scatter(sums$cells)$count
  table_of(
    kurtosis = observed,
    kurtosis_limit = limit,
    heavy_tails = heavy,
    # A bootstrap over folds would take them to be independent.
    widened = heavy & units >= 5 & sums$cells$overlap == 0
  )
}
