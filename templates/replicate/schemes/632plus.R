validated <- function(model, final, refits) sapply(seq_along(targets), function(k) {
  of <- function(fitted, rows) score(fitted$order[, k], model$stratum, rows, k)
  apparent <- of(final, 1:n)
  blind <- no_information(final$p[, k])
  out <- max(blind, mean(mapply(function(refit, rows) of(refit, setdiff(1:n, rows)), refits, resamples), na.rm = TRUE))
  overfitting <- if (apparent == blind) 0 else min(1, max(0, (out - apparent) / (blind - apparent)))
  apparent + (out - apparent) * 0.632 / (1 - 0.368 * overfitting)
})
