#' Measure each method's coverage on a simulated copy of a design
#'
#' Simulates tables with known truth and counts how often each method's intervals hold it. The
#' design is that of `runs`, with its posterior medians as the truth, or else a single cell
#' given by `samples`, `inits` and `data_share`.
#'
#' @inheritParams analyze
#' @param samples,inits,data_share Without `runs`: the numbers of data samples and of runs in each,
#'   and the share of the variance that comes from the data.
#' @param lost The chance that a simulated run is lost.
#' @param noise `"normal"`, or `"collapse"`, where 5% of runs fall 8 SDs below the rest.
#' @param replicates The number of cells to simulate, rounded up to whole tables.
#' @param pooled_tables How many of those tables also get the slower `bayes_pooled`.
#' @return A `varsplit_coverage`: a list of the data frames `coverage` and `findings`. `se` is the
#'   simulation's standard error, `width` the median width, and `relative_width` the median of
#'   the width over the `moment` interval's. `left_out` counts cells that lost so many runs that
#'   they could no longer split the variance.
#' @examples
#' coverage(samples = 5, inits = 3, data_share = 0.2, replicates = 200)
#' @export
coverage <- function(runs = NULL, metrics = NULL, model = NULL, amount = NULL, sample = NULL,
                     init = NULL, by = NULL, average_over = NULL, scale = NULL, level = 0.9,
                     seed = 1, samples = NULL, inits = NULL, data_share = NULL, lost = 0,
                     noise = "normal", replicates = 2000, pooled_tables = 10) {
  described <- lengths(list(samples, inits, data_share)) > 0
  if (if (is.null(runs)) !all(described) else any(described)) {
    refuse("Give either a table with its `metrics`, or all of `samples`, `inits` and `data_share`.")
  }
  settings <- list(
    level = check_level(level), seed = check_seed(seed), lost = check_number(lost, "lost", 0, 0.9),
    noise = check_choice(noise, "noise", c("normal", "collapse")),
    replicates = check_number(replicates, "replicates", 10, 1e6, whole = TRUE),
    pooled_tables = check_number(pooled_tables, "pooled_tables", 0, 1e4, whole = TRUE)
  )
  if (is.null(runs)) {
    tidy <- list()
    designs <- list(described_design(samples, inits, data_share))
    settings <- c(settings, list(samples = samples, inits = inits, data_share = data_share))
  } else {
    study <- open_study(runs, metrics, mget(role_names), scale, TRUE, level, seed)
    tidy <- study$tidy
    designs <- Filter(length, lapply(views_of(tidy, study$settings)$views, observed_design))
  }
  table <- stack_tables(lapply(designs, function(design) {
    label_table(seeded(seed, measure_coverage(design, settings)), design)
  }))
  if (NROW(table) == 0) {
    refuse("There is nothing to simulate: no cell has, or keeps, repeated runs whose scores vary.")
  }
  tables <- list(coverage = table, findings = coverage_findings(table, tidy, settings))
  new_result("coverage", tables, tidy, settings)
}

# A design: each cell's labels and true variances, and each sample's cell and size.
described_design <- function(samples, inits, data_share) {
  check_number(samples, "samples", 2, 1000, whole = TRUE)
  check_number(inits, "inits", 2, 1000, whole = TRUE)
  check_number(data_share, "data_share", 0, 0.9999)
  list(
    group = 1L, metric = NA_character_, labels = table_of(model = NA, amount = NA), kind = "split",
    var_data = data_share, var_train = 1 - data_share, cell = rep(1L, samples), size = rep(inits, samples)
  )
}

observed_design <- function(view) {
  cells <- view$sums$cells
  usable <- which(cells$runs > 1 & cells$kind != "constant")
  if (length(usable) == 0) {
    return(NULL)
  }
  truth <- cell_estimates(cells[usable, ], 0.05, "bayes")
  variance <- function(quantity) replace(truth[, quantity, 1], is.na(truth[, quantity, 1]), 0)
  samples <- view$sums$samples[view$sums$samples$cell %in% usable, ]
  kind <- cells$kind[usable]
  list(
    group = view$group, metric = view$metric, labels = view$labels[usable, ], kind = kind,
    var_data = variance("var_data"),
    var_train = ifelse(kind == "unrepeated", variance("var_total"), variance("var_train")),
    cell = match(samples$cell, usable), size = samples$size
  )
}

# Noise with mean 0 and variance 1.
draw_noise <- function(count, noise) {
  if (noise == "normal") {
    return(rnorm(count))
  }
  (rnorm(count) - 8 * (rbinom(count, 1, 0.05) - 0.05)) / sqrt(1 + 8^2 * 0.05 * 0.95)
}

