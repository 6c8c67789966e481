# The user's table, checked and reduced to one pair of scores per unit for each candidate.

wide_pairs <- function(table, baseline, candidates, unit, ...) {
  names <- names(table$columns)
  if (length(candidates) == 0) {
    refuse(
      "Name at least one column in `candidates`. ",
      "For a long table, give `method`, `metric` and `unit`."
    )
  }
  columns <- list(
    baseline = match_name(baseline, names, "baseline"),
    candidates = match_names(candidates, names, "candidates"),
    unit = if (!is.null(unit)) match_name(unit, names, "unit")
  )
  table <- scored_rows(table, columns, c(columns$baseline, columns$candidates))
  scores <- table$scores
  pairs <- lapply(scores[columns$candidates], function(candidate) {
    both <- is.finite(candidate) & is.finite(scores[[columns$baseline]])
    unit_pairs(
      table$unit,
      replace(scores[[columns$baseline]], !both, NA),
      replace(candidate, !both, NA)
    )
  })
  lost <- vapply(
    scores[columns$candidates],
    function(candidate) {
      sum(!is.finite(candidate + scores[[columns$baseline]]))
    },
    1
  )
  checked_pairs(pairs, lost, columns$baseline, columns, table)
}

long_pairs <- function(table, baseline, candidates, unit, method, metric) {
  given <- list(method = method, metric = metric, unit = unit)
  if (any(lengths(given) == 0)) {
    refuse(
      "A long table needs `method`, `metric` and `unit`: the unit says which rows form a pair."
    )
  }
  columns <- Map(match_name, given, list(names(table$columns)), names(given))
  table <- scored_rows(table, columns, columns$metric)
  methods <- require_labels(as_label(table$columns[[columns$method]]), columns$method, table$rows)
  known <- unique(methods)
  baseline <- match_name(as_label(baseline), known, "baseline", "method")
  candidates <- if (length(candidates) == 0) {
    known
  } else {
    match_names(as_label(candidates), known, "candidates", "method")
  }
  candidates <- setdiff(candidates, baseline)
  if (length(candidates) == 0) {
    refuse("There is no method to compare with the baseline ", quoted(baseline), ".")
  }
  score <- table$scores[[1]]
  score_of <- function(method) replace(score, methods != method | !is.finite(score), NA)
  pairs <- lapply(setNames(nm = candidates), function(candidate) {
    unit_pairs(table$unit, score_of(baseline), score_of(candidate))
  })
  lost <- vapply(
    candidates,
    function(candidate) {
      own <- methods %in% c(baseline, candidate)
      sum(own & (!is.finite(score) | !table$unit %in% pairs[[candidate]]$unit))
    },
    1
  )
  table$averaged <- anyDuplicated(combination(list(table$unit, methods))) > 0
  checked_pairs(pairs, lost, baseline, columns, table)
}

scored_rows <- function(table, columns, score_columns) {
  check_distinct_columns(columns)
  table <- drop_extra_rows(table, c(columns$unit, columns$method), columns$unit, score_columns)
  table$scores <- check_magnitude(read_numbers(table, score_columns), table$rows)
  table$unit <- as_label(table$rows)
  if (!is.null(columns$unit)) {
    table$unit <- require_labels(as_label(table$columns[[columns$unit]]), columns$unit, table$rows)
  }
  table$averaged <- anyDuplicated(table$unit) > 0
  table
}

unit_pairs <- function(unit, baseline, candidate) {
  id <- match(unit, unique(unit))
  average <- function(score) {
    drop(rowsum(score, id, na.rm = TRUE) / rowsum(as.double(!is.na(score)), id))
  }
  pairs <- table_of(
    unit = unique(unit),
    baseline = average(baseline),
    candidate = average(candidate)
  )
  pairs[!is.na(pairs$baseline + pairs$candidate), ]
}

checked_pairs <- function(pairs, lost, baseline, columns, table) {
  sizes <- vapply(pairs, nrow, 1)
  if (min(sizes) < 2) {
    refuse(glue(
      "{quoted(names(which.min(sizes)))} and {quoted(baseline)} both have scores in ",
      "{counted(min(sizes), 'unit')}, and a paired test needs at least 2."
    ))
  }
  notes <- c(
    table$notes,
    if (table$averaged) {
      paste0("Rows with the same ", quoted(columns$unit), " were averaged first.")
    },
    if (any(lost > 0)) {
      paste0(
        "Rows left out for a missing or infinite score, or for want of a partner: ",
        listing(paste(whole_number(lost), "for", names(lost))[lost > 0]),
        "."
      )
    }
  )
  list(
    pairs = pairs,
    baseline = baseline,
    columns = Filter(length, columns),
    notes = notes,
    input = table$input
  )
}
