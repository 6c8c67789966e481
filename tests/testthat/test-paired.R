tests_of <- function(candidate, baseline, ...) {
  paired(data.frame(old = baseline, new = candidate), "old", "new", ...)$tests
}

test_that("all three tests match R's, for every alternative and on both sides of the exact limit", {
  withr::local_seed(101)
  for (n in c(9, 30, 120)) {
    old <- rnorm(n)
    new <- old + rnorm(n, 0.3)
    for (alternative in c("two.sided", "less", "greater")) {
      found <- tests_of(new, old, alternative = alternative)
      ranks <- function(paired) {
        wilcox.test(
          new,
          old,
          alternative,
          paired = paired,
          conf.int = TRUE,
          conf.level = 0.9,
          tol.root = 1e-10
        )
      }
      peers <- list(
        t.test(new, old, alternative, paired = TRUE, conf.level = 0.9),
        ranks(TRUE),
        ranks(FALSE)
      )
      for (row in 1:3) {
        expect_equal(found$p_value[row], peers[[row]]$p.value)
        expect_equal(found$statistic[row], unname(peers[[row]]$statistic))
        expect_equal(
          c(found$lower[row], found$upper[row]),
          c(peers[[row]]$conf.int),
          tolerance = 1e-6
        )
      }
      walsh <- outer(new - old, new - old, "+") / 2
      expect_equal(
        found$estimate,
        c(mean(new - old), median(walsh[!lower.tri(walsh)]), median(outer(new, old, "-")))
      )
    }
  }
})

test_that("differences that are equal but for rounding tie in rank", {
  found <- tests_of(c(0.7, 0.725, 0.3, 0.6), c(0.725, 0.675, 0.25, 0.65))
  expect_identical(found$statistic[2], 6)
  # Ranks 1, 3, 3, 3: of the 16 sign patterns, 8 sum to 6 or more.
  expect_identical(
    tests_of(c(0.7, 0.725, 0.3, 0.6), c(0.725, 0.675, 0.25, 0.65), alternative = "greater")$p_value[
      2
    ],
    0.5
  )
})

test_that("no difference gives p = 1, never NaN", {
  expect_identical(tests_of(1:8 / 10, 1:8 / 10)$p_value, c(1, 1, 1))
  found <- tests_of(rep(c(1, 0, -1), c(12, 30, 12)), rep(0, 54))
  expect_equal(found$p_value, c(1, 1, 1))
  expect_false(anyNA(found[c("estimate", "lower", "upper", "statistic")]))
})

test_that("too few pairs give no rank interval, and a constant difference no t statistic", {
  found <- tests_of(c(1.1, 2.1, 3.1), c(1, 2, 3))
  expect_identical(is.na(found$statistic), c(TRUE, FALSE, FALSE))
  expect_identical(found$verdict[1], "higher")
  expect_match(found$note[2], "too few pairs")
})

test_that("long and wide tables agree, units are averaged, and Holm adjusts across candidates", {
  withr::local_seed(102)
  wide <- data.frame(unit = rep(1:10, 3), old = rnorm(30), a = rnorm(30, 1), b = rnorm(30))
  long <- data.frame(
    unit = wide$unit,
    how = rep(c("old", "a", "b"), each = 30),
    score = unlist(wide[-1])
  )
  found <- paired(wide, "old", c("a", "b"), unit = "unit")$tests
  expect_equal(paired(long[sample(90), ], "old", c("a", "b"), "unit", "how", "score")$tests, found)
  means <- aggregate(wide[-1], wide[1], mean)
  p <- c(t.test(means$a - means$old)$p.value, t.test(means$b - means$old)$p.value)
  expect_equal(found$p_adjusted[found$test == "t"], p.adjust(p, "holm"))
  expect_identical(unique(found$n), 10L)
})

test_that("incomplete pairs are left out and counted, and the answer names the direction", {
  result <- paired(data.frame(old = c(1:9, NA), new = c(1:10) - 2 + 0.1 * sin(1:10)), "old", "new")
  expect_identical(unique(result$tests$n), 9L)
  expect_match(said(result, "caution"), "1 for new")
  expect_match(said(result, "answer"), "^new is lower than old")
  expect_refusal(paired(data.frame(old = c(1, NA), new = 1:2), "old", "new"), "at least 2")
  expect_refusal(
    paired(sleep, "1", method = "group", metric = "extra"),
    "needs `method`, `metric` and `unit`"
  )
})

test_that("a verdict takes a side only where both paired tests do", {
  steps <- 1:12 / 10
  scores <- data.frame(
    base = 0,
    up = steps,
    down = -steps,
    level = steps * c(1, -1),
    spoilt = replace(steps, 1, 1000)
  )
  found <- paired(scores, "base", names(scores)[-1])$tests
  expect_identical(found$verdict, rep(c("higher", "lower", "unclear", "disputed"), each = 3))
})
