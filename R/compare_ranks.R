rank_draws <- 10000

# Joint posterior draws, draws x cells, of the cells' means and of one new run of each on a new
# sample. Within a block the draws are multivariate t, so any difference of two means has the
# posterior that the paired t test implies.
joint_draws <- function(view, cells) {
  sums <- view$sums$cells
  means <- runs <- matrix(0, rank_draws, length(cells))
  normal <- function(columns) matrix(rnorm(rank_draws * columns), rank_draws)
  block <- view$units$block[cells]
  for (columns in split(seq_along(cells), match(block, block))) {
    values <- block_values(view$units, cells[columns])
    count <- colSums(!is.na(values))
    parts <- svd(influence_of(values), nu = 0)
    root <- parts$v %*% (parts$d * t(parts$v))
    inflation <- sqrt((min(count) - 1) / rchisq(rank_draws, min(count) - 1))
    means[, columns] <- inflation * normal(length(columns)) %*% root
    runs[, columns] <- inflation *
      normal(length(columns)) %*% (root * by_column(sqrt(count), length(columns)))
  }
  # A sample mean averages away part of the training noise that a single run carries.
  for (column in which(sums$kind[cells] == "split")) {
    cell <- cells[column]
    runs[, column] <- runs[, column] +
      sqrt(unaveraged_noise(sums)[cell]) * rt(rank_draws, sums$runs[cell] - sums$samples[cell])
  }
  means <- means + by_column(sums$mean[cells] - sums$mean[cells[1]], rank_draws)
  list(means = means, runs = means + runs)
}

# For each draw, which columns are highest. Scores within `rounding` of each other tie.
leaders <- function(draws, rounding) {
  draws >= draws[cbind(seq_len(nrow(draws)), max.col(draws, "first"))] - rounding
}

ranks_table <- function(view, slice, pairs) {
  cells <- slice$cells
  sums <- view$sums$cells
  known <- sums$runs[cells] > 1
  rounding <- 16 * .Machine$double.eps * max(abs(sums$mean[cells]))
  behind <- -view$direction * sums$mean[cells]
  table <- table_of(
    cell = cells,
    amount = slice$amount,
    rank = 1 + colSums(outer(behind, behind - rounding, "<")),
    mean = sums$mean[cells],
    standing = standings(cells, known, pairs, view$direction),
    p_best_mean = NA_real_,
    p_best_run = NA_real_,
    p_wrong_pick = NA_real_,
    note = ifelse(known, NA, "a single run cannot be ranked")
  )
  if (sum(known) < 2) {
    table$note <- add_note(table$note, known, "no other model can be compared with it")
    return(table)
  }
  draws <- joint_draws(view, cells[known])
  best <- leaders(view$direction * draws$means, rounding)
  picked <- leaders(view$direction * draws$runs, rounding)
  picked <- picked / rowSums(picked)
  table$p_best_mean[known] <- colMeans(best / rowSums(best))
  table$p_best_run[known] <- colMeans(picked)
  table$p_wrong_pick[known] <- mean(rowSums(picked * !best))
  table$note <- add_note(table$note, known & !all(known), "among the models with several runs")
  table
}

# "best" beats every other model, "behind" is beaten by one, and "contender" is neither.
standings <- function(cells, known, pairs, direction) {
  if (is.null(pairs)) {
    return("unranked")
  }
  verdict <- verdict_of(pairs, direction)
  winners <- c(pairs$first[verdict == "better"], pairs$second[verdict == "worse"])
  losers <- c(pairs$second[verdict == "better"], pairs$first[verdict == "worse"])
  standing <- ifelse(cells %in% losers, "behind", "contender")
  standing[tabulate(match(winners, cells), length(cells)) == length(cells) - 1] <- "best"
  replace(standing, !known, "unranked")
}
