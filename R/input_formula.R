# Checks a formula against the table, and gives the frame of each `by` group to fit it to.
prepare_formula <- function(table, formula, by, factors, level) {
  table <- open_table(table)
  if (is.call(formula)) {
    formula <- deparse1(formula)
  }
  parsed <- tryCatch(str2lang(formula), error = function(error) NULL)
  if (
    !is.call(parsed) ||
      !identical(parsed[[1]], quote(`~`)) ||
      length(parsed) != 3 ||
      !any(c("|", "||") %in% all.names(parsed))
  ) {
    refuse(glue(
      "`formula` must have a response and a random effect, as in f1 ~ model + (1 | sample); ",
      "got {shown(formula)}"
    ))
  }
  names <- names(table$columns)
  used <- vapply(all.vars(parsed), match_name, "", known = names, argument = "formula")
  response <- used[all.vars(parsed[[2]])]
  columns <- list(by = match_names(by, names, "by"), formula = unname(used))
  check_distinct_columns(columns)
  grouping <- used[variables_under(parsed[[3]], "grouping")]
  table <- drop_extra_rows(table, unlist(columns), unname(grouping), response)
  categories <- c(
    grouping,
    match_names(factors, names, "factors"),
    used[tolower(used) %in% role_names]
  )
  numbers <- vapply(used, is_numeric_column, TRUE, table)
  numeric <- used %in%
    response |
    numbers & (used %in% used[variables_under(parsed[[3]], "computed")] | !used %in% categories)
  frame <- table$columns[used]
  frame[numeric] <- read_numbers(table, unname(used[numeric]))
  frame[!numeric] <- Map(
    as_category,
    used[!numeric],
    used[!numeric] %in% grouping & !tolower(used[!numeric]) %in% "amount",
    list(table)
  )
  complete <- Reduce(`&`, lapply(frame, function(column) !is.na(column) & !is.infinite(column)))
  if (!any(complete)) {
    refuse("No row has a value in every column of `formula`.")
  }
  # emmeans and pymer4 stumble over names that need backticks.
  names(frame) <- make.names(used, unique = TRUE)
  safe <- do.call(substitute, list(parsed, setNames(lapply(names(frame), as.name), names(used))))
  keys <- lapply(setNames(nm = columns$by), function(column) {
    require_labels(as_label(table$columns[[column]]), column, table$rows)[complete]
  })
  group <- combination(keys, sum(complete))
  groups <- lapply(keys, `[`, !duplicated(group))
  frames <- lapply(split(list2DF(frame)[complete, , drop = FALSE], group), droplevels)
  list(
    text = deparse1(safe),
    frames = setNames(frames, if (length(keys) > 0) group_names(groups) else "all"),
    tidy = list(groups = groups, columns = Filter(length, columns), input = table$input),
    settings = list(formula = formula, level = check_level(level)),
    notes = c(
      table$notes,
      if (!all(complete)) {
        glue(
          "The formula leaves out {counted(sum(!complete), 'row')} with an empty value in one ",
          "of its columns."
        )
      }
    )
  )
}

# The variables of a formula that stand right of a bar ("grouping"), or inside a function.
variables_under <- function(term, place) {
  if (!is.call(term)) {
    return(character())
  }
  operator <- deparse1(term[[1]])
  if (!operator %in% c("+", "-", "*", "/", ":", "^", "(", "|", "||", "%in%", "factor")) {
    return(if (place == "computed") all.vars(term))
  }
  c(
    if (place == "grouping" && operator %in% c("|", "||")) all.vars(term[[3]]),
    unlist(lapply(as.list(term)[-1], variables_under, place))
  )
}

# Numbers and amounts are ordered by size, and other labels as factor() orders them for lme4.
# Grouping labels stay as typed.
as_category <- function(name, as_typed, table) {
  column <- table$columns[[name]]
  values <- as_label(column)
  if (!as_typed && is_numeric_column(name, table)) {
    values <- merge_near(read_numbers(table, name)[[1]])
  }
  by_size <- is.numeric(values) || tolower(name) == "amount"
  levels <- if (by_size) amounts_in_order(values, column) else labels_in_order(values, column)
  factor(as_label(values), as_label(if (by_size || is.factor(column)) levels else sort(levels)))
}
