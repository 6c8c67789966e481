# Below this many observations, rank tests have exact p-values.
exact_limit <- 50

paired_tests <- function(pairs, alternative, level, overlap = 0, margin = NULL) {
  tail <- (1 - level) / if (alternative == "two-sided") 2 else 1
  differences <- rounded_differences(pairs)
  scores <- c(pairs$candidate, pairs$baseline)
  scores <- merge_rounding(scores, abs(scores))
  candidate <- seq_len(nrow(pairs))
  difference <- mean_difference(differences, overlap)
  tests <- stack_tables(list(
    t_test(difference, tail, overlap),
    signed_rank_test(differences, tail),
    mann_whitney_test(scores[candidate], scores[-candidate], tail)
  ))
  tests$p_value <- switch(
    alternative,
    less = tests$p_below,
    greater = tests$p_above,
    pmin(1, 2 * pmin(tests$p_below, tests$p_above))
  )
  tests$note <- add_note(
    tests$note,
    is.na(tests$lower),
    "too few pairs for an interval at this level"
  )
  tests$lower[alternative == "less"] <- -Inf
  tests$upper[alternative == "greater"] <- Inf
  if (overlap > 0) {
    tests[-1, c("lower", "upper", "p_value")] <- NA
    tests$note[-1] <- "not valid for folds, which overlap"
  }
  posterior <- posterior_of(difference, level, 1, margin)
  table_of(
    n = nrow(pairs),
    without_columns(tests, c("p_below", "p_above")),
    p_higher = c(posterior$p_better, NA, NA),
    p_equivalent = c(posterior$p_equivalent, NA, NA)
  )
}

# Values that differ only by the rounding of numbers as large as `size` are made equal.
merge_rounding <- function(values, size) {
  sorted <- order(values)
  slack <- 32 * .Machine$double.eps * size[sorted]
  first <- c(TRUE, diff(values[sorted]) > pmax(slack[-1], slack[-length(slack)]))
  replace(values, sorted, values[sorted][first][cumsum(first)])
}

rounded_differences <- function(pairs) {
  differences <- pairs$candidate - pairs$baseline
  size <- pmax(abs(pairs$candidate), abs(pairs$baseline))
  sign(differences) * merge_rounding(c(0, abs(differences)), c(0, size))[-1]
}

# `p` holds the probabilities of a statistic at most, and at least, the one observed.
test_row <- function(test, limits, statistic, p, note) {
  list(
    test = test,
    estimate = limits[1],
    lower = limits[2],
    upper = limits[3],
    statistic = statistic,
    p_below = min(1, p[1]),
    p_above = min(1, p[2]),
    note = note
  )
}

mean_difference <- function(differences, overlap) {
  term <- c(
    list(kind = "sample", block = 1, key = seq_along(differences)),
    unit_errors(differences, overlap)
  )
  combine(list(list(estimate = mean(differences), terms = list(term))), 1)
}

t_test <- function(difference, tail, overlap) {
  limits <- t_interval(difference$estimate, difference$se, difference$df, tail)
  if (difference$se == 0 && difference$estimate == 0) {
    return(test_row("t", limits, 0, c(1, 1), "all differences are 0"))
  }
  t <- difference$estimate / difference$se
  note <- if (difference$se == 0) {
    "no scatter was seen in this difference"
  } else if (overlap > 0) {
    "mean difference; corrected for the overlap of folds"
  } else {
    "mean difference; exact for normal differences"
  }
  test_row("t", limits, if (is.finite(t)) t else NA_real_, pt(c(t, -t), difference$df), note)
}

normal_tails <- function(statistic, centre, sd) {
  if (sd == 0) c(1, 1) else pnorm((c(statistic - centre, centre - statistic) + 0.5) / sd)
}

# The chances of a sum of positive ranks as low, and as high. Zeros are dropped, as Wilcoxon did.
signed_rank_tails <- function(differences) {
  changed <- differences[differences != 0]
  ranks <- rank(abs(changed))
  statistic <- sum(ranks[changed > 0])
  if (length(changed) < exact_limit) {
    # Twice a mid-rank is whole, so the distribution over all signs is a convolution, ties or not.
    mass <- Reduce(
      function(mass, step) (c(mass, numeric(step)) + c(numeric(step), mass)) / 2,
      2 * ranks,
      1
    )
    c(sum(mass[seq_along(mass) <= 2 * statistic + 1]), sum(mass[seq_along(mass) > 2 * statistic]))
  } else {
    normal_tails(statistic, sum(ranks) / 2, sqrt(sum(ranks^2) / 4))
  }
}

