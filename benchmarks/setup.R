# Shared by the statistical benchmarks: the package's internals, and how tables print.
pkgload::load_all(quiet = TRUE)

markdown <- function(table, digits = 3) {
  print(knitr::kable(table, digits = digits, row.names = FALSE))
}
