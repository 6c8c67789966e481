#' @keywords internal
#' @import stats
"_PACKAGE"

#' @importFrom generics tidy
#' @export
generics::tidy

#' @importFrom generics glance
#' @export
generics::glance

#' @importFrom posterior as_draws_df
#' @export
posterior::as_draws_df
