# 5 models at 5 amounts, each 12 x 4. Both SDs fall with the amount, and vary by model and cell.
reference_design <- function() {
  labels <- expand.grid(amount = c(1, 3, 6, 9, 12), model = LETTERS[1:5], stringsAsFactors = FALSE)
  scatter <- function() exp(rep(rnorm(5, sd = 0.3), each = 5) + rnorm(25, sd = 0.15))
  list(
    labels = labels,
    kind = rep("split", 25),
    cell = rep(1:25, each = 12),
    size = rep(4, 300),
    var_train = (0.01 * labels$amount^-0.1 * scatter())^2,
    var_data = (0.008 * labels$amount^-0.5 * scatter())^2
  )
}
