# mean = grand mean + model effect + amount effect + interaction, each term summing to 0 over its
# levels (Myren et al.). Each term's effects form one family.
effects_table <- function(view) {
  usable <- which(view$sums$cells$runs > 1 & !is.na(view$labels$amount))
  if (length(usable) == 0) {
    usable <- which(view$sums$cells$runs > 1)
  }
  if (length(usable) < 2) {
    return(NULL)
  }
  models <- unique(view$labels$model[usable])
  amounts <- view$labels$amount[usable]
  amounts <- unique(amounts[order(match(amounts, view$amounts))])
  grid <- matrix(NA_integer_, length(amounts), length(models))
  grid[cbind(
    match(view$labels$amount[usable], amounts),
    match(view$labels$model[usable], models)
  )] <- usable
  complete <- complete_subgrid(!is.na(grid))
  amounts <- amounts[complete$rows]
  models <- models[complete$columns]
  cells <- c(grid[complete$rows, complete$columns])
  note <- if (length(cells) < length(usable)) {
    glue(
      "from the largest complete grid: {counted(length(models), 'model')} at ",
      "{counted(length(amounts), 'amount')}"
    )
  } else {
    NA
  }
  average <- function(levels) matrix(1 / length(levels), length(levels))
  deviation <- function(levels) diag(length(levels)) - 1 / length(levels)
  two_levels <- function(weights) ncol(weights) == 2
  means <- footed_means(view)
  term <- function(name, over_models, over_amounts, model, amount) {
    weights <- kronecker(over_models(models), over_amounts(amounts))
    if (any(weights != 0)) {
      # The two effects of a factor with two levels are one claim.
      claims <- ncol(weights) /
        2^(two_levels(over_models(models)) + two_levels(over_amounts(amounts)))
      interval <- simultaneous(combine(means[cells], weights), view$level, claims)
      table_of(term = name, model = model, amount = amount, interval, note = note)
    }
  }
  stack_tables(list(
    term("grand_mean", average, average, NA, NA),
    term("model", deviation, average, models, NA),
    term("amount", average, deviation, NA, amounts),
    term("interaction", deviation, deviation, rep(models, each = length(amounts)), amounts)
  ))
}

# Effects are defined only where every model ran at every amount. Of the sets of amounts that one
# model, or all models, cover, this takes the one that keeps most cells.
complete_subgrid <- function(present) {
  sets <- unique(cbind(present, rowSums(!present) == 0), MARGIN = 2)
  covering <- crossprod(!present, sets) == 0
  best <- which.max(colSums(covering) * colSums(sets) + colSums(covering) / (1 + ncol(present)))
  list(rows = sets[, best], columns = covering[, best])
}
