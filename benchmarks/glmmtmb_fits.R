# The fastest peer: glmmTMB's REML fit of each metric, with a mean and both variances for every
# cell, and its Wald intervals. It has no profile intervals for REML fits.
#
#   Rscript benchmarks/glmmtmb_fits.R TABLE METRIC ...
suppressPackageStartupMessages(library(glmmTMB))

arguments <- commandArgs(trailingOnly = TRUE)
runs <- subset(read.csv(arguments[1]), !is.na(amount))
runs$cell <- factor(paste(runs$model, runs$amount))
for (metric in arguments[-1]) {
  runs$y <- drop(scale(runs[[metric]]))
  fit <- glmmTMB(
    y ~ 0 + cell + diag(0 + cell | sample),
    runs,
    dispformula = ~ 0 + cell,
    REML = TRUE
  )
  limits <- confint(fit, level = 0.9, full = TRUE)
  cat(metric, ": ", sum(complete.cases(limits)), " of ", nrow(limits), " intervals\n", sep = "")
}
