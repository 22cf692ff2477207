set.seed({{ config.bootstrap.seed }})
repeats <- replicate({{ config.validation.repeats }}, simplify = FALSE, {
  shuffled <- sample(max(unit))
  dealt <- {{ "shuffled" if config.dataset.cluster else "shuffled[order(balanced_on[shuffled])]" }}
  split(1:n, rep_len(seq_len({{ config.validation.folds }}), max(unit))[order(dealt)][unit])
})
validated <- function(model, final, refits) rowMeans(matrix(nrow = length(targets), sapply(repeats, function(folds) {
  folds <- Filter(function(rows) can_be_fitted(setdiff(1:n, rows)), folds)
  held_out <- final$order
  for (rows in folds) held_out[rows, ] <- model$develop(setdiff(1:n, rows))$order[rows, ]
  sapply(seq_along(targets), function(k) {
    of <- function(rows) score(held_out[, k], model$stratum, rows, k)
    if (pools_folds) of(unlist(folds)) else mean(sapply(folds, of), na.rm = TRUE)
  })
})))
