# Designs for false_winners.R. Each is a function that draws one table, in which all models are
# equally good or, with `ahead`, model A is truly the best.

# Samples move all models alike, which leaves the seeds as large a part as they can have. Each
# model's seeds have effects of their own. A's lead is 3 standard errors of a difference.
runs_design <- function(samples, inits, sd_seed = 0, models = 2, amounts = 1, fresh = FALSE) {
  layout <- expand.grid(
    init = seq_len(inits),
    sample = seq_len(samples),
    amount = seq_len(amounts),
    model = LETTERS[seq_len(models)],
    stringsAsFactors = FALSE
  )
  sample <- as.integer(interaction(layout[c("sample", "amount")]))
  seed <- as.integer(interaction(layout[c("init", "model", "amount")]))
  if (fresh) {
    layout$init <- seq_len(nrow(layout))
  }
  lead <- 3 * sqrt(2 * (sd_seed^2 / inits + 1 / (samples * inits)))
  function(ahead) {
    layout$y <- rnorm(max(sample))[sample] +
      sd_seed * rnorm(max(seed))[seed] +
      rnorm(nrow(layout)) +
      ahead * lead * (layout$model == "A")
    layout
  }
}

# B loses the three samples on which scores are lowest.
lost_design <- function(models) {
  draw <- runs_design(10, 3, models = models, fresh = TRUE)
  function(ahead) {
    runs <- draw(ahead)
    difficulty <- 3 * rnorm(10)
    runs$y <- runs$y - difficulty[runs$sample]
    runs[runs$model != "B" | rank(-difficulty)[runs$sample] > 3, ]
  }
}

# Each takes the features and the classes, and gives a function that predicts the rows `test` from
# all others.
classifiers <- list(
  `linear discriminant` = function(x, class) {
    x <- cbind(1, x)
    # With two classes, least squares finds the discriminant's direction.
    function(test) x[test, ] %*% .lm.fit(x[!test, ], class[!test])$coefficients
  },
  `nearest neighbour` = function(x, class) {
    nearness <- -as.matrix(dist(x))
    function(test) class[!test][max.col(nearness[test, !test], "first")]
  }
)

# Two classifiers of one kind are fitted to a new data set of 200 rows, each on 5 features of its
# own. The two sets of features are equally informative, unless A's are made more so.
fold_design <- function(repetitions, folds, classifier) {
  function(ahead) {
    class <- sample(c(-1, 1), 200, TRUE)
    fit <- function(signal) {
      classifiers[[classifier]](matrix(rnorm(1000), 200) + signal * class, class)
    }
    models <- list(A = fit(0.3 + 0.2 * ahead), B = fit(0.3))
    splits <- replicate(repetitions, sample(rep_len(seq_len(folds), 200)))
    runs <- expand.grid(fold = seq_len(folds), sample = seq_len(repetitions), model = names(models))
    runs$model <- as.character(runs$model)
    runs$y <- mapply(
      function(fold, repetition, model) {
        test <- splits[, repetition] == fold
        mean(sign(models[[model]](test)) == class[test])
      },
      runs$fold,
      runs$sample,
      runs$model
    )
    runs
  }
}

winner_designs <- local({
  seeds <- merge(
    data.frame(sd = c(0, 0.5, 1)),
    data.frame(samples = c(10, 12, 10, 5, 10), inits = c(5, 4, 3, 3, 2))
  )
  folds <- merge(
    data.frame(classifier = names(classifiers)),
    data.frame(repetitions = c(10, 5, 1), folds = c(10, 2, 10))
  )
  c(
    setNames(
      Map(runs_design, seeds$samples, seeds$inits, seeds$sd),
      sprintf("%d x %d, seed SD %s", seeds$samples, seeds$inits, seeds$sd)
    ),
    setNames(
      Map(fold_design, folds$repetitions, folds$folds, folds$classifier),
      sprintf("%d x %d folds, %s", folds$repetitions, folds$folds, folds$classifier)
    ),
    list(
      "10 x 5, fresh seeds" = runs_design(10, 5, fresh = TRUE),
      "7 amounts" = runs_design(10, 1, amounts = 7, fresh = TRUE),
      "7 models" = runs_design(10, 1, models = 7, fresh = TRUE),
      "B loses 3 hard samples, 2 models" = lost_design(2),
      "B loses 3 hard samples, 3 models" = lost_design(3),
      "7 amounts of 10 x 3, seed SD 1" = runs_design(10, 3, 1, amounts = 7)
    )
  )
})
