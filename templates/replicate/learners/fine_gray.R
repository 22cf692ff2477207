{% include "replicate/learners/cox.R" %}
# After a competing event a patient stays at risk, weighted by the chance of still being followed, as in cmprsk.
weighted <- function(rows) {
  time <- d$.time[rows]
  y <- d$.y[rows]
  g <- with(survfit(Surv(time, y == 0) ~ 1, weights = d$.w[rows]), stepfun(time, c(1, surv), right = TRUE))
  events <- sort(unique(time[y == 1]))
  later <- which(outer(time, events, "<") & y == 2, arr.ind = TRUE)
  i <- later[, 1]
  k <- later[, 2]
  data.frame(
    row = c(rows, rows[i]), copy = c(seq_along(rows), i), start = c(0 * time - any(time == 0), pmax(time[i], c(0, events)[k])), stop = c(time, events[k]),
    event = c(y == 1, 0 * k), w = d$.w[c(rows, rows[i])] * c(1 + 0 * time, g(events[k]) / g(time[i]))
  )
}
fit <- function(x, rows, part, shift = offset) {
  z <- if (ncol(x)) x else matrix(0, n)
  found <- coxph(Surv(start, stop, event) ~ z[row, ] + offset(shift[row]), weighted(rows), weights = w, ties = "breslow", robust = FALSE)
  b <- found$coefficients[seq_len(ncol(x))]
  list(b = replace(b, is.na(b), 0), df = sum(!is.na(b)), deviance = -2 * tail(found$loglik, 1))
}
increments <- function(lp, rows, part) {
  own <- transform(weighted(rows), lp = lp[row])
  rbind(steps_of(coxph(Surv(start, stop, event) ~ offset(lp), own, weights = w, ties = "breslow", robust = FALSE, model = TRUE)))
}
# glmnet would standardise over these longer data, and divide the likelihood by their weight.
for_glmnet <- function(rows, part) with(weighted(rows), list(
  rows = row, y = Surv(start, stop, event), weights = w, offset = offset[row], family = "cox", cox.ties = "breslow",
  standardize = FALSE, thinning = sum(d$.w[rows]) / sum(w),
  spread = sqrt(diag(cov.wt(x[rows, , drop = FALSE], d$.w[rows], method = "ML")$cov))
))
{%- if m.by_design %}
scores_and_inverse <- function(b, x, rows, part) {
  long <- weighted(rows)
  found <- coxph(Surv(start, stop, event) ~ x[row, ] + offset(offset[row]), long, weights = w, ties = "breslow", init = b, iter.max = 0, robust = FALSE, x = TRUE)
  list(scores = rowsum(residuals(found, "score", weighted = TRUE), long$copy), inverse = found$var)
}
{%- endif %}
