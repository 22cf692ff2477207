# Joint tests under clusters.
# Thomas and Rao's F, from a chi-squared and its design effects, with Huynh and Feldt's degrees of freedom.
corrected <- function(chi_squared, effects, clusters) {
  k <- length(effects)
  epsilon <- sum(effects)^2 / (k * sum(effects^2))
  df <- k * min((clusters * k * epsilon - 2) / (k * (clusters - 1 - k * epsilon)), 1)
  list(statistic = chi_squared / mean(effects), p = pf(chi_squared / sum(effects), df, df * (clusters - 1), lower.tail = FALSE))
}

sampled <- example("nwtco_case_cohort")
fit_in <- function(clusters) {
  design <- survey::svydesign(~centre, weights = ~weight, data = transform(sampled, centre = clusters))
  survey::svyglm(relapse ~ histology + age + stage, design, family = quasibinomial, control = tight)
}
few <- survey::regTermTest(fit_in(sampled$age %/% 12 %% 9), ~stage, method = "WorkingWald")
many <- survey::regTermTest(fit_in(sampled$id %% 200), ~stage, df = 199)

# Brant's test for all terms, from its definition.
biopsies <- na.omit(example("pbc_stage")[c("stage", "age", "bili", "albumin")])
centre <- floor(biopsies$age / 5)
clusters <- length(unique(centre))
x <- model.matrix(~ age + log(bili) + albumin, biopsies)
separate <- lapply(2:4, function(k) glm(biopsies$stage >= k ~ x - 1, binomial, control = tight))
block <- function(j, k) vcov(separate[[j]]) %*% crossprod(x, x * fitted(separate[[max(j, k)]]) * (1 - fitted(separate[[min(j, k)]]))) %*% vcov(separate[[k]])
contrast <- kronecker(cbind(1, -diag(2)), cbind(0, diag(3)))
usual <- contrast %*% do.call(rbind, lapply(1:3, function(j) do.call(cbind, lapply(1:3, function(k) block(j, k))))) %*% t(contrast)
influence <- do.call(cbind, lapply(separate, function(fit) (x * residuals(fit, "response")) %*% vcov(fit)))
robust <- crossprod(rowsum(influence %*% t(contrast), centre)) * clusters / (clusters - 1)
gaps <- contrast %*% unlist(lapply(separate, coef))

list(
  few_clusters = corrected(c(few$chisq), Re(few$lambda), 9),
  many_clusters = list(statistic = 3 * c(many$Ftest), p = c(many$p)),
  brant = corrected(c(t(gaps) %*% solve(usual, gaps)), Re(eigen(solve(usual, robust))$values), clusters)
)
