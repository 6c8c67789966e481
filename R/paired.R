#' Paired tests of candidates against a baseline
#'
#' Gives the paired t test, the Wilcoxon signed-rank test and, for comparison with published
#' work, the unpaired Mann-Whitney test. P-values are adjusted across candidates by Holm's method.
#' Cross-validation folds get the corrected t test alone, with its Bayesian twin.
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
#' @param fold,sample Names of the columns of cross-validation folds and of their repetition. `fold`
#'   defaults to a column named so, and a `unit` with the word fold in its name is one too.
#' @param test_share The share of the data that one fold tests on. The default is 1 over the number
#'   of folds, and 0 makes them independent units.
#' @param margin The largest difference that does not matter, for the column `p_equivalent`.
#' @param lower_is_better,higher_is_better The name of a score column whose direction its name does
#'   not give, or gives wrongly.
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
  level = 0.9,
  fold = NULL,
  sample = NULL,
  test_share = NULL,
  margin = NULL,
  lower_is_better = NULL,
  higher_is_better = NULL
) {
  alternative <- sub("two.sided", "two-sided", alternative, fixed = TRUE)
  settings <- list(
    alternative = check_choice(alternative, "alternative", c("two-sided", "less", "greater")),
    level = check_level(level),
    margin = if (!is.null(margin)) check_positive(margin, "margin")
  )
  read <- if (is.null(method) && is.null(metric)) wide_pairs else long_pairs
  units <- list(unit = unit, fold = fold, sample = sample, test_share = test_share)
  tidy <- read(open_table(table), baseline, candidates, units, method, metric)
  direction <- shared_direction(tidy$score_columns, lower_is_better, higher_is_better)
  tests <- stack_tables(Map(
    function(pairs, candidate) {
      table_of(
        candidate = candidate,
        paired_tests(pairs, settings$alternative, level, overlap_of(tidy$test_share), margin)
      )
    },
    tidy$pairs,
    names(tidy$pairs)
  ))
  tests$p_adjusted <- ave(tests$p_value, tests$test, FUN = function(p) p.adjust(p, "holm"))
  tests$verdict <- unname(paired_verdicts(tests, tidy$pairs, level, settings$alternative)[
    tests$candidate
  ])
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
  settings$test_share <- tidy$test_share
  settings$better <- if (!is.null(direction)) {
    if (direction$sign > 0) "higher" else "lower"
  }
  tables <- list(
    tests = tests,
    differences = differences,
    findings = paired_findings(tests, tidy, settings, direction)
  )
  new_result("paired", tables, tidy, settings)
}
