# The tables that set the methods' estimates side by side.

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

estimates_table <- function(fits, input, scale) {
  table <- stack_tables(Map(method_rows, fits, names(fits), list(input)))
  table$note <- add_note(
    table$note,
    !is.null(scale) & !is.na(table$estimate),
    paste("on the", scale, "scale")
  )
  table[order(table$cell, match(table$quantity, quantities)), ]
}

method_rows <- function(fit, method, input) {
  table <- limits_table(fit$limits, input$level)
  by_row <- function(values) c(t(matrix(values, nrow(fit$limits), length(quantities))))
  note <- by_row(cell_notes(input$sums$cells))
  if (!is.null(fit$notes)) {
    note <- add_note(note, !logical(length(note)), by_row(fit$notes))
  }
  robust <- if (is.null(fit$robust)) FALSE else fit$robust
  note <- add_note(
    note,
    by_row(input$tails$heavy_tails & !robust) & !is.na(table$lower),
    by_row(ifelse(
      input$tails$widened,
      "heavy tails: may be too narrow, see the moment interval",
      "heavy tails: may be too narrow, with too few independent samples for a bootstrap"
    ))
  )
  table_of(table, method = method, note = note)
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
