# Sentences about which model is better. Each is computed from one view's result tables.

view_findings <- function(tables, pairs, view) {
  focus <- tables$analyses$focus
  ranks <- tables$ranks[tables$ranks$amount %in% focus, ]
  variance <- c(
    share_sentence(tables$headline),
    scatter_sentence(ranks$cell[1], tables$headline, view)
  )
  footing <- footing_sentence(ranks, tables$headline, view)
  # Page one needs it only if it concerns the leader, the runner-up or the best raw mean.
  raw <- view$sums$cells$mean[ranks$cell]
  in_front <- c(which.max(view$direction * raw), seq_len(min(2, nrow(ranks))))
  decisive <- any(is_tied(slice_at(view, focus)$means)[in_front])
  findings_table(list(
    winner = c(
      winner_sentence(ranks, tables$headline, pairs, view),
      fixed_winner_sentence(tables$item_standings, focus, view),
      lead_sentence(tables$ranks, focus, view),
      if (decisive) footing
    ),
    single_run = single_run_sentence(ranks, view),
    variance = c(
      variance[seq_along(variance) == 1],
      test_variance_sentence(ranks$cell[1], tables$headline, view)
    ),
    scatter = variance[-1],
    collapse = collapse_sentence(tables$checks, view),
    stability = stability_sentence(tables$sd_ratios, ranks, view),
    prior = prior_sentence(tables$prior_changes, view),
    named = named_sentences(tables$named_contrasts, view),
    target = target_sentence(tables$targets, view),
    next_run = next_run_sentence(tables$predictions[ranks$cell[1], ], view),
    contrasts = c(contrasts_sentence(tables$contrasts, view), if (!decisive) footing),
    effects = effects_sentence(tables$effects, view),
    efficiency = c(gains_sentence(tables$gains, view), crossings_sentence(tables$crossings, view)),
    disagreement = disagreement_sentence(tables$disagreements, view),
    advice = advice_sentence(tables$advice, view),
    pooled = pooled_sentence(tables$pooled_cells, tables$pooled_parameters, view)
  ))
}

# Starts a sentence with its amount. `named` says that `rest` starts with a user's label.
opening <- function(amount, column, rest, named = FALSE) {
  if (!is.na(amount)) {
    glue("At {amount_name(amount, column)}, {rest}")
  } else if (named) {
    rest
  } else {
    capitalised(rest)
  }
}

mean_text <- function(cell, headline, view) {
  row <- headline[headline$cell == cell & headline$quantity == "mean", ]
  text <- with_interval(row)
  if (is.null(view$scale)) {
    return(text)
  }
  original <- with_interval(row, function(value) off_scale(value, view$scale, view$range))
  glue("{text}, or {original} as {view$metric}")
}

winner_sentence <- function(ranks, headline, pairs, view) {
  leader <- ranks[1, ]
  mean <- mean_text(leader$cell, headline, view)
  leader_pairs <- pairs[pairs$amount %in% leader$amount & pairs$first == leader$cell, ]
  rest <- if (nrow(ranks) == 1) {
    paste0("the mean", if (!is.na(leader$model)) glue(" of {leader$model}"), glue(" is {mean}."))
  } else if (leader$standing == "best") {
    gap <- leader_pairs[1, ]
    gap[c("estimate", "lower", "upper")] <- c(abs(gap$estimate), sort(abs(c(gap$lower, gap$upper))))
    margin <- if (gap$verdict == "equivalent") ", which is within the margin"
    glue(
      "{leader$model} is best, with a mean of {mean}. ",
      "It leads {gap$versus} by {with_interval(gap)}{margin}."
    )
  } else {
    no_winner_text(ranks, mean, leader_pairs, view)
  }
  paste(
    c(
      opening(leader$amount, view$amount_column, rest, named = leader$standing == "best"),
      if (nrow(view$labels) > 1) {
        direction_sentence(view$direction, view$direction_source)
      }
    ),
    collapse = " "
  )
}

direction_sentence <- function(direction, source) {
  side <- if (direction > 0) "Higher" else "Lower"
  switch(
    source,
    given = glue("{side} is better."),
    named = glue("{side} is better, going by the metric's name."),
    assumed = glue("{side} is better, by default: the metric's name does not say.")
  )
}

