# The columns that each table of an analysis has, and their types.
quantities <- c("mean", "var_data", "var_train", "var_total", "data_share")

analysis_columns <- local({
  cell <- c("model", "amount")
  interval <- c("estimate", "lower", "upper", "level")
  list(
    estimates = c(cell, "quantity", "method", interval, "note"),
    headline = c(cell, "quantity", interval, "widened"),
    design = c(cell, "samples", "runs", "lost", "fewest_runs", "most_runs", "baseline", "note"),
    contrasts = c("amount", "model", "versus", interval, "p_adjusted", "test", "verdict", "note"),
    named_contrasts = c("contrast", "amount", interval, "p_adjusted", "verdict", "note"),
    effects = c("term", cell, interval, "p_adjusted", "note"),
    ranks = c(
      "amount",
      "model",
      "rank",
      "mean",
      "standing",
      "p_best_mean",
      "p_best_run",
      "p_wrong_pick",
      "note"
    ),
    predictions = c(cell, interval, "note"),
    gains = c("model", "from", "to", interval, "p_adjusted", "verdict"),
    targets = c("model", "target", interval, "note"),
    crossings = c("model", "overtakes", interval, "note"),
    checks = c(cell, "kurtosis", "kurtosis_limit", "heavy_tails", "p_seed_effect"),
    residuals = c("kind", "expected", "residual"),
    outliers = c(cell, "kind", "sample", "init", "row", "score", "gap", "gap_in_sd"),
    without_outliers = c(cell, "quantity", "with_all", interval),
    disagreements = c(cell, "quantity", "reason"),
    pooled_cells = c(
      cell,
      "p_within",
      "p_between",
      "p_pool",
      "conflict",
      "prior_shift",
      "rhat",
      "ess"
    ),
    pooled_parameters = c("component", "parameter", "model", interval, "rhat", "ess"),
    analyses = c("label", "lower_is_better", "focus", "margin", "target"),
    findings = c("topic", "text")
  )
})

# Columns that hold amounts, and so take the type of the user's amounts.
amount_columns <- c("amount", "from", "to", "focus")

empty_column <- function(name, amounts) {
  text <- c(
    "metric",
    "model",
    "versus",
    "overtakes",
    "sample",
    "init",
    "quantity",
    "method",
    "note",
    "test",
    "verdict",
    "contrast",
    "term",
    "standing",
    "kind",
    "reason",
    "component",
    "parameter",
    "label",
    "topic",
    "text"
  )
  flags <- c("widened", "baseline", "heavy_tails", "conflict", "lower_is_better")
  counts <- c("samples", "runs", "lost", "fewest_runs", "most_runs", "rank", "row")
  if (name %in% amount_columns) {
    return(amounts[0])
  }
  vector(c("character", "logical", "integer", "double")[
    which.max(c(name %in% text, name %in% flags, name %in% counts, TRUE))
  ])
}

# Joins the tables of all analyses, each given the columns and types that its name promises.
conform_tables <- function(pieces, columns, amounts) {
  template <- lapply(setNames(nm = c("metric", columns)), empty_column, amounts)
  template <- list2DF(c(list(group = integer()), template))
  stacked <- stack_tables(c(
    list(template),
    lapply(pieces, function(piece) {
      piece[setdiff(names(template), names(piece))] <- list(rep(NA, nrow(piece)))
      piece
    })
  ))
  stacked[] <- Map(
    function(column, type) {
      as.vector(replace(column, is.na(column), NA), typeof(type))
    },
    stacked,
    template
  )
  stacked
}
