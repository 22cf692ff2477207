{% if model -%}
# ---- The design, built once: knots and levels stay fixed in the resamples ----
layout <- terms(~ {{ formula }}, specials = "strata")
{%- if timed %}
attr(layout, "intercept") <- 1
{%- endif %}
design <- function(d) {
  frame <- model.frame(layout, d, drop.unused.levels = TRUE)
{%- if given %}{% for known in levels %}{% if known %}
  at <- which(vapply(as.list(attr(layout, "variables"))[-1], identical, NA, quote({{ variables[loop.index0] }})))
  if (nlevels(factor(frame[[at]])) < {{ known | length }} || all(frame[[at]] %in% {{ known | r }})) frame[[at]] <- factor(trimws(frame[[at]]), {{ known | r }})
{%- endif %}{% endfor %}{% endif %}
  x <- model.matrix(layout, frame)
  stratified <- attr(layout, "specials")$strata
  # The baseline hazard takes the place of an intercept, and of a stratum's own columns.
  baseline <- {% if timed %}attr(x, "assign") %in% c(0, which(attr(layout, "term.labels") == names(frame)[stratified][1])){% else %}logical(ncol(x)){% endif %}
  list(
    x = x[, !baseline, drop = FALSE], term = attr(x, "assign")[!baseline],
    offset = if (is.null(model.offset(frame))) numeric(n) else model.offset(frame),
    stratum = if (length(stratified)) as.integer(frame[[stratified]]) else rep(1, n)
  )
}
invisible(list2env(design(d), environment()))
{%- else -%}
stratum <- rep(1, n)
{%- endif %}

{% if kind == "cause_specific" and not given -%}
# The sum over event times of S(u-) dH1(u). Increments that add up to more than 1 are scaled down.
incidence <- function(lp, steps) {
  surviving <- rep(1, n)
  risk <- numeric(n)
  for (u in seq_len(ncol(steps[[1]]))) {
    own <- steps[[1]][stratum, u] * exp(lp[[1]])
    both <- own + steps[[2]][stratum, u] * exp(lp[[2]])
    risk <- risk + surviving * own / pmax(both, 1)
    surviving <- surviving * pmax(1 - both, 0)
  }
  risk
}
{% endif %}

{%- if not given %}
# ---- The procedure: from the rows of a sample to coefficients, and to predictions for all patients ----
{%- set estimates = ["logistic", "linear"] %}
fit <- function(x, rows, cause = 1, shift = offset) {
  x <- x[rows, , drop = FALSE]
{%- if kind == "logistic" %}
  found <- suppressWarnings(glm.fit(x, d$.y[rows], offset = shift[rows], family = binomial()))
  deviance <- found$deviance
{%- elif kind == "linear" %}
  found <- lm.fit(x, d$.y[rows] - shift[rows])
  deviance <- length(rows) * log(sum(found$residuals^2))
{%- elif kind == "fine_gray" %}
  x <- if (ncol(x)) x else matrix(0, length(rows))
  found <- coxph(Surv(fgstart, fgstop, fgstatus) ~ x[row, ] + offset(shift[rows][row]), weighted(rows), weights = fgwt, ties = "breslow", robust = FALSE)
  deviance <- -2 * tail(found$loglik, 1)
{%- else %}
  found <- suppressWarnings(coxph.fit(
    x, Surv(d$.time, d$.y == cause)[rows], stratum[rows], shift[rows], NULL, coxph.control(), NULL, {{ config.model.ties | r }}, NULL
  ))
  deviance <- -2 * tail(found$loglik, 1)
{%- endif %}
  b <- c(found$coefficients, numeric(0))
  list(b = replace(b, is.na(b), 0), df = sum(!is.na(b)), deviance = deviance)
}
{%- if kind == "fine_gray" %}
# After a competing event a patient stays at risk, weighted by the chance of still being followed, as in cmprsk.
weighted <- function(rows) {
  time <- d$.time[rows]
  y <- d$.y[rows]
  g <- with(survfit(Surv(time, y == 0) ~ 1), stepfun(time, c(1, surv), right = TRUE))
  events <- sort(unique(time[y == 1]))
  later <- which(outer(time, events, "<") & y == 2, arr.ind = TRUE)
  i <- later[, 1]
  k <- later[, 2]
  data.frame(
    row = c(seq_along(rows), i), fgstart = c(0 * time - any(time == 0), pmax(time[i], c(0, events)[k])),
    fgstop = c(time, events[k]), fgstatus = c(y == 1, 0 * k), fgwt = c(1 + 0 * time, g(events[k]) / g(time[i]))
  )
}
{%- endif %}

