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
  note <- add_note(
    note,
    by_row(input$shape$widened) & table$upper > table$lower,
    if (is.null(fit$widened)) {
      "heavy tails: may be too narrow"
    } else {
      ifelse(by_row(fit$widened), "widened for heavy tails", NA)
    }
  )
  table_of(table, method = method, note = note)
}

# What the report quotes and draws. The mean is the one that contrasts compare, and variances are
# posterior medians, which are never negative.
headline_table <- function(fits, level) {
  limits <- fits$bayes$limits
  widened <- fits$bayes$widened
  for (quantity in quantities) {
    fit <- fits[[quoted_methods[[quantity]]]]
    limits[, quantity, ] <- fit$limits[, quantity, ]
    widened[, quantity] <- fit$widened[, quantity]
  }
  table <- limits_table(limits, level)
  table_of(table, widened = c(t(widened)) & !is.na(table$lower), method = quoted_methods)
}

# Where the choice between the moment and the Bayesian interval would change what one reports.
disagreement_table <- function(limits, level) {
  moment <- limits_table(limits$moment, level)
  bayes <- limits_table(limits$bayes, level)
  estimate <- ifelse(moment$quantity == "mean", moment$estimate, pmax(0, moment$estimate))
  outside <- function(value, interval) value < interval$lower | value > interval$upper
  widths <- (moment$upper - moment$lower) / (bayes$upper - bayes$lower)
  reason <- rep(NA_character_, nrow(moment))
  reason[which(widths < 1 / 2)] <- "bayes is over twice as wide"
  reason[which(widths > 2)] <- "moment is over twice as wide"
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
