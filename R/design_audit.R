design_table <- function(sums, lost, baseline) {
  cells <- sums$cells
  least <- function(values) least_by(values, sums$samples$cell, nrow(cells))
  table_of(
    cell = seq_len(nrow(cells)),
    samples = cells$samples,
    runs = cells$runs,
    lost = lost,
    fewest_runs = least(sums$samples$size),
    most_runs = -least(-sums$samples$size),
    baseline = baseline,
    note = kind_notes[cells$kind]
  )
}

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

seed_effects <- function(sums, init) {
  vapply(
    seq_len(nrow(sums$cells)),
    function(cell) {
      own <- sums$runs_of[[cell]]
      if (sums$cells$kind[cell] != "split") {
        return(NA_real_)
      }
      seed_effect(sums$runs$residual[own], sums$runs$sample[own], init[own])
    },
    1
  )
}
