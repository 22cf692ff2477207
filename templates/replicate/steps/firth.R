estimate <- function(rows, part, final = FALSE) {
  estimable <- with(qr(x[rows, ]), sort(pivot[seq_len(rank)]))
  control <- logistf::logistf.control(maxit = 500, lconv = 1e-9, gconv = 1e-9, xconv = 1e-9)
  w <- d$.w[rows]
{%- if config.dataset.weights or config.dataset.strata %}
  # The weights are scaled to the information that the sample holds, at the mean risk.
  risk <- weighted.mean(d$.y[rows], w)
  w <- w / mean(diag(solve(crossprod(x[rows, estimable] * sqrt(w * risk * (1 - risk))), crossprod(x[rows, estimable] * w * (d$.y[rows] - risk)))))
{%- endif %}
  found <- logistf::logistf(y ~ . - 1 - shift + offset(shift), data.frame(y = d$.y[rows], shift = offset[rows], unname(x[rows, estimable])), weights = w, pl = FALSE, control = control)
  b <- replace(numeric(ncol(x)), estimable, coef(found))
  {{ "with_new_intercept(b, rows, part)" if settings.penalty.correct_intercept else "b" }}
}
