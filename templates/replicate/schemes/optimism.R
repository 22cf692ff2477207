validated <- function(model, final, refits) sapply(seq_along(targets), function(k) {
  of <- function(fitted, rows) score(fitted$order[, k], model$stratum, rows, k)
  of(final, 1:n) - mean(mapply(function(refit, rows) in_a_resample(of(refit, rows)) - of(refit, 1:n), refits, resamples), na.rm = TRUE)
})
