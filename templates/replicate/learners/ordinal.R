{% include "replicate/learners/by_likelihood.R" %}
cuts <- seq_along(targets)
column_of <- function(size) c(0 * cuts, seq_len(size))
origin <- function(size, rows) c(qlogis(sapply(targets, function(k) (sum(d$.y[rows] >= k) + 1 - k / (max(cuts) + 1)) / (length(rows) + 1))), numeric(size))
losses <- function(b, x, rows, shift) {
  lp <- drop(x %*% b[-cuts]) + shift[rows]
  ends <- c(Inf, b[cuts], -Inf)
  -d$.w[rows] * suppressWarnings(log(plogis(ends[d$.y[rows] + 1] + lp) - plogis(ends[d$.y[rows] + 2] + lp)))
}
predicted <- function(b, rows) {
  lp <- outer(predictor(b[[1]]) + offset, b[[1]][cuts], "+")
  list(p = plogis(lp), order = round(lp, 9))
}
