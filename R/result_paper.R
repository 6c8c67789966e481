#' A results table and a methods paragraph for your own paper
#'
#' `results_table()` gives one table for each metric: every model's mean, interval and standing at
#' the amount of the report's first page, in the metric's own unit. Over more than 10 data sets,
#' it gives the mean ranks. `methods_text()` describes the analysis, and cites the methods that it
#' used. Both print as they are in a knitr document.
#'
#' @param result A result of [analyze()].
#' @param format `"markdown"`, `"latex"` (which needs the package booktabs) or `"typst"`.
#' @param metric The names of the metrics. The default is all.
#' @return One string, of class `varsplit_text`.
#' @examples
#' fit <- analyze(example_runs(), metrics = "f1", pooled = FALSE, shared_inits = FALSE)
#' results_table(fit, "latex")
#' methods_text(fit)
#' @export
results_table <- function(result, format = "markdown", metric = NULL) {
  check_analysis(result)
  markup <- table_markups[[check_choice(format, "format", names(table_markups))]]
  known <- unique(result$analyses$metric)
  metrics <- if (is.null(metric)) known else match_names(metric, known, "metric", "metric")
  tables <- vapply(metrics, function(metric) marked_up(standings_text(result, metric), markup), "")
  structure(paste(tables, collapse = "\n\n"), class = "varsplit_text")
}

check_analysis <- function(result) {
  if (!inherits(result, "varsplit_analysis")) {
    refuse("`result` must come from analyze().")
  }
}

#' @export
print.varsplit_text <- function(x, ...) {
  writeLines(x)
  invisible(x)
}

# Both texts, for the result folder, from which Python gives them without R.
paper_texts <- function(result) {
  if (inherits(result, "varsplit_analysis")) {
    metrics <- setNames(nm = unique(result$analyses$metric))
    list(
      tables = lapply(metrics, function(metric) {
        lapply(table_markups, marked_up, table = standings_text(result, metric))
      }),
      methods = unclass(methods_text(result))
    )
  }
}

# One metric's table as plain text: its caption and its columns.
standings_text <- function(result, metric) {
  about <- attr(result, "about")
  analyses <- result$analyses[result$analyses$metric == metric, ]
  overall <- metric %in% summed_up_metrics(result)
  rows <- if (overall) overall_at_focus(result, metric) else focus_standings(result, analyses)
  rows$estimate <- if (overall) rows$mean_rank else rows$estimate
  texts <- lapply(seq_len(nrow(rows)), function(row) {
    interval_parts(c(rows$estimate[row], rows$lower[row], rows$upper[row]))
  })
  standing <- c(best = "best", contender = "contender", behind = "behind", unranked = "")
  shared <- grepl("where both ran", paste0("", rows[["note"]]), fixed = TRUE)
  several <- length(unique(rows$amount)) > 1
  columns <- c(
    if (!overall) lapply(rows[about$by], as_label),
    if (several) setNames(list(as_label(rows$amount)), about$columns$amount),
    list(Model = rows$model),
    setNames(
      list(vapply(texts, `[`, "", 1), vapply(texts, `[`, "", 2)),
      c(
        if (overall) "Mean rank" else "Mean",
        paste(level_percent(about$settings$level), "interval")
      )
    ),
    list(Standing = paste0(standing[rows$standing], ifelse(shared, " (on shared runs)", "")))
  )
  columns <- lapply(columns, function(text) replace(text, is.na(text), ""))
  numeric <- seq_along(columns) %in% (length(columns) - 1:2)
  kept <- vapply(columns, function(text) any(nzchar(text)), TRUE)
  list(
    columns = columns[kept],
    numeric = numeric[kept],
    caption = paste0(
      metric,
      if (!several) at_amount(rows$amount[1], about$columns$amount),
      if (overall) glue(" over {whole_number(max(rows$data_sets))} data sets"),
      if (analyses$lower_is_better[1]) " (lower is better)." else " (higher is better).",
      if (!overall && !is.null(about$settings$scale[[metric]])) {
        glue(" Means are taken{on_scale_text(about$settings$scale[[metric]])}.")
      },
      if (any(rows$standing != "unranked")) {
        paste(
          " A model is best if it clearly beats every other, behind if another clearly beats it,",
          "and otherwise a contender."
        )
      }
    )
  )
}

