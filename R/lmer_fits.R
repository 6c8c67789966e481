#' The lme4 fit of each cell
#'
#' [analyze()] computes its `reml` results from each cell's sums. This function fits the same
#' model, `score ~ 1 + (1 | sample)` with `+ (1 | init)` where seeds are crossed, by
#' [lme4::lmer()], for everything else that a `lmerMod`
#' can do.
#'
#' @param fit A result of [analyze()].
#' @return A list of `lmerMod` objects named like `"f1,Standard,3"`, one for each cell that can
#'   split its variance.
#' @examples
#' runs <- subset(example_runs(), model == "Standard" & amount == 1)
#' fits <- lmer_fits(analyze(runs, metrics = "f1"))
#' lme4::VarCorr(fits[["f1,Standard,1"]])
#' @export
lmer_fits <- function(fit) {
  if (!inherits(fit, "varsplit_analysis")) {
    refuse("`fit` must come from analyze().")
  }
  control <- lme4::lmerControl(optimizer = "bobyqa", check.conv.singular = "ignore")
  fits <- do.call(
    c,
    lapply(attr(fit, "views"), function(view) {
      sums <- view$sums
      unname(Map(
        function(rows, kind, crossed) {
          if (kind == "split") {
            runs <- table_of(
              score = sums$runs$score[rows],
              sample = sums$samples$label[sums$runs$sample[rows]],
              init = if (crossed) sums$runs$seed[rows]
            )
            model <- if (crossed) {
              score ~ 1 + (1 | sample) + (1 | init)
            } else {
              score ~ 1 + (1 | sample)
            }
            lme4::lmer(model, data = runs, control = control)
          }
        },
        sums$runs_of,
        sums$cells$kind,
        sums$cells$crossed
      ))
    })
  )
  Filter(Negate(is.null), setNames(fits, cell_keys(fit$design, fit)))
}
