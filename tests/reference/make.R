# Writes values.json, the numbers that the tests expect. From the project's root: Rscript tests/reference/make.R
# It needs rms, survival, riskRegression, prodlim, cmprsk, glmnet, mice, mitml, nnet, flexsurv, survey, logistf, pmsampsize, sandwich, metafor
# and jsonlite. Nothing here uses clinval.
suppressMessages({
  library(rms)
  library(survival)
  library(splines)
  library(riskRegression)
  library(prodlim)
})
example <- function(name) read.csv(file.path("configs/data", paste0(name, ".csv")), stringsAsFactors = TRUE, na.strings = "")
births <- example("birthwt")
wilms <- example("nwtco")
liver <- example("pbc")
mgus <- na.omit(example("mgus2"))
sized <- function(d) transform(d, size = factor(size, c("<=20", "20-50", ">50")))
rotterdam <- sized(example("rotterdam"))
gbsg <- sized(example("gbsg"))
tight <- glm.control(epsilon = 1e-13)
table_of <- function(fit, v = vcov(fit)) list(term = names(coef(fit)), estimate = unname(coef(fit)), se = unname(sqrt(diag(v))))
drawn <- function(n, B, seed) {
  set.seed(seed)
  replicate(B, sample(n, replace = TRUE), simplify = FALSE)
}
values <- list()
for (part in c("formulas", "binary", "continuous", "survival", "competing", "procedures", "schemes", "others", "building", "outcomes", "designs")) {
  values[[part]] <- source(file.path("tests/reference", paste0(part, ".R")), local = new.env())$value
}
values$versions <- lapply(c(R = "base", rms = "rms", survival = "survival", glmnet = "glmnet", mice = "mice"), function(p) format(packageVersion(p)))
jsonlite::write_json(values, "tests/reference/values.json", digits = I(12), auto_unbox = TRUE, pretty = TRUE, na = "null")
