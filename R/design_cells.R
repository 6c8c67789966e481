# The runs, with their sums by sample and by cell.
#
# Sums are taken about each cell's `origin`, so a large common offset costs no digits. Within a
# cell, samples are sorted by their means, so row order and labels cannot affect any result.
summarise_cells <- function(
  score,
  cell,
  sample,
  count = max(cell),
  init = NA,
  repeats = repeats_of()
) {
  origin <- least_by(score, cell, count)
  id <- combination(list(cell, sample))
  first <- !duplicated(id)
  size <- tabulate(id, sum(first))
  centred <- score - origin[cell]
  means <- sum_by(centred, id, length(size)) / size
  residual <- centred - means[id]
  samples <- table_of(
    cell = cell[first],
    label = sample[first],
    size = size,
    mean = means,
    ss = sum_by(residual^2, id, length(size))
  )
  sorted <- order(samples$cell, samples$mean, samples$size, samples$ss)
  samples <- samples[sorted, ]
  runs <- table_of(
    score = score,
    cell = cell,
    sample = order(sorted)[id],
    init = init,
    residual = residual
  )
  cells <- cell_sums(samples, count, origin)
  cells$overlap <- repeats$overlap * (cells$samples > 1)
  cells$seed_overlap <- repeats$seed_overlap * (cells$kind == "split")
  sums <- with_seed_sums(indexed_sums(cells, samples, runs), repeats$shared_inits)
  c(sums, list(repeats = repeats))
}

# What repeats in a design, beyond what its labels show. Where the samples are folds, `overlap` is
# their test rows over their training rows. Without a column for the repetition, a seed may have
# split the data anew, and the runs of one fold then overlap like folds.
repeats_of <- function(shared_inits = FALSE, test_share = NULL, repetitions = FALSE) {
  overlap <- overlap_of(test_share)
  list(
    shared_inits = shared_inits,
    overlap = overlap,
    seed_overlap = overlap * (shared_inits && !repetitions)
  )
}

# The same for some of the cells, which are numbered anew.
subset_sums <- function(sums, cells) {
  sample_rows <- unlist(sums$samples_of[cells], use.names = FALSE)
  samples <- sums$samples[sample_rows, ]
  samples$cell <- match(samples$cell, cells)
  runs <- sums$runs[unlist(sums$runs_of[cells], use.names = FALSE), ]
  runs$cell <- match(runs$cell, cells)
  runs$sample <- match(runs$sample, sample_rows)
  indexed_sums(sums$cells[cells, ], samples, runs)
}

indexed_sums <- function(cells, samples, runs) {
  rows_by_cell <- function(table) {
    split(seq_len(nrow(table)), factor(table$cell, seq_len(nrow(cells))))
  }
  list(
    cells = cells,
    samples = samples,
    runs = runs,
    runs_of = rows_by_cell(runs),
    samples_of = rows_by_cell(samples)
  )
}

cell_sums <- function(samples, count, origin) {
  total <- function(values) sum_by(values, samples$cell, count)
  n_samples <- tabulate(samples$cell, count)
  runs <- total(samples$size)
  centre <- total(samples$mean) / n_samples
  samples$offset <- samples$mean - centre[samples$cell]
  weighted <- total(samples$size * samples$offset) / runs
  # Scores that differ only by floating-point rounding are equal.
  rounding <- runs * (4 * .Machine$double.eps * (abs(origin) + abs(centre)))^2
  flush <- function(ss) ifelse(ss > rounding & runs > 0, ss, 0)
  ssw <- flush(total(samples$ss))
  spread <- flush(total(samples$offset^2))
  cells <- table_of(
    samples = n_samples,
    runs = runs,
    origin = origin,
    mean = origin + centre,
    ssw = ssw,
    msw = ssw / (runs - n_samples),
    between = spread / (n_samples - 1),
    msb = total(samples$size * (samples$offset - weighted[samples$cell])^2) / (n_samples - 1),
    n0 = (runs - total(samples$size^2) / runs) / (n_samples - 1),
    harmonic = n_samples / total(1 / samples$size),
    kind = cell_kind(n_samples, runs, ssw, spread),
    overlap = 0,
    seed_overlap = 0,
    nested_seeds
  )
  sizes <- size_classes(samples, count)
  cells[names(sizes)] <- sizes
  cells
}

# Only a "split" cell can separate data variance from training variance.
cell_kind <- function(samples, runs, ssw, spread) {
  kind <- rep("split", length(runs))
  kind[ssw == 0] <- "tied"
  kind[runs == samples] <- "unrepeated"
  kind[samples == 1] <- "fixed"
  kind[ssw == 0 & spread == 0] <- "constant"
  kind[runs == 1] <- "lone"
  kind[runs == 0] <- "empty"
  kind
}

# Samples of equal size enter the likelihood together. Each matrix has a row for each cell and a
# column for each distinct size in it: one column for a balanced design.
size_classes <- function(samples, count) {
  samples <- samples[order(samples$cell, samples$size), ]
  class <- combination(samples[c("cell", "size")])
  first <- !duplicated(class)
  cell <- samples$cell[first]
  slot <- cbind(cell, sequence(tabulate(cell, count)))
  lay_out <- function(values) replace(matrix(0, count, max(slot[, 2], 1)), slot, values)
  total <- function(values) lay_out(sum_by(values, class, length(cell)))
  list(
    class_size = lay_out(samples$size[first]),
    class_count = total(rep(1, length(class))),
    class_sum = total(samples$offset),
    class_squares = total(samples$offset^2)
  )
}

# The independent observations of a cell's mean: its sample means or, with one sample, its runs.
independent_units <- function(sums, cell) {
  if (sums$cells$samples[cell] == 1) {
    sort(sums$runs$score[sums$runs_of[[cell]]])
  } else {
    sums$cells$origin[cell] + sums$samples$mean[sums$samples_of[[cell]]]
  }
}
