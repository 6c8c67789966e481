# Lints all R code. Code that other files build on is loaded first, so its names are known.
# Indentation and the spaces around commas are left to air, which checks them by other rules.
pkgload::load_all(quiet = TRUE, attach_testthat = TRUE, helpers = TRUE)
shared <- c("setup", "designs", "winner_designs", "noise_worlds", "item_designs", "multi_bootstrap")
for (file in paste0(shared, ".R")) {
  source(file.path("benchmarks", file))
}
lints <- unlist(
  lapply(c("R", "tests", "benchmarks", "vignettes"), lintr::lint_dir, relative_path = FALSE),
  recursive = FALSE
)
invisible(lapply(lints, print))
cat(length(lints), "lints\n")
quit(status = length(lints) > 0)
