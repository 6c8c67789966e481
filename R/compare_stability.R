# Which of two models is more stable: the ratio of their SDs, for the pairs of `contrasts`.
sd_ratios_table <- function(view, contrasts, limits) {
  if (is.null(contrasts)) {
    return(NULL)
  }
  cell_of <- function(model) {
    keys <- function(model, amount) {
      paste(match(model, view$labels$model), match(amount, view$amounts))
    }
    all <- keys(view$labels$model, view$labels$amount)
    cell <- match(keys(model, contrasts$amount), all)
    ifelse(is.na(cell), match(keys(model, NA), all), cell)
  }
  one <- cell_of(contrasts$model)
  other <- cell_of(contrasts$versus)
  table <- stack_tables(lapply(c("train", "total"), function(source) {
    table_of(
      contrasts[c("amount", "model", "versus")],
      quantity = paste0("sd_", source),
      sd_ratio(matrix(limits[, paste0("var_", source), ], nrow(limits)), one, other),
      level = view$level
    )
  }))
  table <- table[order(rep(seq_along(one), 2)), ]
  table[is.finite(table$lower) & is.finite(table$upper), ]
}

# From the cells' limits of a variance. On the log scale, two posteriors' reaches add in squares.
# That is close to the F interval, and carries the noise's shape and the user's prior.
sd_ratio <- function(variances, one, other) {
  log_sd <- log(variances) / 2
  reach <- function(cells, limit) log_sd[cells, limit] - log_sd[cells, 1]
  centre <- log_sd[one, 1] - log_sd[other, 1]
  table_of(
    estimate = exp(centre),
    lower = exp(centre - sqrt(reach(one, 2)^2 + reach(other, 3)^2)),
    upper = exp(centre + sqrt(reach(one, 3)^2 + reach(other, 2)^2))
  )
}
