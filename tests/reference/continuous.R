fit <- lm(bwt ~ rcs(age, 3) + log(lwt) + race * smoke, births)
x <- model.matrix(fit)
y <- births$bwt
set.seed(5)
validated <- validate(ols(y ~ x[, -1], x = TRUE, y = TRUE), B = 100)
limits <- function(row) unname(validated[row, c("index.orig", "index.corrected", "Lower", "Upper")])
scores <- function(p, y) {
  percent <- 100 * abs((y - p) / y)
  c(rmse = sqrt(mean((y - p)^2)), mae = mean(abs(y - p)), mdape = median(percent), mean_ape = mean(percent), calibration_intercept = mean(y - p))
}
optimism <- sapply(drawn(189, 100, 5), function(rows) {
  p <- drop(x %*% lm.fit(x[rows, ], y[rows])$coefficients)
  scores(p[rows], y[rows]) - scores(p, y)
})
old <- lm(bwt ~ lwt + smoke, births[seq(1, 189, 2), ])
new <- births[seq(2, 189, 2), ]
new$p <- predict(old, new)
list(
  model = c(table_of(fit), list(lower = unname(confint(fit)[, 1]), p = unname(coef(summary(fit))[, 4]))),
  validate = list(r2 = limits("R-square"), calibration_slope = limits("Slope")),
  corrected = as.list(scores(fitted(fit), y) - rowMeans(optimism)),
  interaction_p = drop1(fit, test = "F")["race:smoke", "Pr(>F)"],
  clustered = table_of(fit, sandwich::vcovCL(fit, cluster = (seq_len(189) * 7) %% 40, type = "HC0")),
  external = list(
    calibration_slope = unname(confint(lm(bwt ~ p, new))[2, ]), calibration_intercept = unname(confint(lm(bwt - p ~ 1, new))[1, ]),
    recalibration = unname(coef(lm(bwt ~ p, new)))
  )
)
