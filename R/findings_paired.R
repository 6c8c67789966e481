# Sentences about paired tests.

paired_findings <- function(tests, tidy, settings) {
  answers <- vapply(
    names(tidy$pairs),
    function(candidate) {
      rows <- tests[tests$candidate == candidate, ]
      t <- rows[rows$test == "t", ]
      ranks <- rows[rows$test == "wilcoxon", ]
      sought <- c(`two-sided` = "different from", less = "lower than", greater = "higher than")
      sought <- sought[[settings$alternative]]
      verdict <- switch(
        t$verdict,
        disputed = glue("The two paired tests disagree on whether {candidate} is {sought}"),
        unclear = glue("{candidate} is not clearly {sought}"),
        glue("{candidate} is {t$verdict} than")
      )
      p <- function(row) if (is.na(row$p_adjusted)) "no p-value" else p_text(row$p_adjusted)
      glue(
        "{verdict} {tidy$baseline}. The mean difference is {with_interval(t)} over ",
        "{counted(t$n, 'pair')} (t test: {p(t)}; signed-rank test: {p(ranks)})."
      )
    },
    ""
  )
  findings_table(list(
    design = paste0(
      glue("{counted(length(answers), 'candidate')} against {tidy$baseline}, paired by "),
      if (is.null(tidy$columns$unit)) "row" else quoted(tidy$columns$unit),
      ". Differences are candidate minus baseline. A result is clear when its p-value",
      if (length(answers) > 1) ", adjusted by Holm's method,",
      glue(
        " is below {as_label(signif(1 - settings$level, 6))}. Brackets hold ",
        "{level_percent(settings$level)} intervals."
      )
    ),
    answer = answers,
    caution = tidy$notes
  ))
}
