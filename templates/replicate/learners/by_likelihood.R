# `losses` are minus each patient's log-likelihood, and `origin` a start. Both are fitted on standardised columns.
loss <- function(...) sum(losses(...))
# The rise over two steps cancels the error of that over one, which would show in a spline's coefficients.
slope_of <- function(f, b) vapply(seq_along(b), function(j) {
  rise <- function(step) f(replace(b, j, b[j] + step)) - f(replace(b, j, b[j] - step))
  (8 * rise(1e-5) - rise(2e-5)) / 12e-5
}, 0)
spread_of <- function(x, rows) vapply(seq_len(ncol(x)), function(j) sqrt(cov.wt(x[rows, j, drop = FALSE], d$.w[rows], method = "ML")$cov), 0)
fit <- function(x, rows, part, shift = offset) {
  unit <- c(1, replace(spread_of(x, rows), spread_of(x, rows) < 1e-9, 1))[column_of(ncol(x)) + 1]
  f <- function(b) loss(b / unit, x[rows, , drop = FALSE], rows, shift)
  g <- function(b) slope_of(f, b)
  b <- origin(ncol(x), rows)
  for (step in 1:50) {
    hessian <- optimHess(b, f, g, control = list(ndeps = rep(1e-4, length(b))))
    move <- -solve(hessian + diag(1e-9, length(b)), g(b))
    while (!isTRUE(f(b + move) <= f(b) + 1e-9)) move <- move / 2
    b <- b + move
    if (max(abs(move)) < 1e-6) break
  }
  list(b = b / unit, df = length(b), deviance = 2 * f(b))
}
# Each penalised coefficient is a positive part less a negative one, which makes the lasso smooth.
penalised <- function(rows, lambda, alpha, shares) {
  of <- column_of(ncol(x))
  unit <- c(1, spread_of(x, rows))[of + 1]
  share <- c(0, shares)[of + 1]
  f <- function(b) loss(b / unit, x[rows, , drop = FALSE], rows, offset) / sum(d$.w[rows]) + lambda * (1 - alpha) * sum(share * b^2) / 2
  b <- function(parts) parts[seq_along(of)] - parts[-seq_along(of)]
  start <- origin(ncol(x), rows)
  b(optim(
    c(pmax(start, 0), pmax(-start, 0)), function(parts) min(f(b(parts)), 1e6, na.rm = TRUE) + lambda * alpha * sum(share * parts),
    function(parts) {
      slope <- slope_of(f, b(parts))
      replace(c(slope, -slope), !is.finite(slope), 0) + lambda * alpha * share
    },
    method = "L-BFGS-B", lower = 0, control = list(factr = 1, pgtol = 0, maxit = 5000, lmm = 50)
  )$par) / unit
}
{%- if m.by_design %}
scores_and_inverse <- function(b, x, rows, part) {
  unit <- c(1, replace(spread_of(x, rows), spread_of(x, rows) < 1e-9, 1))[column_of(ncol(x)) + 1]
  each <- function(b) losses(b / unit, x[rows, , drop = FALSE], rows, offset)
  f <- function(b) sum(each(b))
  b <- b * unit
  scores <- sapply(seq_along(b), function(j) (each(replace(b, j, b[j] - 1e-5)) - each(replace(b, j, b[j] + 1e-5))) / 2e-5 * unit[j])
  hessian <- optimHess(b, f, function(b) slope_of(f, b), control = list(ndeps = rep(1e-4, length(b))))
  list(scores = scores, inverse = solve(hessian) / tcrossprod(unit))
}
{%- endif %}
