{% set dataset = config.dataset -%}
# ---- The sampling design ----
numbered <- function(x) match(x, unique(x))
{%- if dataset.cluster %}
unit <- numbered({{ "paste(numbered(d$.strata), d$.cluster)" if dataset.strata else "d$.cluster" }})
{%- else %}
unit <- 1:n
{%- endif %}
{%- if dataset.strata %}
sampling_stratum <- numbered(d$.strata)
{%- elif outcome.prevalence and not dataset.cluster %}
sampling_stratum <- d$.y + 1
{%- else %}
sampling_stratum <- rep(1, n)
{%- endif %}
rows_of <- split(1:n, unit)
units_of <- lapply(split(unit, sampling_stratum), unique)
draw <- function(units, size) units[sample(length(units), size, replace = TRUE)]
{%- if dataset.strata %}
# One unit fewer than each stratum has, and weights that make up for it (Rao and Wu).
resample <- function() unlist(rows_of[unlist(lapply(units_of, function(units) draw(units, length(units) - 1)))], use.names = FALSE)
in_a_resample <- function(expression) {
  whole <- d
  on.exit(d <<- whole)
  d$.w <<- d$.w * (lengths(units_of) / (lengths(units_of) - 1))[sampling_stratum]
  expression
}
{%- else %}
resample <- function() unlist(rows_of[unlist(lapply(units_of, function(units) draw(units, length(units))))], use.names = FALSE)
in_a_resample <- identity
{%- endif %}
{%- if by_design %}
degrees <- {{ "max(unit) - length(units_of)" if dataset.cluster or dataset.strata else "Inf" }}
whole_weights <- d$.w
# Each copy of a patient or cluster is a sampling unit of its own.
copy_of <- function(rows) paste(unit[rows], ave(rows, rows, FUN = seq_along))
has_variance <- function(rows) all(tapply(copy_of(rows), sampling_stratum[rows], function(copies) length(unique(copies)) > 1))
covariance_of_total <- function(scores, rows) {
  drawn <- survey::svydesign(~copy, strata = ~stratum, weights = ~one, data = data.frame(copy = copy_of(rows), stratum = sampling_stratum[rows], one = 1))
  unname(vcov(survey::svytotal(unname(as.matrix(scores)), drawn)))
}
{%- endif %}
