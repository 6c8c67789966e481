# The user's own lme4 formula. Python fits it through pymer4, between these two steps: checking
# the table and formula, and turning the fits into result tables.

prepare_formula <- function(table, formula, by, factors, level) {
  table <- open_table(table)
  parsed <- tryCatch(str2lang(formula), error = function(error) NULL)
  if (
    !is.call(parsed) ||
      !identical(parsed[[1]], quote(`~`)) ||
      length(parsed) != 3 ||
      !any(c("|", "||") %in% all.names(parsed))
  ) {
    refuse(glue(
      "`formula` must have a response and a random effect, as in f1 ~ model + (1 | sample); ",
      "got {shown(formula)}"
    ))
  }
  names <- names(table$columns)
  used <- vapply(all.vars(parsed), match_name, "", known = names, argument = "formula")
  response <- used[all.vars(parsed[[2]])]
  columns <- list(by = match_names(by, names, "by"), formula = unname(used))
  check_distinct_columns(columns)
  grouping <- used[variables_under(parsed[[3]], "grouping")]
  table <- drop_extra_rows(table, unlist(columns), unname(grouping), response)
  categories <- c(
    grouping,
    match_names(factors, names, "factors"),
    used[tolower(used) %in% role_names]
  )
  numbers <- vapply(used, is_numeric_column, TRUE, table)
  numeric <- used %in%
    response |
    numbers & (used %in% used[variables_under(parsed[[3]], "computed")] | !used %in% categories)
  frame <- table$columns[used]
  frame[numeric] <- read_numbers(table, unname(used[numeric]))
  frame[!numeric] <- Map(
    as_category,
    used[!numeric],
    used[!numeric] %in% grouping & !tolower(used[!numeric]) %in% "amount",
    list(table)
  )
  complete <- Reduce(`&`, lapply(frame, function(column) !is.na(column) & !is.infinite(column)))
  if (!any(complete)) {
    refuse("No row has a value in every column of `formula`.")
  }
  # pymer4 strips spaces from formulas, even inside backticks.
  names(frame) <- make.names(used, unique = TRUE)
  safe <- do.call(substitute, list(parsed, setNames(lapply(names(frame), as.name), names(used))))
  keys <- lapply(setNames(nm = columns$by), function(column) {
    require_labels(as_label(table$columns[[column]]), column, table$rows)[complete]
  })
  group <- combination(keys, sum(complete))
  groups <- lapply(keys, `[`, !duplicated(group))
  frames <- lapply(split(list2DF(frame)[complete, , drop = FALSE], group), droplevels)
  list(
    text = deparse1(safe),
    frames = setNames(frames, if (length(keys) > 0) group_names(groups) else "all"),
    tidy = list(groups = groups, columns = Filter(length, columns), input = table$input),
    settings = list(formula = formula, level = check_level(level)),
    notes = c(
      table$notes,
      if (!all(complete)) {
        glue(
          "The formula leaves out {counted(sum(!complete), 'row')} with an empty value in one ",
          "of its columns."
        )
      }
    )
  )
}

# The variables of a formula that stand right of a bar ("grouping"), or inside a function.
variables_under <- function(term, place) {
  if (!is.call(term)) {
    return(character())
  }
  operator <- deparse1(term[[1]])
  if (!operator %in% c("+", "-", "*", "/", ":", "^", "(", "|", "||", "%in%", "factor")) {
    return(if (place == "computed") all.vars(term))
  }
  c(
    if (place == "grouping" && operator %in% c("|", "||")) all.vars(term[[3]]),
    unlist(lapply(as.list(term)[-1], variables_under, place))
  )
}

# Levels in numeric order, or in order of appearance. Grouping labels stay as typed.
as_category <- function(name, as_typed, table) {
  column <- table$columns[[name]]
  values <- as_label(column)
  if (!as_typed && is_numeric_column(name, table)) {
    values <- merge_near(read_numbers(table, name)[[1]])
  }
  by_size <- is.numeric(values) || tolower(name) == "amount"
  in_order <- if (by_size) amounts_in_order else labels_in_order
  factor(as_label(values), as_label(in_order(values, column)))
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

formula_tables <- function(model, level) {
  tests <- anova(model, type = 3, ddf = "Satterthwaite")
  fixed <- coef(summary(model))
  limits <- t_interval(fixed[, 1], fixed[, 2], fixed[, "df"], (1 - level) / 2)
  spread <- as.data.frame(lme4::VarCorr(model))
  anova <- table_of(
    term = as.character(rownames(tests)),
    df = as.double(tests[["NumDF"]]),
    df_error = as.double(tests[["DenDF"]]),
    statistic = as.double(tests[["F value"]]),
    p_value = as.double(tests[["Pr(>F)"]])
  )
  problems <- model@optinfo$conv$lme4$messages
  list(
    anova = anova,
    marginal_means = marginal_means(model, level),
    coefficients = table_of(
      term = as.character(rownames(fixed)),
      estimate = limits[, 1],
      lower = limits[, 2],
      upper = limits[, 3],
      level = level,
      df = fixed[, "df"],
      p_value = fixed[, "Pr(>|t|)"]
    ),
    variances = table_of(
      grouping = spread$grp,
      term = as.character(spread$var1),
      with = as.character(spread$var2),
      variance = spread$vcov
    ),
    findings = findings_table(list(
      answer = c(
        if (nrow(anova) > 0) {
          paste0(
            "F tests: ",
            paste(anova$term, vapply(anova$p_value, p_text, ""), collapse = "; "),
            "."
          )
        },
        if (lme4::isSingular(model)) {
          "The fit is singular: a random effect's variance is at 0, or a correlation at its limit."
        } else if (length(problems) > 0) {
          paste("lme4 warns:", gsub("\\s+", " ", problems[1]))
        },
        if (nrow(anova) == 0) "The formula has no fixed term to test."
      )
    ))
  )
}

# The means of every fixed term that is made of factors alone.
marginal_means <- function(model, level) {
  frame <- model.frame(model)
  terms <- strsplit(attr(terms(model), "term.labels"), ":", fixed = TRUE)
  terms <- Filter(function(term) all(term %in% names(Filter(is.factor, frame))), terms)
  stack_tables(lapply(c(list("1"), terms), function(term) {
    means <- confint(
      level = level,
      emmeans::emmeans(
        model,
        reformulate(paste(term, collapse = ":")),
        lmer.df = "satterthwaite",
        lmerTest.limit = Inf
      )
    )
    limits <- attr(means, "clNames")
    table_of(
      term = if (identical(term, "1")) "overall" else paste(term, collapse = ":"),
      levels = group_names(as.list(means)[seq_along(term)]),
      estimate = means$emmean,
      lower = means[[limits[1]]],
      upper = means[[limits[2]]],
      level = level,
      df = means$df
    )
  }))
}

# An analysis that also carries a formula's tables, and its findings under one topic.
with_formula <- function(fit, mixed) {
  by <- attr(fit, "about")$by
  named <- lapply(unclass(mixed), function(table) {
    setNames(table, replace(names(table), seq_along(by), by))
  })
  own <- setdiff(names(mixed), "findings")
  fit[own] <- named[own]
  named$findings$topic <- "formula"
  fit$findings <- stack_tables(list(fit$findings, table_of(named$findings, metric = NA)))
  attr(fit, "about")$settings$formula <- attr(mixed, "about")$settings$formula
  fit
}
