# The multivariable fractional polynomial procedure. A term's form is the columns of it that are in the model.
terms <- unique(term[term > 0])
is_fp <- {{ m.is_fractional | r }} == 1
own <- lapply(terms, function(t) which(term == t))
shared <- crossprod(attr(layout, "factors")[, terms, drop = FALSE] > 0)
inside <- shared == diag(shared) & !diag(length(terms))
estimate <- function(rows, part, final = FALSE) {
  plain <- Map(function(columns, is_fp) if (is_fp) columns[1] else columns, own, is_fp)
  forms <- plain
  trial <- function(t, form, chosen = 0) {
    found <- fit_columns(term == 0 | seq_along(term) %in% c(unlist(forms[-t]), form), rows, part)
    c(found[c("b", "deviance")], list(df = found$df + chosen, form = form, t = t))
  }
  best <- function(t, candidates) {
    each <- lapply(candidates, function(form) trial(t, own[[t]][form], length(form)))
    each[[which.min(sapply(each, `[[`, "deviance"))]]
  }
{%- if m.by_design %}
  # Rao and Scott: the ratio is divided by the design effect of the columns that the fuller form adds.
  log_p <- function(a, b) {
    if (b$df <= a$df || a$deviance <= b$deviance) return(0)
    both <- with_covariance(term == 0 | seq_along(term) %in% c(unlist(forms[-a$t]), a$form, b$form), rows, part)
    at <- tested_among(both, of %in% setdiff(b$form, a$form))
    effect <- max(design_effect(both, at), effect_of_weights(both, at, a$b, rows, part))
    pf((a$deviance - b$deviance) / effect / (b$df - a$df), b$df - a$df, degrees, lower.tail = FALSE, log.p = TRUE)
  }
{%- else %}
  log_p <- function(a, b) if (b$df > a$df) pchisq(a$deviance - b$deviance, b$df - a$df, lower.tail = FALSE, log.p = TRUE) else 0
{%- endif %}
  visiting <- order(sapply(seq_along(terms), function(t) log_p(trial(t, NULL), trial(t, plain[[t]]))))
  for (cycle in 1:20) {
    before <- forms
    for (t in visiting) if (all(lengths(forms)[inside[, t]] > 0)) {
      size <- length(own[[t]]) * is_fp[t]
      line <- trial(t, plain[[t]])
      single <- if (size > 1) best(t, 1:8) else line
      fullest <- if (size > 8) best(t, c(combn(8, 2, simplify = FALSE), Map(c, 1:8, 9:16))) else single
      may_leave <- !t %in% {{ m.forced | r }} && !any(lengths(forms)[inside[t, ]] > 0)
      out <- trial(t, NULL)
      current <- if (may_leave && log_p(out, fullest) > log({{ settings.selection.p_remove | r }})) out
        else if (log_p(line, fullest) > log({{ settings.selection.p_function | r }})) line
        else if (log_p(single, fullest) > log({{ settings.selection.p_function | r }})) single
        else fullest
      forms[t] <- list(current$form)
    }
    if (identical(forms, before)) break
  }
  fit_columns(term == 0 | seq_along(term) %in% unlist(forms), rows, part)$b
}
