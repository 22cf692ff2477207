# Two nested logistic models on the same resamples and folds, and a Cox model at two horizons.
y <- births$low
n <- length(y)
designs <- list(main = model.matrix(~ age + lwt + race + smoke + ht, births), small = model.matrix(~ lwt + smoke, births))
risks <- function(x, rows) drop(plogis(x %*% glm.fit(x[rows, ], y[rows], family = binomial(), control = tight)$coefficients))
scores <- function(p, rows) c(
  c = concordance(y[rows] ~ round(p[rows], 10))$concordance, brier = mean((y - p)[rows]^2),
  net_benefit = mean(((p >= 0.3) * (y - (1 - y) * 3 / 7))[rows]), oe_ratio = mean(y[rows]) / mean(p[rows])
)
resamples <- drawn(n, 40, 5)
by_optimism <- function(x) {
  gaps <- sapply(resamples, function(rows) with(list(p = risks(x, rows)), scores(p, rows) - scores(p, 1:n)))
  scores(risks(x, 1:n), 1:n) - rowMeans(gaps)
}
by_632plus <- function(x) {
  p <- risks(x, 1:n)
  apparent <- scores(p, 1:n)[1:2]
  out <- rowMeans(sapply(resamples, function(rows) scores(risks(x, rows), setdiff(1:n, rows))))
  blind <- c(0.5, mean(outer(y, p, "-")^2))
  cut <- c(max(out[1], blind[1]), min(out[2], blind[2]))
  w <- 0.632 / (1 - 0.368 * pmin(pmax((cut - apparent) / (blind - apparent), 0), 1))
  c((1 - w) * apparent + w * cut, out["oe_ratio"])
}
set.seed(5)
folds <- replicate(3, with(list(s = sample(n)), replace(integer(n), s[order(y[s])], rep_len(1:5, n))))
by_folds <- function(x) rowMeans(apply(folds, 2, function(fold) {
  p <- numeric(n)
  for (k in 1:5) p[fold == k] <- risks(x, which(fold != k))[fold == k]
  replace(scores(p, 1:n), "c", mean(sapply(1:5, function(k) scores(p, which(fold == k))["c"])))
}))
each <- function(scheme) lapply(designs, function(x) as.list(scheme(x)))
nested <- anova(glm(low ~ lwt + smoke, binomial, births), glm(low ~ age + lwt + race + smoke + ht, binomial, births), test = "LRT")

cox <- function(rows) coxph(Surv(years, failure) ~ age + log(bili), liver[rows, ], model = TRUE, eps = 1e-11, toler.chol = 1e-13)
at <- function(fit, time) 1 - exp(-predict(fit, transform(liver, years = time), type = "expected"))
refits <- lapply(drawn(418, 20, 5), cox)
final <- cox(1:418)
horizon <- function(time) {
  scored <- Score(list(at(final, time)), Surv(years, failure) ~ 1, liver, times = time, se.fit = FALSE)
  list(
    risks = unname(at(final, time)[1:5]), auc = scored$AUC$score$AUC, brier = scored$Brier$score$Brier[2],
    mape_all = mean(sapply(refits, function(refit) mean(abs(at(refit, time) - at(final, time)))))
  )
}
list(
  optimism = each(by_optimism), `632plus` = each(by_632plus), cross_validation = each(by_folds),
  likelihood_ratio = list(statistic = nested$Deviance[2], df = nested$Df[2], p = nested$`Pr(>Chi)`[2]),
  score = concordance(low ~ ptl, births)$concordance, horizons = list(`2` = horizon(2), `4` = horizon(4), `7` = horizon(7))
)
