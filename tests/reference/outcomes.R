# Ordinal and multinomial outcomes, parametric survival, and sampling weights.
biopsies <- na.omit(example("pbc_stage")[c("stage", "age", "bili", "albumin")])
ordinal <- lrm(stage ~ age + log(bili) + albumin, biopsies, x = TRUE, y = TRUE, eps = 1e-12)
set.seed(1)
validated <- validate(ordinal, B = 20)

# Brant's test for all terms, from its definition.
x <- model.matrix(~ age + log(bili) + albumin, biopsies)
separate <- lapply(2:4, function(k) glm(biopsies$stage >= k ~ x - 1, binomial, control = tight))
block <- function(j, k) vcov(separate[[j]]) %*% crossprod(x, x * fitted(separate[[max(j, k)]]) * (1 - fitted(separate[[min(j, k)]]))) %*% vcov(separate[[k]])
joint <- do.call(rbind, lapply(1:3, function(j) do.call(cbind, lapply(1:3, function(k) block(j, k)))))
contrast <- kronecker(cbind(1, -diag(2)), cbind(0, diag(3)))
gaps <- contrast %*% unlist(lapply(separate, coef))

diabetes <- transform(example("diabetes"), diagnosis = factor(diagnosis, c("normal", "chemical", "overt")))
multinomial <- nnet::multinom(diagnosis ~ weight + I(sspg / 100), diabetes, reltol = 1e-15, maxit = 1000, Hess = TRUE, trace = FALSE)
risks <- fitted(multinomial)
sets <- as.matrix(expand.grid(split(seq_len(nrow(diabetes)), diabetes$diagnosis)))
pdi <- mean(sapply(1:3, function(k) {
  each <- matrix(round(risks[sets, k], 12), ncol = 3)
  highest <- each == pmax(each[, 1], each[, 2], each[, 3])
  mean(highest[, k] / rowSums(highest))
}))
columns <- model.matrix(~ weight + I(sspg / 100), diabetes)[, -1]
lasso <- glmnet::glmnet(columns, diabetes$diagnosis, "multinomial", lambda = 0.03, thresh = 1e-14)

accelerated <- sapply(c("weibull", "lognormal", "loglogistic"), simplify = FALSE, function(dist) {
  fit <- survreg(Surv(years, failure) ~ age + log(bili), liver, dist = dist, control = survreg.control(rel.tolerance = 1e-12))
  table <- summary(fit)$table[c(1, 4, 2, 3), ]
  list(estimate = unname(table[, 1]), se = unname(table[, 2]), risks = psurvreg(5, predict(fit, type = "lp")[1:3], fit$scale, dist))
})
spline <- flexsurv::flexsurvspline(Surv(years, failure) ~ age + log(bili), data = liver, k = 2, control = list(reltol = 1e-15))

sampled <- example("nwtco_case_cohort")
design <- survey::svydesign(~1, weights = ~weight, data = sampled)
list(
  ordinal = c(table_of(ordinal), list(
    c = unname(ordinal$stats["C"]), corrected_c = validated["Dxy", "index.corrected"] / 2 + 0.5,
    concordance = concordance(biopsies$stage ~ ordinal$linear.predictors)$concordance,
    brant = c(t(gaps) %*% solve(contrast %*% joint %*% t(contrast), gaps))
  )),
  multinomial = list(
    estimate = c(t(coef(multinomial))), se = c(t(summary(multinomial)$standard.errors)), pdi = pdi,
    lasso = unname(predict(lasso, columns[c(1, 90, 140), ], type = "response")[, "chemical", 1])
  ),
  accelerated = accelerated,
  spline = list(
    estimate = unname(spline$res[, "est"]), se = unname(spline$res[, "se"]), knots = unname(spline$knots),
    risks = 1 - summary(spline, liver[1:3, ], t = 5, ci = FALSE, tidy = TRUE)$est
  ),
  weighted = list(
    binary = table_of(survey::svyglm(relapse ~ histology + age, design, family = quasibinomial, control = tight)),
    continuous = table_of(survey::svyglm(age ~ histology + stage, design)),
    survival = table_of(survey::svycoxph(Surv(years, relapse) ~ histology + age, design))
  )
)
