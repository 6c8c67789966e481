#' Methods for the result of analyze()
#'
#' `print()` gives the findings of the report's first page, and `summary()` all findings with the
#' headline estimates. `tidy()` gives one table, `confint()` a matrix of limits, `plot()` a quick
#' look at one quantity, and `as_draws_df()` posterior draws for the posterior package.
#'
#' @param x,object A result of [analyze()]. `tidy()` takes any varsplit result.
#' @param table The name of a table in the result. The default is its first.
#' @param conf.int Whether to name the limits as broom does: `conf.low` and `conf.high`.
#' @param parm,quantity One of `"mean"`, `"var_data"`, `"var_train"`, `"var_total"` and
#'   `"data_share"`. `confint()` takes several, and all by default. A table with test items also
#'   has `"var_test"`, by the method `"moment"` alone.
#' @param level Must be the level that was given to [analyze()].
#' @param method A method in the table `estimates`, such as `"moment"`, `"reml"`, `"bayes"` or
#'   `"bayes_pooled"`. The Bayesian ones have draws.
#' @param metric The metric to plot. The default is the first.
#' @param ... Ignored.
#' @return `tidy()` returns a data frame, `confint()` a matrix and `as_draws_df()` a `draws_df`
#'   whose variables are named like `var_data[f1,Standard,3]`.
#' @examples
#' fit <- analyze(subset(example_runs(), model == "Standard"), metrics = "f1", pooled = FALSE)
#' summary(fit)
#' head(tidy(fit))
#' confint(fit, "var_train", method = "reml")
#' plot(fit, "data_share")
#' posterior::summarise_draws(as_draws_df(fit), "median")
#' @name varsplit_analysis
NULL

# nolint start: object_name_linter.
#' @rdname varsplit_analysis
#' @export
tidy.varsplit_result <- function(x, table = names(x)[1], conf.int = FALSE, ...) {
  rows <- x[[match_name(table, names(x), "table", "table")]]
  if (check_flag(conf.int, "conf.int")) {
    limits <- match(c("lower", "upper"), names(rows), nomatch = 0)
    names(rows)[limits] <- c("conf.low", "conf.high")[limits > 0]
  }
  rows
}
# nolint end

#' @rdname varsplit_analysis
#' @export
summary.varsplit_analysis <- function(object, ...) {
  long <- unscaled(object, "headline")
  wide <- long[long$quantity == "mean", c(attr(object, "about")$by, "metric", "model", "amount")]
  for (quantity in unique(long$quantity)) {
    rows <- long[long$quantity == quantity, ]
    if (nrow(rows) < nrow(wide)) {
      rows <- rows[match(cell_keys(wide, object), cell_keys(rows, object)), ]
    }
    wide[[quantity]] <- each_row(rows, function(row) {
      if (is.na(row$estimate)) "" else with_interval(row)
    })
  }
  rownames(wide) <- NULL
  text <- object$findings$text
  structure(
    list(
      findings = split(text, factor(analysis_names(object$findings, object), exclude = NULL)),
      estimates = Filter(function(column) !all(is.na(column)), wide)
    ),
    class = "varsplit_summary"
  )
}

#' @export
print.varsplit_summary <- function(x, ...) {
  for (part in order(!is.na(names(x$findings)))) {
    name <- names(x$findings)[part]
    writeLines(c(
      if (is.na(name)) "Design" else name,
      strwrap(x$findings[[part]], indent = 2, exdent = 4),
      ""
    ))
  }
  print(x$estimates, right = FALSE, row.names = FALSE)
  invisible(x)
}

# "metric,group,model,amount" for each row, without the roles that a row lacks.
cell_keys <- function(table, result) {
  labels <- lapply(table[c("metric", attr(result, "about")$by, "model", "amount")], as_label)
  Reduce(function(key, label) ifelse(is.na(label), key, paste0(key, ",", label)), labels)
}

#' @rdname varsplit_analysis
#' @export
confint.varsplit_analysis <- function(object, parm = NULL, level = NULL, method = "bayes", ...) {
  fitted <- attr(object, "about")$settings$level
  if (!is.null(level) && !isTRUE(all.equal(level, fitted))) {
    refuse(glue(
      "This result has intervals at the level {fitted}. Give another `level` to analyze()."
    ))
  }
  rows <- object$estimates
  known <- unique(rows$quantity)
  parm <- if (is.null(parm)) known else match_names(parm, known, "parm", "parameter")
  if (identical(parm, "var_test")) {
    method <- "moment"
  }
  rows <- rows[
    rows$method == check_choice(method, "method", unique(rows$method)) & rows$quantity %in% parm,
  ]
  matrix(
    c(rows$lower, rows$upper),
    ncol = 2,
    dimnames = list(
      paste0(rows$quantity, "[", cell_keys(rows, object), "]"),
      paste(format(50 * (1 + c(-1, 1) * fitted), trim = TRUE), "%")
    )
  )
}

#' @rdname varsplit_analysis
#' @export
as_draws_df.varsplit_analysis <- function(x, method = "bayes", ...) {
  stacked <- stacked_draws(x, method)
  if (length(stacked$rows) == 0) {
    drawn <- methods_with_draws(x)
    refuse(
      glue("This result has no {method} draws"),
      if (length(drawn) > 0) paste(", only those of", listing(drawn)),
      ". Where a Bayesian method has none, the notes in its estimates say why."
    )
  }
  names <- paste0(rep(quantities, each = length(stacked$keys)), "[", stacked$keys, "]")
  draws <- array(stacked$draws, c(draws_per_chain, chains, length(names)), list(NULL, NULL, names))
  posterior::as_draws_df(draws[,, !is.na(draws[1, 1, ]), drop = FALSE])
}