# The sums of `tables` copies of a design, side by side, all with true means of 0.
simulate_design <- function(design, tables, lost = 0, noise = "normal") {
  count <- length(design$kind)
  original <- rep(design$cell, tables)
  cell <- original + count * by_column(seq_len(tables) - 1, length(design$cell))
  effect <- sqrt(design$var_data[original]) * rnorm(length(cell))
  sample <- rep(seq_along(cell), rep(design$size, tables))
  score <- effect[sample] + sqrt(design$var_train[original[sample]]) * draw_noise(length(sample), noise)
  kept <- runif(length(sample)) >= lost
  summarise_cells(score[kept], cell[sample][kept], sample[kept], count * tables)
}

true_values <- function(design) {
  total <- design$var_data + design$var_train
  cbind(0, design$var_data, design$var_train, total, design$var_data / total)
}

measure_coverage <- function(design, settings) {
  count <- length(design$kind)
  tables <- ceiling(settings$replicates / count)
  sums <- simulate_design(design, tables, settings$lost, settings$noise)
  limits <- unpooled_estimates(sums, tail_check(sums), (1 - settings$level) / 2, settings$seed)
  limits$bayes_pooled <- interval_array(count * tables)
  pooled <- seq_len(count * min(tables, settings$pooled_tables))
  pooled <- split(pooled, (pooled - 1) %/% count)
  fits <- map_in_parallel(pooled, function(rows) {
    seeded(rows[1], pooled_fit(sums$cells[rows, ], design$labels, settings$level))$limits
  })
  for (table in seq_along(pooled)) {
    limits$bayes_pooled[pooled[[table]], , ] <- fits[[table]]
  }
  truth <- true_values(design)[rep(seq_len(count), tables), ]
  intact <- sums$cells$kind == design$kind
  width <- function(values) values[, , "upper"] - values[, , "lower"]
  middle <- function(values) apply(values[intact, , drop = FALSE], 2, median, na.rm = TRUE)
  table <- stack_tables(Map(function(values, method) {
    held <- (values[, , "lower"] <= truth & truth <= values[, , "upper"])[intact, , drop = FALSE]
    cells <- colSums(!is.na(held))
    covered <- colMeans(held, na.rm = TRUE)
    table_of(
      quantity = quantities, method = method, level = settings$level, coverage = covered,
      se = sqrt(covered * (1 - covered) / cells), width = middle(width(values)),
      relative_width = middle(width(values) / width(limits$moment)), cells = as.integer(cells),
      left_out = sum(!intact)
    )
  }, limits, names(limits)))
  table <- table[table$cells > 0, ]
  table[order(match(table$quantity, quantities)), ]
}

coverage_findings <- function(table, tidy, settings) {
  answers <- lapply(split(table, combination(table[c("group", "metric")])), function(own) {
    short <- own$coverage < settings$level - 0.03 - 2 * own$se
    text <- vapply(unique(own$method), function(method) {
      rows <- own[own$method == method, ]
      failing <- own$quantity[short & own$method == method]
      paste0(
        "Intervals by ", method, " held the truth ",
        paste(unique(percent(range(rows$coverage))), collapse = " to "), " of the time",
        if (method != "moment") {
          paste0(", at ", paste(unique(sprintf("%.2f", range(rows$relative_width))), collapse = " to "),
                 " times the moment width")
        },
        if (length(failing) > 0) paste0(", and fall short for ", listing(failing)), "."
      )
    }, "")
    table_of(own[1, c("group", "metric")], topic = "answer", text = text)
  })
  design <- if (is.null(tidy$input)) {
    paste0(settings$samples, " samples with ", settings$inits, " runs each and a data share of ",
           level_percent(settings$data_share))
  } else {
    "the table's own cells, with their estimated variances as the truth"
  }
  overall <- findings_table(list(
    design = paste0(
      "Simulated: ", design, "; ", if (settings$noise == "normal") "normal noise" else "5% of runs collapse",
      if (settings$lost > 0) paste0("; ", level_percent(settings$lost), " of runs lost"),
      ". A method falls short when its coverage is clearly more than 3 points below ",
      level_percent(settings$level), "."
    ),
    caution = c(tidy$notes, if (any(table$left_out > 0)) {
      paste("Left out:", counted(max(table$left_out), "simulated cell"), "that lost too many runs.")
    })
  ))
  stack_tables(c(list(table_of(group = NA_integer_, metric = NA_character_, overall)), answers))
}
