# Leaving out each period of surgery, and pooling by random effects.
centres <- sapply(levels(rotterdam$period), function(period) {
  own <- rotterdam[rotterdam$period == period, ]
  lp <- predict(coxph(Surv(years, rfs) ~ size + log1p(nodes) + grade, rotterdam[rotterdam$period != period, ]), own)
  concordant <- concordance(Surv(years, rfs) ~ round(lp, 9), own, reverse = TRUE)
  slope <- coxph(Surv(years, rfs) ~ lp, own)
  c(c = concordant$concordance, c_se = sqrt(concordant$var), slope = unname(coef(slope)), slope_se = sqrt(vcov(slope)[1]))
})
pool <- function(y, se, back) {
  fit <- metafor::rma(y, sei = se, method = "REML", test = "adhoc", control = list(threshold = 1e-12))
  with(predict(fit, transf = back, pi.type = "Riley"), c(pred, ci.lb, ci.ub, pi.lb, pi.ub, sqrt(fit$tau2)))
}

# A subgroup's corrected C and instability, from refits on everyone.
x <- model.matrix(~ histology + age, wilms)
late <- which(wilms$stage == "IV")
refit <- function(rows) drop(plogis(x %*% glm.fit(x[rows, ], wilms$relapse[rows], family = binomial(), control = tight)$coefficients))
area <- function(p, rows) concordance(wilms$relapse[rows] ~ round(p[rows], 10))$concordance
final <- refit(seq_len(nrow(x)))
within <- sapply(drawn(nrow(x), 30, 2), function(rows) {
  p <- refit(rows)
  c(area(p, rows[rows %in% late]) - area(p, late), mean(abs(p - final)[intersect(late, rows)]))
})

old <- glm(relapse ~ histology + age, binomial, wilms[wilms$id <= 2000, ], control = tight)
new <- wilms[wilms$id > 2000, ]
new$lp <- predict(old, new)
line <- glm(relapse ~ lp, binomial, new, control = tight)

size <- function(...) {
  capture.output(found <- pmsampsize::pmsampsize(...))
  unname(found$results_table[, 1])
}
list(
  centres = list(
    c = unname(centres["c", ]), calibration_slope = unname(centres["slope", ]),
    pooled_c = pool(qlogis(centres["c", ]), centres["c_se", ] / centres["c", ] / (1 - centres["c", ]), plogis),
    pooled_slope = pool(centres["slope", ], centres["slope_se", ], identity)
  ),
  subgroup = list(c = area(final, late) - mean(within[1, ]), mape_overlap = mean(within[2, ])),
  external = list(
    calibration_slope = unname(confint.default(line)[2, ]), recalibration = unname(coef(line)),
    calibration_intercept = unname(confint.default(glm(relapse ~ offset(lp), binomial, new, control = tight))[1, ])
  ),
  sample_size = list(
    binary = size("b", csrsquared = 0.1, parameters = 12, prevalence = 0.3),
    survival = size("s", csrsquared = 0.2, parameters = 9, rate = 0.1, timepoint = 2, meanfup = 3),
    continuous = size("c", rsquared = 0.35, parameters = 14, intercept = 2, sd = 3),
    r2_from_c = { capture.output(found <- pmsampsize::pmsampsize("b", cstatistic = 0.8, parameters = 10, prevalence = 0.2)); found$rsquared }
  )
)
