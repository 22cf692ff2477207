# ---- R-squared of predictions, in some rows ----
squares <- function(errors, rows) weighted.mean(errors^2, d$.w[rows])
score <- function(p, stratum, rows, k) 1 - squares(d$.y[rows] - p[rows], rows) / squares(d$.y[rows] - weighted.mean(d$.y[rows], d$.w[rows]), rows)
no_information <- function(p) -squares(p - weighted.mean(d$.y, d$.w), 1:n) / squares(d$.y - weighted.mean(d$.y, d$.w), 1:n)
can_be_fitted <- function(rows) TRUE
balanced_on <- numeric(n)
pools_folds <- TRUE
