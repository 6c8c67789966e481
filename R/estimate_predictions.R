runs_to_narrow <- 15

# Where one more run, with a new sample and a new seed, should fall: Satterthwaite's t interval,
# reshaped where the noise is not normal.
predictions_table <- function(cells, level, shape = NULL) {
  scatter <- unsplit_scatter(cells)
  # With crossed seeds, the mean's own error gains seed_in_mean var_seed.
  seeds <- training_parts(
    cells,
    1 - cells$seed_in_between + cells$seed_in_mean,
    1 - 1 / cells$harmonic
  )
  nested <- !cells$crossed
  seeds$value[nested, ] <- cbind(0, unaveraged_noise(cells))[nested, ]
  seeds$df[nested, ] <- pmax(1, cells$runs - cells$samples)[nested]
  parts <- list(
    value = cbind(scatter$variance * (1 + 1 / scatter$count + cells$overlap), seeds$value),
    df = cbind(scatter$df, seeds$df)
  )
  limits <- t_interval(
    cells$mean,
    sqrt(rowSums(parts$value)),
    satterthwaite_df(parts),
    (1 - level) / 2
  )
  sd <- run_sds(cells)
  for (cell in which(shape$evidence > 0)) {
    deviation <- limits[cell, ] - cells$mean[cell]
    p <- (1 + c(0, -level, level)) / 2
    move <- next_run(shape, cell, deviation, p, sd[cell]) - deviation
    # Few runs can look tighter than they are, so a small cell's limits move only part way inwards.
    inwards <- move * c(0, 1, -1) > 0
    move[inwards] <- move[inwards] * cells$runs[cell] / (cells$runs[cell] + runs_to_narrow)
    limits[cell, ] <- limits[cell, ] + move
  }
  note <- replace(kind_notes[cells$kind], cells$kind %in% c("unrepeated", "tied"), NA)
  note[cells$kind == "fixed"] <- "for another run on the same data"
  note <- add_note(
    note,
    cells$overlap > 0 & !is.na(limits[, 2]),
    "for a test set as large as a fold"
  )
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
