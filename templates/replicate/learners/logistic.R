fit <- function(x, rows, part, shift = offset) {
  found <- suppressWarnings(glm.fit(x[rows, , drop = FALSE], d$.y[rows], d$.w[rows], offset = shift[rows], family = binomial()))
  list(b = replace(found$coefficients, is.na(found$coefficients), 0), df = found$rank, deviance = found$deviance)
}
predicted <- function(b, rows) {
  lp <- predictor(b[[1]]) + offset
  list(p = cbind(plogis(lp)), order = cbind(round(lp, 9)))
}
for_glmnet <- function(rows, part) list(
  rows = rows, y = d$.y[rows], weights = d$.w[rows], offset = offset[rows], family = "binomial", intercept = any(term == 0)
)
