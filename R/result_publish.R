# Replace varsplit's files in a folder as one step, and touch no other file. The manifest lists
# the files that were written, as sha256sum does. Python's results/publish.py follows the same
# rules, for users who have no R.
manifest_name <- "result.sha256"

file_hashes <- function(paths) {
  hashes <- vapply(paths, digest::digest, "", algo = "sha256", file = TRUE)
  setNames(hashes, basename(paths))
}

is_file <- function(paths) file.exists(paths) & !dir.exists(paths)

# The hash that each of our files had when it was written, by name.
written_files <- function(out) {
  manifest <- file.path(out, manifest_name)
  if (!is_file(manifest)) {
    paths <- file.path(out, format_1_files(out))
    return(file_hashes(paths[is_file(paths)]))
  }
  lines <- readLines(manifest, warn = FALSE, skipNul = TRUE)
  lines <- grep("^[0-9a-f]{64}  [^/\\\\]+$", lines, value = TRUE, useBytes = TRUE)
  setNames(substr(lines, 1, 64), substring(lines, 67))
}

# Format 1 has no manifest, so its optional files are told by their content.
format_1_files <- function(out) {
  about <- tryCatch(
    suppressWarnings(jsonlite::read_json(file.path(out, "result.json"))),
    error = function(error) NULL
  )
  if (!is.list(about) || !identical(about[["format"]], 1L)) {
    return(character())
  }
  marks <- c(
    sections.json = "^\\{\"answers\": ",
    posterior.nc = "var_(total|train)",
    posterior_pooled.nc = "var_(total|train)",
    report.pdf = paste0(
      ">(What the runs show|How well the intervals cover|Paired tests|A mixed model|",
      "The cheapest design): [^<]*</rdf:li>|<pdf:Keywords>varsplit<"
    )
  )
  holds <- function(path, mark) {
    is_file(path) && length(grepRaw(mark, readBin(path, "raw", file.size(path)))) > 0
  }
  marked <- mapply(holds, file.path(out, names(marks)), marks)
  c(basename(paste0(names(about[["tables"]]), ".csv")), "result.json", names(marks)[marked])
}

# `files` is a named list of raw vectors. A file that has changed since we wrote it is never
# removed: if its name is needed, it is renamed. After an error, the folder is as it was.
publish <- function(out, files) {
  written <- written_files(out)
  paths <- file.path(out, names(files))
  foreign <- names(files)[file.exists(paths) & !(names(files) %in% names(written) & is_file(paths))]
  if (length(foreign) > 0) {
    refuse(glue(
      "The folder {quoted(out)} holds {listing(quoted(foreign))}, not written by varsplit for ",
      "an earlier result of this kind. Move that away, or choose another folder."
    ))
  }
  clear_leftovers(out)
  prefix <- paste0(".varsplit-", Sys.info()[["nodename"]], "-", Sys.getpid(), "-")
  staging <- tempfile(prefix, tmpdir = out, fileext = ".partial")
  on.exit(unlink(staging, recursive = TRUE, expand = FALSE))
  writing_to(out, {
    dir.create(staging, recursive = TRUE)
    Map(writeBin, files, file.path(staging, names(files)))
    hashes <- vapply(files, digest::digest, "", algo = "sha256", serialize = FALSE)
    manifest <- paste0(hashes, "  ", names(files), "\n", collapse = "")
    writeBin(charToRaw(manifest), file.path(staging, manifest_name))
  })
  old <- names(written)[is_file(file.path(out, names(written)))]
  intact <- old[file_hashes(file.path(out, old)) == written[old]]
  kept <- intersect(setdiff(old, intact), names(files))
  spares <- vapply(file.path(out, kept), spare_path, "")
  intact <- c(intact, manifest_name[is_file(file.path(out, manifest_name))])
  new <- c(manifest_name, names(files))
  # In this order, the manifest in the folder covers all our files there at any instant.
  suspendInterrupts(move_all(
    from = c(file.path(out, c(kept, intact)), file.path(staging, new)),
    to = c(spares, file.path(staging, sprintf("%s.earlier", intact)), file.path(out, new)),
    out
  ))
  for (file in seq_along(kept)) {
    warning(
      glue("{kept[file]} had changed since varsplit wrote it, and is kept as {spares[file]}."),
      call. = FALSE
    )
  }
}

# R reports a full disk as a warning, and sometimes only when the file is closed. So that every
# file is closed, the work goes on to its end.
writing_to <- function(out, work) {
  reasons <- character()
  note <- function(condition) {
    reasons <<- c(reasons, conditionMessage(condition))
    tryInvokeRestart("muffleWarning")
  }
  tryCatch(withCallingHandlers(work, warning = note), error = note)
  if (length(reasons) > 0) {
    refuse(glue("Cannot write to {quoted(out)}: {reasons[1]}. Is it full, or read-only?"))
  }
}

spare_path <- function(path, number = 1) {
  spare <- sub("(\\.[^.]*)$", paste0(".edited", if (number > 1) number, "\\1"), path)
  if (file.exists(spare)) spare_path(path, number + 1) else spare
}

# Makes every move, or none. Windows refuses to move a file that a spreadsheet has open.
move_all <- function(from, to, out) {
  for (move in seq_along(from)) {
    if (!suppressWarnings(file.rename(from[move], to[move]))) {
      done <- rev(seq_len(move - 1))
      file.rename(to[done], from[done])
      refuse(glue(
        "Cannot write to {quoted(out)}: {basename(from[move])} cannot be replaced. Close it, if ",
        "it is open."
      ))
    }
  }
}

# Removes the unfinished work of writers that were killed. Another machine's may be a day old.
clear_leftovers <- function(out) {
  pattern <- "^\\.varsplit-(.*)-([0-9]+)-[0-9a-f]+\\.partial$"
  for (name in list.files(out, pattern, all.files = TRUE)) {
    path <- file.path(out, name)
    abandoned <- if (sub(pattern, "\\1", name) == Sys.info()[["nodename"]]) {
      is.na(tools::psnice(as.integer(sub(pattern, "\\2", name))))
    } else {
      isTRUE(difftime(Sys.time(), file.mtime(path), units = "days") > 1)
    }
    if (abandoned) unlink(path, recursive = TRUE, expand = FALSE)
  }
}
