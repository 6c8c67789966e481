#' Paired tests of candidates against a baseline
#'
#' Gives the paired t test, the Wilcoxon signed-rank test and, for comparison with published
#' work, the unpaired Mann-Whitney test. P-values are adjusted across candidates by Holm's method.
#'
#' @param table A data frame: wide, with a column of scores for each method, or long, with a
#'   column of method names and a column of scores.
#' @param baseline,candidates Column names in a wide table, method names in a long one. In a long
#'   table, `candidates` defaults to all other methods.
#' @param unit Name of the column that labels independent units. Rows of one unit are averaged
#'   first. Without it, each row of a wide table is a unit.
#' @param method,metric For a long table, the names of its method and score columns.
#' @param alternative `"two-sided"`, or `"less"` or `"greater"` for candidate minus baseline.
#' @param level The level of all intervals.
#' @return A `varsplit_paired`: a list of the data frames `tests`, `differences` and `findings`.
#' @references Martinez et al., "Confronting Domain Shift in Trained Neural Networks".
#' @examples
#' paired(sleep, baseline = "1", method = "group", metric = "extra", unit = "ID")
#' @export
paired <- function(
  table,
  baseline,
  candidates = NULL,
  unit = NULL,
  method = NULL,
  metric = NULL,
  alternative = "two-sided",
  level = 0.9
) {
  alternative <- sub("two.sided", "two-sided", alternative, fixed = TRUE)
  settings <- list(
    alternative = check_choice(alternative, "alternative", c("two-sided", "less", "greater")),
    level = check_level(level)
  )
  read <- if (is.null(method) && is.null(metric)) wide_pairs else long_pairs
  tidy <- read(open_table(table), baseline, candidates, unit, method, metric)
  tests <- stack_tables(Map(
    function(pairs, candidate) {
      table_of(candidate = candidate, paired_tests(pairs, settings$alternative, level))
    },
    tidy$pairs,
    names(tidy$pairs)
  ))
  tests$p_adjusted <- ave(tests$p_value, tests$test, FUN = function(p) p.adjust(p, "holm"))
  tests$verdict <- unname(paired_verdicts(tests, tidy$pairs, level)[tests$candidate])
  tests <- tests[c(
    "candidate",
    "test",
    "n",
    "estimate",
    "lower",
    "upper",
    "statistic",
    "p_value",
    "p_adjusted",
    "note",
    "verdict"
  )]
  differences <- stack_tables(Map(
    function(pairs, candidate) {
      table_of(
        candidate = candidate,
        unit = pairs$unit,
        baseline_score = pairs$baseline,
        candidate_score = pairs$candidate,
        difference = rounded_differences(pairs)
      )
    },
    tidy$pairs,
    names(tidy$pairs)
  ))
  settings$baseline <- tidy$baseline
  tables <- list(
    tests = tests,
    differences = differences,
    findings = paired_findings(tests, tidy, settings)
  )
  new_result("paired", tables, tidy, settings)
}

# For each candidate: "lower" or "higher" if both paired tests say so, "unclear" if neither finds a
# side, and otherwise "disputed".
paired_verdicts <- function(tests, pairs, level) {
  verdict <- function(own, pairs) {
    own <- own[match(c("t", "wilcoxon"), own$test), ]
    # The signed-rank statistic has a sign of its own, which the estimate can lack.
    changed <- sum(rounded_differences(pairs) != 0)
    sides <- sign(c(own$estimate[1], own$statistic[2] - changed * (changed + 1) / 4))
    sides[is.na(own$p_adjusted) | own$p_adjusted >= 1 - level] <- 0
    if (sides[1] == sides[2]) c("lower", "unclear", "higher")[sides[1] + 2] else "disputed"
  }
  unlist(Map(verdict, split(tests, factor(tests$candidate, names(pairs))), pairs))
}

paired_findings <- function(tests, tidy, settings) {
  answers <- vapply(
    names(tidy$pairs),
    function(candidate) {
      own <- tests[tests$candidate == candidate, ]
      t <- own[own$test == "t", ]
      ranks <- own[own$test == "wilcoxon", ]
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
