# Messages put argument names in backticks, which the command line shows as options, and the
# user's own text in double quotes.
refuse <- function(...) {
  stop(errorCondition(paste0(...), class = "varsplit_input_error", call = NULL))
}

check_number <- function(value, name, lowest = -Inf, highest = Inf, whole = FALSE) {
  valid <- is.numeric(value) &&
    length(value) == 1 &&
    is.finite(value) &&
    all(value >= lowest, value <= highest, !whole || value == round(value))
  if (!valid) {
    range <- if (is.finite(highest)) {
      paste(" from", as_label(lowest), "to", as_label(highest))
    } else if (is.finite(lowest)) {
      paste(" of at least", as_label(lowest))
    }
    refuse("`", name, "` must be a ", if (whole) "whole ", "number", range, "; got ", shown(value))
  }
  value
}

check_positive <- function(value, name) {
  if (check_number(value, name) <= 0) {
    refuse("`", name, "` must be above 0; got ", shown(value))
  }
  value
}

check_choice <- function(value, name, choices) {
  if (length(value) != 1 || !value %in% choices) {
    refuse("`", name, "` must be ", listing(quoted(choices), "or"), "; got ", shown(value))
  }
  value
}

check_flag <- function(value, name) {
  if (!isTRUE(value) && !isFALSE(value)) {
    refuse("`", name, "` must be true or false; got ", shown(value))
  }
  value
}

check_level <- function(level) check_number(level, "level", 0.5, 0.999)

check_seed <- function(seed) check_number(seed, "seed", 0, .Machine$integer.max, whole = TRUE)

shown <- function(value) {
  if (!is.atomic(value) || length(value) == 0) {
    return(paste0(if (length(value) == 0) "nothing" else paste("a", class(value)[1]), "."))
  }
  paste0(listing(if (is.character(value)) quoted(value) else as.character(value)), ".")
}

# One value for all metrics, or values named by metric, as a list with an entry for each metric.
per_metric <- function(value, name, metrics, check) {
  settings <- setNames(vector("list", length(metrics)), metrics)
  if (length(value) == 0) {
    return(settings)
  }
  if (is.null(names(value))) {
    settings[] <- list(check(value, name))
  } else {
    named <- vapply(names(value), match_name, "", known = metrics, argument = name, noun = "metric")
    settings[named] <- lapply(value, check, name)
  }
  settings
}
