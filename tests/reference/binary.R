formula <- relapse ~ histology + stage + rcs(age, 4)
fit <- glm(formula, binomial, wilms, control = tight)
x <- model.matrix(fit)
y <- wilms$relapse
set.seed(123)
validated <- validate(lrm(formula, wilms, x = TRUE, y = TRUE, eps = 1e-10), B = 100)
limits <- function(row) unname(validated[row, c("index.orig", "index.corrected", "Lower", "Upper")])

scores <- function(p, y) {
  lp <- round(qlogis(p), 9)
  gap <- abs(fitted(glm(y ~ rcs(lp, 4), binomial, control = tight)) - p)
  treated <- p >= 0.2
  c(
    ici = mean(gap), e50 = median(gap), e90 = unname(quantile(gap, 0.9)), emax = max(gap),
    calibration_intercept = unname(coef(glm(y ~ offset(lp), binomial, control = tight))), oe_ratio = mean(y) / mean(p),
    brier_scaled = 1 - mean((y - p)^2) / mean((y - mean(y))^2),
    sensitivity = mean(treated[y == 1]), specificity = mean(!treated[y == 0]), ppv = mean(y[treated]),
    npv = mean(1 - y[!treated]), net_benefit = mean(treated * (y - (1 - y) / 4))
  )
}
p <- fitted(fit)
resamples <- drawn(length(y), 100, 123)
coefficients <- sapply(resamples, function(rows) glm.fit(x[rows, ], y[rows], family = binomial(), control = tight)$coefficients)
refits <- plogis(x %*% coefficients)
gaps <- abs(refits - p)
optimism <- sapply(seq_along(resamples), function(b) scores(refits[resamples[[b]], b], y[resamples[[b]]]) - scores(refits[, b], y))
overlap <- sapply(seq_along(resamples), function(b) mean(gaps[unique(resamples[[b]]), b]))
concordant <- concordance(y ~ round(p, 10))

# Rare levels: many of these resamples are separated, and some lack the reference level.
rare <- transform(births, group = factor(ifelse(seq_along(low) %in% c(5, 150), "a", ifelse(ptl > 1, "c", "b"))))
sparse <- model.matrix(~ age + ht + group, rare)
final <- glm.fit(sparse, rare$low, family = binomial())$fitted.values
wild <- sapply(drawn(189, 200, 7), function(rows) {
  b <- suppressWarnings(glm.fit(sparse[rows, ], rare$low[rows], family = binomial()))$coefficients
  c(mape = mean(abs(plogis(sparse %*% replace(b, is.na(b), 0)) - final)), lacking = anyNA(b))
})

family <- (seq_len(189) * 7) %% 40
clustered <- glm(low ~ age + smoke, binomial, births, control = tight)
list(
  model = table_of(fit),
  validate = list(c = limits("Dxy") / 2 + 0.5, r2_nagelkerke = limits("R2"), calibration_slope = limits("Slope"), brier = limits("B")),
  apparent = as.list(scores(p, y)), corrected = as.list(scores(p, y) - rowMeans(optimism)),
  c_se = sqrt(concordant$var), term_tests = unname(anova(lrm(formula, wilms, eps = 1e-10))[1:3, "Chi-Square"]),
  mape_overlap = c(mean(overlap), unname(quantile(overlap, c(0.025, 0.975))), sd(overlap) / 10), mape_all = mean(gaps),
  mape_out_of_bag = mean(sapply(seq_along(resamples), function(b) mean(gaps[-resamples[[b]], b]))),
  classification = mean((refits >= 0.2) != (p >= 0.2)), coefficient_sd = unname(apply(coefficients, 1, sd)),
  patients = unname(cbind(p, rowMeans(gaps), t(apply(refits, 1, quantile, c(0.025, 0.975))), rowMeans((refits >= 0.2) != (p >= 0.2)))[1:5, ]),
  sparse = list(mape_all = mean(wild["mape", ]), lacking = sum(wild["lacking", ])),
  clustered = table_of(clustered, sandwich::vcovCL(clustered, cluster = family, type = "HC0"))
)
