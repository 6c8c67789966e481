# How often the whole table of pairs errs, though it draws on more than one family. Five simulated
# models share 10 samples, and their true means are in standard errors of a difference.
source("benchmarks/setup.R")

truths <- list(
  `all equal` = c(0, 0, 0, 0, 0),
  `two tie in front, three tie far behind` = c(20, 20, 0, 0, 0),
  `one leads four by 3` = c(3, 0, 0, 0, 0),
  `steps of 3` = c(12, 9, 6, 3, 0)
)
pair <- utils::combn(5, 2)

errors <- function(means) {
  scores <- matrix(rnorm(50, rep(means, each = 10), sqrt(5)), 10)
  sorted <- order(-colMeans(scores))
  first <- sorted[pair[1, ]]
  second <- sorted[pair[2, ]]
  gaps <- scores[, first] - scores[, second]
  se <- apply(gaps, 2, sd) / sqrt(10)
  pairs <- table_of(estimate = colMeans(gaps), se = se, df = 9, slice = 1, leader = pair[1, ] == 1)
  adjusted <- family_adjustments(pairs, NULL, NULL)$pairs
  found <- simultaneous(pairs, 0.9, adjusted$family, adjusted$p)
  truth <- means[first] - means[second]
  c(
    false_winner = all(found$lower[1:4] > 0) && any(truth[1:4] <= 0),
    false_pair = any(found$lower > 0 & truth <= 0),
    missed_interval = any(found$lower > truth | found$upper < truth)
  )
}

rates <- seeded(
  1,
  vapply(truths, function(means) rowMeans(replicate(2000, errors(means))), numeric(3))
)
markdown(data.frame(truth = names(truths), t(rates)))
