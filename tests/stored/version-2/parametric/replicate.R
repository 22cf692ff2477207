# Recomputes the main results of this report in R, and prints them beside clinval's.
#   Rscript replicate.R [data file]
library(survival)

# ---- The data ----
here <- dirname(c(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE), ".")[1])
path <- c(commandArgs(trailingOnly = TRUE), file.path(here, "../../../../configs/data/gbsg.csv"))[1]
if (!isTRUE(file.exists(path))) stop("Give the data file: Rscript replicate.R FILE")
if (grepl("[.]zip$", path, ignore.case = TRUE)) path <- unzip(path, "", exdir = tempfile())
raw <- switch(tolower(tools::file_ext(sub("[.]gz$", "", path))),
  xlsx = , xlsm = , xls = readxl::read_excel(
    path, 1, col_types = "list", .name_repair = "minimal",
    range = readxl::cell_limits(c(1, 1), c(NA, NA))
  ),
  dta = haven::read_dta(path), sav = , zsav = haven::read_sav(path), por = haven::read_por(path),
  sas7bdat = haven::read_sas(path), xpt = haven::read_xpt(path), parquet = arrow::read_parquet(path),
  rds = readRDS(path), rda = , rdata = local(get(load(path)[1])),
  read.csv(
    path, sep = ",", skip = 0, fileEncoding = "UTF-8-BOM",
    colClasses = "character", check.names = FALSE, blank.lines.skip = FALSE, strip.white = TRUE
  )
)
column <- function(name) {
  at <- c(which(trimws(names(raw)) == name), which(tolower(trimws(names(raw))) == tolower(name)))
  if (!length(at)) stop("There is no column ", name, ". A text file must be laid out as the one that was analysed.")
  x <- raw[[at[1]]]
  if (is.list(x)) x <- vapply(x, as.character, "") # a workbook's cells, each of its own type
  if (inherits(x, "integer64")) bit64::as.character.integer64(x) else x
}

# Each column's codes for missing.
codes <- function(name) {
  c()
}
text <- function(name) {
  x <- column(name)
  labels <- attr(x, "labels")
  absent <- c("", if (!is.factor(x)) c("NA", "."), codes(name), labels[names(labels) %in% codes(name)], attr(x, "na_values"))
  if (is.factor(x)) levels(x)[is.na(levels(x))] <- "NA"
  x <- gsub("\\s+", " ", trimws(as.character(if (inherits(x, c("haven_labelled", "difftime"))) as.vector(unclass(x)) else x)))
  replace(x, x %in% absent, NA)
}
numbers <- function(name) {
  x <- suppressWarnings(as.numeric(gsub(",", "", text(name))))
  replace(x, x %in% suppressWarnings(as.numeric(codes(name))), NA)
}
spelling <- function(x) gsub("(?<=[[:alpha:]])[-_ .]+(?=[[:alnum:]]|$)", "", tolower(iconv(x, to = "ASCII//TRANSLIT")), perl = TRUE)
# A level is known by its text, by its value, or by the code behind its label.
categories <- function(name, levels, exactly = FALSE) {
  labels <- attr(column(name), "labels")
  label <- c(names(labels), "")[match(text(name), labels)]
  tries <- list(
    match(text(name), levels), match(tolower(text(name)), tolower(levels)),
    match(numbers(name), suppressWarnings(as.numeric(levels)), incomparables = NA),
    match(label, levels), match(paste0(label, " (", text(name), ")"), levels),
    match(spelling(text(name)), spelling(levels), incomparables = NA),
    match(tolower(text(name)), tolower(substr(levels, 1, 1))), match(tolower(substr(text(name), 1, 1)), tolower(levels))
  )
  at <- Reduce(function(found, other) ifelse(is.na(found), other, found), if (exactly) tries[1:4] else tries)
  factor(levels[replace(at, is.na(text(name)), NA)], levels)
}

d <- data.frame(.y = c(0, 1)[categories("rfs", c("0", "1"))])
d$.w <- 1
d$.time <- numbers("years")
d$size <- categories("size", c("20-50", "<=20", ">50"))
d$nodes <- numbers("nodes")
d$grade <- categories("grade", c("1-2", "3"))
d <- d[complete.cases(d), ]
n <- nrow(d)
d$.w <- d$.w / mean(d$.w)
targets <- c(2, 4)
d$.time <- aeqSurv(Surv(d$.time, d$.y > 0))[, 1]

