# The model nests initialisations in samples. Where their labels repeat across samples, this is
# the p-value of the two-way F test that a label has the same effect in each.
seed_effect <- function(residual, sample, init) {
  labels <- unique(init)
  if (anyNA(init) || length(labels) == length(init) || length(labels) > 500) {
    return(NA_real_)
  }
  init <- match(init, labels)
  incidence <- unclass(table(sample, init))
  information <- diag(colSums(incidence), length(labels)) -
    crossprod(incidence / sqrt(rowSums(incidence)))
  decomposition <- qr(information)
  df <- c(decomposition$rank, length(init) - nrow(incidence) - decomposition$rank)
  if (min(df) < 1) {
    return(NA_real_)
  }
  totals <- rowsum(residual, init)
  explained <- sum(totals * qr.coef(decomposition, totals), na.rm = TRUE)
  left <- max(0, sum(residual^2) - explained)
  pf((explained / df[1]) / (left / df[2]), df[1], df[2], lower.tail = FALSE)
}

seed_effects <- function(sums) {
  vapply(
    seq_len(nrow(sums$cells)),
    function(cell) {
      runs <- sums$runs_of[[cell]]
      if (sums$cells$kind[cell] != "split") {
        return(NA_real_)
      }
      seed_effect(sums$runs$residual[runs], sums$runs$sample[runs], sums$runs$init[runs])
    },
    1
  )
}
