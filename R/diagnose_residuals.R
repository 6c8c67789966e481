# For a normal quantile plot: runs about their sample's mean, and sample means about their cell's.
residual_table <- function(sums) {
  cells <- sums$cells
  runs <- sums$runs
  samples <- sums$samples
  size <- samples$size[runs$sample]
  within <- runs$residual / sqrt(cells$msw[runs$cell] * (1 - 1 / size))
  across <- (cells$origin[samples$cell] + samples$mean - cells$mean[samples$cell]) /
    sqrt(cells$between * (1 - 1 / cells$samples))[samples$cell]
  stack_tables(list(
    normal_quantiles("run", within, (cells$runs - cells$samples)[runs$cell]),
    normal_quantiles("sample", across, cells$samples[samples$cell] - 1)
  ))
}

# A residual scaled by its own cell's SD is bounded, so not normal. Deleting it from that SD
# gives a t, which maps to a normal score. Long series are thinned, keeping both tails whole.
normal_quantiles <- function(kind, residual, df) {
  usable <- is.finite(residual) & df > 1
  residual <- residual[usable]
  df <- df[usable]
  t <- residual * sqrt((df - 1) / pmax(1e-6, df - residual^2))
  score <- sort(normal_score(t, df - 1))
  position <- seq_along(score)
  kept <- pmin(position, rev(position)) <= 40 | position %% ceiling(length(score) / 120) == 0
  table_of(kind = kind, expected = qnorm((position - 0.5) / length(score)), residual = score)[
    kept,
  ]
}