# Where a model lacks runs that others have, its own mean is not the one that it is ranked by.
footing_sentence <- function(ranks, headline, view) {
  slice <- slice_at(view, ranks$amount[1])
  tied <- ranks[is_tied(slice$means), ]
  if (nrow(tied) > 0) {
    raw <- headline[headline$cell == tied$cell[1] & headline$quantity == "mean", ]
    means <- to_precision(c(tied$mean[1], raw$estimate), raw$upper - raw$estimate)
    unit <- unit_nouns(view$sums$cells[tied$cell[1], ], slice$means[is_tied(slice$means)][1])
    glue(
      "{listing(tied$model, most = 3)} {if (nrow(tied) == 1) 'lacks' else 'lack'} {unit}s that ",
      "others have, so models are compared on those that they share. That puts {tied$model[1]} ",
      "at {means[1]}, where its own runs average {means[2]}."
    )
  }
}

no_winner_text <- function(ranks, mean, leader_pairs, view) {
  lone <- ranks$model[ranks$standing == "unranked"]
  close <- leader_pairs$versus[
    verdict_of(leader_pairs, view$direction) != "better" & !leader_pairs$versus %in% lone
  ]
  joint <- if (sum(ranks$rank == 1) > 1) "joint "
  best <- if (view$direction > 0) "highest" else "lowest"
  caveat <- if (length(close) > 0 && ranks$standing[1] != "unranked") {
    glue(", but cannot be told from {listing(close, 'or', most = 3)}")
  }
  unranked <- if (length(lone) > 0) glue(" A single run cannot be ranked: {listing(lone)}.")
  raw <- view$direction * view$sums$cells$mean[ranks$cell]
  first <- if (max(raw) - raw[1] > 16 * .Machine$double.eps * max(abs(raw))) {
    glue("comes {joint}first, with a mean of {mean}")
  } else {
    glue("has the {joint}{best} mean, {mean}")
  }
  glue("there is no clear winner. {ranks$model[1]} {first}{caveat}.{unranked}")
}

lead_sentence <- function(ranks, focus, view) {
  ranks <- ranks[
    !ranks$amount %in% focus & ranks$amount %in% ranks$amount[duplicated(ranks$amount)],
  ]
  if (nrow(ranks) == 0) {
    return(NULL)
  }
  amounts <- function(these) amounts_named(unique(these), view$amounts, view$amount_column)
  best <- ranks[ranks$standing == "best", ]
  open <- setdiff(ranks$amount, best$amount)
  parts <- c(
    vapply(
      unique(best$model),
      function(model) {
        paste(model, "is best at", amounts(best$amount[best$model == model]))
      },
      ""
    ),
    if (length(open) > 0) paste("no model clearly wins at", amounts(open))
  )
  paste0("Elsewhere, ", paste(parts, collapse = "; "), ".")
}

single_run_sentence <- function(ranks, view) {
  wrong <- ranks$p_wrong_pick[!is.na(ranks$p_wrong_pick)]
  if (length(wrong) > 0) {
    once <- if (any(view$sums$cells$overlap > 0)) "A single fold" else "Training each model once"
    glue(
      "{once}{at_amount(ranks$amount[1], view$amount_column)} would pick ",
      "the wrong one {percent(max(wrong[1], 1 / rank_draws))} of the time."
    )
  }
}

next_run_sentence <- function(row, view) {
  if (!is.na(row$lower)) {
    run <- if (view$sums$cells$overlap[row$cell] > 0) "fold" else "run"
    glue(
      "The next {run} of {cell_name(row, view$amount_column)} should score {with_interval(row)}."
    )
  }
}

contrasts_sentence <- function(contrasts, view) {
  if (NROW(contrasts) == 0) {
    return(NULL)
  }
  count <- function(verdicts) sum(contrasts$verdict %in% verdicts)
  paste0(
    "Of ",
    counted(nrow(contrasts), "contrast"),
    if (!is.null(view$reference)) paste(" with", view$reference),
    glue(": {whole_number(count(c('better', 'worse')))} with a clear difference, "),
    if (!is.null(view$margin)) {
      paste0(whole_number(count("equivalent")), " equivalent within ", as_label(view$margin), ", ")
    },
    whole_number(count("undecided")),
    " undecided."
  )
}

