cell_estimates <- function(cells, tail, method) {
  estimator <- list(moment = moment_estimates, reml = reml_estimates, bayes = bayes_estimates)
  split <- cells$kind == "split"
  limits <- interval_array(nrow(cells))
  if (any(split)) {
    limits[split, , ] <- estimator[[method]](cell_rows(cells, split), tail)
  }
  if (!all(split)) {
    limits[!split, , ] <- unsplit_estimates(cell_rows(cells, !split), tail, method)
  }
  limits
}

# The three methods that treat each cell alone, as an array for each.
unpooled_estimates <- function(sums, tails, tail, seed) {
  limits <- lapply(
    setNames(nm = c("moment", "reml", "bayes")),
    cell_estimates,
    cells = sums$cells,
    tail = tail
  )
  limits$moment <- widen_intervals(limits$moment, sums, which(tails$widened), tail, seed)
  limits
}

limits_table <- function(limits, level) {
  long <- function(limit) c(t(matrix(limits[,, limit], nrow(limits))))
  table_of(
    cell = rep(seq_len(nrow(limits)), each = 5),
    quantity = quantities,
    estimate = long("estimate"),
    lower = long("lower"),
    upper = long("upper"),
    level = level
  )
}

estimates_table <- function(limits, cells, tails, pooled_notes, level, scale) {
  table <- stack_tables(Map(
    function(values, method) {
      table_of(limits_table(values, level), method = method)
    },
    limits,
    names(limits)
  ))
  table <- table[order(table$cell, match(table$quantity, quantities)), ]
  is <- function(method) table$method == method
  variance <- table$quantity %in% c("var_data", "data_share") & cells$kind[table$cell] == "split"
  heavy <- tails$heavy_tails[table$cell] & !is.na(table$lower)
  widened <- tails$widened[table$cell]
  note <- unname(kind_notes[cells$kind[table$cell]])
  note <- add_note(
    note,
    is("moment") & variance & table$estimate < 0,
    "negative estimate: the data variance is small beside the training variance"
  )
  note <- add_note(note, is("reml") & variance & table$estimate == 0, "at the boundary of 0")
  note <- add_note(note, is("bayes_pooled"), pooled_notes[table$cell])
  note <- add_note(note, heavy & widened & is("moment"), "heavy tails: widened by a bootstrap")
  note <- add_note(
    note,
    heavy & widened & !is("moment"),
    "heavy tails: may be too narrow, see the moment interval"
  )
  note <- add_note(
    note,
    heavy & !widened,
    "heavy tails: may be too narrow, with too few samples for a bootstrap"
  )
  table$note <- add_note(
    note,
    !is.null(scale) & !is.na(table$estimate),
    paste("on the", scale, "scale")
  )
  table
}

# What the report quotes and draws. The mean is the one that contrasts compare; variances are
# posterior medians, which are never negative; widened intervals replace those that tails break.
headline_table <- function(limits, tails, level) {
  headline <- limits$bayes
  headline[, "mean", ] <- limits$moment[, "mean", ]
  headline[tails$widened, , -1] <- limits$moment[tails$widened, , -1]
  table <- limits_table(headline, level)
  table$widened <- tails$widened[table$cell] & !is.na(table$lower)
  table
}

# Where the choice between the moment and the Bayesian interval would change what one reports.
disagreement_table <- function(limits, tails, level) {
  moment <- limits_table(limits$moment, level)
  bayes <- limits_table(limits$bayes, level)
  estimate <- ifelse(moment$quantity == "mean", moment$estimate, pmax(0, moment$estimate))
  outside <- function(value, interval) value < interval$lower | value > interval$upper
  widths <- (moment$upper - moment$lower) / (bayes$upper - bayes$lower)
  reason <- rep(NA_character_, nrow(moment))
  reason[which(widths < 1 / 2)] <- "bayes is over twice as wide"
  reason[which(widths > 2)] <- "moment is over twice as wide"
  reason[which(widths > 2 & tails$widened[moment$cell])] <-
    "heavy tails widen the moment interval"
  reason[which(outside(estimate, bayes) | outside(bayes$estimate, moment))] <-
    "one interval misses the other estimate"
  variance <- moment$quantity != "mean"
  reason[which(
    variance & moment$lower > 0 & bayes$lower == 0
  )] <- "only moment excludes 0"
  reason[which(
    variance & moment$lower == 0 & bayes$lower > 0
  )] <- "only bayes excludes 0"
  table_of(cell = moment$cell, quantity = moment$quantity, reason = reason)[!is.na(reason), ]
}
