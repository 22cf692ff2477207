formulas <- c(
  "age + race", "race * smoke", "race:smoke", "age:race", "race + age:race", "race / age", "age %in% race + race",
  "(age + race + smoke)^2", "(age + lwt + ptl + ftv)^3 - age:lwt", "race * smoke * age - race:smoke:age",
  "race - 1", "0 + age + race + smoke", "age + race:smoke - 1", "smoke:age + age:race", "(race + smoke) / age",
  "(age + lwt):(race + ui)", "lwt:age + age", "race / smoke / age",
  "I(age^2) + I(lwt / 10) + I(-age * 2 + lwt) + I(2^-ptl) + I((age - 20)^2)",
  "log(lwt) + log2(age) + log10(lwt) + log1p(ptl) + exp(ftv / 3) + sqrt(age) + abs(lwt - 120) + log(age, 3)",
  "pmin(ptl, 1) + pmax(age, 20, lwt / 6) + I(lwt / 1e+05) + I(age * 0.0001)",
  "I(age > 25) + (lwt <= 110) + I(race == \"white\") + I(ptl > 0 & !(ftv > 1) | age == 20)",
  "I(race %in% c(\"black\", \"other\")) + I(ftv %in% 1:2) + I((age > 20) * lwt) + I(smoke != \"no\"):age",
  "factor(ptl) + as.factor(ftv > 1)", "relevel(race, ref = \"white\") + relevel(factor(ftv), 2)",
  "factor(ftv > 0, labels = c(\"none\", \"some\")) + factor(race, levels = c(\"other\", \"white\", \"black\"))",
  "cut(age, 3) + cut(lwt, c(0, 110, 130.25, Inf))", "cut(age, c(14, 20, 30, 45), include.lowest = TRUE)",
  "cut(lwt, c(80, 120, 250), right = FALSE, include.lowest = TRUE) + cut(bwt, 4) + cut(age, c(-Inf, 22, 50), c(\"young\", \"old\"))",
  "scale(age) + scale(lwt, scale = FALSE) + scale(bwt, center = 3000, scale = 500) + I(scale(age)^2) + scale(ftv, FALSE)",
  "poly(age, 3) + poly(lwt, degree = 2, raw = TRUE) + poly(bwt, 1)", "poly(age, 2) * smoke",
  "ns(age, 3) + ns(lwt, df = 5) + ns(bwt, 1)", "ns(age, knots = c(20, 26), Boundary.knots = c(16, 35))", "ns(ftv, 3)",
  "rcs(age) + rcs(lwt, 3) + rcs(log(bwt), 7)", "rcs(age, c(16, 22, 30)) * smoke", "rcs(age, 3):rcs(lwt, 4)",
  "age + offset(log(lwt))", ". - low - bwt"
)
design <- function(text) {
  x <- model.matrix(as.formula(paste("~", text)), births)
  list(formula = text, names = I(colnames(x)), checksums = I(as.vector(sqrt(seq_len(nrow(x))) %*% x)))
}

set.seed(1)
shapes <- list(
  function(n) round(rnorm(n, 50, 10)), function(n) rpois(n, 3), function(n) pmax(0, round(rnorm(n, 4, 12))),
  function(n) pmin(30, pmax(0, round(rnorm(n, 15, 12)))), function(n) round(rexp(n, 0.3)), function(n) pmin(40, round(rnorm(n, 30, 12)))
)
knots <- list()
for (shape in shapes) for (n in c(12, 60, 110, 600)) {
  counts <- table(shape(n))
  x <- rep(as.numeric(names(counts)), counts)
  placed <- lapply(3:7, function(k) tryCatch(suppressWarnings(Hmisc::rcspline.eval(x, nk = k, knots.only = TRUE)), error = function(e) NA))
  knots[[length(knots) + 1]] <- list(values = as.numeric(names(counts)), counts = as.vector(counts), knots = lapply(placed, I))
}
list(designs = lapply(formulas, design), knots = knots)
