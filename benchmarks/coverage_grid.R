# Coverage of 90% intervals over the whole grid of designs, on simulated cells.
source("benchmarks/setup.R")

designs <- data.frame(samples = c(12, 10, 5, 3), inits = c(4, 5, 3, 2))
grid <- merge(
  designs,
  expand.grid(data_share = c(0, 0.01, 0.1, 0.3, 0.5, 0.9, 0.99), lost = c(0, 0.2))
)
measure <- function(grid, ...) {
  do.call(
    rbind,
    map_in_parallel(seq_len(nrow(grid)), function(row) {
      found <- do.call(coverage, c(grid[row, ], list(seed = 1000 + row, ...)))$coverage
      cbind(
        grid[row, ],
        design = paste(grid$samples[row], "x", grid$inits[row]),
        found,
        row.names = NULL
      )
    })
  )
}
span <- function(values) paste(sprintf("%.3f", range(values)), collapse = " to ")

found <- measure(grid, replicates = 5000)
cat("\nNormal noise: the range over quantities, data shares and lost runs\n")
ranges <- tapply(found$coverage, found[c("design", "method")], span)
markdown(data.frame(design = rownames(ranges), ranges))
cat(
  "\nCells left out for losing too many runs:",
  sum(found$left_out[found$method == "moment" & found$quantity == "mean"]),
  "of",
  5000 * nrow(grid),
  "\n"
)

cat("\n12 x 4, data share 0.5\n")
middle <- found[found$design == "12 x 4" & found$data_share == 0.5 & found$lost == 0, ]
markdown(middle[c("quantity", "method", "coverage", "relative_width")])

cells <- seeded(1, simulate_design(described_design(12, 4, 0.5), 5000))$cells
width <- function(limits) diff(t(limits(cells, 0.05)[, "var_data", -1]))
cat(
  "\nMedian width for var_data, bayes over MLS:",
  round(median(width(bayes_limits)) / median(width(moment_limits)), 3),
  "\n"
)

stopifnot(min(found$coverage[found$method != "reml"]) >= 0.87)
