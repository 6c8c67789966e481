repeat_names <- c("shared_samples", "shared_inits", "test_share")

# Reads the table and the settings that analyze(), plan() and coverage() have in common.
open_study <- function(runs, metrics, roles, scale, level, seed, repeats, range = NULL) {
  settings <- list(
    level = check_level(level),
    seed = check_seed(seed),
    shared_samples = check_flag(repeats$shared_samples, "shared_samples"),
    shared_inits = check_flag(repeats$shared_inits, "shared_inits")
  )
  tidy <- tidy_runs(runs, metrics, roles, repeats$test_share)
  settings$test_share <- repeats$test_share
  settings$scale <- per_metric(scale, "scale", names(tidy$scores), function(value, name) {
    check_choice(value, name, c("logit", "log"))
  })
  given <- per_metric(range, "range", names(tidy$scores), check_range)
  settings$range <- ranges_of(tidy, given, settings$scale)
  list(tidy = tidy, settings = settings)
}

check_targets <- function(settings, tidy) {
  for (metric in names(Filter(length, settings$target))) {
    if (!is.numeric(tidy$amounts) || length(tidy$amounts) < 2) {
      refuse("`target` needs runs at two or more numeric amounts.")
    }
    target <- settings$target[[metric]]
    scaled <- suppressWarnings(on_scale(target, settings$scale[[metric]], settings$range[[metric]]))
    if (!is.finite(scaled)) {
      refuse(glue(
        "`target` for {quoted(metric)} must be a score inside the range of the ",
        "{settings$scale[[metric]]} scale; got {shown(target)}"
      ))
    }
  }
}

check_contrasts <- function(contrasts, models) {
  if (length(contrasts) == 0) {
    return(list())
  }
  named <- function(value) !is.null(names(value)) && all(nzchar(names(value)))
  if (!is.list(contrasts) || !named(contrasts) || anyDuplicated(names(contrasts))) {
    refuse("`contrasts` must give each contrast a name of its own, and weights named by model.")
  }
  Map(
    function(weights, name) {
      weights <- unlist(weights)
      if (
        !is.numeric(weights) ||
          !named(weights) ||
          !all(is.finite(weights)) ||
          all(weights == 0) ||
          abs(sum(weights)) > 1e-8 * sum(abs(weights))
      ) {
        refuse("Contrast ", quoted(name), " needs weights, named by model, that sum to 0.")
      }
      matched <- match_names(names(weights), models, "contrasts", "model")
      if (length(matched) < length(weights)) {
        refuse("Contrast ", quoted(name), " names a model twice.")
      }
      setNames(weights, matched)
    },
    contrasts,
    names(contrasts)
  )
}
