# Sentences about a plan.

plan_findings <- function(best, tidy, settings, notes) {
  goal <- if (is.null(settings$width)) {
    glue(
      "a chance of {level_percent(settings$power)} that each pair of models shows a true ",
      "difference of {as_label(settings$difference)}"
    )
  } else {
    glue("an expected interval width of {as_label(settings$width)} for every model's mean")
  }
  folds <- any(tidy$test_share > 0)
  overall <- findings_table(list(
    design = glue(
      "The goal is {goal}{on_scale_text(settings$scale)}. ",
      "A run costs {as_label(settings$run_cost)} and a new data sample ",
      "{as_label(settings$sample_cost)}. {test_plan_sentence(tidy, settings$item_cost)} ",
      "The variances come from the pilot, and \"at worst\" puts them at their upper limits."
    ),
    caution = c(
      tidy$notes,
      notes,
      if (any(!is.na(best$var_seed))) {
        paste(
          "As in the pilot, every sample gets the same seeds, so only more seeds can average out",
          "their effect. A fresh seed for every run would need fewer runs. If the pilot's labels",
          "only count its runs, pass --separate-inits (shared_inits = FALSE)."
        )
      },
      if (!folds && any(best$inits == 1 & best$samples > 1, na.rm = TRUE)) {
        "One initialisation a sample cannot split the variance. For that, ask for at least 2."
      }
    )
  ))
  answers <- each_row(best, function(row) {
    opening(row$amount, tidy$columns$amount, design_text(row, is.null(settings$width), folds))
  })
  stack_tables(list(
    table_of(group = NA_integer_, metric = NA_character_, overall),
    table_of(best[c("group", "metric")], topic = "answer", text = answers)
  ))
}

design_text <- function(row, for_power, folds) {
  if (is.na(row$cost)) {
    return(glue("the goal is {row$note}."))
  }
  figure <- function(value) if (for_power) percent(value) else to_precision(value, value)
  cost <- format(signif(row$cost, 4), big.mark = ",", scientific = FALSE)
  design <- if (folds) {
    glue("{counted(row$samples, 'fold')} over all repetitions")
  } else {
    glue("{counted(row$samples, 'sample')} of {counted(row$inits, 'initialisation')}")
  }
  if (!is.na(row$items)) {
    design <- glue("{design} and {counted(row$items, 'test item')}")
  }
  glue(
    "use {design} ",
    "({counted(row$runs, 'run')}, cost {cost}) for a {if (for_power) 'power' else 'width'} of ",
    "{figure(row$achieved)}, or {figure(row$achieved_worst)} at worst."
  )
}