# ---- Harrell's C of predictions, in some rows ----
score <- function(p, stratum, rows, k) {
  concordance(Surv(d$.time, d$.y)[rows] ~ p[rows] + strata(stratum[rows]), weights = d$.w[rows], reverse = TRUE)$concordance
}
no_information <- function(p) 0.5
can_be_fitted <- function(rows) any(d$.y[rows] == 1)
balanced_on <- d$.y
pools_folds <- FALSE

models <- list()

# ---- The main model ----
models[[1]] <- local({
  
  # The design is built once: knots and levels stay fixed in the resamples.
  layout <- terms(~ size + nodes + grade, specials = "strata")
  attr(layout, "intercept") <- 1
  design <- function(d) {
    frame <- model.frame(layout, d, drop.unused.levels = TRUE)
    x <- model.matrix(layout, frame)
    stratified <- attr(layout, "specials")$strata
    # A baseline takes the place of an intercept, and of a stratum's own columns.
    baseline <- attr(x, "assign") %in% c(0, which(attr(layout, "term.labels") == names(frame)[stratified][1]))
    list(
      x = x[, !baseline, drop = FALSE], term = attr(x, "assign")[!baseline],
      offset = if (is.null(model.offset(frame))) numeric(n) else model.offset(frame),
      stratum = if (length(stratified)) as.integer(frame[[stratified]]) else rep(1, n)
    )
  }
  invisible(list2env(design(d), environment()))

  # These suit a model with one linear predictor. A learner below replaces those that do not.
  parts <- 1
  column_of <- function(size) seq_len(size) # each coefficient's column, or 0 for an ancillary one
  predictor <- function(b) drop(x %*% b[column_of(ncol(x)) > 0])
  reported <- function(b) b
  size <- function(rows, part) sum(d$.w[rows])
  p_value <- function(rise, df, rows, parameters) pchisq(rise, df, lower.tail = FALSE)

  # `loss` is minus the log-likelihood, and `origin` a start. Both are fitted on standardised columns.
  slope_of <- function(f, b) vapply(seq_along(b), function(j) (f(replace(b, j, b[j] + 1e-5)) - f(replace(b, j, b[j] - 1e-5))) / 2e-5, 0)
  spread_of <- function(x, rows) vapply(seq_len(ncol(x)), function(j) sqrt(cov.wt(x[rows, j, drop = FALSE], d$.w[rows], method = "ML")$cov), 0)
  fit <- function(x, rows, part, shift = offset) {
    unit <- c(1, replace(spread_of(x, rows), spread_of(x, rows) < 1e-9, 1))[column_of(ncol(x)) + 1]
    f <- function(b) loss(b / unit, x[rows, , drop = FALSE], rows, shift)
    g <- function(b) slope_of(f, b)
    b <- origin(ncol(x), rows)
    for (step in 1:50) {
      hessian <- optimHess(b, f, g, control = list(ndeps = rep(1e-4, length(b))))
      move <- -solve(hessian + diag(1e-9, length(b)), g(b))
      while (!isTRUE(f(b + move) <= f(b) + 1e-9)) move <- move / 2
      b <- b + move
      if (max(abs(move)) < 1e-6) break
    }
    list(b = b / unit, df = length(b), deviance = 2 * f(b))
  }
  # Each penalised coefficient is a positive part less a negative one, which makes the lasso smooth.
  penalised <- function(rows, lambda, alpha, shares) {
    of <- column_of(ncol(x))
    unit <- c(1, spread_of(x, rows))[of + 1]
    share <- c(0, shares)[of + 1]
    f <- function(b) loss(b / unit, x[rows, , drop = FALSE], rows, offset) / sum(d$.w[rows]) + lambda * (1 - alpha) * sum(share * b^2) / 2
    b <- function(parts) parts[seq_along(of)] - parts[-seq_along(of)]
    start <- origin(ncol(x), rows)
    b(optim(
      c(pmax(start, 0), pmax(-start, 0)), function(parts) min(f(b(parts)), 1e6, na.rm = TRUE) + lambda * alpha * sum(share * parts),
      function(parts) {
        slope <- slope_of(f, b(parts))
        replace(c(slope, -slope), !is.finite(slope), 0) + lambda * alpha * share
      },
      method = "L-BFGS-B", lower = 0, control = list(factr = 1, pgtol = 0, maxit = 5000, lmm = 50)
    )$par) / unit
  }
  # The log cumulative hazard is a spline of log time, plus the linear predictor.
  knots <- quantile(log(d$.time[d$.y == 1]), seq(0, 1, length.out = 4))
  gammas <- seq_along(knots)
  basis <- function(u, power = 3) {
    beyond <- function(knot) pmax(u - knot, 0)^power
    share <- function(knot) (max(knots) - knot) / diff(range(knots))
    cubes <- vapply(knots[-range(gammas)], function(k) beyond(k) - share(k) * beyond(min(knots)) - (1 - share(k)) * beyond(max(knots)), u)
    if (power == 3) cbind(1, u, matrix(cubes, length(u))) else cbind(0, 1, 3 * matrix(cubes, length(u)))
  }
  values <- basis(log(pmax(d$.time, 1e-300)))
  rises <- basis(log(pmax(d$.time, 1e-300)), 2)
  log_density <- function(z) z - exp(z)
  log_survival <- function(z) -exp(z)
  column_of <- function(size) c(0 * gammas, seq_len(size))
  size <- function(rows, part) sum((d$.w * d$.y)[rows])
  origin <- function(size, rows) c(-mean(log(d$.time[d$.y == 1])) - 1, 1, numeric(length(knots) - 2 + size))
  loss <- function(b, x, rows, shift) {
    z <- drop(values[rows, ] %*% b[gammas] + x %*% b[-gammas]) + shift[rows]
    -sum(d$.w[rows] * ifelse(d$.y[rows] == 1, log_density(z) + suppressWarnings(log(drop(rises[rows, ] %*% b[gammas]))), log_survival(z)))
  }
  predicted <- function(b, rows) {
    z <- outer(predictor(b[[1]]), drop(basis(log(targets)) %*% b[[1]][gammas]), "+")
    list(p = -expm1(log_survival(z)), order = round(z, 9))
  }

  # From the rows of a sample to coefficients. Each step below wraps or replaces this.
  of <- column_of(ncol(x))
  slopes <- c(FALSE, term > 0)[of + 1]
  fit_columns <- function(columns, rows, part) {
    found <- fit(x[, columns, drop = FALSE], rows, part)
    modifyList(found, list(b = replace(numeric(length(of)), of %in% c(0, which(columns)), found$b)))
  }
  with_new_intercept <- function(b, rows, part) {
    replace(b, !slopes, fit(x[, term == 0, drop = FALSE], rows, part, predictor(b * slopes) + offset)$b[seq_len(sum(!slopes))])
  }
  estimate <- function(rows, part, final = FALSE) fit(x, rows, part)$b

  develop <- function(rows, final = FALSE) {
    b <- lapply(seq_len(parts), function(part) estimate(rows, part, final))
    c(list(b = unlist(lapply(b, reported))), predicted(b, rows))
  }
  environment()
})