estimate <- function(rows, cause = 1, final = FALSE) {
{%- if config.model.selection %}{% set rule = config.model.selection.rule %}
  # Backward selection. A term may leave once no other term contains it.
  members <- attr(layout, "factors")[, unique(term[term > 0]), drop = FALSE] > 0
  kept <- unique(term[term > 0])
  repeat {
    current <- fit(x[, term %in% c(0, kept), drop = FALSE], rows, cause)
    shared <- crossprod(members[, attr(layout, "term.labels")[kept], drop = FALSE])
    free <- setdiff(kept[rowSums(shared == diag(shared)) == 1], unique(term[term > 0])[{{ forced | r }}])
    gain <- vapply(free, function(leaving) {
      smaller <- fit(x[, term %in% c(0, setdiff(kept, leaving)), drop = FALSE], rows, cause)
      rise <- smaller$deviance - current$deviance
      df <- current$df - smaller$df
      if (df == 0) return(Inf)
{%- if rule == "p" and kind == "linear" %}
      left <- length(rows) - current$df
      pf(expm1(rise / length(rows)) * left / df, df, left, lower.tail = FALSE) - {{ config.model.selection.p_remove | r }}
{%- elif rule == "p" %}
      pchisq(rise, df, lower.tail = FALSE) - {{ config.model.selection.p_remove | r }}
{%- else %}
      {{ "2" if rule == "aic" else "log(sum(d$.y[rows] == cause))" if timed else "log(length(rows))" }} * df - rise
{%- endif %}
    }, 0)
    if (!any(gain > 0)) break
    kept <- setdiff(kept, free[which.max(gain)])
  }
  replace(numeric(ncol(x)), term %in% c(0, kept), current$b[seq_len(sum(term %in% c(0, kept)))])
{%- elif penalty and penalty.type == "firth" %}
  estimable <- with(qr(x[rows, ]), sort(pivot[seq_len(rank)]))
  control <- logistf::logistf.control(maxit = 500, lconv = 1e-9, gconv = 1e-9, xconv = 1e-9)
  found <- logistf::logistf(y ~ . - 1 - shift + offset(shift), data.frame(y = d$.y[rows], shift = offset[rows], unname(x[rows, estimable])), pl = FALSE, control = control)
  replace(numeric(ncol(x)), estimable, coef(found))
{%- elif penalty %}
  settings <- list(
{%- if kind == "fine_gray" %}
    x = x[rows, ][weighted(rows)$row, ], y = with(weighted(rows), Surv(fgstart, fgstop, fgstatus)), weights = weighted(rows)$fgwt, family = "cox",
{%- else %}
    x = x[rows, term > 0], offset = offset[rows],
{%- if timed %}
    y = glmnet::stratifySurv(Surv(d$.time, d$.y == cause)[rows], stratum[rows]), family = "cox", cox.ties = {{ config.model.ties | r }},
{%- else %}
    y = d$.y[rows], family = "{{ 'binomial' if kind == 'logistic' else 'gaussian' }}", intercept = any(term == 0),
{%- endif %}
{%- endif %}
    alpha = {{ {"lasso": 1, "ridge": 0}.get(penalty.type, penalty.l1_ratio) | r }}
  )
  lambda <- {{ findings.model.penalty | map(attribute="final") | list | r }}[cause]
{%- if penalty.strength is string %}
  if (!final) {
    folds <- sample(rep_len(1:10, max(unit)))[unit[rows]]{{ "[weighted(rows)$row]" if kind == "fine_gray" }}
    lambda <- do.call(glmnet::cv.glmnet, c(settings, list(foldid = as.integer(factor(folds)))))${{ "lambda.min" if penalty.strength == "cv" else "lambda.1se" }}
  }
{%- endif %}
  found <- suppressWarnings(do.call(glmnet::glmnet, c(settings, lambda = lambda, thresh = 1e-14, maxit = 1e7)))
  tail(as.numeric(coef(found)), ncol(x))
{%- else %}
  fit(x, rows, cause)$b
{%- endif %}
}

