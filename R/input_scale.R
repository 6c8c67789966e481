# Scores on the scale of the analysis. A score exactly on a bound moves halfway to the nearest
# score that is not, which keeps the order of the scores and invents no outlier.
rescale <- function(score, scale, range, metric, rows) {
  if (is.null(scale)) {
    return(list(score = score))
  }
  ends <- if (scale == "logit") range else c(0, Inf)
  known <- is.finite(score)
  outside <- which(known & (score < ends[1] | score > ends[2]))
  if (length(outside) > 0) {
    refuse(
      glue(
        "Column {quoted(metric)} holds {as_label(score[outside[1]])} in row {rows[outside[1]]}, ",
        "but the {scale} scale needs scores "
      ),
      if (scale == "logit") "from 0 to 1, or percentages" else "of 0 or more",
      ". Fix them, or leave out `scale`."
    )
  }
  distance <- pmin(score - ends[1], ends[2] - score)[known]
  inset <- min(
    distance[distance > 0],
    diff(ends) / 2,
    if (all(distance == 0) && scale == "log") 0.5
  ) /
    2
  score[known] <- on_scale(pmin(pmax(score[known], ends[1] + inset), ends[2] - inset), scale, range)
  note <- if (any(distance == 0)) {
    glue(
      "{counted(sum(distance == 0), 'score')} of {metric} at ",
      "{listing(as_label(ends[is.finite(ends)]), 'or')} moved inward by ",
      "{format(inset, digits = 3)} for the {scale} scale."
    )
  }
  list(score = score, note = note)
}

# The logit is that of a score's place in its `range`.
on_scale <- function(score, scale, range = c(0, 1)) {
  if (is.null(scale)) {
    score
  } else if (scale == "logit") {
    qlogis((score - range[1]) / diff(range))
  } else {
    log(score)
  }
}

off_scale <- function(value, scale, range = c(0, 1)) {
  if (is.null(scale)) {
    value
  } else if (scale == "logit") {
    range[1] + diff(range) * plogis(value)
  } else {
    exp(value)
  }
}
