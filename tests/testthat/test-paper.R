odd_names <- c("[a]_50% & $x^2$", "#b|*c*\\", "\"d\" <e> ~{f}")

paper_fit <- function(models = c("A", "B", "C"), amounts = 1:2, ...) {
  runs <- withr::with_seed(201, simulated_runs(setNames(c(9, 0, -9), models), amounts))
  quick(runs, ...)
}

test_that("the conclusion names who is behind at every amount, and how far", {
  withr::local_seed(202)
  runs <- simulated_runs(c(A = 0, B = 0, C = -9), amounts = 1:3)
  runs$loss <- -runs$y
  fit <- analyze(runs, c("y", "loss"), pooled = FALSE, shared_inits = FALSE)
  page <- front_page(fit)
  expect_length(page$answers, 1)
  expect_match(page$answers[[1]]$text, "^There is no clear winner at any amount")
  means <- with(runs[runs$amount == 3, ], tapply(y, model, mean))
  gap <- sprintf("%.1f", max(means) - means[["C"]])
  expect_match(page$answers[[1]]$text, paste("C is clearly behind at every amount: .* by", gap))
  expect_match(page$answers[[1]]$text, "for loss, and C is clearly behind\\.$")
  expect_identical(c(page$table$`Clearly behind`), c("C", "C"))
  expect_match(page$cautions, "higher y is taken to be better")
})

test_that("equal models leave nobody behind", {
  fit <- withr::with_seed(203, quick(simulated_runs(c(A = 0, B = 0, C = 0), amounts = 1:3)))
  expect_no_match(unlist(front_page(fit)$answers), "behind|is best")
})

test_that("the results table has each model's mean, t interval and standing", {
  runs <- withr::with_seed(204, simulated_runs(c(A = 9, B = 0), inits = 1))
  peer <- t.test(runs$y[runs$model == "A"], conf.level = 0.9)
  row <- sprintf(
    "| A | %.2f | %.2f to %.2f | best |",
    peer$estimate,
    peer$conf.int[1],
    peer$conf.int[2]
  )
  expect_match(results_table(quick(runs)), row, fixed = TRUE)
  expect_refusal(results_table(quick(runs), "html"), "latex")
  expect_refusal(
    results_table(paired(sleep, "1", method = "group", metric = "extra", unit = "ID")),
    "analyze"
  )
})

test_that("pandoc reads names back unchanged from the Markdown and the LaTeX table", {
  skip_if_not(nzchar(Sys.which("pandoc")))
  fit <- paper_fit(odd_names)
  readers <- c(markdown = "markdown-smart", latex = "latex-smart")
  for (format in names(readers)) {
    options <- c("-f", readers[[format]], "-t", "plain", "--columns", "200")
    read <- system2("pandoc", options, input = results_table(fit, format), stdout = TRUE)
    # pandoc does not know LaTeX's \textbar.
    for (name in odd_names[format == "markdown" | !grepl("|", odd_names, fixed = TRUE)]) {
      expect_match(paste(read, collapse = " "), name, fixed = TRUE)
    }
  }
})

test_that("the methods paragraph cites only what was used", {
  expect_match(methods_text(paper_fit()), "288 runs.*\\(Holm 1979\\).*Holm \\(1979\\)\\. A simple")
  expect_no_match(methods_text(paper_fit()), "Nadeau|Satterthwaite|Friedman")
  folds <- withr::with_seed(205, simulated_runs(c(A = 1, B = 0), samples = 5, inits = 1))
  names(folds)[names(folds) == "sample"] <- "fold"
  expect_match(methods_text(quick(folds)), "corrected resampled.*Nadeau and Bengio \\(2003\\)")
})

test_that("glance(), tidy() and citation() follow R's conventions", {
  fit <- paper_fit()
  expect_identical(
    as.list(glance(fit)[c("model", "standing", "runner_up", "nobs")]),
    list(model = "A", standing = "best", runner_up = "B", nobs = 288L)
  )
  rows <- tidy(fit, "contrasts", conf.int = TRUE)
  expect_identical(c(rows$conf.low, rows$conf.high), c(fit$contrasts$lower, fit$contrasts$upper))
  expect_match(citation(auto = packageDescription("varsplit"))$year, "^20\\d\\d$")
})

test_that("autoplot() draws the result's means, SDs and contrasts", {
  skip_if_not_installed("ggplot2")
  fit <- paper_fit()
  drawn <- function(type, layer) ggplot2::layer_data(ggplot2::autoplot(fit, type), layer)
  of <- function(...) fit$headline[fit$headline$quantity %in% c(...), ]
  expect_setequal(drawn("curves", 1)$ymax, of("mean")$upper)
  expect_setequal(drawn("variance", 2)$y, sqrt(of("var_train", "var_data")$estimate))
  expect_setequal(drawn("contrasts", 2)$ymin, fit$contrasts$lower[fit$contrasts$amount == 2])
  expect_s3_class(ggplot2::autoplot(paper_fit(amounts = 1), "variance"), "ggplot")
  expect_refusal(ggplot2::autoplot(fit, "pie"), "curves")
})

test_that("a result knits as its conclusion and a table", {
  skip_if_not_installed("knitr")
  text <- knitr::knit_print(paper_fit())
  expect_s3_class(text, "knit_asis")
  expect_match(text, "A is best.*\\| Metric \\| Leader \\|")
})
