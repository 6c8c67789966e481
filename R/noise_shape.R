# The shape of the noise, learnt from a pool of cells. Estimators assume normal noise, and
# with_shape() and next_run() then adjust what they give. A shape has a row for each cell:
#
#   evidence     from 0, where the pool passes for normal and nothing changes, to 1
#   train, data  factors on the `low` and `high` limits of the two variances
#   mean         how much further `below` and `above` the mean's limits lie
#   widened      whether any limit moves
#   peers        how many cells its pool has, itself included
#   collapsed    how many of its runs have collapsed
#   run_...      a single run's distribution

# The views of one metric are one pool, whatever their groups. Metrics with a single cell would have
# nothing to borrow from, so together they are another.
shapes_of_views <- function(views) {
  metric <- vapply(views, `[[`, "", "metric")
  sizes <- vapply(views, function(view) nrow(view$labels), 1L)
  pool <- match(metric, metric) * (ave(sizes, metric, FUN = sum) > 1)
  shapes <- map_in_parallel(split(seq_along(views), pool), function(members) {
    parts <- lapply(views[members], function(view) {
      shape_input(view$sums, view$labels, view$direction, group = view$group)
    })
    stacked <- function(part) stack_tables(lapply(parts, `[[`, part))
    before <- function(counts) {
      rep(cumsum(counts) - counts, vapply(parts, function(part) nrow(part$runs), 1L))
    }
    runs <- stacked("runs")
    runs$cell <- runs$cell + before(sizes[members])
    runs$sample <- runs$sample + before(vapply(parts, function(part) max(part$runs$sample), 1L))
    cells <- stacked("cells")
    cells$unit <- match(metric[members], metric[members])[rep(seq_along(members), sizes[members])]
    shape <- learn_shape(runs, cells, (1 - views[[1]]$level) / 2)
    split(shape, rep(seq_along(members), sizes[members]))
  })
  unsplit(shapes, pool)
}

# `pool` numbers each cell's table, where `sums` holds several side by side.
noise_shape <- function(sums, labels, level, pool = 1L) {
  input <- shape_input(sums, labels, direction = 1, pool)
  learn_shape(input$runs, input$cells, (1 - level) / 2)
}

# Cells of one `unit` measure the same thing.
shape_input <- function(sums, labels, direction, pool = 1L, group = 1L) {
  cells <- sums$cells
  runs <- sums$runs
  pool <- rep_len(pool, nrow(cells))
  scores <- split(runs$score, factor(pool[runs$cell], seq_len(max(pool))))
  resolution <- vapply(
    scores,
    function(score) if (length(score)) score_resolution(score) else Inf,
    1
  )
  crossed <- cells$crossed[runs$cell]
  list(
    runs = table_of(
      runs[c("cell", "sample")],
      value = runs$score - cells$mean[runs$cell],
      residual = replace(runs$residual, crossed, runs$interaction[crossed]),
      per_seed = if (any(crossed)) ifelse(crossed, tabulate(runs$seed)[runs$seed], Inf) else Inf,
      group = group,
      label = as.character(sums$samples$label[runs$sample]),
      init = ifelse(is.na(runs$init), paste(runs$cell, seq_len(nrow(runs))), runs$init)
    ),
    cells = table_of(
      cells[c("kind", "samples", "harmonic", "overlap")],
      df_residual = ifelse(cells$crossed, cells$df_residual, NA_real_),
      lapply(labels[c("model", "amount")], as.character),
      direction = direction,
      pool = pool,
      unit = pool,
      resolution = resolution[pool]
    )
  )
}

