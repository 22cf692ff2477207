{% include "replicate/learners/weibull.R" %}
log_density <- function(z) dnorm(z, log = TRUE)
log_survival <- function(z) pnorm(-z, log.p = TRUE)
