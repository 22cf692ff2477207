{% include "replicate/learners/by_likelihood.R" %}
others <- length(targets) - 1
column_of <- function(size) rep(seq_len(size), others)
origin <- function(size, rows) numeric(size * others)
risks <- function(b, x) prop.table(exp(cbind(0, x %*% matrix(b, ncol = others))), 1)
losses <- function(b, x, rows, shift) -d$.w[rows] * log(risks(b, x)[cbind(seq_along(rows), d$.y[rows] + 1)])
predicted <- function(b, rows) list(p = risks(b[[1]], x), order = round(qlogis(risks(b[[1]], x)), 9))
given <- function(k) predicted(list(stored))$order[, k]
for_glmnet <- function(rows, part) list(rows = rows, y = factor(d$.y[rows]), weights = d$.w[rows], family = "multinomial")
