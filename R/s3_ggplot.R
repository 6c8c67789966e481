#' Figures of an analysis, for ggplot2
#'
#' Each figure has a panel for each metric and `by` group, and is in the metric's own unit.
#'
#' @param object A result of [analyze()].
#' @param type `"curves"` for the means by amount of data, `"variance"` for the SDs from training
#'   and from data, or `"contrasts"` for the differences between models at the amount of the
#'   report's first page, with simultaneous intervals.
#' @param metric The names of the metrics. The default is all.
#' @param ... Ignored.
#' @return A ggplot, whose `data` are the rows that it shows.
#' @examplesIf requireNamespace("ggplot2", quietly = TRUE)
#' fit <- analyze(example_runs(), metrics = "f1", pooled = FALSE, shared_inits = FALSE)
#' ggplot2::autoplot(fit, "variance")
#' @exportS3Method ggplot2::autoplot
autoplot.varsplit_analysis <- function(object, type = "curves", metric = NULL, ...) {
  draw <- list(curves = curves_plot, variance = variance_plot, contrasts = contrasts_plot)
  draw <- draw[[check_choice(type, "type", names(draw))]]
  known <- unique(object$analyses$metric)
  metrics <- if (is.null(metric)) known else match_names(metric, known, "metric", "metric")
  rows_of <- function(name) {
    rows <- unscaled(object, name)
    rows <- rows[rows$metric %in% metrics, ]
    names <- analysis_names(rows, object)
    rows$analysis <- factor(names, unique(names))
    rows
  }
  draw(rows_of, attr(object, "about")) + ggplot2::theme_bw()
}

# ggplot2 puts a plot's data in place of this. It is not imported, since ggplot2 is optional.
.data <- NULL

curves_plot <- function(rows_of, about) {
  rows <- rows_of("headline")
  by_amount(rows[rows$quantity == "mean", ], about, "mean") +
    ggplot2::facet_wrap("analysis", scales = "free")
}

variance_plot <- function(rows_of, about) {
  rows <- rows_of("headline")
  rows <- rows[!is.na(rows$estimate), ]
  sources <- c(var_train = "training", var_data = "data", var_test = "test set")
  if (!"var_data" %in% rows$quantity) {
    sources <- c(sources, var_total = "total")
  }
  rows <- rows[rows$quantity %in% names(sources), ]
  rows[c("estimate", "lower", "upper")] <- sqrt(rows[c("estimate", "lower", "upper")])
  rows$source <- factor(sources[rows$quantity], sources)
  by_amount(rows, about, "SD") + ggplot2::facet_grid(analysis ~ source, scales = "free_y")
}

contrasts_plot <- function(rows_of, about) {
  rows <- rows_of("contrasts")
  analyses <- rows_of("analyses")
  focus <- analyses$focus[match(rows$analysis, analyses$analysis)]
  rows <- rows[is.na(focus) | rows$amount == focus, ]
  pairs <- paste(rows$model, "-", rows$versus, recycle0 = TRUE)
  rows$pair <- factor(pairs, rev(unique(pairs)))
  colours <- c(better = "#0072B2", worse = "#D55E00", equivalent = "#009E73", undecided = "grey55")
  interval_plot(rows, ggplot2::aes(x = .data$pair, colour = .data$verdict)) +
    ggplot2::geom_hline(yintercept = 0, linewidth = 0.3) +
    ggplot2::geom_pointrange(size = 0.25, na.rm = TRUE) +
    ggplot2::scale_colour_manual(values = colours) +
    ggplot2::coord_flip() +
    ggplot2::facet_wrap("analysis", scales = "free_x") +
    ggplot2::labs(x = NULL, y = "difference in the mean")
}

interval_plot <- function(rows, mapping) {
  if (nrow(rows) == 0) {
    refuse("This design has nothing to show in that figure.")
  }
  ggplot2::ggplot(rows, mapping) +
    ggplot2::aes(y = .data$estimate, ymin = .data$lower, ymax = .data$upper)
}

# Ribbons along the amounts, with baselines as dashed lines. With one amount, a whisker a model.
by_amount <- function(rows, about, label) {
  rows$model <- replace(rows$model, is.na(rows$model), "")
  rows$model <- factor(rows$model, unique(rows$model))
  amounts <- intersect(about$amounts, rows$amount)
  if (length(amounts) < 2) {
    return(
      interval_plot(rows, ggplot2::aes(x = .data$model)) +
        ggplot2::geom_pointrange(size = 0.25, na.rm = TRUE) +
        ggplot2::labs(x = NULL, y = label)
    )
  }
  if (is.character(amounts)) {
    rows$amount <- factor(rows$amount, amounts)
  }
  baseline <- is.na(rows$amount)
  mapping <- ggplot2::aes(x = .data$amount, colour = .data$model, group = .data$model)
  interval_plot(rows[!baseline, ], mapping) +
    ggplot2::geom_ribbon(
      ggplot2::aes(fill = .data$model),
      colour = NA,
      alpha = 0.15,
      na.rm = TRUE,
      show.legend = FALSE
    ) +
    ggplot2::geom_line() +
    ggplot2::geom_point(size = 1) +
    list(
      if (any(baseline)) {
        mapping <- ggplot2::aes(yintercept = .data$estimate, colour = .data$model)
        ggplot2::geom_hline(mapping, rows[baseline, ], linetype = "dashed")
      },
      if (is.numeric(amounts)) {
        wide <- min(amounts) > 0 && max(amounts) > 15 * min(amounts)
        scale <- if (wide) ggplot2::scale_x_log10 else ggplot2::scale_x_continuous
        scale(breaks = amounts, guide = ggplot2::guide_axis(check.overlap = TRUE))
      }
    ) +
    ggplot2::scale_discrete_manual(
      c("colour", "fill"),
      values = setNames(rep_len(series_colours, nlevels(rows$model)), levels(rows$model))
    ) +
    ggplot2::labs(x = about$columns$amount, y = label, colour = NULL)
}

# Okabe and Ito's colours, in the order of the PDF's figures.
series_colours <- c("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
