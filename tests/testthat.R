library(testthat)
library(varsplit)

test_check("varsplit")
