y <- d$.y
fit <- function(x, rows, part, shift = offset) {
  found <- lm.wfit(x[rows, , drop = FALSE], y[rows] - shift[rows], d$.w[rows])
  b <- replace(found$coefficients, is.na(found$coefficients), 0)
  list(b = b, df = found$rank, deviance = size(rows) * log(sum(d$.w[rows] * found$residuals^2)))
}
p_value <- function(rise, df, rows, parameters) {
  left <- size(rows) - parameters
  pf(expm1(rise / size(rows)) * left / df, df, left, lower.tail = FALSE)
}
predicted <- function(b, rows) {
  p <- cbind(predictor(b[[1]]) + offset)
  list(p = p, order = p)
}
for_glmnet <- function(rows, part) list(
  rows = rows, y = y[rows], weights = d$.w[rows], offset = offset[rows], family = "gaussian", intercept = any(term == 0)
)
{%- if m.by_design %}
scores_and_inverse <- function(b, x, rows, part) {
  residuals <- (y - drop(x %*% b) - offset)[rows]
  x <- x[rows, , drop = FALSE]
  w <- d$.w[rows]
  list(scores = x * w * residuals, inverse = chol2inv(qr.R(qr(x * sqrt(w), tol = 0))), dispersion = sum(w * residuals^2) / (sum(w) - ncol(x)))
}
{%- endif %}
