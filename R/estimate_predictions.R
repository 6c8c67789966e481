# Where one more run, on a new sample, should fall: Satterthwaite's t interval.
predictions_table <- function(cells, level) {
  scatter <- unsplit_scatter(cells)
  between <- scatter$variance * (1 + 1 / scatter$count)
  noise <- unaveraged_noise(cells)
  df <- (between + noise)^2 /
    (between^2 / scatter$df + noise^2 / pmax(1, cells$runs - cells$samples))
  limits <- t_interval(cells$mean, sqrt(between + noise), df, (1 - level) / 2)
  note <- replace(kind_notes[cells$kind], cells$kind %in% c("unrepeated", "tied"), NA)
  note[cells$kind == "fixed"] <- "for another run on the same data"
  table_of(
    cell = seq_len(nrow(cells)),
    estimate = limits[, 1],
    lower = limits[, 2],
    upper = limits[, 3],
    level = level,
    note = note
  )
}

unaveraged_noise <- function(cells) {
  ifelse(cells$kind == "split", cells$msw * (1 - 1 / cells$harmonic), 0)
}
