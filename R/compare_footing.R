# A model that lost the hard samples has a flattering mean. So before means are compared, each that
# lacks units is tied to a fuller one: it becomes that mean plus their difference on the units that
# both have. All contrasts and ranks are then those of one set of means, and cannot form a cycle.
#
# A mean that was tied gains `footing`: the position of its partner, and how many units they share.
on_one_footing <- function(means) {
  keys <- lapply(means, function(mean) mean$terms[[1]]$key)
  block <- vapply(means, function(mean) block_name(mean$terms[[1]]), "")
  for (members in split(seq_along(means), block)) {
    if (length(unique(unlist(keys[members]))) == min(lengths(keys[members]))) {
      next
    }
    scatter <- vapply(means[members], function(mean) var(mean$values), 1)
    members <- members[order(-lengths(keys[members]), scatter)]
    for (place in seq_along(members)[-1]) {
      partner <- best_partner(means, members[place], members[seq_len(place - 1)])
      if (!is.null(partner)) {
        means[[members[place]]] <- tied_to(means[[members[place]]], means[[partner]], partner)
      }
    }
  }
  means
}

# Which of the mean's units the other has too, and their differences there.
shared_units <- function(mean, other) {
  position <- match(mean$terms[[1]]$key, other$terms[[1]]$key)
  shared <- !is.na(position)
  list(
    key = mean$terms[[1]]$key[shared],
    gap = mean$values[shared] - other$values[position[shared]]
  )
}

# A mean with the very same units, or else the one that shares most and follows it most closely.
best_partner <- function(means, position, earlier) {
  gaps <- lapply(means[earlier], function(other) shared_units(means[[position]], other)$gap)
  count <- length(means[[position]]$values)
  twin <- earlier[lengths(gaps) == count & lengths(lapply(means[earlier], `[[`, "values")) == count]
  if (length(twin) > 0) {
    return(if (!is.null(means[[twin[1]]]$footing)) twin[1])
  }
  if (max(lengths(gaps)) >= max(2, count / 2 + 0.5)) {
    earlier[order(-lengths(gaps), vapply(gaps, var, 1))[1]]
  }
}

tied_to <- function(mean, other, partner) {
  shared <- shared_units(mean, other)
  gap <- unit_errors(shared$gap, mean$overlap)
  term <- other$terms[[1]]
  # Errors are kept apart from the units' own keys, which later partners are matched by.
  term$error_key <- c(error_keys(term), shared$key)
  term$key <- mean$terms[[1]]$key
  term$error <- c(term$error, gap$error)
  term$run <- c(term$run, gap$run)
  term$df <- min(term$df, gap$df)
  mean$terms[[1]] <- term
  mean$estimate <- other$estimate + base::mean(shared$gap)
  mean$footing <- list(partner = partner, shared = length(shared$key))
  mean
}

error_keys <- function(term) if (is.null(term$error_key)) term$key else term$error_key

# A model that has just one of the samples of the others at its amount is tied to one of them there.
# It cannot show how that gap varies, so the gap is taken to vary as the other's samples do.
with_lone_samples_tied <- function(means, candidates) {
  for (lone in which(candidates & lengths(lapply(means, `[[`, "only_sample")) > 0)) {
    mean <- means[[lone]]
    there <- vapply(
      means,
      function(other) {
        first <- other$terms[[1]]
        if (first$kind == "sample") other$values[match(mean$only_sample, first$key)] else NA
      },
      1
    )
    partner <- which.min(abs(there - mean$estimate))
    if (length(partner) > 0) {
      other <- means[[partner]]
      gap <- c(list(kind = "sample", block = -lone, key = seq_along(other$values)))
      gap <- c(gap, unit_errors(other$values, 0))
      gap$error <- gap$run
      mean$estimate <- other$estimate + mean$estimate - there[partner]
      mean$terms <- c(mean$terms, other$terms[1], list(gap))
      mean$footing <- list(partner = partner, shared = 1)
      means[[lone]] <- mean
    }
  }
  means
}

is_tied <- function(means) lengths(lapply(means, `[[`, "footing")) > 0

estimates_of <- function(means) vapply(means, `[[`, 1, "estimate")

# Each cell's mean as its slice has it. That of a baseline is the last slice's.
footed_means <- function(view) {
  means <- view$means
  for (slice in view$slices) {
    means[slice$cells] <- slice$means
  }
  means
}
