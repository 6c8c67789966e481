# The frequentist peer: lmer() and its profile intervals for each cell of one metric.
#
#   Rscript benchmarks/lme4_fits.R TABLE METRIC
arguments <- commandArgs(trailingOnly = TRUE)
runs <- subset(read.csv(arguments[1]), !is.na(amount))
runs$y <- runs[[arguments[2]]]
for (cell in split(runs, runs[c("model", "amount")])) {
  suppressMessages(suppressWarnings(confint(lme4::lmer(y ~ (1 | sample), cell), level = 0.9)))
}
