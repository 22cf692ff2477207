mgus$code <- match(mgus$status, c("progression", "death"), 0)
horizon <- 120.5
scores <- function(p) {
  scored <- Score(list(p), Hist(months, code) ~ 1, mgus, times = horizon, cause = 1, summary = "ipa", se.fit = FALSE)
  observed <- function(rows) summary(survfit(Surv(months, factor(code)) ~ 1, mgus[rows, ]), times = horizon, extend = TRUE)$pstate[2]
  list(
    auc = scored$AUC$score$AUC, brier = scored$Brier$score$Brier[2], brier_scaled = scored$Brier$score$IPA[2],
    oe_ratio = observed(TRUE) / mean(p), net_benefit = mean(p >= 0.1) * (observed(p >= 0.1) - (1 - observed(p >= 0.1)) / 9)
  )
}
specific <- CSC(Hist(months, code) ~ age + sex + mspike, mgus)
p <- drop(predictRisk(specific, mgus, times = horizon, cause = 1))
x <- model.matrix(~ age + sex + mspike, mgus)[, -1]
gray <- cmprsk::crr(mgus$months, mgus$code, x, gtol = 1e-12)
curves <- predict(gray, x)
q <- curves[max(which(curves[, 1] <= horizon)), -1]

# Without ties, every convention for them gives the same C and slope.
untied <- mgus$months + seq_len(nrow(mgus)) / 1e4
status <- mgus$code * (untied <= horizon)
g <- with(survfit(Surv(untied, mgus$code == 0) ~ 1), stepfun(time, c(1, surv), right = TRUE))(untied)
given <- round(p, 4)
pairs <- sapply(which(status == 1), function(i) {
  weight <- ifelse(untied > untied[i], 1 / g[i], (status == 2) / g) / g[i]
  c(sum(weight * ((given < given[i]) + (given == given[i]) / 2)), sum(weight))
})
list(
  cause_specific = list(
    estimate = unname(c(coef(specific$models[[1]]), coef(specific$models[[2]]))),
    se = unname(sqrt(c(diag(vcov(specific$models[[1]])), diag(vcov(specific$models[[2]]))))), risks = p[1:5], apparent = scores(p)
  ),
  fine_gray = list(estimate = unname(gray$coef), se = sqrt(diag(gray$var)), risks = unname(q[1:5]), apparent = scores(q)),
  untied = list(
    c = sum(pairs[1, ]) / sum(pairs[2, ]),
    calibration_slope = unname(cmprsk::crr(pmin(untied, horizon), status, log(-log(1 - given)), gtol = 1e-12)$coef)
  ),
  observed = with(summary(survfit(Surv(months, factor(code)) ~ 1, mgus), times = horizon), c(pstate[2], std.err[2]))
)