# ---- A compared model ----
models[[2]] <- local({
  
  # The design is built once: knots and levels stay fixed in the resamples.
  layout <- terms(~ size + nodes + grade, specials = "strata")
  attr(layout, "intercept") <- 1
  design <- function(d) {
    frame <- model.frame(layout, d, drop.unused.levels = TRUE)
    x <- model.matrix(layout, frame)
    stratified <- attr(layout, "specials")$strata
    # A baseline takes the place of an intercept, and of a stratum's own columns.
    baseline <- attr(x, "assign") %in% c(0, which(attr(layout, "term.labels") == names(frame)[stratified][1]))
    list(
      x = x[, !baseline, drop = FALSE], term = attr(x, "assign")[!baseline],
      offset = if (is.null(model.offset(frame))) numeric(n) else model.offset(frame),
      stratum = if (length(stratified)) as.integer(frame[[stratified]]) else rep(1, n)
    )
  }
  invisible(list2env(design(d), environment()))

  # These suit a model with one linear predictor. A learner below replaces those that do not.
  parts <- 1
  column_of <- function(size) seq_len(size) # each coefficient's column, or 0 for an ancillary one
  predictor <- function(b) drop(x %*% b[column_of(ncol(x)) > 0])
  reported <- function(b) b
  size <- function(rows, part) sum(d$.w[rows])
  p_value <- function(rise, df, rows, parameters) pchisq(rise, df, lower.tail = FALSE)

  # `loss` is minus the log-likelihood, and `origin` a start. Both are fitted on standardised columns.
  slope_of <- function(f, b) vapply(seq_along(b), function(j) (f(replace(b, j, b[j] + 1e-5)) - f(replace(b, j, b[j] - 1e-5))) / 2e-5, 0)
  spread_of <- function(x, rows) vapply(seq_len(ncol(x)), function(j) sqrt(cov.wt(x[rows, j, drop = FALSE], d$.w[rows], method = "ML")$cov), 0)
  fit <- function(x, rows, part, shift = offset) {
    unit <- c(1, replace(spread_of(x, rows), spread_of(x, rows) < 1e-9, 1))[column_of(ncol(x)) + 1]
    f <- function(b) loss(b / unit, x[rows, , drop = FALSE], rows, shift)
    g <- function(b) slope_of(f, b)
    b <- origin(ncol(x), rows)
    for (step in 1:50) {
      hessian <- optimHess(b, f, g, control = list(ndeps = rep(1e-4, length(b))))
      move <- -solve(hessian + diag(1e-9, length(b)), g(b))
      while (!isTRUE(f(b + move) <= f(b) + 1e-9)) move <- move / 2
      b <- b + move
      if (max(abs(move)) < 1e-6) break
    }
    list(b = b / unit, df = length(b), deviance = 2 * f(b))
  }
  # Each penalised coefficient is a positive part less a negative one, which makes the lasso smooth.
  penalised <- function(rows, lambda, alpha, shares) {
    of <- column_of(ncol(x))
    unit <- c(1, spread_of(x, rows))[of + 1]
    share <- c(0, shares)[of + 1]
    f <- function(b) loss(b / unit, x[rows, , drop = FALSE], rows, offset) / sum(d$.w[rows]) + lambda * (1 - alpha) * sum(share * b^2) / 2
    b <- function(parts) parts[seq_along(of)] - parts[-seq_along(of)]
    start <- origin(ncol(x), rows)
    b(optim(
      c(pmax(start, 0), pmax(-start, 0)), function(parts) min(f(b(parts)), 1e6, na.rm = TRUE) + lambda * alpha * sum(share * parts),
      function(parts) {
        slope <- slope_of(f, b(parts))
        replace(c(slope, -slope), !is.finite(slope), 0) + lambda * alpha * share
      },
      method = "L-BFGS-B", lower = 0, control = list(factr = 1, pgtol = 0, maxit = 5000, lmm = 50)
    )$par) / unit
  }
  # The log cumulative hazard is a spline of log time, plus the linear predictor.
  knots <- quantile(log(d$.time[d$.y == 1]), seq(0, 1, length.out = 2))
  gammas <- seq_along(knots)
  basis <- function(u, power = 3) {
    beyond <- function(knot) pmax(u - knot, 0)^power
    share <- function(knot) (max(knots) - knot) / diff(range(knots))
    cubes <- vapply(knots[-range(gammas)], function(k) beyond(k) - share(k) * beyond(min(knots)) - (1 - share(k)) * beyond(max(knots)), u)
    if (power == 3) cbind(1, u, matrix(cubes, length(u))) else cbind(0, 1, 3 * matrix(cubes, length(u)))
  }
  values <- basis(log(pmax(d$.time, 1e-300)))
  rises <- basis(log(pmax(d$.time, 1e-300)), 2)
  log_density <- function(z) z - exp(z)
  log_survival <- function(z) -exp(z)
  column_of <- function(size) c(0 * gammas, seq_len(size))
  size <- function(rows, part) sum((d$.w * d$.y)[rows])
  origin <- function(size, rows) c(-mean(log(d$.time[d$.y == 1])) - 1, 1, numeric(length(knots) - 2 + size))
  loss <- function(b, x, rows, shift) {
    z <- drop(values[rows, ] %*% b[gammas] + x %*% b[-gammas]) + shift[rows]
    -sum(d$.w[rows] * ifelse(d$.y[rows] == 1, log_density(z) + suppressWarnings(log(drop(rises[rows, ] %*% b[gammas]))), log_survival(z)))
  }
  predicted <- function(b, rows) {
    z <- outer(predictor(b[[1]]), drop(basis(log(targets)) %*% b[[1]][gammas]), "+")
    list(p = -expm1(log_survival(z)), order = round(z, 9))
  }
  # With two knots that spline is a line. These are its coefficients as survreg gives them.
  reported <- function(b) c(-b[1] / b[2], -log(b[2]), -b[-gammas] / b[2])
  given <- function(k) -round(predictor(stored), 9)

  # From the rows of a sample to coefficients. Each step below wraps or replaces this.
  of <- column_of(ncol(x))
  slopes <- c(FALSE, term > 0)[of + 1]
  fit_columns <- function(columns, rows, part) {
    found <- fit(x[, columns, drop = FALSE], rows, part)
    modifyList(found, list(b = replace(numeric(length(of)), of %in% c(0, which(columns)), found$b)))
  }
  with_new_intercept <- function(b, rows, part) {
    replace(b, !slopes, fit(x[, term == 0, drop = FALSE], rows, part, predictor(b * slopes) + offset)$b[seq_len(sum(!slopes))])
  }
  estimate <- function(rows, part, final = FALSE) fit(x, rows, part)$b

  develop <- function(rows, final = FALSE) {
    b <- lapply(seq_len(parts), function(part) estimate(rows, part, final))
    c(list(b = unlist(lapply(b, reported))), predicted(b, rows))
  }
  environment()
})

