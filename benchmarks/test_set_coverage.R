# How often the intervals for new test items cover, and whether a plan with items has its power.
#
#   Rscript benchmarks/test_set_coverage.R
source("benchmarks/setup.R")
source("benchmarks/item_designs.R")

tables <- 500

# A model's true mean and test variance, by integrating over an item's latent difficulty.
truth_of <- function(d) {
  item_sd <- sqrt(1 + d$model^2)
  if (!d$binary) {
    return(c(0, item_sd^2 / d$items))
  }
  run_sd <- sqrt(d$noise^2 + (d$seed * d$model)^2 / d$items)
  chance <- pnorm((1.5 + item_sd * qnorm(ppoints(1e5))) / run_sd)
  c(mean(chance), var(chance) / d$items)
}

covered <- function(d, truth) {
  view <- means_of(simulate(d, 0)[[1]])
  fixed <- matrix(moment_limits(view$sums$cells, 0.05)[, "mean", ], 2)
  holds <- function(limits, value) isTRUE(limits[1, 2] <= value && value <= limits[1, 3])
  c(
    mean_without_item = holds(fixed, truth[1]),
    mean = holds(for_new_items(fixed, view), truth[1]),
    var_test = holds(test_variances(view)[c("estimate", "lower", "upper")], truth[2])
  )
}

chosen <- c("100 binary", "1,000 binary", "100 continuous")
markdown(stack_tables(lapply(chosen, function(name) {
  truth <- truth_of(designs[[name]])
  rates <- seeded(21, rowMeans(replicate(tables, covered(designs[[name]], truth))))
  c(list(design = name), rates)
})))

# Plans from pilots of 20 seeds on 300 items, each followed by studies of the planned design.
pilot <- design(300, FALSE, inits = 20)
difference <- 0.06
power <- seeded(22, {
  replicate(20, {
    planned <- plan(
      table_of_scores(simulate(pilot, 0)[[1]]),
      "y",
      item = "item",
      difference = difference,
      item_cost = 0.02
    )$plan
    # A seed's own SD stays what it was in the pilot.
    d <- design(planned$items, FALSE, inits = planned$inits, seed = sqrt(planned$items / 300))
    found <- replicate(25, differences(means_of(simulate(d, difference)[[1]])$means, 2, 1), FALSE)
    c(planned = planned$achieved, real = mean(two_sided_p(stack_tables(found)) < 0.1))
  })
})
print(rowMeans(power))
