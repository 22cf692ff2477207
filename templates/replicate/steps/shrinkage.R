unshrunken <- estimate
estimate <- function(rows, part, final = FALSE) {
  b <- unshrunken(rows, part, final)
  constant <- x[, term == 0, drop = FALSE]
{%- if settings.shrinkage == "heuristic" %}
  null <- fit(constant, rows, part)
  chi_squared <- null$deviance - fit(constant, rows, part, predictor(b * slopes) + offset)$deviance
{%- if m.by_design %}
  found <- with_covariance(seq_along(term) %in% of[b != 0], rows, part)
  at <- tested_among(found, slopes)
  if (length(at)) chi_squared <- if (degrees < 3 * length(at)) chi_squared / design_effect(found, at) else wald(found, at)
{%- endif %}
  factor <- 1 - ({{ m.candidates or "fit(x, rows, part)$df - null$df" }}) / chi_squared
{%- else %}
  if (final) set.seed({{ config.bootstrap.seed }})
  inner <- replicate(if (final) {{ config.bootstrap.replicates }} else 50, {{ "unlist(sample(split(rows, unit[rows]), replace = TRUE))" if config.dataset.cluster else "sample(rows, replace = TRUE)" }}, simplify = FALSE)
  inner <- Filter(can_be_fitted, inner)
  found <- sapply(inner, function(drawn) tail(fit(cbind(constant, predictor(unshrunken(drawn, part) * slopes)), rows, part)$b, 1))
  factor <- mean(found[found != 0])
{%- endif %}
  with_new_intercept(b * ifelse(slopes, max(0, factor, na.rm = TRUE), 1), rows, part)
}
