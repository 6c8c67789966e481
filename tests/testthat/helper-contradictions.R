# A random table with random options, as the arguments of analyze().
random_study <- function() {
  pick <- function(...) list(...)[[sample.int(...length(), 1)]]
  chance <- function(p) runif(1) < p
  models <- LETTERS[seq_len(pick(2, 2, 3, 5))]
  samples <- pick(1, 3, 6, 10)
  runs <- simulated_runs(
    setNames(rnorm(length(models), sd = pick(0, 1, 3)), models),
    amounts = seq_len(pick(1, 1, 3)),
    samples = samples,
    inits = if (samples == 1) 5 else pick(1, 2, 4),
    sd_data = pick(0.3, 3),
    shared = pick(0, 0.9, 1)
  )
  runs$y <- runs$y + pick(0, 1) * runs$amount * (runs$model == "B") + pick(0, 2) * runs$init
  runs <- with_seed_effect(runs, pick(0, 1))
  hard <- rank(tapply(runs$y, runs$sample, mean))[runs$sample] <= pick(0, 0.3, 0.9) * samples
  runs$y[hard & runs$model == "B" | runif(nrow(runs)) < pick(0, 0.1, 0.3)] <- NA
  if (chance(0.3)) {
    size <- pick(1, 4, 9)
    runs <- rbind(
      runs,
      data.frame(init = 1:size, sample = NA, amount = NA, model = "Z", y = rnorm(size, rnorm(1)))
    )
    models <- c(models, "Z")
  }
  runs$y <- round(runs$y, pick(0, 6, 6))
  if (samples > 1 && chance(0.2)) {
    names(runs)[names(runs) == "sample"] <- "fold"
  }
  study <- list(
    runs = runs,
    metrics = "y",
    pooled = FALSE,
    shared_samples = chance(0.8),
    shared_inits = chance(0.7),
    compare = pick("all", "all", "best"),
    reference = if (chance(0.3)) sample(models, 1),
    margin = if (chance(0.2)) 2,
    contrasts = if (chance(0.3)) list(gap = c(A = 1, B = -1))
  )
  replace(study, pick("lower_is_better", "higher_is_better"), "y")
}

# The rules that a result breaks. Each is judged from its published tables and sentences alone.
contradictions <- function(fit) {
  sign <- if (fit$analyses$lower_is_better) -1 else 1
  pairs <- fit$contrasts
  pairs$clear <- !is.na(pairs$lower) & (pairs$lower > 0 | pairs$upper < 0)
  ahead <- sign * pairs$estimate > 0
  pairs$winner <- ifelse(ahead, pairs$model, pairs$versus)
  pairs$loser <- ifelse(ahead, pairs$versus, pairs$model)
  pairs$p_reversed <- ifelse(ahead, 1 - pairs$p_better, pairs$p_better)
  side <- ifelse(pairs$clear, ifelse(ahead, "better", "worse"), "undecided")
  named <- fit$named_contrasts
  twins <- merge(named, pairs[paste(pairs$winner, pairs$loser) %in% c("A B", "B A"), ], "amount")
  rules <- c(
    verdict = all(pairs$verdict == side | pairs$verdict == "equivalent"),
    p_value = identical(pairs$clear, pairs$p_adjusted < 0.1 & !is.na(pairs$p_adjusted)),
    posterior = all(pairs$p_reversed <= ifelse(pairs$clear, 0.05, 0.5), na.rm = TRUE),
    named_contrast = identical(twins$p_adjusted.x, twins$p_adjusted.y),
    rank_rules(fit$ranks, pairs, attr(fit, "about")$settings),
    sentence_rules(fit, pairs, sign)
  )
  names(rules)[!rules %in% TRUE]
}

rank_rules <- function(ranks, pairs, settings) {
  row_of <- function(model) {
    ranks[match(paste(pairs$amount, model), paste(ranks$amount, ranks$model)), ]
  }
  winner <- row_of(pairs$winner)
  loser <- row_of(pairs$loser)
  count <- function(model) {
    c(table(factor(paste(pairs$amount, model)[pairs$clear], paste(ranks$amount, ranks$model))))
  }
  rivals <- ave(ranks$rank, paste(ranks$amount), FUN = length) - 1
  beats_all <- count(pairs$winner) == rivals & rivals > 0
  all_shown <- settings$compare == "all" && is.null(settings$reference)
  chances <- tapply(ranks$p_best_mean, paste(ranks$amount), sum, na.rm = TRUE)
  c(
    means = isTRUE(all.equal(row_of(pairs$model)$mean - row_of(pairs$versus)$mean, pairs$estimate)),
    order = all((winner$rank < loser$rank)[pairs$clear]),
    behind = all(loser$standing[pairs$clear] == "behind"),
    best = all(pairs$clear[winner$standing == "best"], loser$standing != "best"),
    beats_all = all(ranks$standing[beats_all] == "best"),
    beaten = !all_shown || all(count(pairs$loser)[ranks$standing == "behind"] > 0),
    # To be best a model must beat this rival too.
    chance = all((loser$p_best_mean <= pairs$p_reversed + 1e-9)[pairs$estimate != 0], na.rm = TRUE),
    chances = all(abs(chances - round(chances)) < 1e-9)
  )
}

sentence_rules <- function(fit, pairs, sign) {
  text <- paste(fit$findings$text, collapse = " ")
  found <- function(pattern) regmatches(text, gregexpr(pattern, text, perl = TRUE))[[1]]
  models_in <- function(pattern) unlist(strsplit(found(pattern), "[^A-Z]+"))
  best <- fit$ranks[fit$ranks$standing == "best", ]
  at_focus <- function(rows) rows[rows$amount %in% c(fit$analyses$focus, NA), ]
  leader <- at_focus(fit$ranks)$model[1]
  led <- at_focus(pairs[pairs$model == leader | pairs$versus == leader, ])
  means <- at_focus(fit$headline[fit$headline$quantity == "mean", ])
  top <- models_in("[A-Z](?= has the (joint )?(highest|lowest) mean)")
  behind <- "\\b[A-Z](, [A-Z])*( and ([A-Z]|\\d+ more))?(?= (is|are) clearly behind"
  always <- models_in(paste0(behind, " at every amount)"))
  behind <- paste0(behind, ")")
  contested <- fit$ranks$amount %in% fit$ranks$amount[duplicated(fit$ranks$amount)]
  shortfall <- max(sign * means$estimate, na.rm = TRUE) - sign * means$estimate
  c(
    winner_named = setequal(models_in("[A-Z](?= is best, with)"), at_focus(best)$model),
    winners_elsewhere = setequal(
      models_in("[A-Z](?= is best at)"),
      best$model[!best$amount %in% fit$analyses$focus]
    ),
    not_told_apart = !any(led$loser[led$clear] %in% models_in("(?<=be told from )[^.]+")),
    top_mean = all(shortfall[means$model %in% top] < 1e-9),
    direction = length(found(if (sign > 0) "Lower is better" else "Higher is better")) == 0,
    behind_named = all(
      models_in(behind) %in%
        at_focus(fit$ranks[fit$ranks$standing == "behind", ])$model
    ),
    always_behind = all(
      fit$ranks$standing[fit$ranks$model %in% always & contested] == "behind"
    ),
    never_won = length(found("no clear winner at any amount")) == 0 || nrow(best) == 0,
    overview = fit$overview$model == leader &&
      (fit$overview$standing == "best") == isTRUE(nrow(at_focus(best)) > 0)
  )
}
