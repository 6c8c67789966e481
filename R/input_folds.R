# Cross-validation: which columns hold folds and repetitions, and how much the folds overlap.

# With more labels than this, they may number the folds of several repetitions straight through.
most_plain_folds <- 20

# With `alone`, the name must say no more than that: fold_size and fold_time are measurements.
has_word <- function(name, pattern, alone = FALSE) {
  words <- name_words(name)
  found <- grepl(paste0("^(", pattern, ")(id|idx|no|num|[0-9]+)?$"), words)
  filler <- c("cv", "k", "id", "idx", "index", "no", "nr", "num", "number", "outer", "test", "val")
  any(found) && (!alone || all(found | words %in% filler))
}

fold_word <- "(k|cv|[0-9]+)?folds?"
repetition_word <- "rep|repeat|repetition"

# The columns' roles, with `fold` and its repetition, `sample`, where the table has them. A column
# with the word fold in its name holds folds, whichever of the `roles` it was given.
with_folds <- function(columns, table, roles = c("sample", "init", "average_over")) {
  claim <- function(role, pattern) {
    given <- Filter(
      function(name) has_word(name, pattern),
      columns[intersect(roles, names(columns))]
    )
    spare <- Filter(
      function(name) {
        has_word(name, pattern, TRUE) &&
          length(unique(na.omit(as_label(table$columns[[name]])))) > 1
      },
      setdiff(names(table$columns), unlist(columns))
    )
    if (is.null(columns[[role]])) {
      columns[names(given)[seq_along(given) == 1]] <- NULL
      columns[[role]] <- Find(nzchar, c(given, spare))
    }
    columns
  }
  columns <- claim("fold", fold_word)
  if (is.null(columns$fold)) columns else claim("sample", repetition_word)
}

# One label for each split of the data; NA for a row without a fold, such as a baseline's.
split_labels <- function(repetition, fold) {
  ifelse(is.na(fold) | is.na(repetition), fold, paste0(repetition, "/", fold))
}

# The share of the data that a fold tests on, for each group. `group` and `repetition` are those of
# each row's `fold` label.
test_shares <- function(test_share, fold, repetition, group, column) {
  if (is.null(column)) {
    if (!is.null(test_share)) {
      refuse("`test_share` needs the column that labels the splits: name it as `fold`.")
    }
    return(NULL)
  }
  if (!is.null(test_share)) {
    return(rep(check_number(test_share, "test_share", 0, 0.99), max(group)))
  }
  round <- combination(list(group, repetition), length(fold))
  distinct <- !is.na(fold) & !duplicated(combination(list(round, fold)))
  counts <- tabulate(round[distinct], max(round))
  # A "repetition" of one fold is only another name for that fold.
  if (max(counts) == 1 && max(round) > max(group)) {
    return(test_shares(NULL, fold, NA, group, column))
  }
  folds <- -least_by(-counts, group[!duplicated(round)], max(group))
  if (max(folds) > most_plain_folds || has_two_counters(fold[distinct], round[distinct])) {
    refuse(glue(
      "Column {quoted(column)} has {whole_number(max(folds))} labels, which may be those of ",
      "several repetitions. Folds overlap, and the test must know by how much: give `test_share`, ",
      "the share of the data that one fold tests on (0.1 for 10 folds)."
    ))
  }
  1 / pmax(2, folds)
}

# Labels such as "r0f1", in which two numbers vary within what should be one repetition.
has_two_counters <- function(labels, round) {
  numbers <- regmatches(labels, gregexpr("[0-9]+", labels))
  varies <- vapply(
    seq_len(min(lengths(numbers), 4)),
    function(place) max(combination(list(round, vapply(numbers, `[`, "", place))), 0),
    1
  )
  sum(varies > length(unique(round))) > 1
}

# Test rows over training rows.
overlap_of <- function(test_share) if (is.null(test_share)) 0 else test_share / (1 - test_share)

refuse_repeated_folds <- function(rows, table, columns) {
  apart <- names(label_columns(table, columns))
  refuse(
    glue("{capitalised(rows_named(rows))} score one model on the same {quoted(columns$fold)}. "),
    "If cross-validation was repeated, name the column of the repetition as `sample`",
    if (length(apart) > 0) paste0(" (perhaps ", listing(quoted(apart), "or"), ")"),
    ". If the rows are parts of one fold's score, average them first."
  )
}
