# Seeds that repeat across a cell's samples are crossed with them:
#
#   y = mean + data effect(sample) + seed effect(init) + residual
#
# and var_train is var_seed + var_residual. Three mean squares tell them apart. With h the harmonic
# mean of the sample sizes, they expect
#
#   ms_residual  var_residual
#   ms_seed      var_residual + seed_size var_seed
#   between      var_data + var_residual / h + seed_in_between var_seed
#
# and the cell's mean has the variance E(between) / samples + seed_in_mean var_seed. With a samples
# of the same b seeds, the three constants are a, 0 and 1 / b.

# Seeds that chance alone repeats here and there are not a design. Ignoring them understates the
# variance of a mean by at most this share.
least_seed_overlap <- 0.1

nested_seeds <- list(
  repeated_seeds = FALSE,
  crossed = FALSE,
  ms_seed = NA_real_,
  df_seed = NA_real_,
  ms_residual = NA_real_,
  df_residual = NA_real_,
  seed_size = NA_real_,
  seed_in_between = NA_real_,
  seed_in_mean = NA_real_
)

# Adds those columns to the cells, and to the runs their `seed` (numbered through all cells) and
# `interaction` (their residual from sample and seed). Unless `shared`, no cell is `crossed`.
with_seed_sums <- function(sums, shared) {
  runs <- sums$runs
  cells <- sums$cells
  seed <- combination(list(runs$cell, runs$init, is.na(runs$init) * seq_len(nrow(runs))))
  if (!anyDuplicated(seed)) {
    return(sums)
  }
  by_seed <- function(values) sum_by(values, seed, max(seed))
  seed_cell <- runs$cell[!duplicated(seed)]
  weight <- by_seed(1 / sums$samples$size[runs$sample]) / cells$samples[seed_cell]
  concentration <- cells$samples * sum_by(weight^2, seed_cell, nrow(cells))
  repeated <- cells$samples > 1 & concentration * cells$harmonic >= 1 + least_seed_overlap
  interaction <- runs$residual - by_seed(runs$residual)[seed] / cells$samples[runs$cell]
  seeds <- tabulate(seed_cell, nrow(cells))
  df <- (cells$samples - 1) * (seeds - 1)
  for (cell in which(repeated & cells$runs < cells$samples * seeds)) {
    rows <- sums$runs_of[[cell]]
    fit <- two_way_fit(runs$residual[rows], runs$sample[rows], seed[rows])
    interaction[rows] <- fit$residual
    df[cell] <- fit$df
  }
  df[!(repeated & cells$kind == "split" & df > 0)] <- NA
  ss <- sum_by(interaction^2, runs$cell, nrow(cells))
  df_seed <- cells$runs - cells$samples - df
  in_mean <- (concentration - 1 / cells$harmonic) / (cells$samples - 1)
  sums$cells[names(nested_seeds)] <- list(
    repeated,
    shared & !is.na(df),
    pmax(0, cells$ssw - ss) / df_seed,
    df_seed,
    # Scores that are exactly additive would make every variance ratio infinite.
    pmax(ss / df, least_residual_share * cells$msw),
    df,
    (cells$runs - cells$samples) / df_seed,
    pmax(0, 1 / cells$harmonic - in_mean),
    in_mean
  )
  sums$runs$seed <- seed
  sums$runs$interaction <- interaction
  sums
}

least_residual_share <- 1e-10

# The least-squares residuals of `values` on two factors, with their degrees of freedom.
two_way_fit <- function(values, sample, seed) {
  residual <- numeric(length(values))
  # A seed that was used once fits its run exactly.
  kept <- seed %in% seed[duplicated(seed)]
  factors <- lapply(list(sample[kept], seed[kept]), function(level) match(level, unique(level)))
  factors <- factors[order(vapply(factors, max, 1))]
  few <- factors[[1]]
  many <- factors[[2]]
  centred <- function(values) values - (rowsum(values, many) / tabulate(many))[many]
  incidence <- replace(matrix(0, max(many), max(few)), cbind(many, few), 1)
  information <- eigen(
    diag(tabulate(few), max(few)) - crossprod(incidence / sqrt(tabulate(many))),
    symmetric = TRUE
  )
  known <- information$values > 1e-8
  basis <- information$vectors[, known, drop = FALSE]
  within <- centred(values[kept])
  effect <- basis %*% (crossprod(basis, rowsum(within, few)) / information$values[known])
  residual[kept] <- within - centred(effect[few])
  list(residual = residual, df = sum(kept) - max(many) - sum(known))
}

# The weights of ms_seed and ms_residual in an unbiased estimate of
# `of_seed` var_seed + `of_residual` var_residual.
mean_square_weights <- function(cells, of_seed, of_residual) {
  on_seed <- of_seed / cells$seed_size
  cbind(seed = on_seed, residual = pmax(0, of_residual - on_seed))
}

# That estimate's two independent parts, with their degrees of freedom.
training_parts <- function(cells, of_seed, of_residual) {
  list(
    value = mean_square_weights(cells, of_seed, of_residual) *
      cbind(cells$ms_seed, cells$ms_residual),
    df = cbind(cells$df_seed, cells$df_residual)
  )
}

# What training adds to the variance of the sample means.
noise_parts <- function(cells) training_parts(cells, cells$seed_in_between, 1 / cells$harmonic)

# What a single run carries of the training variance, beyond what a sample mean does.
unaveraged_parts <- function(cells) {
  training_parts(cells, 1 - cells$seed_in_between, 1 - 1 / cells$harmonic)
}

satterthwaite_df <- function(parts) rowSums(parts$value)^2 / rowSums(parts$value^2 / parts$df)

# The variance of the sample means over what training alone would give, as an F statistic.
data_f_test <- function(cells) {
  noise <- noise_parts(cells)
  list(
    f = ifelse(cells$crossed, cells$between / rowSums(noise$value), cells$msb / cells$msw),
    df_between = cells$samples - 1,
    df_noise = ifelse(cells$crossed, satterthwaite_df(noise), cells$runs - cells$samples)
  )
}
