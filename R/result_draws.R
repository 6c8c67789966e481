# Draws are kept as 4 chains of 500, end to end: an array of draws x cells x quantities.
chains <- 4
draws_per_chain <- 500

draws_array <- function(cells) {
  array(NA_real_, c(chains * draws_per_chain, cells, 5), list(NULL, NULL, quantities))
}

# The methods of which a result holds draws for at least one cell.
methods_with_draws <- function(fit) {
  drawn <- lapply(attr(fit, "draws"), function(by_method) {
    names(Filter(function(draws) !is.null(draws) && !all(is.na(draws[1, , "mean"])), by_method))
  })
  as.character(intersect(names(estimators()), unlist(drawn)))
}

# One method's draws, flat, with their shape (draws, chains, cells, quantities) and which rows of
# the design table their cells are.
stacked_draws <- function(fit, method) {
  pieces <- lapply(attr(fit, "draws"), `[[`, check_choice(method, "method", names(estimators())))
  sizes <- vapply(attr(fit, "views"), function(view) nrow(view$labels), 1)
  draws <- draws_array(sum(sizes))
  for (view in which(lengths(pieces) > 0)) {
    draws[, sum(sizes[seq_len(view - 1)]) + seq_len(sizes[view]), ] <- pieces[[view]]
  }
  rows <- which(!is.na(draws[1, , "mean"]))
  list(
    draws = c(draws[, rows, ]),
    rows = rows,
    keys = cell_keys(fit$design, fit)[rows],
    quantities = quantities,
    shape = c(draws_per_chain, chains, length(rows), length(quantities))
  )
}
