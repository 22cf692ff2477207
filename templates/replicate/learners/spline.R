{% include "replicate/learners/by_likelihood.R" %}
# The log cumulative hazard is a spline of log time, plus the linear predictor.
knots <- {{ m.stored.knots | r if settings.is_given and m.stored.knots else "quantile(log(d$.time[d$.y == 1]), seq(0, 1, length.out = " ~ ((settings.baseline_df or 1) + 1) ~ "))" }}
gammas <- seq_along(knots)
basis <- function(u, power = 3) {
  beyond <- function(knot) pmax(u - knot, 0)^power
  share <- function(knot) (max(knots) - knot) / diff(range(knots))
  cubes <- vapply(knots[-range(gammas)], function(k) beyond(k) - share(k) * beyond(min(knots)) - (1 - share(k)) * beyond(max(knots)), u)
  if (power == 3) cbind(1, u, matrix(cubes, length(u))) else cbind(0, 1, 3 * matrix(cubes, length(u)))
}
values <- basis(log(pmax(d$.time, 1e-300)))
rises <- basis(log(pmax(d$.time, 1e-300)), 2)
log_density <- function(z) z - exp(z)
log_survival <- function(z) -exp(z)
column_of <- function(size) c(0 * gammas, seq_len(size))
size <- function(rows, part) sum((d$.w * d$.y)[rows])
origin <- function(size, rows) c(-mean(log(d$.time[d$.y == 1])) - 1, 1, numeric(length(knots) - 2 + size))
losses <- function(b, x, rows, shift) {
  z <- drop(values[rows, ] %*% b[gammas] + x %*% b[-gammas]) + shift[rows]
  -d$.w[rows] * ifelse(d$.y[rows] == 1, log_density(z) + suppressWarnings(log(drop(rises[rows, ] %*% b[gammas]))), log_survival(z))
}
predicted <- function(b, rows) {
  z <- outer(predictor(b[[1]]), drop(basis(log(targets)) %*% b[[1]][gammas]), "+")
  list(p = -expm1(log_survival(z)), order = round(z, 9))
}
