unshrunken <- estimate
estimate <- function(rows, part, final = FALSE) {
  b <- unshrunken(rows, part, final)
  constant <- x[, term == 0, drop = FALSE]
{%- if settings.shrinkage == "heuristic" %}
  null <- fit(constant, rows, part)
  chi_squared <- null$deviance - fit(constant, rows, part, predictor(b * slopes) + offset)$deviance
  factor <- 1 - ({{ m.candidates or "fit(x, rows, part)$df - null$df" }}) / chi_squared
{%- else %}
  inner <- if (final) resamples else replicate(50, {{ "unlist(sample(split(rows, unit[rows]), replace = TRUE))" if config.dataset.cluster else "sample(rows, replace = TRUE)" }}, simplify = FALSE)
  found <- sapply(inner, function(drawn) tail(fit(cbind(constant, predictor(unshrunken(drawn, part) * slopes)), rows, part)$b, 1))
  factor <- mean(found[found != 0])
{%- endif %}
  with_new_intercept(b * ifelse(slopes, max(0, factor, na.rm = TRUE), 1), rows, part)
}
