# Censoring weights from a Cox model of who was lost before the horizon, on the risks of all the final models.
risks <- lapply(models, function(model) matrix(if (is.null(model$develop)) sapply(seq_along(targets), model$given) else model$develop(1:n, final = TRUE)$p, n))
known_weights <- function(rows, k) {
  links <- sapply(risks, function(p) log(-log1p(-pmin(pmax(p[, k], 1e-8), 1 - 1e-8))))
  lost <- d$.y == 0 & d$.time < targets[k]
  moment <- 2 * rank(pmin(d$.time, targets[k]), ties.method = "min") + lost
  fit_in <- function(rows) coef(coxph(Surv(moment[rows], lost[rows]) ~ links[rows, ], weights = d$.w[rows], ties = "breslow", robust = FALSE))
  is_enough <- function(rows) sum(lost[unique(rows)]) >= 10 * ncol(links)
  b <- if (is_enough(rows)) fit_in(rows) else if (is_enough(1:n)) fit_in(1:n) else numeric(ncol(links))
  relative <- exp(drop(scale(links, scale = FALSE) %*% replace(b, is.na(b), 0)))[rows]
  w <- d$.w[rows]
  steps <- rowsum(cbind(w * lost[rows], w * relative), moment[rows])
  rises <- steps[, 1] / rev(cumsum(rev(steps[, 2])))
  w * (!lost[rows]) * exp((cumsum(rises) - rises)[as.character(moment[rows])] * relative)
}
weighted_auc <- function(p, k) {
  w <- known_weights(1:n, k)
  concordance(as.numeric(d$.y == 1 & d$.time <= targets[k])[w > 0] ~ p[w > 0], weights = w[w > 0])$concordance
}
