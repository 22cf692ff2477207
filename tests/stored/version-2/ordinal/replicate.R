# Recomputes the main results of this report in R, and prints them beside clinval's.
#   Rscript replicate.R [data file]
library(survival)

# ---- The data ----
here <- dirname(c(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE), ".")[1])
path <- c(commandArgs(trailingOnly = TRUE), file.path(here, "../../../../configs/data/pbc_stage.csv"))[1]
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

d <- data.frame(.y = c(0, 1, 2, 3)[categories("stage", c("1", "2", "3", "4"))])
d$.w <- 1
d$age <- numbers("age")
d$bili <- numbers("bili")
d$albumin <- numbers("albumin")
d <- d[complete.cases(d), ]
n <- nrow(d)
d$.w <- d$.w / mean(d$.w)
targets <- c(1, 2, 3)

# ---- The C statistic of predictions for target k, in some rows ----
is_case <- function(k) d$.y == targets[k]
score <- function(p, stratum, rows, k) concordance(as.numeric(is_case(k))[rows] ~ p[rows], weights = d$.w[rows])$concordance
no_information <- function(p) 0.5
can_be_fitted <- function(rows) length(unique(d$.y[rows])) > 1
balanced_on <- d$.y
pools_folds <- FALSE
is_case <- function(k) d$.y >= targets[k]

models <- list()

# ---- The main model ----
models[[1]] <- local({
  
  # The design is built once: knots and levels stay fixed in the resamples.
  layout <- terms(~ age + log(bili) + albumin, specials = "strata")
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
  cuts <- seq_along(targets)
  column_of <- function(size) c(0 * cuts, seq_len(size))
  origin <- function(size, rows) c(qlogis(sapply(targets, function(k) (sum(d$.y[rows] >= k) + 1 - k / (max(cuts) + 1)) / (length(rows) + 1))), numeric(size))
  loss <- function(b, x, rows, shift) {
    lp <- drop(x %*% b[-cuts]) + shift[rows]
    ends <- c(Inf, b[cuts], -Inf)
    -sum(d$.w[rows] * suppressWarnings(log(plogis(ends[d$.y[rows] + 1] + lp) - plogis(ends[d$.y[rows] + 2] + lp))))
  }
  predicted <- function(b, rows) {
    lp <- outer(predictor(b[[1]]) + offset, b[[1]][cuts], "+")
    list(p = plogis(lp), order = round(lp, 9))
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

# ---- The results ----
figures <- list(list("patients", n, 412))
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
  c("y>=2", "y>=3", "y>=4", "age", "log(bili)", "albumin"),
  final$b,
  c(4.77997368714292, 2.72284216399111, 0.88868506917894, 0.0317095149625187, 0.511540896863722,
    -0.990324105130569)
)
add(c("modified MAPE (2)", "modified MAPE (3)", "modified MAPE (4)"), Reduce(`+`, mape) / length(mape), c(0.0116058167050721, 0.0245210123259425, 0.0332796160733812))
add(c("corrected C (2)", "corrected C (3)", "corrected C (4)"), value, c(0.73908706364668, 0.678162913492252, 0.73772193499848))
main <- value

results <- do.call(rbind, lapply(figures, function(own) data.frame(figure = own[[1]], R = own[[2]], clinval = own[[3]])))
results$difference <- results$R - results$clinval
agrees <- is.na(results$clinval) | abs(results$difference) <= 1e-4 * abs(results$clinval) + 1e-6
options(width = 200)
print(with(results, data.frame(figure, R = sprintf("%.8g", R), clinval = sprintf("%.8g", clinval), difference = sprintf("%.1e", difference))), right = FALSE, row.names = FALSE)
cat(if (all(agrees)) "\nR and clinval agree.\n" else "\nR and clinval DIFFER.\n")
if (!all(agrees) && !interactive()) quit(status = 1)
