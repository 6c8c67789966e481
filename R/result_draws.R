# Draws are kept as 4 chains of 500, end to end: an array of draws x cells x quantities.
chains <- 4
draws_per_chain <- 500

draws_array <- function(cells) {
  array(NA_real_, c(chains * draws_per_chain, cells, 5), list(NULL, NULL, quantities))
}

bayes_draws <- function(cells) {
  draws <- draws_array(nrow(cells))
  for (row in which(cells$runs > 1)) {
    draw <- if (cells$kind[row] == "split") posterior_draws else unsplit_draws
    draws[, row, ] <- draw(cell_rows(cells, row), nrow(draws))
  }
  draws
}

# One method's draws, flat, with their shape (draws, chains, cells, quantities) and which rows of
# the design table their cells are.
stacked_draws <- function(fit, method) {
  pieces <- lapply(
    attr(fit, "draws"),
    `[[`,
    check_choice(method, "method", c("bayes", "bayes_pooled"))
  )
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
