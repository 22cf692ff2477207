{% include "replicate/learners/cox.R" %}
parts <- 2
{%- if not settings.is_given %}
# The sum over event times of S(u-) dH1(u). Increments that add up to more than 1 are scaled down.
predicted <- function(b, rows) {
  lp <- lapply(b, centred)
  steps <- lapply(1:2, function(part) increments(lp[[part]], rows, part))
  surviving <- rep(1, n)
  p <- matrix(0, n, length(targets))
  for (u in seq_along(times)) {
    own <- steps[[1]][stratum, u] * exp(lp[[1]])
    both <- own + steps[[2]][stratum, u] * exp(lp[[2]])
    p <- p + outer(surviving * own / pmax(both, 1), times[u] <= targets)
    surviving <- surviving * pmax(1 - both, 0)
  }
  list(p = p, order = round(p, 9))
}
{%- else %}
file <- jsonlite::read_json(file.path(here, {{ m.file | r }}))
lp <- lapply(1:2, function(part) predictor(matrix(stored, ncol = 2)[, part]) + offset - file$equations[[part]]$centre)
given <- function(k) sapply(1:n, function(i) {
  curve <- file$curves[[stratum[i]]]
  ends <- if (is.null(curve$times)) seq_along(curve$steps) / length(curve$steps) * file$horizon else unlist(curve$times)
  elapsed <- pmin(pmax(1 - (ends - targets[k]) / diff(c(0, ends)), 0), 1)
  rise <- lapply(1:2, function(part) unlist(curve$rises[[part]]) * exp(lp[[part]][i]))
  both <- pmax(rise[[1]] + rise[[2]], 1e-300)
  passing <- pmax(1 - both / unlist(curve$steps), 0)^(unlist(curve$steps) * elapsed)
  risk <- sum(cumprod(c(1, head(passing, -1))) * (1 - passing) * rise[[1]] / both)
  table <- curve$corrections[match(targets[k], {{ m.stored.at | r }})][[1]]
  if (is.null(table)) return(risk)
  place <- 1 + (c(lp[[1]][i], lp[[2]][i]) - unlist(table$corner)) / table$spacing
  read <- function(values, at) approx(unlist(values), xout = at, rule = 2)$y
  min(1, risk * read(lapply(table$factors, read, place[2]), place[1]))
})
{%- endif %}
