# Prints the seconds that R needs: Rscript peer.R TASK DATA FORMULA RESAMPLES
arguments <- commandArgs(trailingOnly = TRUE)
task <- arguments[1]
suppressMessages(library(rms))
suppressMessages(library(survival))
d <- read.csv(arguments[2], stringsAsFactors = TRUE, na.strings = c("", "NA"))
formula <- as.formula(arguments[3])
B <- as.integer(arguments[4])
set.seed(123)

resampled <- function(work) for (b in seq_len(B)) work(sample(nrow(d), replace = TRUE))
fit <- switch(task,
  logistic = , ordinal = , whole = lrm(formula, d, x = TRUE, y = TRUE),
  # lrm's default optimiser gives up on this model. This is the faster of the two that do not.
  splines = lrm(formula, d, x = TRUE, y = TRUE, opt_method = "glm.fit"),
  cox = cph(formula, d, x = TRUE, y = TRUE),
  weibull = psm(formula, d, x = TRUE, y = TRUE),
  linear = ols(formula, d, x = TRUE, y = TRUE),
  model.matrix(formula, d)[, -1]
)
seconds <- system.time(switch(task,
  whole = list(validate(fit, B = B), calibrate(fit, B = B)),
  splines = validate(fit, B = B, opt_method = "glm.fit"),
  step = {
    terms <- setNames(model.frame(formula, d), c("y", paste0("t", seq_along(labels(terms(formula))))))
    resampled(function(rows) step(glm(y ~ ., binomial, terms[rows, ]), trace = 0))
  },
  forest = {
    loadNamespace("ranger")
    d$day30 <- factor(d$day30)
    resampled(function(rows) {
      forest <- ranger::ranger(formula, d[rows, ], num.trees = 500, probability = TRUE, num.threads = 1)
      predict(forest, d, num.threads = 1)
    })
  },
  lasso = {
    loadNamespace("glmnet")
    resampled(function(rows) glmnet::cv.glmnet(fit[rows, ], d$day30[rows], family = "binomial"))
  },
  cox_lasso = {
    loadNamespace("glmnet")
    resampled(function(rows) glmnet::cv.glmnet(fit[rows, ], Surv(d$time, d$died)[rows], family = "cox"))
  },
  mice = {
    loadNamespace("mice")
    resampled(function(rows) {
      imputed <- mice::mice(d[rows, all.vars(formula)], m = 10, printFlag = FALSE)
      lapply(mice::complete(imputed, "all"), function(data) glm(formula, binomial, data))
    })
  },
  validate(fit, B = B)
))
cat("\n", seconds[["elapsed"]], "\n", sep = "")
