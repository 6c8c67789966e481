analyze_with_design <- function(change) {
  original <- design_table
  testthat::local_mocked_bindings(design_table = function(...) change(original(...)))
  quick(data.frame(init = 1:3, y = c(1, 2, 4)))
}

test_that("a column that is unknown, missing or of another type stops the analysis", {
  expect_identical(analyze_with_design(identity)$design$runs, 3L)
  expect_error(
    analyze_with_design(function(table) cbind(table, folds = 5)),
    "unknown column \"folds\""
  )
  expect_error(
    analyze_with_design(function(table) table[names(table) != "lost"]),
    "lacks the column \"lost\""
  )
  expect_error(
    analyze_with_design(function(table) replace(table, "lost", "none")),
    "lost must be integer"
  )
  expect_error(
    analyze_with_design(function(table) replace(table, "lost", 0.5)),
    "lost must be integer"
  )
})

test_that("the other verbs' tables are held to the schema too", {
  original <- paired_tests
  local_mocked_bindings(paired_tests = function(...) cbind(original(...), power = 1))
  expect_error(paired(data.frame(a = 1:3, b = c(2, 5, 4)), "a", "b"), "unknown column \"power\"")
  expect_error(conform_tables(list(extra = data.frame()), "plan", 1), "no table \"extra\"")
})

test_that("tables stack only if they have the same columns", {
  wide <- table_of(a = 1, b = 2)
  expect_identical(
    stack_tables(list(wide, table_of(b = 4, a = 3))),
    table_of(a = c(1, 3), b = c(2, 4))
  )
  expect_error(stack_tables(list(table_of(a = 3), wide)), "unknown column \"b\"")
  expect_error(stack_tables(list(wide, table_of(a = 3))), "lacks the column \"b\"")
})