learn_shape <- function(runs, cells, tail) {
  count <- nrow(cells)
  evidence_in <- function(scores) {
    scores$amount <- cells$amount[scores$cell]
    evidence_of(scores, cells$pool[scores$cell], max(cells$pool))[cells$pool]
  }
  first <- match(seq_len(max(runs$sample)), runs$sample)
  sample_cell <- runs$cell[first]
  sample_key <- combination(runs[c("group", "label")])
  sample_means <- function(value) sum_by(value, runs$sample, length(first)) / tabulate(runs$sample)
  one_sample <- cells$samples == 1
  # The mean of the sample means or, with one sample, of the runs.
  mean_of <- function(value, kept = TRUE) {
    alone <- one_sample[runs$cell] & kept
    several <- !one_sample[sample_cell]
    mean_with_error(
      c(value[alone], sample_means(value)[several]),
      c(runs$cell[alone], sample_cell[several]),
      count
    )
  }

  within <- list(
    value = runs$value,
    group = runs$sample,
    cell = runs$cell,
    key = combination(list(sample_key, runs$init)),
    resolution = cells$resolution
  )
  run_core <- split_core(within)
  repeated <- cells$kind %in% c("split", "fixed")
  run_evidence <- evidence_in(normal_scores(
    within,
    runs$residual,
    runs$per_seed,
    cells$df_residual
  ))
  run_evidence <- run_evidence * repeated
  cleaned <- ifelse(run_core$kept, runs$value, run_core$centre)
  run_means <- list(whole = mean_of(runs$value), core = mean_of(cleaned, run_core$kept))
  train <- layer_widening(within, run_core, cells, run_evidence, run_means, tail)

  # A far run would otherwise count again, as a far sample.
  between <- list(
    value = sample_means(ifelse(run_evidence[runs$cell] > 0, cleaned, runs$value)),
    group = sample_cell,
    cell = sample_cell,
    key = sample_key[first],
    resolution = cells$resolution / sqrt(cells$harmonic)
  )
  sample_core <- split_core(between)
  sampled <- cells$kind %in% c("split", "unrepeated", "tied")
  sample_evidence <- evidence_in(normal_scores(between)) * sampled
  means <- lapply(list(whole = TRUE, core = sample_core$kept), function(kept) {
    mean_with_error(between$value[kept], sample_cell[kept], count)
  })
  independent <- cells$overlap == 0
  data <- layer_widening(between, sample_core, cells, sample_evidence * independent, means, tail)

  # In a pool that passes for normal, a collapse must stand out among all its runs.
  collapsed <- function(layer, core, evidence) {
    chance <- ifelse(evidence > 0, 0.002, 0.01 / tabulate(cells$pool[runs$cell], count)[cells$pool])
    tabulate(layer$cell[collapsed_in(layer, core, -cells$direction, pmin(1, chance))], count)
  }
  shape <- table_of(
    evidence = pmax(run_evidence, sample_evidence),
    peers = tabulate(cells$pool[repeated | sampled], max(cells$pool))[cells$pool],
    collapsed = ifelse(
      cells$kind == "unrepeated",
      collapsed(between, sample_core, sample_evidence),
      collapsed(within, run_core, run_evidence)
    ),
    run_centre = ifelse(one_sample, run_means$core$mean, means$core$mean),
    run_sd = sqrt(ifelse(
      one_sample,
      run_core$sd^2,
      sample_core$sd^2 + ifelse(repeated, run_core$sd^2 * (1 - 1 / cells$harmonic), 0)
    ))
  )
  shape$train <- train[, c("low", "high"), drop = FALSE]
  shape$data <- data[, c("low", "high"), drop = FALSE]
  # The mean of folds keeps the corrected t.
  shape$mean <- (train + data)[, c("below", "above"), drop = FALSE] * independent
  shape$widened <- rowSums(cbind(shape$train != 1, shape$data != 1, shape$mean != 0)) > 0
  shape$run_cdf <- run_distribution(runs, cells, shape)
  shape
}

mean_with_error <- function(value, cell, count) {
  size <- tabulate(cell, count)
  mean <- sum_by(value, cell, count) / size
  df <- pmax(1, size - 1)
  table_of(mean = mean, se = sqrt(sum_by((value - mean[cell])^2, cell, count) / df / size), df = df)
}
