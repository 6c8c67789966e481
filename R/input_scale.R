# Scores on the scale of the analysis. A score exactly on a bound moves halfway to the nearest
# score that is not, which keeps the order of the scores and invents no outlier.
rescale <- function(score, scale, metric, rows) {
  if (is.null(scale)) {
    return(list(score = score))
  }
  top <- if (scale == "logit") 1 else Inf
  known <- is.finite(score)
  outside <- which(known & (score < 0 | score > top))
  if (length(outside) > 0) {
    refuse(
      glue(
        "Column {quoted(metric)} holds {as_label(score[outside[1]])} in row {rows[outside[1]]}, ",
        "but the {scale} scale needs scores "
      ),
      if (scale == "logit") "from 0 to 1. Divide percentages by 100" else "of 0 or more. Fix them",
      ", or leave out `scale`."
    )
  }
  distance <- pmin(score, top - score)[known]
  inset <- min(distance[distance > 0], if (scale == "logit" || all(distance == 0)) 0.5) / 2
  score[known] <- on_scale(pmin(pmax(score[known], inset), top - inset), scale)
  note <- if (any(distance == 0)) {
    paste0(
      glue("{counted(sum(distance == 0), 'score')} of {metric} at "),
      if (scale == "logit") "0 or 1" else "0",
      glue(" moved inward by {format(inset, digits = 3)} for the {scale} scale.")
    )
  }
  list(score = score, note = note)
}

on_scale <- function(score, scale) {
  if (is.null(scale)) {
    score
  } else if (scale == "logit") {
    qlogis(score)
  } else {
    log(score)
  }
}

off_scale <- function(value, scale) {
  if (is.null(scale)) {
    value
  } else if (scale == "logit") {
    plogis(value)
  } else {
    exp(value)
  }
}
