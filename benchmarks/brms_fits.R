# The peer for speed: brms's fit of the same heteroskedastic model, once for each metric.
# Prints each fit's seconds as JSON. The model is compiled once and reused, which favours brms.
#
#   Rscript benchmarks/brms_fits.R TABLE METRIC ...
suppressPackageStartupMessages(library(brms))
if (dir.exists("/usr/include/boost")) {
  rstan::rstan_options(boost_lib = "/usr/include")
}

arguments <- commandArgs(trailingOnly = TRUE)
runs <- read.csv(arguments[1])
runs$cell <- factor(paste(runs$model, runs$amount))
runs$unit <- factor(paste(runs$cell, runs$sample))
formula <- bf(y ~ 0 + cell + (1 | gr(unit, by = cell)), sigma ~ 0 + cell)
# Proper priors on standardised scores keep the Stan code the same for every metric.
priors <- c(
  prior(normal(0, 5), class = "b"),
  prior(normal(-2, 2), class = "b", dpar = "sigma"),
  prior(student_t(3, 0, 0.5), class = "sd")
)

fit <- NULL
seconds <- list()
for (metric in arguments[-1]) {
  runs$y <- drop(scale(runs[[metric]]))
  seconds[[metric]] <- system.time(capture.output(suppressMessages(suppressWarnings(
    fit <- if (is.null(fit)) {
      brm(formula, runs, prior = priors, cores = parallel::detectCores(), seed = 1, refresh = 0)
    } else {
      update(fit, newdata = runs, cores = parallel::detectCores(), seed = 1, refresh = 0)
    }
  ))))[["elapsed"]]
}
cat(jsonlite::toJSON(
  list(brms = format(packageVersion("brms")), seconds = seconds),
  auto_unbox = TRUE
))
