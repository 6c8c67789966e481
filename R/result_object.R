# Python reads these sources without DESCRIPTION. A test keeps the three versions equal.
varsplit_version <- "0.1.0"

# A result is a list of data frames. Its "about" attribute becomes the folder's result.json.
new_result <- function(kind, tables, tidy, settings) {
  tables <- conform_tables(tables, kind, tidy$runs$amount)
  groups <- name_groups(tidy$groups, tables)
  settings$contrasts <- lapply(settings[["contrasts"]], as.list)
  settings <- lapply(settings, function(value) if (is.list(value)) Filter(length, value) else value)
  structure(
    lapply(tables, function(table) with_groups(table, groups)),
    class = c(paste0("varsplit_", kind), "varsplit_result"),
    groups = groups,
    about = list(
      kind = kind,
      input = tidy$input,
      columns = tidy$columns,
      by = I(as.character(names(groups))),
      amounts = I(if (is.null(tidy$amounts)) character() else tidy$amounts),
      settings = Filter(length, settings),
      versions = Filter(
        length,
        list(
          varsplit = varsplit_version,
          R = format(getRversion()),
          posterior = if (isTRUE(settings$pooled)) format(utils::packageVersion("posterior"))
        )
      )
    )
  )
}

# The `by` columns keep their names unless a result table has a column of that name.
name_groups <- function(groups, tables) {
  taken <- names(groups) %in% setdiff(unlist(lapply(tables, names)), "group")
  setNames(as.list(groups), paste0(ifelse(taken, "by_", ""), names(groups)))
}

with_groups <- function(table, groups) {
  keys <- if (!is.null(table[["group"]])) lapply(groups, `[`, table$group)
  list2DF(c(keys, table[names(table) != "group"]))
}

# "accuracy, emotion" for each row of a result table; NA for a row about the whole study.
analysis_names <- function(table, result) {
  parts <- table[intersect(c("metric", attr(result, "about")$by), names(table))]
  if (length(parts) == 0) {
    return(rep(NA_character_, nrow(table)))
  }
  ifelse(is.na(parts[[1]]), NA, group_names(parts))
}
