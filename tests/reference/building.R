# Effects, tests of non-linearity, unpenalised terms, pooled tests and risk groups.
described <<- datadist(births)
options(datadist = "described")
ratios <- function(fit, ...) unname(summary(fit, ..., est.all = FALSE)[2, c("Effect", "Lower 0.95", "Upper 0.95")])
curved <- lrm(low ~ rcs(lwt, 4) + age + race, births, eps = 1e-12)
squared <- ols(bwt ~ pol(age, 2) + smoke, births)
x <- model.matrix(~ age + lwt + smoke + ht + ui, births)[, -1]
unpenalised <- glmnet::glmnet(x, births$low, "binomial", alpha = 0.5, lambda = 0.08, penalty.factor = c(0, 1, 0, 1, 1), thresh = 1e-14)

# Three overlapping parts of the data stand in for imputations.
parts <- lapply(1:3, function(k) births[seq_len(nrow(births)) %% 7 != k, ])
fits <- lapply(parts, function(part) glm(low ~ race + age, binomial, part, control = tight))
test <- mitml::testModels(fits, lapply(parts, function(part) glm(low ~ age, binomial, part)), method = "D1")$test

cox <- coxph(Surv(years, rfs) ~ size + nodes, rotterdam)
risk <- 1 - c(summary(survfit(cox, gbsg), times = 5)$surv)
group <- findInterval(risk, c(0.4, 0.6))
curves <- summary(survfit(Surv(years, rfs) ~ group, gbsg), times = c(2, 5))

list(
  effects = list(
    quartiles = ratios(curved, lwt = quantile(births$lwt, c(0.25, 0.75))),
    per_five_years = ratios(curved, age = c(20, 25)),
    unadjusted = ratios(lrm(low ~ rcs(lwt, 4), births, eps = 1e-12), lwt = quantile(births$lwt, c(0.25, 0.75))),
    difference = unname(summary(squared, age = quantile(births$age, c(0.25, 0.75)))[1, c("Effect", "Lower 0.95", "Upper 0.95")]),
    unadjusted_difference = unname(c(coef(lm(bwt ~ smoke, births))[2], confint(lm(bwt ~ smoke, births))[2, ]))
  ),
  non_linearity = list(spline = unname(anova(curved)[2, ]), square = unname(anova(squared)[2, c("F", "P")])),
  unpenalised = as.numeric(coef(unpenalised)),
  pooled = list(
    estimates = lapply(fits, function(fit) unname(coef(fit)[2:3])),
    covariances = lapply(fits, function(fit) unname(vcov(fit)[2:3, 2:3])),
    f = test[, "F.value"], p = test[, "P(>F)"]
  ),
  risk_groups = list(
    n = as.numeric(table(group)), predicted = unname(c(tapply(risk, group, mean))),
    incidence = 1 - curves$surv, at_risk = curves$n.risk
  )
)
