fit <- function(x, rows, part, shift = offset) {
  found <- suppressWarnings(coxph.fit(
    x[rows, , drop = FALSE], Surv(d$.time, d$.y == part)[rows], stratum[rows], shift[rows], NULL, coxph.control(), d$.w[rows],
    {{ (settings.ties or "efron") | r }}, NULL
  ))
  b <- c(found$coefficients, numeric(0))[seq_len(ncol(x))]
  list(b = replace(b, is.na(b), 0), df = sum(!is.na(b)), deviance = -2 * tail(found$loglik, 1))
}
size <- function(rows, part) sum(d$.w[rows] * (d$.y[rows] == part))
times <- sort(unique(d$.time[d$.y > 0 & d$.time <= max(targets)]))
steps_of <- function(model) {
  curve <- survfit(model, data.frame(lp = 0), se.fit = FALSE)
  diff(c(0, stepfun(curve$time, c(0, curve$cumhaz))(times)))
}
# The baseline hazard's increments: a row for each stratum, a column for each event time.
increments <- function(lp, rows, part) do.call(rbind, lapply(seq_len(max(stratum)), function(s) {
  own <- data.frame(time = d$.time, event = d$.y == part, lp = lp, w = d$.w)[rows[stratum[rows] == s], ]
  if (!any(own$event)) return(0 * times)
  if (nrow(own) == 1) return((times == own$time) / exp(own$lp))
  steps_of(coxph(Surv(time, event) ~ offset(lp), own, weights = w, ties = {{ (settings.ties or "efron") | r }}, robust = FALSE, model = TRUE))
}))
centred <- function(b) {
  lp <- predictor(b) + offset - mean(predictor(b) + offset)
  if (max(abs(lp)) > 300) overflows <<- TRUE
  lp
}
predicted <- function(b, rows) {
  lp <- centred(b[[1]])
  hazard <- (increments(lp, rows, 1) %*% outer(times, targets, "<="))[stratum, , drop = FALSE]
  list(p = 1 - exp(-hazard * exp(lp)), order = matrix(round(lp, 9), n, length(targets)))
}
for_glmnet <- function(rows, part) list(
  rows = rows, y = glmnet::stratifySurv(Surv(d$.time, d$.y == part)[rows], stratum[rows]), weights = d$.w[rows],
  offset = offset[rows], family = "cox", cox.ties = {{ (settings.ties or "efron") | r }}
)
{%- if m.by_design %}
scores_and_inverse <- function(b, x, rows, part) {
  drawn <- list(time = d$.time[rows], event = d$.y[rows] == part, x = x[rows, , drop = FALSE], shift = offset[rows], s = stratum[rows], w = d$.w[rows])
  found <- coxph(Surv(time, event) ~ x + offset(shift) + strata(s), drawn, weights = w, ties = {{ (settings.ties or "efron") | r }}, init = b, iter.max = 0, robust = FALSE, x = TRUE)
  list(scores = residuals(found, "score", weighted = TRUE), inverse = found$var)
}
{%- endif %}
