# The points score: each predictor's level or band, and the terms of the regression that it stands for.
card <- list(
{%- for item in m.card %}
  list(level = factor(with(d, {{ item.variable }})), terms = {{ item.terms | r }}){{ "," if not loop.last }}
{%- endfor %}
)
develop <- function(rows, final = FALSE) {
  b <- lapply(seq_len(parts), function(part) estimate(rows, part, final))
  effects <- lapply(card, function(item) {
    contribution <- predictor(towards_risk(b[[1]]) * (c(0, term)[of + 1] %in% unique(term[term > 0])[item$terms]))
    mean_in <- function(rows) tapply((d$.w * contribution)[rows], item$level[rows], sum) / tapply(d$.w[rows], item$level[rows], sum)
    effect <- ifelse(is.na(mean_in(rows)), tapply(contribution, item$level, mean), mean_in(rows))
    effect - min(effect)
  })
  per_point <- {{ (settings.points.per_point | r) if settings.points.per_point is number else "max(sum(sapply(effects, max)) / 20, 1e-9)" if m.is_of_range else "min(Filter(function(x) x > 1e-9, unlist(effects)), Inf)" }}
  total <- Reduce(`+`, Map(function(item, effect) floor(effect / per_point + 0.5 + 1e-9)[item$level], card, effects), numeric(n))
  whole <- x
  on.exit(x <<- whole)
  x <<- cbind({{ "" if m.has_baseline else "1, " }}as.numeric(total))
  c(list(b = unlist(lapply(b, reported))), predicted(lapply(seq_len(parts), function(part) fit(x, rows, part)$b), rows))
}
