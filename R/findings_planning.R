# Sentences about a plan, and about a coverage simulation.

plan_findings <- function(best, tidy, settings, notes) {
  goal <- if (is.null(settings$width)) {
    glue(
      "a chance of {level_percent(settings$power)} that each pair of models shows a true ",
      "difference of {as_label(settings$difference)}"
    )
  } else {
    glue("an expected interval width of {as_label(settings$width)} for every model's mean")
  }
  overall <- findings_table(list(
    design = glue(
      "The goal is {goal}. A run costs {as_label(settings$run_cost)} and a new data sample ",
      "{as_label(settings$sample_cost)}."
    ),
    caution = c(
      tidy$notes,
      notes,
      "The variances come from the pilot. \"At worst\" puts them at their upper limits.",
      if (any(best$inits == 1 & best$samples > 1, na.rm = TRUE)) {
        "One initialisation a sample cannot split the variance. For that, ask for at least 2."
      }
    )
  ))
  answers <- each_row(best, function(row) {
    opening(row$amount, tidy$columns$amount, design_text(row, is.null(settings$width)))
  })
  stack_tables(list(
    table_of(group = NA_integer_, metric = NA_character_, overall),
    table_of(best[c("group", "metric")], topic = "answer", text = answers)
  ))
}

design_text <- function(row, for_power) {
  if (is.na(row$cost)) {
    return(glue("the goal is {row$note}."))
  }
  figure <- function(value) if (for_power) percent(value) else to_precision(value, value)
  cost <- format(signif(row$cost, 4), big.mark = ",", scientific = FALSE)
  glue(
    "use {counted(row$samples, 'sample')} of {counted(row$inits, 'initialisation')} ",
    "({counted(row$runs, 'run')}, cost {cost}) for a {if (for_power) 'power' else 'width'} of ",
    "{figure(row$achieved)}, or {figure(row$achieved_worst)} at worst."
  )
}

coverage_findings <- function(table, tidy, settings) {
  design <- if (is.null(tidy$input)) {
    glue(
      "{settings$samples} samples with {settings$inits} runs each and a data share of ",
      "{level_percent(settings$data_share)}"
    )
  } else {
    "the table's own cells, with their estimated variances as the truth"
  }
  noise <- if (settings$noise == "normal") "normal noise" else "5% of runs collapse"
  lost <- if (settings$lost > 0) glue("; {level_percent(settings$lost)} of runs lost")
  overall <- findings_table(list(
    design = glue(
      "Simulated: {design}; {noise}{lost}. A method falls short when its coverage is clearly ",
      "more than 3 points below {level_percent(settings$level)}."
    ),
    caution = c(
      tidy$notes,
      if (any(table$left_out > 0)) {
        glue("Left out: {counted(max(table$left_out), 'simulated cell')} that lost too many runs.")
      }
    )
  ))
  answers <- lapply(
    split(table, combination(table[c("group", "metric", "method")])),
    function(own) {
      table_of(own[1, c("group", "metric")], topic = "answer", text = method_text(own))
    }
  )
  stack_tables(c(list(table_of(group = NA_integer_, metric = NA_character_, overall)), answers))
}

method_text <- function(rows) {
  span <- function(values, text) paste(unique(text(range(values))), collapse = " to ")
  short <- rows$quantity[rows$coverage < rows$level - 0.03 - 2 * rows$se]
  ratios <- round(rows$relative_width[is.finite(rows$relative_width)], 2)
  width <- if (rows$method[1] != "moment" && length(ratios) > 0) {
    glue(", at {span(ratios, format)} times the moment width")
  }
  failing <- if (length(short) > 0) glue(", and fall short for {listing(short)}")
  glue(
    "Intervals by {rows$method[1]} held the truth {span(rows$coverage, percent)} of the time",
    "{width}{failing}."
  )
}
