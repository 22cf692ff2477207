# ---- The C statistic of predictions for target k, in some rows ----
is_case <- function(k) d$.y == targets[k]
score <- function(p, stratum, rows, k) concordance(as.numeric(is_case(k))[rows] ~ p[rows], weights = d$.w[rows])$concordance
no_information <- function(p) 0.5
can_be_fitted <- function(rows) length(unique(d$.y[rows])) > 1
balanced_on <- d$.y
pools_folds <- FALSE
