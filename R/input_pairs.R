# The user's table, checked and reduced to one pair of scores per unit for each candidate.

wide_pairs <- function(table, baseline, candidates, units, ...) {
  names <- names(table$columns)
  if (length(candidates) == 0) {
    refuse(
      "Name at least one column in `candidates`. ",
      "For a long table, give `method`, `metric` and `unit`."
    )
  }
  columns <- list(
    baseline = match_name(baseline, names, "baseline"),
    candidates = match_names(candidates, names, "candidates")
  )
  columns <- with_units(columns, table, units)
  table <- scored_rows(table, columns, c(columns$baseline, columns$candidates), units$test_share)
  if (!is.null(columns$fold) && is.null(c(units$unit, columns$sample))) {
    # Each row is a pair, so folds that come again are those of another repetition.
    table$unit <- if (table$averaged) as_label(table$rows) else table$unit
    table$averaged <- FALSE
  }
  check_one_row_a_fold(table$unit, table, columns)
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

long_pairs <- function(table, baseline, candidates, units, method, metric) {
  given <- Filter(length, list(method = method, metric = metric))
  columns <- Map(match_name, given, list(names(table$columns)), names(given))
  columns <- with_units(columns, table, units)
  if (length(given) < 2 || is.null(c(columns$unit, columns$fold))) {
    refuse(
      "A long table needs `method`, `metric` and `unit`: the unit says which rows form a pair."
    )
  }
  table <- scored_rows(table, columns, columns$metric, units$test_share)
  methods <- require_labels(as_label(table$columns[[columns$method]]), columns$method, table$rows)
  check_one_row_a_fold(combination(list(table$unit, methods)), table, columns)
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
      compared <- methods %in% c(baseline, candidate)
      sum(compared & (!is.finite(score) | !table$unit %in% pairs[[candidate]]$unit))
    },
    1
  )
  table$averaged <- anyDuplicated(combination(list(table$unit, methods))) > 0
  checked_pairs(pairs, lost, baseline, columns, table)
}

# Adds the columns that say which rows form a pair: a `unit`, or a `fold` and its repetition.
with_units <- function(columns, table, units) {
  for (role in names(Filter(length, units[c("unit", "fold", "sample")]))) {
    columns[[role]] <- match_name(units[[role]], names(table$columns), role)
  }
  if (identical(columns$unit, columns$fold)) {
    columns$unit <- NULL
  }
  check_distinct_columns(columns)
  # Units such as data sets are independent, whatever folds each of them has.
  repeats <- paste(fold_word, repetition_word, "seed|run|iter|iteration|trial", sep = "|")
  if (is.null(c(columns$fold, columns$sample)) && length(columns$unit) > 0) {
    if (!has_word(columns$unit, repeats)) {
      return(columns)
    }
  }
  columns <- with_folds(columns, table, c("unit", "sample"))
  if (is.null(columns$fold) && !is.null(columns$sample)) {
    refuse("`sample` is the repetition of the folds, so it needs `fold`. Otherwise give `unit`.")
  }
  if (!is.null(columns$fold) && is.null(columns$sample)) {
    columns$sample <- columns$unit
    columns$unit <- NULL
  }
  columns
}

unit_columns <- function(columns) {
  if (is.null(columns$fold)) columns$unit else c(columns$sample, columns$fold)
}

scored_rows <- function(table, columns, score_columns, test_share) {
  units <- unit_columns(columns)
  table <- drop_extra_rows(table, c(units, columns$method), units, score_columns)
  table$scores <- check_magnitude(read_numbers(table, score_columns), table$rows)
  label <- function(column) {
    if (is.null(column)) {
      NA
    } else {
      require_labels(as_label(table$columns[[column]]), column, table$rows)
    }
  }
  repetition <- label(columns$sample)
  fold <- label(columns$fold)
  table$test_share <- test_shares(test_share, fold, repetition, rep(1L, length(fold)), columns$fold)
  table$unit <- if (!is.null(columns$fold)) {
    split_labels(repetition, fold)
  } else if (is.null(units)) {
    as_label(table$rows)
  } else {
    label(units)
  }
  table$averaged <- anyDuplicated(table$unit) > 0
  table
}

# The mean of several repetitions of a fold varies less than a fold does, and would pass for one.
check_one_row_a_fold <- function(key, table, columns) {
  if (isTRUE(table$test_share > 0) && is.null(columns$sample) && anyDuplicated(key)) {
    refuse_repeated_folds(table$rows[key == key[anyDuplicated(key)]], table, columns)
  }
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
      paste0(
        glue("Rows with the same {listing(quoted(unit_columns(columns)))} were averaged first."),
        if (is.null(columns$fold) && !is.null(with_folds(list(), table)$fold)) {
          paste(
            " That is right if each has data of its own. If they repeat a cross-validation of the",
            "same data, the tests are wrong: name the column of the folds."
          )
        }
      )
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
    score_columns = names(table$scores),
    test_share = table$test_share,
    input = table$input
  )
}
