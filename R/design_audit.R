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
    crossed = cells$crossed,
    note = cell_notes(cells)
  )
}
