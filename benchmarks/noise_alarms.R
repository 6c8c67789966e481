# How often a model is called the more stable, and a run collapsed, in simulated tables of 5 cells
# with 20 runs on fixed data.
source("benchmarks/setup.R")
source("benchmarks/noise_worlds.R")

count <- 400
markdown(do.call(
  rbind,
  lapply(names(standardised_noise), function(noise) {
    tables <- seeded(14000, side_by_side(simulated_world(noise, 1, 20, cells = 5), count))
    first <- 5 * seq_len(count) - 4
    # Intervals scale with the scores, so dividing by the truth makes all SDs equal.
    called <- function(method, ratio) {
      limits <- fit_estimator(estimators()[[method]], tables$input)$limits[, "var_train", ]
      found <- ratio * sd_ratio(limits / tables$truth[, "var_train"], first, first + 1)
      mean(found$lower > 1 | ratio == 1 & found$upper < 1)
    }
    collapsed <- tables$input$shape$collapsed
    data.frame(
      noise,
      equal = called("bayes", 1),
      equal_by_normal_theory = called("reml", 1),
      twice = called("bayes", 2),
      twice_by_normal_theory = called("reml", 2),
      tables_with_collapse = mean(colSums(matrix(collapsed, 5)) > 0),
      runs_collapsed = mean(collapsed) / 20
    )
  })
))
