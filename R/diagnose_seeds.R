# Where a cell's seeds repeat across its samples: the ANOVA estimate of their variance, and the
# p-value of the two-way F test that a seed has the same effect in each.
seed_checks <- function(cells) {
  table_of(
    var_seed = (cells$ms_seed - cells$ms_residual) / cells$seed_size,
    p_seed_effect = pf(
      cells$ms_seed / cells$ms_residual,
      cells$df_seed,
      cells$df_residual,
      lower.tail = FALSE
    )
  )
}
