# How often analyze() names a winner among equal models, and how often it finds a true one.
#
#   Rscript benchmarks/false_winners.R [CHECKOUT]
#
# With the path of a checkout of version 0.1.0, that version decides on the very same tables too.
source("benchmarks/setup.R")
source("benchmarks/winner_designs.R")

tables <- c(equal = 2000, ahead = 500)
batch <- 100
checkout <- commandArgs(TRUE)[1]
released <- new.env()
for (file in if (!is.na(checkout)) list.files(file.path(checkout, "R"), full.names = TRUE)) {
  sys.source(file, released)
}

# For speed, a batch of tables is read as one, in which each takes amounts of its own.
side_by_side <- function(batch) {
  stack_tables(Map(
    function(runs, table) {
      amount <- if (is.null(runs$amount)) 1 else runs$amount
      replace(runs, "amount", amount + max(amount) * (table - 1))
    },
    batch,
    seq_along(batch)
  ))
}

# Each of these gives, for every amount, the leader and the adjusted p-value at which it is best.
decide <- function(runs, amounts) {
  repeats <- list(shared_samples = TRUE, shared_inits = TRUE)
  study <- open_study(runs, "y", list(), NULL, 0.9, 1, repeats)
  view <- views_of(study$tidy, study$settings)$views[[1]]
  pair <- utils::combn(length(view$slices[[1]]$cells), 2)
  p <- lapply(split(view$slices, (seq_along(view$slices) - 1) %/% amounts), function(slices) {
    pairs <- lapply(slices, function(slice) differences(slice$means, pair[1, ], pair[2, ]))
    pairs <- c(stack_tables(pairs), list(slice = rep(seq_len(amounts), each = ncol(pair))))
    pairs$leader <- rep(pair[1, ] == 1, amounts)
    adjusted <- family_adjustments(pairs, NULL, NULL)$pairs$p
    vapply(split(adjusted[pairs$leader], pairs$slice[pairs$leader]), max, 1)
  })
  leader <- vapply(view$slices, function(slice) view$labels$model[slice$cells[1]], "")
  table_of(leader = leader, p = unlist(p))
}

decide_as_released <- function(runs, amounts) {
  # That version takes each fold for a sample.
  runs$sample <- paste(runs$sample, runs$fold)
  runs$fold <- NULL
  study <- released$open_study(runs, "y", list(), NULL, TRUE, 0.9, 1)
  view <- released$views_of(study$tidy, study$settings)$views[[1]]
  stack_tables(lapply(view$fields, function(field) {
    pairs <- released$all_pairs(view, field)
    winner <- ifelse(pairs$estimate > 0, pairs$model, pairs$versus)
    leader <- names(which.max(table(winner)))
    won <- winner == leader
    list(
      leader = leader,
      p = if (sum(won) < length(field$cells) - 1) 1 else max(pairs$p_adjusted[won])
    )
  }))
}

# The shortcut above must give what analyze() itself does.
check_against_analyze <- function(runs, decided) {
  fit <- analyze(runs, "y", pooled = FALSE, higher_is_better = "y", compare = "best")
  leaders <- fit$ranks[!duplicated(fit$ranks$amount), ]
  p <- vapply(split(fit$contrasts$p_adjusted, paste(fit$contrasts$amount)), max, 1)
  stopifnot(
    leaders$model == decided$leader,
    (leaders$standing == "best") == (decided$p < 0.1),
    abs(p - decided$p) < 1e-9
  )
}

simulate <- function(design, ahead, versions) {
  parts <- lapply(seq_len(tables[1 + ahead] / batch), function(part) {
    remembered(list(design, ahead, part, checkout), {
      seed <- 300000 + 1000 * match(design, names(winner_designs)) + 100 * ahead + part
      drawn <- seeded(seed, replicate(batch, winner_designs[[design]](ahead), simplify = FALSE))
      amounts <- max(drawn[[1]]$amount, 1)
      decided <- lapply(versions, function(decide) decide(side_by_side(drawn), amounts))
      if (part <= 2) {
        check_against_analyze(drawn[[batch]], utils::tail(decided$now, amounts))
      }
      decided
    })
  })
  lapply(setNames(nm = names(versions)), function(name) stack_tables(lapply(parts, `[[`, name)))
}

rates <- function(equal, ahead) {
  least <- apply(matrix(equal$p, ncol = tables[["equal"]]), 2, min)
  power <- function(threshold) mean(ahead$leader == "A" & ahead$p < threshold)
  # Power is cheap where equal models are told apart too. The last threshold, which no user could
  # know, names a false winner in exactly 10% of tables.
  c(false = mean(least < 0.1), power = power(0.1), power_at_10 = power(quantile(least, 0.1)))
}

versions <- c(now = decide, released = if (!is.na(checkout)) decide_as_released)
found <- do.call(
  rbind,
  map_in_parallel(names(winner_designs), function(design) {
    both <- Map(rates, simulate(design, FALSE, versions), simulate(design, TRUE, versions))
    message(design, ": ", toString(round(unlist(both), 3)))
    data.frame(design, t(unlist(both)))
  })
)
markdown(found)

# Other tests of 10 x 10 folds. Each multiplies the folds' variance by `factor`, so its p-value
# follows from the corrected t's.
fold_tests <- list(
  `corrected t` = c(factor = 1 / 100 + 1 / 9, df = 99),
  `corrected t, 9 df` = c(factor = 1 / 100 + 1 / 9, df = 9),
  `calibrated to 10 df` = c(factor = 1 / 11, df = 10),
  `corrected t of one repetition` = c(factor = 1 / 10 + 1 / 9, df = 9),
  `correlation of 0.7` = c(factor = 1 / 10 / (1 - 0.7), df = 9)
)
retested <- function(decided, test) {
  t <- qt(decided$p / 2, 99) * sqrt((1 / 100 + 1 / 9) / test[["factor"]])
  replace(decided, "p", 2 * pt(t, test[["df"]]))
}
for (design in grep("^10 x 10 folds", names(winner_designs), value = TRUE)) {
  decided <- lapply(c(FALSE, TRUE), function(ahead) simulate(design, ahead, versions)$now)
  others <- lapply(fold_tests, function(test) do.call(rates, lapply(decided, retested, test)))
  markdown(data.frame(design, test = names(others), do.call(rbind, others)))
}

# The corrected t falls short for this least stable of learners: see docs/measurements.md.
promised <- found$design != "10 x 10 folds, nearest neighbour"
stopifnot(found$now.false[promised] <= 0.12)
