{% set update = settings.update -%}
# Updating. Each method is a regression on some combinations of the columns.
original <- list({{ m.original | map("r") | join(", ") | wordwrap(110, wrapstring="\n  ") }})
added <- {{ m.added | r }} == 1
constant <- term == 0
used <- {{ m.used | r }} == 1
given_slopes <- function(part) original[[part]] * !constant
directions_of <- function(method, part) {
  departs <- added | used & method == "revision"
{%- if not settings.penalty %}
  if (method == "revision") departs[which.max(abs(given_slopes(part)) * apply(x, 2, sd))] <- FALSE # the others determine it
{%- endif %}
  each <- diag(length(term))
  rbind(each[constant, , drop = FALSE], if (method != "intercept") given_slopes(part), each[departs, , drop = FALSE])
}
model <- environment()
within <- estimate
update_by <- function(method, rows, part, final = FALSE) {
  if (method == "none") return(original[[part]]{{ " - shift_of(rows) * constant" if outcome.prevalence }})
{%- if not (settings.penalty or settings.shrinkage) %}
  if (method == "revision") return(fit_columns(constant | used | added, rows, part)$b)
{%- endif %}
  directions <- directions_of(method, part)
  fixed <- given_slopes(part) * (method == "intercept")
  ancillary <- sum(of == 0)
  whole <- mget(c("x", "offset", "term", "of", "slopes"), model)
  on.exit(list2env(whole, model))
  model$offset <- offset + drop(x %*% fixed)
  model$x <- x %*% t(directions)
  # The term of the linear predictor is 0 where it is to be treated as an intercept is.
  free <- sum(constant) + (method != "intercept" && {{ "FALSE" if settings.penalty else "TRUE" }})
  model$term <- c(numeric(free), seq_len(ncol(x) - free))
  model$of <- column_of(ncol(x))
  model$slopes <- c(FALSE, term > 0)[of + 1]
  b <- if (method == "revision" || any(added)) within(rows, part, final) else fit(x, rows, part)$b
  c(b[seq_len(ancillary)], fixed + drop(b[ancillary + seq_len(ncol(x))] %*% directions))
}
{%- if update.method == "closed_test" %}
estimate <- function(rows, part, final = FALSE) {
  revised <- {{ "with_covariance" if m.by_design else "fit_columns" }}(constant | used, rows, part)
  for (method in c(if (any(constant)) "none", "intercept", "recalibration")) {
    free <- if (method == "none") matrix(0, 0, length(term)) else directions_of(method, part)
    fixed <- if (method == "none") update_by("none", rows, part) else given_slopes(part) * (method == "intercept")
    simpler <- fit(x %*% t(free), rows, part, offset + drop(x %*% fixed))
    df <- revised$df - simpler$df
    if (df < 1) return(update_by(method, rows, part, final))
    rise <- simpler$deviance - revised$deviance
{%- if m.by_design %}
    at <- tested_among(revised, of > 0)
    contrasts <- qr.Q(qr(t(free[, of[at], drop = FALSE])), complete = TRUE)[, seq_along(at) > nrow(free), drop = FALSE]
    among <- function(covariance) t(contrasts) %*% covariance[at, at] %*% contrasts
    effects <- Re(eigen(solve(among(revised$usual), among(revised$robust), tol = 0))$values)
    df <- sum(effects)^2 / sum(effects^2)
    if (is.finite(degrees)) df <- min(max(((degrees + 1) * df - 2) / max(degrees - df, 1e-9), df), length(effects))
    p <- pf(rise / sum(effects), df, df * degrees, lower.tail = FALSE)
{%- elif outcome.prevalence %}
    # The design fixes the share of cases, which takes variance from the intercept alone.
    risk <- plogis(drop(x %*% revised$b) + offset)[rows]
    effects <- c(rep(1, df - 1), max(1 - (method == "none") * sum(1 / table(d$.y)) * sum(risk * (1 - risk)), 0))
    p <- pf(rise / sum(effects), sum(effects)^2 / sum(effects^2), Inf, lower.tail = FALSE)
{%- else %}
    p <- p_value(rise, df, rows, revised$df)
{%- endif %}
    if (p >= {{ update.p | r }}) return(update_by(method, rows, part, final))
  }
  update_by("revision", rows, part, final)
}
{%- else %}
estimate <- function(rows, part, final = FALSE) update_by({{ update.method | r }}, rows, part, final)
{%- endif %}
