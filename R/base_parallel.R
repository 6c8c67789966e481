# lapply() on forked copies of this session, for work that seeds its own random numbers. Forking
# is dependable only on Linux. The option mc.cores, or the variable MC_CORES, sets the number.
map_in_parallel <- function(items, work) {
  available <- if (Sys.info()[["sysname"]] == "Linux") length(parallel::mcaffinity()) else 1
  limit <- if (nzchar(Sys.getenv("_R_CHECK_LIMIT_CORES_"))) 2 else 8
  cores <- min(available, length(items), getOption("mc.cores", limit))
  if (cores < 2) {
    return(lapply(items, work))
  }
  results <- parallel::mclapply(
    items,
    function(item) tryCatch(list(work(item)), error = identity),
    mc.cores = cores,
    mc.set.seed = FALSE,
    mc.allow.recursive = FALSE
  )
  for (result in results) {
    if (is.null(result)) {
      stop("A worker was killed. If memory is short, set MC_CORES=1.")
    }
    if (inherits(result, "error")) stop(result)
  }
  lapply(results, `[[`, 1)
}
