{%- set outcome = config.outcome -%}
# Recomputes the main results of this report in R, and prints them beside clinval's.
#   Rscript replicate.R [data file]
{%- for limit in provenance.not_exact_in_r %}
# {{ limit | wordwrap(110, wrapstring="\n# ") }}
{%- endfor %}
library(survival)

{% include "replicate/data.R" %}

{% include "replicate/design.R" %}

{% include "replicate/targets/" ~ outcome.type ~ ".R" %}

models <- list()
overflows <- FALSE # whether a patient's relative hazard is too large for coxph, which then stops short of the maximum
{% for m in models %}{% set settings = m.settings %}
# ---- {{ "The main model" if m.is_main else "A compared model" }} ----
models[[{{ loop.index }}]] <- local({
{% filter indent(2, first=true) %}{% include "replicate/model.R" %}{% endfilter %}
  environment()
})
{% endfor %}

{% include "replicate/results.R" %}
