# Arithmetic by group, where groups are numbered from 1 to `count`.

sum_by <- function(values, group, count) {
  total <- numeric(count)
  total[tabulate(group, count) > 0] <- rowsum(as.double(values), group)
  total
}

# The smallest of each group's values, NA for an empty group.
least_by <- function(values, group, count) {
  descending <- order(values, decreasing = TRUE)
  replace(rep(NA_real_, count), group[descending], values[descending])
}

# One value for each column of a matrix, laid out to match it. rep(each =) is slower.
by_column <- function(values, rows) rep.int(values, rep.int(rows, length(values)))
