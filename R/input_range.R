# The least and the greatest score that a metric can take, from the user or else from its name and
# its scores.

range_words <- local({
  words <- function(...) strsplit(paste(...), " ")[[1]]
  list(
    shares = words(
      "acc accuracy f1 fscore auc auroc auprc aupr precision recall sensitivity specificity",
      "tpr tnr fpr fnr fdr map mrr ndcg bleu rouge meteor chrf iou miou dice jaccard eer ece"
    ),
    correlations = words("correlation corr mcc kappa pearson spearman matthews ssim"),
    not_negative = words("tp tn count counts psnr throughput speedup fps"),
    at_most_one = "r2",
    # These can have either sign, whatever else the name says.
    unbounded = words(
      "gain improvement reduction decrease drop degradation delta diff difference change gap",
      "minus log logit z nll loglik likelihood elbo aic bic reward return signed bias"
    )
  )
})

# The first range that the name suggests and that holds every score.
guessed_range <- function(name, score) {
  words <- rewritten_words(name)
  words <- c(words, sub("[0-9]+$", "", words))
  has <- function(kind) any(words %in% unlist(kind))
  is_error <- has(direction_words[c("lower", "costs")]) &&
    (!has(range_words$shares) || has(c("loss", "error", "err", direction_words$costs)))
  candidates <- if (has(range_words$unbounded) && !has("loss")) {
    list()
  } else if (is_error) {
    list(c(0, Inf), if (has(c("neg", "negative"))) c(-Inf, 0))
  } else if (has(range_words$correlations)) {
    list(c(-1, 1), c(-100, 100))
  } else if (has(range_words$shares)) {
    list(c(0, 1), c(0, 100))
  } else if (has(range_words$not_negative)) {
    list(c(0, Inf))
  } else if (has(range_words$at_most_one)) {
    list(c(-Inf, 1))
  } else {
    list(c(0, 1))
  }
  holds <- function(range) length(range) > 0 && all(score >= range[1] & score <= range[2])
  Find(holds, c(candidates, list(c(-Inf, Inf))))
}

# Python and the command pass the two numbers as text.
check_range <- function(value, name) {
  parts <- if (is.character(value)) unlist(strsplit(value, ",", fixed = TRUE)) else unlist(value)
  ends <- if (is.character(parts) || is.numeric(parts)) suppressWarnings(as.numeric(parts))
  if (length(ends) != 2 || anyNA(ends) || ends[1] >= ends[2]) {
    refuse(
      "`range` must be the least and then the greatest possible score, such as 0,1 or 0,inf; got ",
      shown(value)
    )
  }
  ends
}

# For each metric, its range. The logit scale needs two finite ends, and takes scores above 1 for
# percentages.
ranges_of <- function(tidy, given, scales) {
  Map(
    function(score, metric) {
      known <- is.finite(score)
      range <- given[[metric]]
      logit <- identical(scales[[metric]], "logit")
      if (is.null(range)) {
        range <- guessed_range(metric, c(score[known], tidy$item_extremes[[metric]]))
        if (logit && (!all(is.finite(range)) || all(score[known] >= 0))) {
          range <- c(0, if (any(score[known] > 1)) 100 else 1)
        }
        return(range)
      }
      outside <- which(known & (score < range[1] | score > range[2]))
      if (length(outside) > 0) {
        refuse(glue(
          "Column {quoted(metric)} holds {as_label(score[outside[1]])} in row ",
          "{tidy$rows[outside[1]]}, outside its `range` of {range[1]} to {range[2]}. Fix either."
        ))
      }
      if (logit && !all(is.finite(range))) {
        refuse(glue("The logit scale needs a `range` with two finite ends for {quoted(metric)}."))
      }
      range
    },
    tidy$scores,
    names(tidy$scores)
  )
}