# ---- The results ----
figures <- list(list("patients", n, 686))
add <- function(...) figures[[length(figures) + 1]] <<- list(...)
unit <- 1:n
set.seed(2)
resamples <- replicate(12, sample(n, replace = TRUE), simplify = FALSE)
resamples <- Filter(can_be_fitted, resamples)

validated <- function(model, final, refits) sapply(seq_along(targets), function(k) {
  of <- function(fitted, rows) score(fitted$order[, k], model$stratum, rows, k)
  of(final, 1:n) - mean(mapply(function(refit, rows) of(refit, rows) - of(refit, 1:n), refits, resamples), na.rm = TRUE)
})

model <- models[[1]]
final <- model$develop(1:n, final = TRUE)
refits <- lapply(resamples, model$develop)
mape <- Map(function(refit, rows) apply(abs(refit$p - final$p)[unique(rows), , drop = FALSE], 2, weighted.mean, d$.w[unique(rows)]), refits, resamples)
value <- validated(model, final, refits)
add(
  c("gamma0", "gamma1", "gamma2", "gamma3", "size<=20", "size>50", "nodes", "grade3"),
  final$b,
  c(-2.19375411365595, 3.3420837353173, 0.397074240725091, -0.0966017384338425, -0.288863163096397,
    0.0502056072565155, 0.0546532763525945, 0.360066155372991)
)
add(c("modified MAPE (2)", "modified MAPE (4)"), Reduce(`+`, mape) / length(mape), c(0.0248796712746047, 0.0327452668463322))
add(c("corrected C (2)", "corrected C (4)"), value, c(0.634097210401858, 0.634097210401858))
main <- value