# Zeros are kept in the Hodges-Lehmann estimate.
signed_rank_test <- function(differences, tail) {
  changed <- differences[differences != 0]
  statistic <- sum(rank(abs(changed))[changed > 0])
  exact <- length(changed) < exact_limit
  p <- signed_rank_tails(differences)
  n <- length(differences)
  total <- n * (n + 1) / 2
  depth <- if (n < exact_limit) {
    if (2^-n > tail) 0 else max(1, qsignrank(tail, n))
  } else {
    normal_depth(total, sqrt(total * (2 * n + 1) / 12), tail)
  }
  halves <- sort(differences) / 2
  limits <- hodges_lehmann(halves, halves, total, depth, triangle = TRUE)
  zeros <- n - length(changed)
  test_row(
    "wilcoxon",
    limits,
    statistic,
    p,
    paste0(
      "Hodges-Lehmann estimate; ",
      if (exact) "exact p-value" else "normal approximation",
      if (zeros > 0) paste0("; ", counted(zeros, "zero difference"), " left out of the test")
    )
  )
}

mann_whitney_test <- function(candidate, baseline, tail) {
  n <- as.double(length(candidate))
  ranks <- rank(c(candidate, baseline))
  statistic <- sum(ranks[seq_len(n)]) - n * (n + 1) / 2
  exact <- n < exact_limit && !anyDuplicated(ranks)
  p <- if (exact) {
    pwilcox(c(statistic, n^2 - statistic), n, n)
  } else {
    normal_tails(statistic, n^2 / 2, sqrt(var(ranks) * n / 2))
  }
  depth <- if (n < exact_limit) {
    if (1 / choose(2 * n, n) > tail) 0 else max(1, qwilcox(tail, n, n))
  } else {
    normal_depth(n^2, sqrt(n^2 * (2 * n + 1) / 12), tail)
  }
  limits <- hodges_lehmann(sort(candidate), sort(-baseline), n^2, depth, triangle = FALSE)
  test_row(
    "mann_whitney",
    limits,
    statistic,
    p,
    paste(
      "unpaired: ignores the pairing;",
      if (exact) "exact p-value" else "normal approximation"
    )
  )
}

normal_depth <- function(total, sd, tail) ceiling(total / 2 + qnorm(tail) * sd - 0.5)

# The median of the `total` sums a[i] + b[j], and the sums `depth` from each end. With
# `triangle`, only i <= j count. Counting, not listing, the sums keeps memory linear.
hodges_lehmann <- function(a, b, total, depth, triangle) {
  order_statistic <- function(k) {
    partners <- function(limit) findInterval(limit - a, b)
    count <- function(limit) sum(pmax(0, partners(limit) - triangle * (seq_along(a) - 1)))
    ends <- range(a) + range(b)
    slack <- 4 * .Machine$double.eps * (max(abs(a)) + max(abs(b)))
    last <- partners(bisect(function(limit) count(limit) - k, ends[1] - slack, ends[2] + slack, 64))
    max(a[last > 0] + b[last])
  }
  middle <- mean(vapply(
    unique(c(floor((total + 1) / 2), ceiling((total + 1) / 2))),
    order_statistic,
    1
  ))
  c(middle, if (depth < 1) c(NA, NA) else vapply(c(depth, total + 1 - depth), order_statistic, 1))
}

# For each candidate: "lower" or "higher" if both paired tests say so, "unclear" if neither finds a
# side, and otherwise "disputed". The signed-rank test has no say where it is not valid, or has too
# few pairs ever to find a side.
paired_verdicts <- function(tests, pairs, level, alternative) {
  claims <- length(pairs) * if (alternative == "two-sided") 2 else 1
  verdict <- function(rows, pairs) {
    rows <- rows[match(c("t", "wilcoxon"), rows$test), ]
    # The signed-rank statistic has a sign of its own, which the estimate can lack.
    changed <- sum(rounded_differences(pairs) != 0)
    sides <- sign(c(rows$estimate[1], rows$statistic[2] - changed * (changed + 1) / 4))
    sides[is.na(rows$p_adjusted) | rows$p_adjusted >= 1 - level] <- 0
    silent <- is.na(rows$p_value[2]) || claims / 2^nrow(pairs) >= 1 - level
    if (silent || sides[1] == sides[2]) {
      c("lower", "unclear", "higher")[sides[1] + 2]
    } else {
      "disputed"
    }
  }
  unlist(Map(verdict, split(tests, factor(tests$candidate, names(pairs))), pairs))
}
