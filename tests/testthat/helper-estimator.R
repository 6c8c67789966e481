# A fifth method. It uses the runs themselves, and other cells too: a cell's mean is the median of
# its runs with the first run's initialisation, within the range of all scores in the table.
toy_estimator <- list(fit = function(input) {
  by_cell <- split(input$runs, factor(input$runs$cell, seq_len(nrow(input$labels))))
  centre <- vapply(by_cell, function(runs) median(runs$score[runs$init %in% runs$init[1]]), 1)
  ends <- range(input$runs$score)
  list(
    limits = interval_array(length(centre), mean = cbind(centre, ends[1], ends[2])),
    notes = vapply(by_cell, function(runs) paste("from", toString(sort(unique(runs$sample)))), ""),
    draws = function() {
      draws <- draws_array(length(centre))
      draws[,, "mean"] <- by_column(centre, nrow(draws)) + rnorm(nrow(draws), sd = 1e-3)
      draws
    }
  )
})