{% if config.model.shrinkage or penalty and penalty.correct_intercept -%}
adjusted <- function(rows, cause = 1, final = FALSE) {
  b <- estimate(rows, cause, final)
  constant <- x[, term == 0, drop = FALSE]
{%- if config.model.shrinkage == "heuristic" %}
  chi_squared <- fit(constant, rows, cause)$deviance - fit(cbind(constant, x %*% (b * (term > 0))), rows, cause)$deviance
  b <- b * max(0, 1 - (fit(x, rows, cause)$df - ncol(constant)) / chi_squared)
{%- elif config.model.shrinkage %}
  inner <- if (final) resamples else replicate(50, {{ "unlist(sample(split(rows, unit[rows]), replace = TRUE))" if config.dataset.cluster else "sample(rows, replace = TRUE)" }}, simplify = FALSE)
  slopes <- sapply(inner, function(drawn) tail(fit(cbind(constant, x %*% (estimate(drawn, cause) * (term > 0))), rows, cause)$b, 1))
  b <- b * max(0, mean(slopes[slopes != 0]))
{%- endif %}
  replace(b, term == 0, fit(constant, rows, cause, shift = drop(x %*% (b * (term > 0))) + offset)$b[seq_len(ncol(constant))])
}
{% endif %}
{%- if timed %}
# The baseline hazard's increments up to the horizon: a row for each stratum, a column for each event time.
increments <- function(lp, rows, cause) {
{%- if kind == "fine_gray" %}
  sample <- transform(weighted(rows), lp = lp[rows][row], s = 1)
  model <- coxph(Surv(fgstart, fgstop, fgstatus) ~ offset(lp), sample, weights = fgwt, ties = "breslow", robust = FALSE)
{%- else %}
  sample <- data.frame(time = d$.time, event = d$.y == cause, lp = lp, s = stratum)[rows, ]
{%- endif %}
  times <- sort(unique(d$.time[d$.y > 0 & d$.time <= horizon]))
  t(sapply(seq_len(max(stratum)), function(s) {
    own <- sample[sample$s == s, ]
    if (!any(own${{ "fgstatus == 1" if kind == "fine_gray" else "event" }})) return(0 * times)
{%- if kind != "fine_gray" %}
    if (nrow(own) == 1) return((times == own$time) / exp(own$lp))
    model <- coxph(Surv(time, event) ~ offset(lp), own, ties = {{ config.model.ties | r }})
{%- endif %}
    curve <- survfit(model, data.frame(lp = 0), se.fit = FALSE)
    diff(c(0, stepfun(curve$time, c(0, curve$cumhaz))(times)))
  }))
}
{% endif %}
develop <- function(rows, final = FALSE) {
  b <- lapply({{ "1:2" if kind == "cause_specific" else "1" }}, function(cause) {{ "adjusted" if config.model.shrinkage or penalty and penalty.correct_intercept else "estimate" }}(rows, cause, final))
  lp <- lapply(b, function(b) drop({{ "scale(x, scale = FALSE)" if timed else "x" }} %*% b) + offset)
{%- if kind == "cause_specific" %}
  p <- incidence(lp, lapply(1:2, function(cause) increments(lp[[cause]], rows, cause)))
{%- elif timed %}
  p <- 1 - exp(-rowSums(increments(lp[[1]], rows, 1))[stratum] * exp(lp[[1]]))
{%- else %}
  p <- {{ "plogis(lp[[1]])" if kind == "logistic" else "lp[[1]]" }}
{%- endif %}
  list(b = unlist(b), p = p, order = round({{ "p" if competing else "lp[[1]]" }}, 9))
}
{%- elif kind == "cause_specific" %}
stored <- jsonlite::read_json(file.path(here, "model.json"))
lp <- lapply(stored$equations, function(e) drop(x %*% sapply(e$coefficients, `[[`, "estimate")) + offset - e$centre)
final <- list(order = sapply(1:n, function(i) {
  own <- stored$incidence[[stratum[i]]]
  rise <- sapply(1:2, function(k) unlist(stored$equations[[k]]$hazard[[stratum[i]]]) * exp(lp[[k]][i]), simplify = FALSE)
  both <- pmax(rise[[1]] + rise[[2]], 1e-300)
  passing <- pmax(1 - both / unlist(own$steps), 0)^unlist(own$steps)
  risk <- sum(cumprod(c(1, head(passing, -1))) * (1 - passing) * rise[[1]] / both)
  if (is.null(own$correction)) return(risk)
  place <- 1 + (c(lp[[1]][i], lp[[2]][i]) - unlist(own$correction$corner)) / own$correction$spacing
  read <- function(values, at) approx(unlist(values), xout = at, rule = 2)$y
  min(1, risk * read(lapply(own$correction$factors, read, place[2]), place[1]))
}))
{%- elif model %}
b <- {{ model.equations[0].coefficients | map(attribute="estimate") | list | r | wordwrap(110, wrapstring="\n  ") }}
final <- list(order = round(drop(x %*% b) + offset, 9))
{%- else %}
final <- list(order = d$.given)
{%- endif %}
