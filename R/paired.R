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
