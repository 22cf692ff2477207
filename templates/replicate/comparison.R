{% set key = "r2" if outcome.type == "continuous" else "c" %}{% set name = "R2" if key == "r2" else "C" -%}
# ---- {{ name }} of a model in some rows ----
score <- function(model, rows) {
  p <- model$order[rows]
{%- if outcome.type == "continuous" %}
  1 - sum((d$.y[rows] - p)^2) / sum((d$.y[rows] - mean(d$.y[rows]))^2)
{%- elif outcome.type == "binary" %}
  concordance(d$.y[rows] ~ p)$concordance
{%- elif not competing %}
  concordance(Surv(d$.time, d$.y)[rows] ~ p + strata(stratum[rows]), reverse = TRUE)$concordance
{%- else %}
  # Wolbers' C at the horizon, with censoring weights in which events come before censorings at a tie.
  time <- pmin(d$.time[rows], horizon)
  y <- d$.y[rows] * (d$.time[rows] <= horizon)
  moment <- 2 * rank(time, ties.method = "min") + (y == 0)
  g <- with(survfit(Surv(moment, y == 0) ~ 1), stepfun(time, c(1, surv)))(moment - 0.5)
  pairs <- sapply(which(y == 1), function(i) {
    weight <- ifelse(moment > moment[i], 1 / g[i], (y == 2) / g) / g[i]
    c(sum(weight * ((p < p[i]) + (p == p[i]) / 2)), sum(weight))
  })
  sum(pairs[1, ]) / sum(pairs[2, ])
{%- endif %}
}

{% if given -%}
results <- data.frame(
  figure = c("patients", "{{ name }}"), R = c(n, score(final, 1:n)),
  clinval = {{ [findings.sample.n, findings.external[findings.sample.name].performance[key].estimate] | r }}
)
{%- else -%}
# ---- The bootstrap ----
unit <- {{ "match(d$.cluster, unique(d$.cluster))" if config.dataset.cluster else "1:n" }}
set.seed({{ config.bootstrap.seed }})
resamples <- replicate({{ config.bootstrap.replicates }}, {{ "unlist(split(1:n, unit)[sample(max(unit), replace = TRUE)])" if config.dataset.cluster else "sample(n, replace = TRUE)" }}, simplify = FALSE)
{%- if outcome.type != "continuous" %}
resamples <- Filter(function(rows) any(d$.y[rows] == 1){{ " && any(d$.y[rows] == 0)" if not timed }}, resamples)
{%- endif %}
final <- develop(1:n, final = TRUE)
refits <- sapply(resamples, function(rows) {
  refit <- develop(rows)
  c(mape = mean(abs(refit$p - final$p)[unique(rows)]), optimism = score(refit, rows) - score(refit, 1:n))
})
apparent <- score(final, 1:n)
{%- if imputes and config.missing.imputations %}
final$b <- rowMeans(sapply(completions, function(completed) {
  x <<- design(completed)$x
  develop(1:n, final = TRUE)$b
}))
{%- endif %}

results <- data.frame(
  figure = c("patients", {{ findings.model.coefficients | map(attribute="term") | list | r }}, "modified MAPE", "corrected {{ name }}"),
  R = c(n, final$b, mean(refits["mape", ]), apparent - mean(refits["optimism", ], na.rm = TRUE)),
  clinval = c(
    {{ findings.sample.n }},
    {{ findings.model.coefficients | map(attribute="estimate") | list | r | wordwrap(110, wrapstring="\n      ") }},
    {{ findings.stability.mape_overlap.estimate | r }}, {{ findings.performance.corrected[key].estimate | r }}
  )
)
{%- endif %}
results$difference <- results$R - results$clinval
agrees <- abs(results$difference) <= 1e-4 * abs(results$clinval) + 1e-6
options(width = 200)
print(with(results, data.frame(figure, R = sprintf("%.8g", R), clinval = sprintf("%.8g", clinval), difference = sprintf("%.1e", difference))), right = FALSE, row.names = FALSE)
{%- if provenance.not_exact_in_r %}
cat("\nSome steps cannot be repeated exactly in R. The top of this script says which.\n")
{%- else %}
cat(if (all(agrees)) "\nR and clinval agree.\n" else "\nR and clinval DIFFER.\n")
if (!all(agrees) && !interactive()) quit(status = 1)
{%- endif %}

