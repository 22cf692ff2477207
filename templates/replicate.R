{%- set outcome = config.outcome %}{% set penalty = config.model.penalty %}{% set given = config.model.is_given %}
{%- set timed = outcome.horizon is not none %}{% set competing = outcome.type == "competing_risks" -%}
# Recomputes the main results of this report in R, and prints them beside clinval's.
#   Rscript replicate.R [data file]
{%- for limit in provenance.not_exact_in_r %}
# {{ limit | wordwrap(110, wrapstring="\n# ") }}
{%- endfor %}
library(survival)

{% include "replicate/data.R" %}

{% include "replicate/model.R" %}

{% include "replicate/comparison.R" %}