named_sentences <- function(contrasts, view) {
  vapply(
    unique(contrasts$contrast),
    function(name) {
      rows <- contrasts[contrasts$contrast == name, ]
      last <- rows[nrow(rows), ]
      if (is.na(last$estimate)) {
        return(paste0("Contrast ", quoted(name), " has no estimate: ", last$note, "."))
      }
      clear <- sum(verdict_of(rows, 1) != "undecided")
      paste0(
        glue(
          "Contrast {quoted(name)} is ",
          "{with_interval(last)}{at_amount(last$amount, view$amount_column)}"
        ),
        if (nrow(rows) > 1) {
          paste0(", and clearly not 0 at ", clear, " of ", nrow(rows), " amounts")
        },
        "."
      )
    },
    ""
  )
}

effects_sentence <- function(effects, view) {
  effects <- effects[effects$term != "grand_mean", ]
  if (NROW(effects) == 0) {
    return(NULL)
  }
  clear <- verdict_of(effects, 1) != "undecided"
  parts <- vapply(
    unique(effects$term),
    function(term) {
      in_term <- effects$term == term
      paste(sum(clear[in_term]), "of", whole_number(sum(in_term)), term, "effects")
    },
    ""
  )
  paste0(
    "Clearly not 0: ",
    listing(parts),
    if (!is.na(effects$note[1])) paste0(" (", effects$note[1], ")"),
    ".",
    if (any(clear & effects$term == "interaction")) {
      " The gaps between models change with the amount."
    }
  )
}

gains_sentence <- function(gains, view) {
  if (NROW(gains) == 0) {
    return(NULL)
  }
  last <- gains[!duplicated(gains$model, fromLast = TRUE), ]
  rising <- last$model[last$verdict == "better"]
  worse <- sum(gains$verdict == "worse")
  # Labels that do not say which is more cannot show what more data does.
  step <- if (has_own_order(view$amounts)) "More data" else "Going to the table's next amount"
  paste0(
    glue(
      "{step} clearly helps in {whole_number(sum(gains$verdict == 'better'))} of ",
      "{counted(nrow(gains), 'step')}"
    ),
    if (worse > 0) paste(" and hurts in", worse),
    ".",
    if (length(rising) > 0 && nrow(last) > 1) {
      paste0(" Still gaining at the last step: ", listing(rising), ".")
    }
  )
}

amount_interval <- function(row) {
  text <- as_label(signif(c(row$estimate, row$lower, row$upper), 3))
  paste0(
    text[1],
    " (",
    if (is.na(row$upper)) paste(text[2], "or more") else paste(text[2], "to", text[3]),
    ")"
  )
}

crossings_sentence <- function(crossings, view) {
  crossings <- crossings[is.na(crossings$note), ]
  if (NROW(crossings) > 0) {
    crossings <- crossings[order(-crossings$estimate), ]
    paste0(
      glue("Curves clearly cross {counted(nrow(crossings), 'time')}. "),
      if (nrow(crossings) > 1) "At the last crossing, ",
      glue(
        "{crossings$model[1]} overtakes {crossings$overtakes[1]} at {view$amount_column} ",
        "{amount_interval(crossings[1, ])}."
      )
    )
  }
}

target_sentence <- function(targets, view) {
  if (NROW(targets) == 0) {
    return(NULL)
  }
  goal <- paste("target of", as_label(view$target))
  reached <- targets[!is.na(targets$estimate), ]
  if (nrow(reached) == 0) {
    return(paste0("No model's mean reaches the ", goal, " within the amounts that were run."))
  }
  first <- reached[reached$estimate == min(reached$estimate), ]
  paste0(
    glue("The {goal} is reached"),
    if (nrow(targets) > 1) {
      glue(" by {nrow(reached)} of {nrow(targets)} models, first by {listing(first$model)},")
    },
    glue(" at {view$amount_column} "),
    if (first$estimate[1] == min(view$labels$amount[view$labels$model %in% first$model[1]])) {
      paste0(as_label(first$estimate[1]), ", the least that was run")
    } else {
      amount_interval(first[1, ])
    },
    "."
  )
}
