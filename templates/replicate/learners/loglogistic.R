{% include "replicate/learners/weibull.R" %}
log_density <- function(z) dlogis(z, log = TRUE)
log_survival <- function(z) plogis(-z, log.p = TRUE)
