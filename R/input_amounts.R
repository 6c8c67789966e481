# Amounts of data: numbers, or labels such as "5k", "25% of data", "small" and "all".

no_amount <- "^(<?na>?|n/a|n\\.a\\.|-?nan|null|missing|#.*|[-\u2013\u2014.]+)$"

# Words that say their own size, smallest first. Each scale is compared only with itself.
amount_scales <- list(
  c("tiny", "very small", "small", "medium", "large", "very large", "huge"),
  c("xxs", "xs", "s", "m", "l", "xl", "xxl"),
  c("very low", "low", "mid", "medium", "high", "very high"),
  c("few", "some", "many", "most"),
  c("tenth", "eighth", "quarter", "third", "half", "three quarters")
)

read_amounts <- function(table, column, metrics = NULL) {
  values <- table$columns[[column]]
  if (is.numeric(values)) {
    return(merge_near(as.double(values)))
  }
  labels <- as_label(values)
  distinct <- unique(labels)
  labels[labels %in% distinct[grepl(no_amount, tolower(distinct))]] <- NA
  # Among numbers "none" marks a baseline. Among words it is the least of them.
  table$columns[[column]] <- replace(labels, labels %in% distinct[tolower(distinct) == "none"], NA)
  distinct <- unique(table$columns[[column]])
  if (!any(grepl("[a-df-z]", tolower(distinct)))) {
    # The scores may show what the comma in "1,000" means.
    table$readings <- readings_of(table, c(column, metrics))
  }
  if (is_numeric_column(column, table)) {
    return(merge_near(read_numbers(table, column)[[1]]))
  }
  if (all(grepl("^\\d+(\\.\\d+)? ?%$", distinct) | is.na(distinct))) {
    return(amount_sizes(distinct)[match(labels, distinct)] / 100)
  }
  check_one_label_a_size(unique(labels[!is.na(labels)]), column)
  labels
}

# 0.1 * 3 is 0.3, in double or single precision. The shortest of such twins stands for all.
merge_near <- function(amount) {
  distinct <- sort(unique(amount[is.finite(amount)]))
  if (length(distinct) < 2) {
    return(amount)
  }
  whole <- distinct == round(distinct)
  near <- diff(distinct) <= 1.2e-7 * abs(distinct[-1]) & !(whole[-1] & whole[-length(whole)])
  if (!any(near)) {
    return(amount)
  }
  twins <- cumsum(c(TRUE, !near))
  text <- as_label(distinct)
  best <- order(twins, nchar(text), as.numeric(text) != distinct)
  kept <- distinct[best[!duplicated(twins[best])]][twins]
  ifelse(is.finite(amount), kept[match(amount, distinct)], amount)
}

# Numbers that put the labels in order; NULL unless the labels themselves settle it.
amount_sizes <- function(labels) {
  text <- gsub("[\\h_-]+", " ", tolower(labels), perl = TRUE)
  size <- rep(NA_real_, length(text))
  size[grepl("^(none|zero( shot)?|no data)$", text)] <- -Inf
  size[grepl("^(all|full|whole|entire|complete|everything|max|inf)( [a-z ]+)?$", text)] <- Inf
  open <- is.na(size) & !is.na(text)
  scale <- Find(function(words) all(text[open] %in% words), amount_scales)
  sizes <- if (is.null(scale)) counts_in(text[open]) else match(text[open], scale)
  if (!is.null(sizes)) replace(size, open, sizes)
}

# The count in each of "n=500", "n=1.5k", "n=1/2". The words around it must be the same in all.
counts_in <- function(text) {
  count <- "[1-9]\\d{0,2}(?:,\\d{3})+|0\\.\\d+|\\d+(?:\\.\\d\\d?)?(?:e\\d+)?"
  pattern <- paste0("^([^\\d.]*)(", count, ")(?:/(\\d+))?(?: ?([kmb])(?![a-z]))? ?(\\D*?)s?$")
  parts <- regmatches(text, regexec(pattern, text, perl = TRUE))
  if (any(lengths(parts) == 0)) {
    return(NULL)
  }
  parts <- do.call(rbind, parts)
  if (nrow(unique(parts[, c(2, 6), drop = FALSE])) > 1) {
    return(NULL)
  }
  as.numeric(gsub(",", "", parts[, 3], fixed = TRUE)) /
    ifelse(parts[, 4] == "", 1, as.numeric(parts[, 4])) *
    1000^match(parts[, 5], c("k", "m", "b"), nomatch = 0)
}

check_one_label_a_size <- function(labels, column) {
  sizes <- amount_sizes(labels)
  twice <- sizes[duplicated(sizes) & is.finite(sizes)]
  if (length(twice) > 0) {
    refuse(glue(
      "Column {quoted(column)} holds {listing(quoted(labels[sizes == twice[1]]))}, which are one ",
      "amount. Spell them alike."
    ))
  }
}

has_own_order <- function(amounts) {
  if (is.numeric(amounts) || length(amounts) < 2) {
    return(TRUE)
  }
  sizes <- amount_sizes(amounts)
  !is.null(sizes) && !anyDuplicated(sizes)
}

# By size, or else as the user has them.
amounts_in_order <- function(amount, column) {
  distinct <- unique(amount[!is.na(amount)])
  if (is.numeric(amount)) {
    return(sort(distinct))
  }
  distinct <- labels_in_order(distinct, column)
  sizes <- amount_sizes(distinct)
  if (is.null(sizes)) distinct else distinct[order(sizes)]
}

labels_in_order <- function(labels, column) {
  distinct <- unique(labels[!is.na(labels)])
  if (is.factor(column)) intersect(as_label(levels(column)), distinct) else distinct
}

amount_order_note <- function(amounts, column) {
  if (!has_own_order(amounts)) {
    glue(
      "The labels in {quoted(column)} do not say which is more, and are taken in the table's ",
      "order: {listing(quoted(amounts), most = 8)}. If that is not from least to most, give ",
      "numbers, or sort the rows or the factor's levels."
    )
  }
}
