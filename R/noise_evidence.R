# Whether a pool of cells passes for normal. Under normal noise a deletion residual is exactly t,
# so the Hermite polynomials of its normal score have known means and variances.

# Between these z statistics, for heavy tails or for skew, the evidence rises from 0 to 1.
evidence_from <- c(tails = 1.65, skew = 2.5)
evidence_span <- 0.5

# For each of `count` pools, from 0 to 1. `scores` is a table of normal_scores().
evidence_of <- function(scores, pool, count) {
  total <- function(values) sum_by(values, pool, count)
  z <- scores$score
  # Cells with the same samples or seeds repeat each other's evidence, most of all at one amount.
  twins <- lapply(list("key", c("key", "amount")), function(columns) {
    twin <- combination(c(list(pool), scores[columns]))
    partners <- total(tabulate(twin)[twin] - 1) / total(z^0)
    products <- total(z * (sum_by(z, twin, max(twin, 0))[twin] - z))
    correlation <- pmin(1, abs(products) / total(z^2) / pmax(partners, 1e-9))
    function(order) 1 + partners * correlation^order
  })
  statistic <- function(polynomial, order, variance) {
    total(polynomial) / sqrt(total(variance) * pmax(twins[[1]](order), twins[[2]](order)) + 1e-9)
  }
  tails <- statistic(z^4 - 6 * z^2 + 3, 4, 24 * scores$fourth)
  skew <- statistic(z^3 - 3 * z, 3, 6 * scores$third)
  beyond <- pmax(tails - evidence_from[["tails"]], abs(skew) - evidence_from[["skew"]])
  pmin(1, pmax(0, beyond / evidence_span, na.rm = TRUE))
}

# The normal scores of a layer's deletion residuals. `third` and `fourth` sum those powers of each
# one's correlations. Where seeds are crossed, `residual` is free of their effects too, `per_seed`
# counts the runs of its seed, and `df` is what that leaves to each cell.
normal_scores <- function(layer, residual = NULL, per_seed = Inf, df = NA) {
  whole <- all_of(layer)
  residual <- if (is.null(residual)) whole$gap else residual
  ss <- sum_by(residual^2, layer$cell, length(whole$df))
  df <- ifelse(rep_len(is.na(df), length(ss)), whole$df, df)
  used <- whole$size > 1 & per_seed > 1 & df[layer$cell] > 2 & whole$ss[layer$cell] > 0
  cell <- layer$cell[used]
  in_group <- 1 / (whole$size[used] - 1)
  in_seed <- 1 / (rep_len(per_seed, length(used))[used] - 1)
  residual <- residual[used] * sqrt((1 + in_group) * (1 + in_seed))
  variance <- pmax((ss[cell] - residual^2) / (df[cell] - 1), layer$resolution[cell]^2 / 4)
  table_of(
    cell = cell,
    key = layer$key[used],
    score = normal_score(residual / sqrt(variance), df[cell] - 1),
    third = (1 - in_group^2) * (1 - in_seed^2),
    fourth = (1 + in_group^3) * (1 + in_seed^3)
  )
}

normal_score <- function(t, df) -sign(t) * qnorm(pt(-abs(t), df, log.p = TRUE), log.p = TRUE)
