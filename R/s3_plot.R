#' @rdname varsplit_analysis
#' @export
plot.varsplit_analysis <- function(x, quantity = "mean", metric = x$estimates$metric[1], ...) {
  rows <- unscaled(x, "estimates")
  metric <- match_name(metric, unique(rows$metric), "metric", "metric")
  quantity <- check_choice(quantity, "quantity", unique(rows$quantity))
  rows <- rows[rows$metric == metric & rows$quantity == quantity & !is.na(rows$estimate), ]
  if (nrow(rows) == 0) {
    refuse("This design cannot estimate ", quantity, ".")
  }
  keys <- substring(cell_keys(rows, x), nchar(metric) + 2)
  methods <- unique(rows$method)
  method <- match(rows$method, methods)
  colours <- rep_len(series_colours[c(5, 3, 1, 4, 2, 6, 7)], length(methods))
  symbols <- rep_len(c(15:18, 8, 4), length(methods))
  height <- -match(keys, unique(keys)) -
    (method - mean(seq_along(methods))) / max(6, length(methods) + 1)
  withr::local_par(mai = c(0.9, max(graphics::strwidth(keys, "inches", 0.8)) + 0.4, 0.5, 0.2))
  graphics::plot(
    rows$estimate,
    height,
    xlim = range(rows[c("estimate", "lower", "upper")], finite = TRUE),
    ylim = range(height) + c(-0.3, 0.3),
    col = colours[method],
    pch = symbols[method],
    cex = 0.6,
    yaxt = "n",
    ylab = "",
    xlab = paste(quantity, "of", metric)
  )
  graphics::segments(rows$lower, height, rows$upper, height, col = colours[method])
  graphics::axis(
    2,
    -seq_along(unique(keys)),
    unique(keys),
    las = 1,
    cex.axis = 0.8,
    tick = FALSE,
    gap.axis = -1
  )
  graphics::legend(
    "bottom",
    methods,
    col = colours,
    pch = symbols,
    horiz = TRUE,
    bty = "n",
    inset = c(0, 1),
    xpd = TRUE
  )
  invisible(x)
}
