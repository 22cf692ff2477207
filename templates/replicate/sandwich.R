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
design_effects <- function(found, at) {
  if (!length(at)) return(1)
  scale <- tcrossprod(sqrt(diag(found$usual)[at]))
  Re(eigen(solve(found$usual[at, at] / scale, found$robust[at, at] / scale, tol = 0), only.values = TRUE)$values)
}
design_effect <- function(found, at) mean(design_effects(found, at))
# Wald's test needs 50 degrees of freedom for each coefficient. With fewer, Rao and Scott's takes its place.
joint_test <- function(found, at) {
  size <- length(at)
  if (size == 1 || degrees >= 50 * size) {
    statistic <- wald(found, at)
    return(list(statistic = statistic, p = pf(statistic / size, size, degrees, lower.tail = FALSE)))
  }
  effects <- design_effects(found, at)
  statistic <- wald(list(b = found$b, robust = found$usual), at) / mean(effects)
  df <- sum(effects)^2 / sum(effects^2)
  df <- min(max(((degrees + 1) * df - 2) / max(degrees - df, 1e-9), df), size)
  list(statistic = statistic, p = pf(statistic / size, df, df * degrees, lower.tail = FALSE))
}
# The design effect among independent patients, judged at the coefficients of the model without those tested.
effect_of_weights <- function(found, at, smaller, rows, part) {
  if (!length(at)) return(1)
  columns <- seq_along(term) %in% of[found$b != 0]
  used <- of %in% c(0, which(columns))
  parts <- scores_and_inverse(smaller[used], x[, columns, drop = FALSE], rows, part)
  found$usual[used, used] <- parts$inverse * c(parts$dispersion, 1)[1]
  found$robust[used, used] <- crossprod(parts$scores %*% parts$inverse)
  design_effect(found, at)
}
