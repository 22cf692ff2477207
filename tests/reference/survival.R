# Follow-up in quarters, so that ties are heavy and some fall exactly on the horizon.
liver$tied <- ceiling(liver$years * 4) / 4
horizon <- 5.1
control <- coxph.control(eps = 1e-11, toler.chol = 1e-13)
risk <- function(fit, d, at = horizon) 1 - exp(-predict(fit, transform(d, tied = at), type = "expected"))

scores <- function(p, d, stratum) {
  link <- round(log(-log(1 - p)), 9)
  cut <- Surv(pmin(d$tied, horizon), d$failure * (d$tied <= horizon))
  curve <- coxph(cut ~ rcs(link, 3), control = control)
  gap <- abs(1 - exp(-tail(survfit(curve)$cumhaz, 1) * exp(curve$linear.predictors)) - p)
  observed <- function(rows) 1 - min(survfit(cut[rows] ~ 1)$surv)
  scored <- Score(list(p), Surv(tied, failure) ~ 1, d, times = horizon, summary = "ipa", se.fit = FALSE)
  c(
    c = concordance(Surv(tied, failure) ~ link + strata(stratum), d, reverse = TRUE)$concordance,
    c_uno = concordance(Surv(tied, failure) ~ link, d, reverse = TRUE, timewt = "n/G2", ymax = horizon)$concordance,
    calibration_slope = unname(coef(coxph(Surv(tied, failure) ~ link + strata(stratum), d, control = control))),
    auc = scored$AUC$score$AUC, brier = scored$Brier$score$Brier[2], brier_scaled = scored$Brier$score$IPA[2],
    oe_ratio = observed(TRUE) / mean(p), ici = mean(gap), e90 = unname(quantile(gap, 0.9)),
    net_benefit = mean(p >= 0.3) * (observed(p >= 0.3) - (1 - observed(p >= 0.3)) * 0.3 / 0.7)
  )
}
validated <- function(formula, stratum) {
  fit <- coxph(formula, liver, control = control, model = TRUE)
  p <- risk(fit, liver)
  each <- sapply(drawn(nrow(liver), 30, 11), function(rows) {
    refit <- risk(coxph(formula, liver[rows, ], control = control, model = TRUE), liver)
    c(scores(refit[rows], liver[rows, ], stratum[rows]) - scores(refit, liver, stratum), mape = mean(abs(refit - p)))
  })
  apparent <- scores(p, liver, stratum)
  list(
    model = table_of(fit), apparent = as.list(apparent), corrected = as.list(apparent - rowMeans(each)[names(apparent)]),
    mape_all = mean(each["mape", ]), c_se = sqrt(concordance(fit)$var)
  )
}
fitted_as <- function(formula, ..., at = horizon) {
  fit <- coxph(formula, liver, control = control, model = TRUE, ...)
  list(model = table_of(fit), risks = unname(risk(fit, liver, at)[1:5]))
}
family <- (seq_len(418) * 7) %% 60
clustered <- coxph(Surv(tied, failure) ~ age + log(bili) + strata(sex), liver, cluster = family, control = control)

trend <- function(fit) unname(cox.zph(fit)$table[, "chisq"])
last <- survfit(Surv(tied, failure) ~ 1, liver)
list(
  plain = validated(Surv(tied, failure) ~ age + log(bili) + oedema, rep(1, 418)),
  stratified = validated(Surv(tied, failure) ~ age + log(bili) + strata(oedema), liver$oedema),
  breslow = fitted_as(Surv(tied, failure) ~ age + log(bili) + strata(sex, oedema), ties = "breslow", at = 3.1),
  interaction = fitted_as(Surv(tied, failure) ~ log(bili) + age * strata(oedema)),
  offset = list(model = table_of(coxph(Surv(tied, failure) ~ age + offset(log(bili)), liver, control = control))),
  censored = list(model = table_of(coxph(Surv(pmin(tied, 5), failure * (tied <= 5)) ~ age + log(bili), liver, control = control))),
  clustered = table_of(clustered, clustered$var * 60 / 59),
  trend = trend(coxph(Surv(years, failure) ~ age + log(bili) + oedema, liver, control = control)),
  stratified_trend = trend(coxph(Surv(years, failure) ~ age + log(bili) + strata(oedema), liver, control = control)),
  median_follow_up = unname(quantile(survfit(Surv(tied, 1 - failure) ~ 1, liver), 0.5)$quantile),
  observed = with(summary(last, times = horizon), c(1 - surv, std.err))
)