# The ranks of these analyses at their focus, each with its model's own mean and interval.
focus_standings <- function(result, analyses) {
  ranks <- result$ranks
  analysis <- match(analysis_names(ranks, result), analysis_names(analyses, result))
  focus <- analyses$focus[analysis]
  ranks <- ranks[!is.na(analysis) & (is.na(focus) | ranks$amount == focus), ]
  means <- unscaled(result, "headline")
  means <- means[means$quantity == "mean", ]
  row <- match(cell_keys(ranks, result), cell_keys(means, result))
  baseline <- match(cell_keys(replace(ranks, "amount", NA), result), cell_keys(means, result))
  cbind(ranks, means[ifelse(is.na(row), baseline, row), c("estimate", "lower", "upper")])
}

marked_up <- function(table, markup) {
  plain <- function(text) markup$escape(gsub("[[:cntrl:]]+", " ", text))
  cells <- Map(
    function(text, numeric) if (numeric) markup$minus(plain(text)) else plain(text),
    table$columns,
    table$numeric
  )
  lines <- markup$lines(
    caption = plain(table$caption),
    header = paste(plain(names(cells)), collapse = markup$between),
    rows = do.call(paste, c(unname(cells), sep = markup$between)),
    numeric = table$numeric
  )
  paste(lines, collapse = "\n")
}

true_minus <- function(text) gsub("-", "\u2212", text, fixed = TRUE)

latex_words <- c(
  "\\" = "textbackslash",
  "~" = "textasciitilde",
  "^" = "textasciicircum",
  "<" = "textless",
  ">" = "textgreater",
  "|" = "textbar"
)

latex_escape <- function(text) {
  vapply(strsplit(text, ""), FUN.VALUE = "", function(letters) {
    letters <- sub("([&%$#_{}])", "\\\\\\1", letters)
    # After a row's end, LaTeX would read a bracket or a star as an option.
    letters <- sub("([[*])", "{\\1}", letters)
    word <- latex_words[match(letters, names(latex_words))]
    paste(ifelse(is.na(word), letters, paste0("\\", word, "{}")), collapse = "")
  })
}

markdown_escape <- function(text) gsub("([][\\\\`*_<>|$#~^@&])", "\\\\\\1", text)

table_markups <- list(
  markdown = list(
    escape = markdown_escape,
    minus = true_minus,
    between = " | ",
    lines = function(caption, header, rows, numeric) {
      rule <- paste(ifelse(numeric, "---:", ":---"), collapse = " | ")
      c(paste("Table:", caption), "", paste("|", c(header, rule, rows), "|"))
    }
  ),
  latex = list(
    escape = latex_escape,
    minus = function(text) gsub("-", "$-$", text, fixed = TRUE),
    between = " & ",
    lines = function(caption, header, rows, numeric) {
      c(
        "\\begin{table}",
        "\\centering",
        paste0("\\caption{", caption, "}"),
        paste0("\\begin{tabular}{", paste(ifelse(numeric, "r", "l"), collapse = ""), "}"),
        "\\toprule",
        paste(header, "\\\\"),
        "\\midrule",
        paste(rows, "\\\\"),
        "\\bottomrule",
        "\\end{tabular}",
        "\\end{table}"
      )
    }
  ),
  # Cells are strings, in which Typst reads no markup.
  typst = list(
    escape = function(text) paste0("\"", gsub("([\"\\\\])", "\\\\\\1", text), "\""),
    minus = true_minus,
    between = ", ",
    lines = function(caption, header, rows, numeric) {
      c(
        paste0("#figure(caption: ", caption, ", table("),
        paste0("  columns: ", length(numeric), ","),
        paste0("  align: (", paste0(ifelse(numeric, "right", "left"), ",", collapse = " "), "),"),
        "  stroke: none,",
        "  table.hline(),",
        paste0("  table.header(", header, "),"),
        "  table.hline(stroke: 0.5pt),",
        paste0("  ", rows, ","),
        "  table.hline(),",
        "))"
      )
    }
  )
)
