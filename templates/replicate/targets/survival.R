# ---- Harrell's C of predictions, in some rows ----
score <- function(p, stratum, rows, k) {
  concordance(Surv(d$.time, d$.y)[rows] ~ p[rows] + strata(stratum[rows]), weights = d$.w[rows], reverse = TRUE)$concordance
}
no_information <- function(p) 0.5
can_be_fitted <- function(rows) any(d$.y[rows] == 1)
balanced_on <- d$.y
pools_folds <- FALSE
