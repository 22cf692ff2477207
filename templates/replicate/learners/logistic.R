{% if outcome.prevalence and not settings.is_given -%}
# A case-control sample is fitted without weights, and its intercept then moves to the population's.
d$.w <- 1
shift_of <- function(rows) qlogis({{ outcome.prevalence | r }}) - qlogis(mean(d$.y[rows]))
reported <- function(b) b + shift_of(1:n) * (term == 0)
{% endif -%}
fit <- function(x, rows, part, shift = offset) {
  found <- suppressWarnings(glm.fit(x[rows, , drop = FALSE], d$.y[rows], d$.w[rows], offset = shift[rows], family = binomial()))
  list(b = replace(found$coefficients, is.na(found$coefficients), 0), df = found$rank, deviance = found$deviance)
}
predicted <- function(b, rows) {
  lp <- predictor(b[[1]]) + offset{{ " + shift_of(rows)" if outcome.prevalence and not settings.is_given }}
  list(p = cbind(plogis(lp)), order = cbind(round(lp, 9)))
}
for_glmnet <- function(rows, part) list(
  rows = rows, y = d$.y[rows], weights = d$.w[rows], offset = offset[rows], family = "binomial", intercept = any(term == 0)
)
{%- if m.by_design %}
scores_and_inverse <- function(b, x, rows, part) {
  p <- plogis(drop(x %*% b) + offset)[rows]
  x <- x[rows, , drop = FALSE]
  list(scores = x * d$.w[rows] * (d$.y[rows] - p), inverse = chol2inv(qr.R(qr(x * sqrt(d$.w[rows] * p * (1 - p)), tol = 0))))
}
{%- endif %}
