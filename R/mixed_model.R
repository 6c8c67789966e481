#' Fit your own lme4 formula
#'
#' Fits the formula by REML, and gives its ANOVA and marginal means. Such a model has one residual
#' variance for all cells, which [analyze()] does not assume. It needs lmerTest and emmeans.
#'
#' @inheritParams analyze
#' @param formula An lme4 formula, or its text, with at least one random effect.
#' @param factors Names of numeric columns to take as categories, with levels in numeric order.
#'   Text, grouping columns, and columns named model, amount, sample or init are so already,
#'   unless the formula computes with them, as in `log(amount)`.
#' @return A list of data frames: `anova`, `marginal_means`, `coefficients`, `variances` and
#'   `findings`. Its attribute `models` holds the `lmerMod` of each `by` group.
#' @examplesIf requireNamespace("lmerTest") && requireNamespace("emmeans")
#' mixed_model(example_runs(), f1 ~ model * amount + (1 | amount:sample))$anova
#' @export
mixed_model <- function(runs, formula, by = NULL, factors = NULL, level = 0.9) {
  prepared <- prepare_formula(runs, formula, by, factors, level)
  for (package in c("lme4", "lmerTest", "emmeans")) {
    if (!requireNamespace(package, quietly = TRUE)) {
      refuse(glue("`formula` needs {package}: in R, run install.packages({quoted(package)})."))
    }
  }
  models <- lapply(prepared$frames, fit_formula, prepared$text)
  structure(
    summarise_formula(prepared, models),
    models = models,
    fitted_to = prepared[c("text", "frames")]
  )
}

summarise_formula <- function(prepared, models) {
  level <- prepared$settings$level
  parts <- Map(
    function(model, group) {
      lapply(suppressWarnings(suppressMessages(formula_tables(model, level))), function(table) {
        table_of(group = group, table)
      })
    },
    models,
    seq_along(models)
  )
  tables <- lapply(setNames(nm = names(parts[[1]])), function(name) {
    stack_tables(lapply(parts, `[[`, name))
  })
  overall <- findings_table(list(
    design = glue(
      "The formula {prepared$settings$formula} was fitted by REML to ",
      "{counted(sum(vapply(prepared$frames, nrow, 1)), 'row')}."
    ),
    caution = c(
      prepared$notes,
      paste(
        "The formula gives all cells one residual variance. Where they differ, its intervals are",
        "too narrow for the noisy cells and too wide for the rest."
      )
    )
  ))
  tables$findings <- stack_tables(list(table_of(group = NA_integer_, overall), tables$findings))
  new_result("formula", tables, prepared$tidy, prepared$settings)
}

# An analysis that also carries a formula's tables, and its findings under one topic.
with_formula <- function(fit, mixed) {
  by <- attr(fit, "about")$by
  named <- lapply(unclass(mixed), function(table) {
    setNames(table, replace(names(table), seq_along(by), by))
  })
  added <- setdiff(names(mixed), "findings")
  fit[added] <- named[added]
  named$findings$topic <- "formula"
  fit$findings <- stack_tables(list(fit$findings, table_of(named$findings, metric = NA)))
  attr(fit, "about")$settings$formula <- attr(mixed, "about")$settings$formula
  kept <- c("models", "fitted_to")
  attributes(fit)[kept] <- attributes(mixed)[kept]
  fit
}
