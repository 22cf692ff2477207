# A fit with its usual and its design-based covariance. Where a stratum has one unit left, these are the whole sample's.
with_covariance <- function(columns, rows, part) {
  found <- fit_columns(columns, rows, part)
  basis <- found
  if (!has_variance(rows)) {
    resampled <- d
    on.exit(d <<- resampled)
    d$.w <<- whole_weights
    rows <- 1:n
    basis <- fit_columns(columns, rows, part)
  }
  columns <- seq_along(term) %in% of[basis$b != 0]
  used <- of %in% c(0, which(columns))
  found$usual <- found$robust <- matrix(0, length(of), length(of))
  if (!any(used)) return(found)
  parts <- scores_and_inverse(basis$b[used], x[, columns, drop = FALSE], rows, part)
  found$usual[used, used] <- parts$inverse * c(parts$dispersion, 1)[1]
  found$robust[used, used] <- parts$inverse %*% covariance_of_total(parts$scores, rows) %*% parts$inverse
  found
}
tested_among <- function(found, tested) which(tested & found$b != 0 & diag(found$usual) > 0)
wald <- function(found, at) {
  z <- found$b[at] / sqrt(diag(found$robust)[at])
  sum(z * solve(cov2cor(found$robust[at, at, drop = FALSE]), z))
}
design_effect <- function(found, at) {
  if (!length(at)) return(1)
  scale <- tcrossprod(sqrt(diag(found$usual)[at]))
  mean(diag(solve(found$usual[at, at] / scale, found$robust[at, at] / scale, tol = 0)))
}