model <- models[[2]]
final <- model$develop(1:n, final = TRUE)
refits <- lapply(resamples, model$develop)
mape <- Map(function(refit, rows) apply(abs(refit$p - final$p)[unique(rows), , drop = FALSE], 2, weighted.mean, d$.w[unique(rows)]), refits, resamples)
value <- validated(model, final, refits)
add(c("Weibull: modified MAPE (2)", "Weibull: modified MAPE (4)"), Reduce(`+`, mape) / length(mape), c(0.0214667145271308, 0.0324314382006742))
add(c("Weibull: corrected C (2)", "Weibull: corrected C (4)"), value, c(0.634973203486721, 0.634973203486721))
add(c("Weibull: difference (2)", "Weibull: difference (4)"), main - value, c(-0.000875993084862414, -0.000875993084862414))

results <- do.call(rbind, lapply(figures, function(own) data.frame(figure = own[[1]], R = own[[2]], clinval = own[[3]])))
results$difference <- results$R - results$clinval
agrees <- is.na(results$clinval) | abs(results$difference) <= 1e-4 * abs(results$clinval) + 1e-6
options(width = 200)
print(with(results, data.frame(figure, R = sprintf("%.8g", R), clinval = sprintf("%.8g", clinval), difference = sprintf("%.1e", difference))), right = FALSE, row.names = FALSE)
cat(if (all(agrees)) "\nR and clinval agree.\n" else "\nR and clinval DIFFER.\n")
if (!all(agrees) && !interactive()) quit(status = 1)
