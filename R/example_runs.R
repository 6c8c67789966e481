#' A simulated table of runs
#'
#' 1,296 simulated scores in the shape of the phase-picking study of Myren et al.: five schemes
#' at five amounts of data with 12 shared samples and 4 initialisations each, and two baselines
#' with 48 initialisations. No network was trained, and the numbers say nothing about real ones.
#'
#' @param seed Seed of the simulation.
#' @return A data frame with the columns `model`, `amount`, `sample`, `init`, `tp`, `fp`, `fn`,
#'   `precision`, `recall` and `f1`.
#' @examples
#' head(example_runs())
#' @export
example_runs <- function(seed = 1) {
  # Each scheme's logit of recall with unlimited data, its shortfall at amount 1, and its SDs.
  schemes <- data.frame(
    model = c(
      "Standard",
      "TL Free",
      "TL Free Masked",
      "TL Frozen",
      "TL Frozen Masked",
      "OOD",
      "OOD Masked"
    ),
    limit = c(2.45, 2.22, 2.16, 1.85, 1.8, 1.35, 1.28),
    shortfall = c(1.25, 0.6, 0.6, 0.8, 0.8, 0, 0),
    sd_train = c(0.13, 0.08, 0.08, 0.07, 0.07, 0.1, 0.1),
    sd_data = c(0.12, 0.07, 0.07, 0.08, 0.08, 0, 0)
  )
  runs <- rbind(
    expand.grid(init = 1:4, sample = 1:12, amount = c(1L, 3L, 6L, 9L, 12L), scheme = 1:5),
    expand.grid(init = 1:48, sample = NA, amount = NA, scheme = 6:7)
  )
  scheme <- schemes[runs$scheme, ]
  amount <- replace(runs$amount, is.na(runs$amount), 1)
  sample <- combination(runs[c("amount", "sample")])
  cell_sample <- combination(runs[c("scheme", "amount", "sample")])
  traces <- 50000
  seeded(check_seed(seed), {
    data <- 0.8 * rnorm(max(sample))[sample] + 0.6 * rnorm(max(cell_sample))[cell_sample]
    skill <- scheme$limit -
      scheme$shortfall * amount^-0.8 +
      scheme$sd_data * amount^-0.5 * data +
      scheme$sd_train * amount^-0.15 * rnorm(nrow(runs))
    tp <- rbinom(nrow(runs), traces, plogis(skill))
    fp <- rpois(nrow(runs), 0.4 * traces * exp(-0.7 * skill + 0.04 * rnorm(nrow(runs))))
  })
  fn <- as.integer(traces - tp)
  data.frame(
    model = scheme$model,
    runs[c("amount", "sample", "init")],
    tp = tp,
    fp = fp,
    fn = fn,
    precision = round(tp / (tp + fp), 6),
    recall = round(tp / traces, 6),
    f1 = round(2 * tp / (2 * tp + fp + fn), 6)
  )
}
