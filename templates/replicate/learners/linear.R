fit <- function(x, rows, part, shift = offset) {
  found <- lm.wfit(x[rows, , drop = FALSE], d$.y[rows] - shift[rows], d$.w[rows])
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
  rows = rows, y = d$.y[rows], weights = d$.w[rows], offset = offset[rows], family = "gaussian", intercept = any(term == 0)
)
