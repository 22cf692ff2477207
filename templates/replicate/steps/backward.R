{% set rule = settings.selection.rule -%}
# Backward selection. A term may leave once no other term contains it.
estimate <- function(rows, part, final = FALSE) {
  kept <- unique(term[term > 0])
  repeat {
    current <- {{ "with_covariance" if m.by_design else "fit_columns" }}(term %in% c(0, kept), rows, part)
    shared <- crossprod(attr(layout, "factors")[, kept, drop = FALSE] > 0)
    free <- setdiff(kept[rowSums(shared == diag(shared)) == 1], unique(term[term > 0])[{{ m.forced | r }}])
    gain <- vapply(free, function(leaving) {
{%- if m.by_design %}
      at <- tested_among(current, of %in% which(term == leaving))
      df <- length(at)
      if (df == 0) return(Inf)
      test <- joint_test(current, at)
      rise <- test$statistic
{%- else %}
      smaller <- fit_columns(term %in% c(0, setdiff(kept, leaving)), rows, part)
      rise <- smaller$deviance - current$deviance
      df <- current$df - smaller$df
      if (df == 0) return(Inf)
{%- endif %}
{%- if rule == "p" and m.by_design %}
      test$p - {{ settings.selection.p_remove | r }}
{%- elif rule == "p" %}
      p_value(rise, df, rows, current$df) - {{ settings.selection.p_remove | r }}
{%- else %}
      {{ "2" if rule == "aic" else "log(sum(d$.y[rows] == part))" if outcome.horizons else "log(length(rows))" }} * df - rise
{%- endif %}
    }, 0)
    if (!any(gain > 0)) return(current$b)
    kept <- setdiff(kept, free[which.max(gain)])
  }
}
