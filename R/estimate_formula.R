fit_formula <- function(frame, text) {
  # The data go into the call itself, where lmerTest and emmeans look for them again.
  arguments <- list(as.formula(text, globalenv()), data = frame)
  tryCatch(
    suppressWarnings(suppressMessages(do.call(lmerTest::lmer, arguments))),
    error = function(error) {
      refuse("lme4 cannot fit `formula`: ", gsub("\\s+", " ", conditionMessage(error)))
    }
  )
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
