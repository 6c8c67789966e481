# A design: each cell's labels and true variances, and each sample's cell and size. Where seeds
# repeat, `init` numbers each run's seed within its cell, and they cause `seed_share` of var_train.
described_design <- function(samples, inits, data_share, seed_share = NULL, shared_inits = TRUE) {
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
    size = rep(inits, samples),
    init = if (!is.null(seed_share)) rep(seq_len(inits), samples),
    seed_share = if (!is.null(seed_share)) check_number(seed_share, "seed_share", 0, 0.9999),
    repeats = repeats_of(shared_inits)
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
  runs <- view$sums$runs[view$sums$runs$cell %in% usable, ]
  runs <- runs[order(runs$sample), ]
  crossed <- cells$crossed[usable]
  seeds <- seed_variances(cells[usable, ], 0.05)
  seed <- ifelse(cells$crossed[runs$cell], runs$seed, -seq_len(nrow(runs)))
  list(
    group = view$group,
    metric = view$metric,
    labels = view$labels[usable, ],
    kind = kind,
    var_data = variance("var_data"),
    var_train = ifelse(kind == "unrepeated", variance("var_total"), variance("var_train")),
    cell = match(samples$cell, usable),
    size = samples$size,
    init = if (any(crossed)) {
      ave(seed, runs$cell, FUN = function(seeds) match(seeds, unique(seeds)))
    },
    seed_share = ifelse(crossed, seeds$seed[, 1] / (seeds$seed[, 1] + seeds$residual[, 1]), 0),
    repeats = view$sums$repeats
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
  run_cell <- original[sample]
  training <- draw_noise(length(sample), noise)
  init <- seq_along(sample)
  if (!is.null(design$init)) {
    init <- rep(design$init, tables)
    seed <- combination(list(cell[sample], init))
    share <- design$seed_share[run_cell]
    training <- sqrt(1 - share) * training + sqrt(share) * rnorm(max(seed))[seed]
  }
  score <- effect[sample] + sqrt(design$var_train[run_cell]) * training
  repeats <- if (is.null(design$repeats)) repeats_of() else design$repeats
  if (repeats$overlap > 0) {
    # The luck of the one data set, which all its folds share.
    luck <- sqrt(repeats$overlap * (design$var_data + design$var_train)) * rnorm(count * tables)
    score <- score + luck[cell[sample]] * (tabulate(design$cell)[run_cell] > 1)
  }
  kept <- runif(length(sample)) >= lost
  summarise_cells(
    score[kept],
    cell[sample][kept],
    sample[kept],
    count * tables,
    init[kept],
    repeats
  )
}

true_values <- function(design) {
  total <- design$var_data + design$var_train
  cbind(0, design$var_data, design$var_train, total, design$var_data / total)
}
