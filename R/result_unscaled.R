# Results of the logit or log scale, in the metric's own unit. Sentences, figures and printed tables
# use these. Each map is increasing and keeps 0, so no verdict changes.

unscaled_names <- c(
  "estimates",
  "headline",
  "contrasts",
  "named_contrasts",
  "item_contrasts",
  "ranks",
  "predictions",
  "gains",
  "outliers",
  "without_outliers",
  "prior_changes",
  "analyses"
)

value_columns <- function(table) {
  grep("(^|_)(estimate|lower|upper)$|^(with_all|mean|score)$", names(table), value = TRUE)
}

# A difference `gap` on the view's scale, between two scores whose midpoint there is `centre`.
unscaled_gap <- function(gap, centre, view) {
  if (is.null(view$scale)) {
    return(gap)
  }
  unscaled_score(centre + gap / 2, view) - unscaled_score(centre - gap / 2, view)
}

unscaled_score <- function(value, view) off_scale(value, view$scale, view$range)

# An SD becomes half the distance between the scores one SD either side of the mean.
unscaled_variance <- function(variance, centre, view) {
  sign(variance) * (unscaled_gap(2 * sqrt(abs(variance)), centre, view) / 2)^2
}

# The means that are compared, each with the `reach` of its interval, on the view's scale.
compared_levels <- function(tables) {
  means <- tables$headline[tables$headline$quantity == "mean", ]
  reach <- ((means$upper - means$lower) / 2)[match(tables$ranks$cell, means$cell)]
  table_of(tables$ranks[c("model", "amount", "mean")], reach = reach)
}

# Their rows for these cells. A cell without an amount is a baseline.
levels_at <- function(levels, model, amount) {
  key <- function(model, amount) paste(match(model, levels$model), match(amount, levels$amount))
  row <- match(key(model, amount), key(levels$model, levels$amount))
  levels[ifelse(is.na(row), match(model, levels$model), row), c("mean", "reach")]
}

# A table of differences, each `side` times that of two means about the `mean` of `centres`. A
# difference grows with the slope there, so on the log scale the uncertainty of that slope is added
# in squares to each limit that has the estimate's sign.
unscaled_differences <- function(rows, centres, view, side = 1) {
  at <- function(gap, shift = 0) side * unscaled_gap(gap / side, centres$mean + shift, view)
  estimate <- at(rows$estimate)
  change <- function(shift) abs(log(at(rows$estimate, shift) / estimate))
  slope <- pmax(change(-centres$reach), change(centres$reach))
  slope[!is.finite(slope)] <- 0
  most <- side * diff(unscaled_score(c(-Inf, Inf), view))
  columns <- value_columns(rows)
  rows[columns] <- lapply(rows[columns], function(value) {
    limit <- at(value)
    away <- log(pmax(limit / estimate, 0))
    moved <- estimate * exp(sign(away) * sqrt(away^2 + slope^2))
    unname(pmin(pmax(ifelse(is.finite(away), moved, limit), -most), most))
  })
  rows
}

# Any table of `model` minus `versus`.
unscaled_pairs <- function(pairs, tables, view) {
  if (NROW(pairs) == 0 || is.null(view$scale)) {
    return(pairs)
  }
  at <- function(model) levels_at(compared_levels(tables), model, pairs$amount)
  unscaled_differences(pairs, (at(pairs$model) + at(pairs$versus)) / 2, view)
}

unscaled_gains <- function(gains, tables, view) {
  at <- function(amount) levels_at(compared_levels(tables), gains$model, amount)
  unscaled_differences(gains, (at(gains$from) + at(gains$to)) / 2, view)
}

unscaled_named <- function(rows, tables, view) {
  weights <- lapply(view$contrasts[rows$contrast], function(weights) abs(weights[weights != 0]))
  centres <- stack_tables(Map(
    function(weights, amount) {
      lapply(levels_at(compared_levels(tables), names(weights), amount), weighted.mean, weights)
    },
    weights,
    rows$amount
  ))
  unscaled_differences(rows, centres, view, vapply(weights, sum, 1) / 2)
}

# One view's tables, of which those in `unscaled_names` are in the metric's own unit.
unscaled_tables <- function(tables, view) {
  if (is.null(view$scale)) {
    return(tables)
  }
  differences <- list(
    contrasts = unscaled_pairs,
    item_contrasts = unscaled_pairs,
    gains = unscaled_gains,
    named_contrasts = unscaled_named
  )
  for (name in intersect(names(differences), names(Filter(NROW, tables)))) {
    tables[[name]] <- differences[[name]](tables[[name]], tables, view)
  }
  convert <- function(name, change) {
    table <- tables[[name]]
    if (NROW(table) > 0) {
      columns <- value_columns(table)
      tables[[name]][columns] <<- lapply(table[columns], change, table)
    }
  }
  for (name in c("estimates", "headline", "without_outliers", "prior_changes")) {
    convert(name, function(value, rows) {
      variance <- startsWith(rows$quantity, "var_")
      value[variance] <- unscaled_variance(value, view$sums$cells$mean[rows$cell], view)[variance]
      ifelse(rows$quantity == "mean", unscaled_score(value, view), value)
    })
  }
  if (NROW(tables$outliers) > 0) {
    centre <- tables$outliers$score - tables$outliers$gap / 2
    tables$outliers$gap <- unscaled_gap(tables$outliers$gap, centre, view)
  }
  for (name in c("ranks", "predictions", "outliers")) {
    convert(name, function(value, rows) unscaled_score(value, view))
  }
  # A margin on the scale has no one size in the metric's unit.
  tables$analyses[c("label", "margin", "target")] <- list(view$metric, NA, c(view$target, NA)[1])
  tables
}

# `pieces` holds each view's `unscaled_tables()`. They join the result as unscaled_NAME.
with_unscaled <- function(fit, pieces, amounts) {
  names <- intersect(unscaled_names, names(fit))
  tables <- lapply(setNames(nm = names), function(name) stack_tables(lapply(pieces, `[[`, name)))
  tables <- conform_tables(tables, "analysis", amounts)[names]
  fit[paste0("unscaled_", names)] <- lapply(tables, with_groups, attr(fit, "groups"))
  fit
}

# A result's table, in the metric's own unit.
unscaled <- function(result, name) {
  result[[intersect(c(paste0("unscaled_", name), name), names(result))[1]]]
}

# For a ratio or a goal that exists only on the scale.
on_scale_text <- function(scale) {
  if (length(unlist(scale)) > 0) glue(" on the {listing(unique(unlist(scale)), 'or')} scale")
}
