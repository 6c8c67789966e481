# Linear combinations of cell means, from each cell's independent units.
#
# Cells that share sample labels, directly or through other cells, form a block: a matrix of
# units x cells, NA where a cell lacks the sample. Blocks are independent of each other.
unit_blocks <- function(sums, shared) {
  count <- nrow(sums$cells)
  samples <- sums$samples
  linked <- samples[shared & sums$cells$samples[samples$cell] > 1, ]
  label <- match(linked$label, unique(linked$label))
  block <- seq_len(count)
  repeat {
    lowest <- least_by(block[linked$cell], label, max(label, 0))[label]
    merged <- pmin(block, least_by(lowest, linked$cell, count), na.rm = TRUE)
    if (all(merged == block)) {
      break
    }
    block <- merged
  }
  block <- match(block, unique(block))
  members <- split(seq_len(count), block)
  values <- lapply(members, function(cells) {
    if (length(cells) == 1) {
      return(as.matrix(independent_units(sums, cells)))
    }
    block_samples <- samples[unlist(sums$samples_of[cells]), ]
    slot <- cbind(
      match(block_samples$label, unique(block_samples$label)),
      match(block_samples$cell, cells)
    )
    replace(
      matrix(NA_real_, max(slot[, 1]), length(cells)),
      slot,
      sums$cells$origin[block_samples$cell] + block_samples$mean
    )
  })
  list(block = block, column = unsplit(lapply(members, seq_along), block), values = values)
}

block_values <- function(units, cells) {
  units$values[[units$block[cells[1]]]][, units$column[cells], drop = FALSE]
}

# Each unit's part in the error of each column's mean: its cross-product is their covariance.
influence_of <- function(values) {
  count <- colSums(!is.na(values))
  parts <- t((t(values) - colMeans(values, na.rm = TRUE)) / sqrt(count * (count - 1)))
  replace(parts, is.na(parts), 0)
}

combine_block <- function(values, weights) {
  count <- colSums(!is.na(values))
  means <- replace(colMeans(values, na.rm = TRUE), count == 0, 0)
  df <- rep(Inf, ncol(weights))
  for (units in sort(unique(count), decreasing = TRUE)) {
    df[colSums(weights[count == units, , drop = FALSE] != 0) > 0] <- units - 1
  }
  variance <- colSums((influence_of(values) %*% weights)^2)
  cbind(
    estimate = ifelse(df < 0, NA, drop(means %*% weights)),
    variance = ifelse(df < 1, NA, variance),
    spread = variance^2 / df,
    size = drop(abs(means) %*% abs(weights))
  )
}

# Estimate, standard error and degrees of freedom for each column of `weights`, whose rows are
# `cells`. Two cells in one block give the paired t; in two blocks, Welch's.
combine <- function(units, cells, weights) {
  weights <- as.matrix(weights)
  parts <- lapply(split(seq_along(cells), units$block[cells]), function(rows) {
    combine_block(block_values(units, cells[rows]), weights[rows, , drop = FALSE])
  })
  satterthwaite(Reduce(`+`, parts))
}

satterthwaite <- function(total) {
  flush <- function(value) ifelse(abs(value) > 16 * .Machine$double.eps * total[, "size"], value, 0)
  se <- flush(sqrt(total[, "variance"]))
  table_of(
    estimate = flush(total[, "estimate"]),
    se = se,
    df = ifelse(se > 0, total[, "variance"]^2 / total[, "spread"], Inf)
  )
}

# Differences first - second between pairs of cells. Where two cells share most but not all of
# their samples, only the shared ones are compared: a hard sample that one of them lacks would
# otherwise pass for a difference.
differences <- function(units, first, second) {
  cells <- unique(c(first, second))
  result <- combine(units, cells, outer(cells, first, "==") - outer(cells, second, "=="))
  result$pairs <- 0
  result$unpaired <- 0
  for (pair in which(units$block[first] == units$block[second])) {
    values <- block_values(units, c(first[pair], second[pair]))
    present <- !is.na(values)
    both <- present[, 1] & present[, 2]
    result$pairs[pair] <- sum(both)
    result$unpaired[pair] <- sum(present) - 2 * sum(both)
    if (result$unpaired[pair] > 0 && sum(both) >= max(2, min(colSums(present)) / 2 + 0.5)) {
      result[pair, 1:3] <- satterthwaite(combine_block(values[both, ], cbind(c(1, -1))))
    } else if (result$unpaired[pair] > 0) {
      result$unpaired[pair] <- NA
    }
  }
  result
}

# Bonferroni intervals and p-values for a family of that many estimates.
simultaneous <- function(combined, level, family = max(1, sum(!is.na(combined$se)))) {
  limits <- t_interval(combined$estimate, combined$se, combined$df, (1 - level) / 2 / family)
  t <- ifelse(combined$estimate == 0 & combined$se == 0, 0, combined$estimate / combined$se)
  table_of(
    estimate = limits[, 1],
    lower = limits[, 2],
    upper = limits[, 3],
    level = level,
    p_adjusted = pmin(1, 2 * family * pt(-abs(t), combined$df))
  )
}

# `direction` is 1 where higher is better and -1 where lower is.
verdict_of <- function(interval, direction, margin = NULL) {
  side <- direction * ((interval$lower > 0) - (interval$upper < 0))
  verdict <- c("worse", "undecided", "better")[side + 2]
  if (!is.null(margin)) {
    verdict[which(interval$lower > -margin & interval$upper < margin)] <- "equivalent"
  }
  replace(verdict, is.na(verdict), "undecided")
}
