# A slice holds the cells compared at one amount, best mean first. A baseline is in every slice.
slices_of <- function(view) {
  amounts <- view$amounts[view$amounts %in% view$labels$amount]
  if (length(amounts) == 0) {
    amounts <- view$labels$amount[1]
  }
  cells <- view$sums$cells
  slices <- lapply(amounts, function(amount) {
    members <- which((view$labels$amount %in% amount | is.na(view$labels$amount)) & cells$runs > 0)
    list(amount = amount, cells = members[order(-view$direction * cells$mean[members])])
  })
  Filter(function(slice) length(slice$cells) > 0, slices)
}

pair_contrasts <- function(view, amount, first, second, family = NULL) {
  combined <- differences(view$units, first, second)
  if (is.null(family)) {
    family <- max(1, sum(!is.na(combined$se)))
  }
  interval <- simultaneous(combined, view$level, family)
  cells <- view$sums$cells
  one_sample <- cells$samples == 1 & any(cells$samples > 1)
  note <- add_note(rep(NA, length(first)), is.na(combined$se), "a single run has no interval")
  note <- add_note(note, combined$se == 0, "no scatter was seen in this difference")
  note <- add_note(note, combined$unpaired > 0, paste("on the", combined$pairs, "shared samples"))
  note <- add_note(
    note,
    is.na(combined$unpaired) & combined$pairs > 0,
    paste("only", counted(combined$pairs, "sample"), "shared")
  )
  note <- add_note(
    note,
    (one_sample[first] | one_sample[second]) & !is.na(combined$se),
    "holds for the one sample of a model with fixed data"
  )
  table_of(
    first = first,
    second = second,
    amount = amount,
    model = view$labels$model[first],
    versus = view$labels$model[second],
    interval,
    test = ifelse(combined$pairs > 0 & !is.na(combined$unpaired), "paired", "welch"),
    verdict = verdict_of(interval, view$direction, view$margin),
    note = note,
    combined[c("se", "df")]
  )
}

# All pairs at one amount, the better mean first. They form one family.
all_pairs <- function(view, slice) {
  if (length(slice$cells) < 2) {
    return(NULL)
  }
  pairs <- utils::combn(slice$cells, 2)
  pair_contrasts(view, slice$amount, pairs[1, ], pairs[2, ])
}

# The contrasts that the user asked to see. The best model is chosen by the data, so its
# contrasts keep the adjustment for all pairs; a reference is chosen beforehand and needs less.
chosen_contrasts <- function(view, slice, pairs) {
  if (is.null(pairs) || (view$compare == "all" && is.null(view$reference))) {
    return(pairs)
  }
  if (is.null(view$reference)) {
    return(pair_contrasts(
      view,
      slice$amount,
      slice$cells[-1],
      rep(slice$cells[1], length(slice$cells) - 1),
      family = max(1, sum(!is.na(pairs$lower)))
    ))
  }
  anchor <- view$labels$model[slice$cells] == view$reference
  if (any(anchor)) {
    pair_contrasts(view, slice$amount, slice$cells[!anchor], rep(slice$cells[anchor], sum(!anchor)))
  }
}

# Each named contrast at every amount where all its models ran. Its amounts form one family.
named_contrasts <- function(view) {
  stack_tables(Map(
    function(weights, name) {
      rows <- stack_tables(lapply(view$slices, function(slice) {
        cells <- slice$cells[match(names(weights), view$labels$model[slice$cells])]
        if (!anyNA(cells)) {
          amount <- if (all(is.na(view$labels$amount[cells]))) NA else slice$amount
          table_of(amount = amount, combine(view$units, cells, weights))
        }
      }))
      if (is.null(rows)) {
        return(table_of(
          contrast = name,
          amount = NA,
          estimate = NA,
          lower = NA,
          upper = NA,
          level = view$level,
          p_adjusted = NA,
          verdict = "undecided",
          note = "its models share no amount"
        ))
      }
      rows <- rows[!duplicated(rows$amount), ]
      interval <- simultaneous(rows, view$level)
      table_of(
        contrast = name,
        amount = rows$amount,
        interval,
        verdict = verdict_of(interval, view$direction, view$margin),
        note = ifelse(is.na(rows$se), "a single run has no interval", NA)
      )
    },
    view$contrasts,
    names(view$contrasts)
  ))
}
