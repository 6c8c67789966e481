# A table with known truth. `shared` is the part of the data variance that all models share.
simulated_runs <- function(
  means = c(A = 0),
  amounts = 1,
  samples = 12,
  inits = 4,
  sd_data = 1,
  sd_train = 1,
  shared = 0
) {
  runs <- expand.grid(
    init = seq_len(inits),
    sample = seq_len(samples),
    amount = amounts,
    model = names(means),
    stringsAsFactors = FALSE
  )
  effect <- function(...) {
    id <- as.integer(interaction(...))
    rnorm(max(id))[id]
  }
  data <- sqrt(shared) *
    effect(runs$amount, runs$sample) +
    sqrt(1 - shared) * effect(runs$model, runs$amount, runs$sample)
  runs$y <- unname(means[runs$model]) + sd_data * data + sd_train * rnorm(nrow(runs))
  runs
}

# The labels of simulated_runs() only count its runs.
quick <- function(runs, ..., shared_inits = FALSE) {
  analyze(runs, metrics = "y", pooled = FALSE, shared_inits = shared_inits, ...)
}

crossed <- function(runs, ...) quick(runs, ..., shared_inits = TRUE)

# Gives each model's seeds an effect that is the same in every sample.
with_seed_effect <- function(runs, sd) {
  seed <- as.integer(interaction(runs$model, runs$init))
  runs$y <- runs$y + sd * rnorm(max(seed))[seed]
  runs
}

limits_of <- function(fit, quantity, method, ...) {
  rows <- fit$estimates[fit$estimates$quantity == quantity & fit$estimates$method == method, ]
  where <- list(...)
  for (column in names(where)) {
    rows <- rows[rows[[column]] %in% where[[column]], ]
  }
  unlist(rows[c("estimate", "lower", "upper")], use.names = FALSE)
}

said <- function(fit, topic) paste(fit$findings$text[fit$findings$topic == topic], collapse = " ")

expect_refusal <- function(code, pattern) {
  testthat::expect_error(code, pattern, class = "varsplit_input_error")
}

# One simulated table's view, without the cost of a whole analysis.
view_of <- function(runs, shared_samples = TRUE, shared_inits = FALSE, test_share = NULL) {
  study <- open_study(runs, "y", list(), NULL, 0.9, 1, mget(repeat_names))
  views_of(study$tidy, c(study$settings, compare = "all"))$views[[1]]
}

# Other people's data, which the project does not ship.
shared_data <- function(...) {
  path <- file.path(Sys.getenv("VARSPLIT_SHARED_DATA", "../../../shared/data"), ...)
  if (!file.exists(path)) {
    if (Sys.getenv("CI") == "true") {
      stop("Missing test data: ", path)
    }
    testthat::skip("the reference data are absent")
  }
  path
}
