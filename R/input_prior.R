# The user's prior for the two SDs: text, or in R a function of both that gives their log density.

# Each family's parameters are the arguments after `sd`.
prior_families <- list(
  `half-normal` = function(sd, scale) dnorm(sd / scale, log = TRUE),
  `half-t` = function(sd, df, scale) dt(sd / scale, df, log = TRUE),
  `log-normal` = function(sd, median, log_sd) dlnorm(sd, log(median), log_sd, log = TRUE)
)

# For each metric, its prior or NULL. The names of the two SDs may stand where those of metrics do.
priors_of <- function(value, metrics) {
  sds <- names(value)
  if (length(sds) > 0 && all(sds %in% setdiff(c("train", "data"), metrics))) {
    value <- paste(sds, "~", value)
  }
  per_metric(value, "prior", metrics, check_prior)
}

# A prior is a list of its `text`, and of either the log densities `train` and `data`, of which one
# may be missing, or a `joint` one.
check_prior <- function(value, name) {
  if (is.function(value)) {
    return(list(text = "a function", joint = checked_density(value)))
  }
  if (!is.character(value) || length(value) == 0 || anyNA(value)) {
    refuse_prior(value)
  }
  terms <- trimws(unlist(strsplit(value, ";", fixed = TRUE)))
  prior <- do.call(c, lapply(terms[nzchar(terms)], prior_term))
  if (length(prior) == 0 || anyDuplicated(names(prior))) {
    refuse("`prior` must name train, data or both, and each once; got ", shown(value))
  }
  c(list(text = paste(terms[nzchar(terms)], collapse = "; ")), prior)
}

# A term without a name is for both SDs.
prior_term <- function(term) {
  pattern <- "^(?:(?:sd_)?(train|data) *~)? *(half|log)[-_ ]?(normal|t) *[(]([^()]*)[)]$"
  parts <- regmatches(tolower(term), regexec(pattern, tolower(term), perl = TRUE))[[1]]
  family <- prior_families[[paste0(parts[3], "-", parts[4])]]
  numbers <- suppressWarnings(as.numeric(strsplit(parts[5], ",", fixed = TRUE)[[1]]))
  if (
    is.null(family) ||
      length(numbers) != length(formals(family)) - 1 ||
      !all(is.finite(numbers) & numbers > 0)
  ) {
    refuse_prior(term)
  }
  density <- function(sd) do.call(family, c(list(sd), numbers))
  sds <- if (nzchar(parts[2])) parts[2] else c("train", "data")
  setNames(rep(list(density), length(sds)), sds)
}

refuse_prior <- function(value) {
  refuse(
    "Write `prior` like \"train ~ half-normal(0.01); data ~ half-t(3, 0.02)\". The families are ",
    "half-normal(scale), half-t(df, scale) and log-normal(median, log SD), with numbers ",
    "above 0; got ",
    shown(value)
  )
}

checked_density <- function(density) {
  function(train, data) {
    values <- tryCatch(density(train, data), error = conditionMessage)
    if (
      !is.numeric(values) || length(values) != length(train) || any(is.na(values) | values == Inf)
    ) {
      refuse(
        "A `prior` function must take vectors of training and data SDs, and give a log density ",
        "for each pair. ",
        if (is.character(values)) paste("It failed with:", values[1]) else "It gave something else."
      )
    }
    values
  }
}
