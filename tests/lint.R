# Lints all R code. The package and its test helpers are loaded first, so that their names are known.
pkgload::load_all(quiet = TRUE, attach_testthat = TRUE, helpers = TRUE)
lints <- unlist(
  lapply(c("R", "tests", "benchmarks", "vignettes"), lintr::lint_dir, relative_path = FALSE),
  recursive = FALSE
)
invisible(lapply(lints, print))
cat(length(lints), "lints\n")
quit(status = length(lints) > 0)
