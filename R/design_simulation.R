# A design: each cell's labels and true variances, and each sample's cell and size.
described_design <- function(samples, inits, data_share) {
  check_number(samples, "samples", 2, 1000, whole = TRUE)
  check_number(inits, "inits", 2, 1000, whole = TRUE)
  check_number(data_share, "data_share", 0, 0.9999)
  list(
    group = 1L,
    metric = NA_character_,
    labels = table_of(model = NA, amount = NA),
    kind = "split",
    var_data = data_share,
    var_train = 1 - data_share,
    cell = rep(1L, samples),
    size = rep(inits, samples)
  )
}

observed_design <- function(view) {
  cells <- view$sums$cells
  usable <- which(cells$runs > 1 & cells$kind != "constant")
  if (length(usable) == 0) {
    return(NULL)
  }
  truth <- bayes_limits(cells[usable, ], 0.05)
  variance <- function(quantity) replace(truth[, quantity, 1], is.na(truth[, quantity, 1]), 0)
  samples <- view$sums$samples[view$sums$samples$cell %in% usable, ]
  kind <- cells$kind[usable]
  list(
    group = view$group,
    metric = view$metric,
    labels = view$labels[usable, ],
    kind = kind,
    var_data = variance("var_data"),
    var_train = ifelse(kind == "unrepeated", variance("var_total"), variance("var_train")),
    cell = match(samples$cell, usable),
    size = samples$size
  )
}

# Noise with mean 0 and variance 1.
draw_noise <- function(count, noise) {
  if (noise == "normal") {
    return(rnorm(count))
  }
  (rnorm(count) - 8 * (rbinom(count, 1, 0.05) - 0.05)) / sqrt(1 + 8^2 * 0.05 * 0.95)
}

# The sums of `tables` copies of a design, side by side, all with true means of 0.
simulate_design <- function(design, tables, lost = 0, noise = "normal") {
  count <- length(design$kind)
  original <- rep(design$cell, tables)
  cell <- original + count * by_column(seq_len(tables) - 1, length(design$cell))
  effect <- sqrt(design$var_data[original]) * rnorm(length(cell))
  sample <- rep(seq_along(cell), rep(design$size, tables))
  score <- effect[sample] +
    sqrt(design$var_train[original[sample]]) * draw_noise(length(sample), noise)
  kept <- runif(length(sample)) >= lost
  # Each run's noise is new, so no two runs share an initialisation.
  summarise_cells(score[kept], cell[sample][kept], sample[kept], count * tables, which(kept))
}

true_values <- function(design) {
  total <- design$var_data + design$var_train
  cbind(0, design$var_data, design$var_train, total, design$var_data / total)
}
