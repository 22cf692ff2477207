{% include "replicate/learners/linear.R" %}
{%- set back = m.stored.retransformation %}
y <- {{ back.function }}(d$.y + {{ back.shift | r }})
# Duan's smearing estimate of the mean outcome.
{%- if back.function == "sqrt" %}
part_of <- function(residuals) residuals^2
mean_of <- function(lp, smearing) pmax(lp, 0)^2 + smearing - {{ back.shift | r }}
{%- else %}
part_of <- function(residuals) {{ {"log": "exp(1)", "log2": 2, "log10": 10}[back.function] }}^residuals
mean_of <- function(lp, smearing) part_of(lp) * smearing - {{ back.shift | r }}
{%- endif %}
predicted <- function(b, rows) {
  lp <- predictor(b[[1]]) + offset
  p <- cbind(mean_of(lp, weighted.mean(part_of(y - lp)[rows], d$.w[rows])))
  list(p = p, order = p)
}
{%- if settings.is_given %}
given <- function(k) mean_of(predictor(stored) + offset, {{ back.smearing | r }})
{%- endif %}
