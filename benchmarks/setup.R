# Shared by the statistical benchmarks: the package's internals, and how tables print.
pkgload::load_all(quiet = TRUE)

markdown <- function(table, digits = 3) {
  print(knitr::kable(table, digits = digits, row.names = FALSE))
}

# A long simulation keeps each finished part in out/, for as long as the sources do not change.
remembered <- function(name, code) {
  files <- c(
    list.files("R", full.names = TRUE),
    list.files("benchmarks", "[.]R$", full.names = TRUE)
  )
  path <- file.path("out", "benchmarks", digest::digest(list(name, lapply(files, readLines))))
  if (!file.exists(path)) {
    dir.create(dirname(path), showWarnings = FALSE, recursive = TRUE)
    saveRDS(code, paste0(path, ".part"))
    file.rename(paste0(path, ".part"), path)
  }
  readRDS(path)
}
