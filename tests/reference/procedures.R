liver$tied <- ceiling(liver$years * 4) / 4
maternal <- model.matrix(~ age + lwt + race + smoke + ptl + ht + ui + ftv, births)[, -1]
hepatic <- model.matrix(~ age + sex + oedema + log(bili) + albumin, liver)[, -1]
problems <- list(
  binary = list(x = maternal, y = births$low, family = "binomial"),
  continuous = list(x = maternal, y = births$bwt, family = "gaussian"),
  efron = list(x = hepatic, y = Surv(liver$tied, liver$failure), family = "cox", cox.ties = "efron"),
  breslow = list(x = hepatic, y = Surv(liver$tied, liver$failure), family = "cox", cox.ties = "breslow")
)
exact <- list(control = list(thresh = 1e-20, maxit = 1e7))
penalised <- Map(function(problem, lambda) {
  lapply(list(lasso = 1, ridge = 0, elastic_net = 0.3), function(alpha) {
    list(lambda = lambda, estimate = as.vector(coef(do.call(glmnet::glmnet, c(problem, alpha = alpha, lambda = lambda, exact)))))
  })
}, problems, c(0.03, 40, 0.05, 0.05))
tuned <- lapply(problems[1:3], function(problem) {
  # glmnet's Cox path stops converging at tighter thresholds.
  control <- list(thresh = if (problem$family == "cox") 1e-10 else 1e-20, maxit = 1e7)
  found <- do.call(glmnet::cv.glmnet, c(problem, list(foldid = rep_len(1:10, nrow(problem$x)), control = control)))
  list(largest = found$lambda[1], cv = found$lambda.min, cv_1se = found$lambda.1se)
})

frequencies <- function(d, select) {
  kept <- lapply(c(list(seq_len(nrow(d))), drawn(nrow(d), 40, 3)), function(rows) labels(terms(select(d[rows, ]))))
  list(kept = I(kept[[1]]), frequency = as.list(table(unlist(kept[-1])) / 40), estimate = I(unname(coef(select(d)))))
}
by_p <- function(fit, test, level) {
  repeat {
    tests <- drop1(fit, test = test)[-1, ]
    p <- tests[[ncol(tests)]]
    if (!any(p > level)) return(fit)
    fit <- eval(update(fit, paste(". ~ . -", rownames(tests)[which.max(p)]), evaluate = FALSE), environment(formula(fit)))
  }
}
selected <- list(
  interactions = frequencies(births, function(d) step(lm(bwt ~ age + lwt + race + smoke + age:smoke + race:smoke, d), list(lower = ~age), trace = 0)),
  bic = frequencies(births, function(d) step(glm(low ~ age + lwt + race + smoke + ui, binomial, d), k = log(189), trace = 0)),
  cox = frequencies(liver, function(d) step(coxph(Surv(tied, failure) ~ age + sex + oedema + log(bili) + albumin, d), trace = 0)),
  chi_squared = frequencies(births, function(d) by_p(glm(low ~ age + lwt + race + smoke + ui, binomial, d), "Chisq", 0.1)),
  f = frequencies(births, function(d) by_p(lm(bwt ~ age + lwt + race + smoke + ftv, d), "F", 0.1))
)

separated <- transform(births, rare = low == 1 & age > 30)
strict <- logistf::logistf.control(lconv = 1e-12, gconv = 1e-10, xconv = 1e-10, maxit = 500)
firth <- logistf::logistf(low ~ lwt + smoke + rare, separated, control = strict, plcontrol = logistf::logistpl.control(xconv = 1e-9, lconv = 1e-9))

plain <- lrm(low ~ age + lwt + race + smoke + ui, births, x = TRUE, y = TRUE, eps = 1e-10)
shrunk <- function(factor) {
  slopes <- factor * coef(plain)[-1]
  list(factor = unname(factor), estimate = unname(c(coef(glm(births$low ~ offset(plain$x %*% slopes), binomial, control = tight)), slopes)))
}
set.seed(9)
slope <- validate(plain, B = 50)["Slope", "index.corrected"]

pooled <- function(d, model) {
  imputed <- mice::mice(d, m = 200, seed = 1, printFlag = FALSE)
  with(mice::pool(lapply(mice::complete(imputed, "all"), model))$pooled, list(estimate = estimate, se = sqrt(t), between = b))
}
gappy <- births[c("low", "age", "lwt", "race", "smoke")]
gappy$lwt[seq(1, 189, 4)] <- gappy$race[seq(2, 189, 7)] <- gappy$smoke[seq(3, 189, 6)] <- NA
hazard <- transform(liver[c("failure", "age", "albumin", "copper", "ascites")], hazard = mice::nelsonaalen(liver, years, failure))
list(
  penalised = penalised, tuned = tuned, selected = selected,
  firth = list(
    estimate = unname(coef(firth)), lower = unname(firth$ci.lower), upper = unname(firth$ci.upper),
    intercept = unname(coef(logistf::flic(firth))[1])
  ),
  heuristic = shrunk(1 - 6 / plain$stats["Model L.R."]), bootstrap = shrunk(slope),
  mice = list(
    binary = pooled(gappy, function(d) glm(low ~ age + log(lwt) + race + smoke, binomial, d)),
    survival = pooled(hazard, function(d) coxph(Surv(liver$years, failure) ~ age + albumin + log(copper) + ascites, d))
  )
)
