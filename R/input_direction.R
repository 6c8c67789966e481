# Whether a higher or a lower score is better, from the user or else from the metric's name.

direction_words <- local({
  words <- function(...) strsplit(paste(...), " ")[[1]]
  list(
    lower = words(
      "loss losses logloss error errors err mse rmse nmse nrmse msle rmsle mae mape smape mase",
      "medae rmsd nll xent crossentropy perplexity ppl bpc bpd bpb wer cer eer ece brier crps",
      "fid fvd lpips fp fn fpr fnr fdr misclassification misclassified deviance regret aic",
      "bic kl kld divergence hausdorff epe"
    ),
    higher = words(
      "acc accuracy f1 fscore auc auroc auprc aupr precision recall sensitivity specificity tp tn",
      "tpr tnr map mrr ndcg bleu rouge meteor chrf iou miou dice jaccard psnr ssim r2 mcc kappa",
      "correlation pearson spearman reward return success throughput speedup fps likelihood",
      "loglik elbo"
    ),
    # These also serve to say when or how another thing was measured, as in test_time_accuracy.
    costs = words(
      "seconds secs sec ms minutes hours time runtime traintime walltime duration latency delay",
      "cost memory flops distance"
    ),
    # A fall in an error is good, and one in an accuracy bad.
    falls = words("reduction decrease drop saved savings free inverse inv degradation"),
    gains = words("gain improvement"),
    # What follows these is a condition, as in tpr_at_fpr.
    conditions = words("at per to vs with after when given")
  )
})

# The words of a name in any style: "val/top1Err" has val, top1 and err.
name_words <- function(name) {
  name <- gsub("([a-z0-9])([A-Z][a-z]|[A-Z]{3})|([A-Z]{2})([A-Z][a-z]{2})", "\\1\\3 \\2\\4", name)
  words <- strsplit(tolower(name), "[^a-z0-9]+")[[1]]
  words[nzchar(words)]
}

# Those words, with each phrase that means one thing as one.
rewritten_words <- function(name) {
  text <- paste(name_words(gsub("@", " at ", sub("^1 ?- ?", "inverse ", name))), collapse = " ")
  rewritten <- c(
    `\\bfp ?(4|8|16|32|64)\\b` = "",
    `\\bcross entropy\\b` = "crossentropy",
    `\\b(one|1) minus\\b` = "inverse",
    `\\btrue (neg|pos)[a-z]*` = "tp",
    `\\bfalse (neg|pos|alarm|discover|accept|reject|detect|pick)[a-z]*` = "fp",
    `\\b(train|test|val|valid|eval|dev|mean|avg)(loss|error|err|acc|r?mse|mae)\\b` = "\\2"
  )
  for (pattern in names(rewritten)) {
    text <- gsub(pattern, rewritten[[pattern]], text)
  }
  strsplit(text, " +")[[1]]
}

# 1 where the name says that higher is better, -1 where lower, and NA where it does not say.
direction_in_name <- function(name) {
  known <- direction_words
  words <- rewritten_words(name)
  text <- paste(words, collapse = " ")
  numbered <- !words %in% unlist(known)
  words[numbered] <- sub("[0-9]+$", "", words[numbered])
  condition <- cumsum(words %in% known$conditions) > 0
  if (any(words[!condition] %in% unlist(known[c("lower", "higher", "costs")]))) {
    direction_in_words(words[!condition])
  } else if (grepl("\\bper (s|secs?|second|minute|hour)\\b", text)) {
    1
  } else {
    direction_in_words(words)
  }
}

direction_in_words <- function(words) {
  known <- direction_words
  side <- (words %in% known$higher) - (words %in% known$lower)
  if (all(side == 0)) {
    side <- -(words %in% known$costs)
  }
  if (all(side == 0)) {
    return(NA_real_)
  }
  # The last such word is the noun: dice_loss is a loss.
  noun <- max(which(side != 0))
  # Nobody negates an accuracy, so neg_recall is that of the negative class.
  negated <- any(words[seq_len(noun)] %in% c("neg", "negative")) &&
    (side[noun] < 0 || words[noun] %in% c("likelihood", "loglik", "elbo"))
  if (any(words %in% known$gains)) {
    return(1)
  }
  side[noun] * (-1)^(negated + any(words %in% known$falls))
}

# For each of the score columns `names`: its `sign`, and whether that is "given", "named" or
# "assumed".
directions_of <- function(names, lower_is_better, higher_is_better) {
  lower <- match_names(lower_is_better, names, "lower_is_better", "metric")
  higher <- match_names(higher_is_better, names, "higher_is_better", "metric")
  for (name in intersect(lower, higher)) {
    refuse(glue("{quoted(name)} is in both `lower_is_better` and `higher_is_better`."))
  }
  lapply(setNames(nm = names), function(name) {
    named <- direction_in_name(name)
    if (name %in% c(lower, higher)) {
      list(sign = if (name %in% lower) -1 else 1, source = "given")
    } else if (is.na(named)) {
      list(sign = 1, source = "assumed")
    } else {
      list(sign = named, source = "named")
    }
  })
}

# The one direction of columns that hold the same metric, or NULL where nothing gives one.
shared_direction <- function(names, lower_is_better, higher_is_better) {
  directions <- directions_of(names, lower_is_better, higher_is_better)
  sources <- vapply(directions, `[[`, "", "source")
  given <- unique(directions[sources == "given"])
  if (length(given) > 1) {
    refuse("Paired scores have one direction: give `lower_is_better` or `higher_is_better`.")
  }
  # One column's name may be that of a method, such as focal_loss.
  named <- if (all(sources == "named")) unique(directions)
  if (length(given) == 1) {
    given[[1]]
  } else if (length(named) == 1) {
    named[[1]]
  }
}

# More data seldom harms every model. Where it seems to, an assumed direction is likely wrong.
check_assumed_directions <- function(views) {
  assumed <- Filter(function(view) view$direction_source == "assumed", views)
  metrics <- vapply(assumed, `[[`, "", "metric")
  for (metric in unique(metrics)) {
    changes <- stack_tables(lapply(assumed[metrics == metric], overall_changes))
    changes <- changes[!is.na(changes$se), ]
    # A lone curve needs stronger evidence than each of several.
    enough <- if (NROW(changes) == 1) 0.01 else 0.1
    if (NROW(changes) > 0 && all(changes$estimate < 0 & two_sided_p(changes) < enough)) {
      refuse(glue(
        "Is a lower {quoted(metric)} better? Its name does not say, and it falls with more data ",
        "for every model. Name it in `lower_is_better` or in `higher_is_better`."
      ))
    }
  }
}

# Each model's change from its least amount to its largest.
overall_changes <- function(view) {
  curves <- Filter(function(cells) length(cells) > 1, curves_of(view))
  if (length(curves) > 0 && has_own_order(view$amounts)) {
    changes(view, vapply(curves, `[`, 1, 1), vapply(curves, max, 1))
  }
}
