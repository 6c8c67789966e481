# The exact likelihood of `y ~ 1 + (1 | sample) + (1 | init)`, for many cells and ratios at once.
#
# Lay a cell out with one factor as rows and the other as columns. The rows' effects integrate out
# as in marginal(). Columns that were run in the same rows form a pattern, within which contrasts
# integrate out too. That leaves one unknown for each pattern: a single one if no run was lost.

# One cell's cross-products of (patterns, 1, score), within rows and by the size of the row.
crossed_layout <- function(score, sample, seed) {
  factors <- lapply(list(sample, seed), function(level) match(level, unique(level)))
  counts <- vapply(factors, max, 1)
  complete <- length(score) == prod(counts)
  swapped <- !complete && counts[1] < counts[2]
  row <- factors[[1 + swapped]]
  column <- factors[[2 - swapped]]
  pattern <- if (complete) rep(1, max(column)) else lapply(split(row, column), sort.int)
  pattern <- match(pattern, unique(pattern))
  if (max(pattern) > most_patterns) {
    return(NULL)
  }
  members <- tabulate(pattern)
  length <- tabulate(column)[!duplicated(pattern)]
  totals <- drop(rowsum(score, column))
  deviation <- totals - (rowsum(totals, pattern) / members)[pattern]
  design <- cbind(
    diag(1 / sqrt(members), length(members))[pattern[column], , drop = FALSE],
    1,
    score
  )
  size <- tabulate(row)
  means <- rowsum(design, row) / size
  sizes <- unique(size)
  list(
    swapped = swapped,
    within = crossprod(design - means[row, , drop = FALSE]),
    row_size = sizes,
    row_count = tabulate(match(size, sizes)),
    between = lapply(sizes, function(class) {
      class * crossprod(means[size == class, , drop = FALSE])
    }),
    column_size = length,
    contrast_df = members - 1,
    contrast_ss = drop(rowsum(deviation^2, pattern)) / length
  )
}

# The work grows with the cube of this.
most_patterns <- 40

# marginal() for layouts that agree in `swapped`: a function of the data and the seed variance over
# var_residual, each with one element, or one row, for each layout.
crossed_marginal <- function(layouts) {
  # Each piece becomes a list of vectors over the layouts, padded with zeros.
  vectors <- function(values, length) {
    padded <- vapply(
      values,
      function(value) c(value, numeric(length - length(value))),
      numeric(length)
    )
    lapply(seq_len(length), function(entry) matrix(padded, length)[entry, ])
  }
  field <- function(name) {
    values <- lapply(layouts, `[[`, name)
    vectors(values, max(lengths(values)))
  }
  row_size <- field("row_size")
  row_count <- field("row_count")
  column_size <- field("column_size")
  contrast_df <- field("contrast_df")
  contrast_ss <- field("contrast_ss")
  order <- length(column_size) + 2
  upper <- upper.tri(diag(order), TRUE)
  entry <- replace(matrix(0, order, order), upper, seq_len(sum(upper)))
  entries <- function(pick) {
    packed <- lapply(layouts, function(layout) {
      filled <- c(seq_along(layout$column_size), order - 1:0)
      padded <- matrix(0, order, order)
      padded[filled, filled] <- pick(layout)
      padded[upper]
    })
    vectors(packed, sum(upper))
  }
  within <- entries(function(layout) layout$within)
  between <- lapply(seq_along(row_size), function(class) {
    entries(function(layout) if (class > length(layout$between)) 0 else layout$between[[class]])
  })
  # Exactly additive scores have no residual, and their likelihood would have no maximum.
  least_q <- least_residual_share * Reduce(`+`, Map(`*`, row_size, row_count))
  function(data_ratio, seed_ratio) {
    rows <- if (layouts[[1]]$swapped) seed_ratio else data_ratio
    columns <- if (layouts[[1]]$swapped) data_ratio else seed_ratio
    gram <- within
    log_det <- explained <- 0
    for (class in seq_along(row_size)) {
      inflation <- 1 + row_size[[class]] * rows
      log_det <- log_det + row_count[[class]] * log(inflation)
      for (index in seq_along(gram)) {
        gram[[index]] <- gram[[index]] + between[[class]][[index]] / inflation
      }
    }
    for (pattern in seq_along(column_size)) {
      inflation <- 1 + column_size[[pattern]] * columns
      pivot <- 1 + columns * abs(gram[[entry[pattern, pattern]]])
      log_det <- log_det + contrast_df[[pattern]] * log(inflation) + log(pivot)
      explained <- explained + contrast_ss[[pattern]] * (1 - 1 / inflation)
      shrinkage <- columns / pivot
      for (i in (pattern + 1):order) {
        factor <- shrinkage * gram[[entry[pattern, i]]]
        for (j in i:order) {
          gram[[entry[i, j]]] <- gram[[entry[i, j]]] - factor * gram[[entry[pattern, j]]]
        }
      }
    }
    weight <- abs(gram[[entry[order - 1, order - 1]]])
    shift <- gram[[entry[order - 1, order]]] / weight
    q <- gram[[entry[order, order]]] - explained - shift^2 * weight
    list(log_det = log_det, weight = weight, shift = shift, q = pmax.int(q, 0) + least_q)
  }
}
