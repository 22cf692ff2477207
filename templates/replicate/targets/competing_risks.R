# ---- Wolbers' C of predictions at horizon k, with censoring weights in which events come first at a tie ----
score <- function(p, stratum, rows, k) {
  p <- p[rows]
  w <- {{ "known_weights(rows, k)" if is_conditional else "d$.w[rows]" }}
  y <- d$.y[rows] * (d$.time[rows] <= targets[k])
  moment <- 2 * rank(pmin(d$.time[rows], targets[k]), ties.method = "min") + (y == 0)
{%- if is_conditional %}
  g <- rep(1, length(rows)) # the weights allow for censoring already
{%- else %}
  g <- with(survfit(Surv(moment, y == 0) ~ 1, weights = w), stepfun(time, c(1, surv)))(moment - 0.5)
{%- endif %}
  pairs <- vapply(which(y == 1), function(i) {
    weight <- w * w[i] * ifelse(moment > moment[i], 1 / g[i], (y == 2) / g) / g[i]
    c(sum(weight * ((p < p[i]) + (p == p[i]) / 2)), sum(weight))
  }, numeric(2))
  sum(pairs[1, ]) / sum(pairs[2, ])
}
no_information <- function(p) 0.5
can_be_fitted <- function(rows) any(d$.y[rows] == 1)
balanced_on <- d$.y
pools_folds <- FALSE
