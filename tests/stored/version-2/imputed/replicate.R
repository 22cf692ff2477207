# Recomputes the main results of this report in R, and prints them beside clinval's.
#   Rscript replicate.R [data file]
# R uses a single imputation of its own, so agreement is approximate.
library(survival)

# ---- The data ----
here <- dirname(c(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE), ".")[1])
path <- c(commandArgs(trailingOnly = TRUE), file.path(here, "../../../../configs/data/pbc.csv"))[1]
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

d <- data.frame(.y = c(0, 1)[categories("failure", c("0", "1"))])
d$.w <- 1
d$age <- numbers("age")
d$bili <- numbers("bili")
d$copper <- numbers("copper")
d$oedema <- categories("oedema", c("no", "yes"))
d$sex <- categories("sex", c("female", "male"))
d <- d[complete.cases(d[setdiff(names(d), c("age", "bili", "copper", "oedema", "sex"))]), ]
n <- nrow(d)
d$.w <- d$.w / mean(d$.w)
targets <- c(1)

predictors <- c("age", "bili", "copper", "oedema", "sex")
d$bili <- log(d$bili + 0) # as the formula uses it
d$copper <- log(d$copper + 0) # as the formula uses it
as_measured <- function(d) {
  d$bili <- exp(d$bili) - 0
  d$copper <- exp(d$copper) - 0
  d
}
# Each gap gets its regression on the other predictors or, among a few values, the commonest.
gaps <- is.na(d)
few <- function(x) !is.numeric(x) || length(unique(x)) <= 6
for (v in predictors) d[gaps[, v], v] <- if (few(d[[v]])) d[[v]][match(names(which.max(table(d[[v]]))), d[[v]])] else mean(d[[v]], na.rm = TRUE)
for (v in predictors[colSums(gaps)[predictors] > 0]) if (!few(d[[v]]) && length(predictors) > 1) {
  filled <- predict(lm(reformulate(setdiff(predictors, v), v), d[!gaps[, v], ]), d[gaps[, v], ])
  d[gaps[, v], v] <- pmin(pmax(filled, min(d[[v]])), max(d[[v]]))
}
d <- as_measured(d)

# ---- The C statistic of predictions for target k, in some rows ----
is_case <- function(k) d$.y == targets[k]
score <- function(p, stratum, rows, k) concordance(as.numeric(is_case(k))[rows] ~ p[rows], weights = d$.w[rows])$concordance
no_information <- function(p) 0.5
can_be_fitted <- function(rows) length(unique(d$.y[rows])) > 1
balanced_on <- d$.y
pools_folds <- FALSE

models <- list()

# ---- The main model ----
models[[1]] <- local({
  
  # The design is built once: knots and levels stay fixed in the resamples.
  layout <- terms(~ age + log(bili) + log(copper) + oedema + sex, specials = "strata")
  design <- function(d) {
    frame <- model.frame(layout, d, drop.unused.levels = TRUE)
    x <- model.matrix(layout, frame)
    stratified <- attr(layout, "specials")$strata
    # A baseline takes the place of an intercept, and of a stratum's own columns.
    baseline <- logical(ncol(x))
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

  fit <- function(x, rows, part, shift = offset) {
    found <- suppressWarnings(glm.fit(x[rows, , drop = FALSE], d$.y[rows], d$.w[rows], offset = shift[rows], family = binomial()))
    list(b = replace(found$coefficients, is.na(found$coefficients), 0), df = found$rank, deviance = found$deviance)
  }
  predicted <- function(b, rows) {
    lp <- predictor(b[[1]]) + offset
    list(p = cbind(plogis(lp)), order = cbind(round(lp, 9)))
  }
  for_glmnet <- function(rows, part) list(
    rows = rows, y = d$.y[rows], weights = d$.w[rows], offset = offset[rows], family = "binomial", intercept = any(term == 0)
  )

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
figures <- list(list("patients", n, 418))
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
  c("(Intercept)", "age", "log(bili)", "log(copper)", "oedemayes", "sexmale"),
  final$b,
  c(-5.03700953972653, 0.0315978948569782, 1.06022834448624, 0.574134458599832, 1.07565622303861,
    0.12729697506011)
)
add(c("modified MAPE"), Reduce(`+`, mape) / length(mape), c(0.0349805866840941))
add(c("corrected C"), value, c(0.825850573599751))
main <- value

results <- do.call(rbind, lapply(figures, function(own) data.frame(figure = own[[1]], R = own[[2]], clinval = own[[3]])))
results$difference <- results$R - results$clinval
agrees <- is.na(results$clinval) | abs(results$difference) <= 1e-4 * abs(results$clinval) + 1e-6
options(width = 200)
print(with(results, data.frame(figure, R = sprintf("%.8g", R), clinval = sprintf("%.8g", clinval), difference = sprintf("%.1e", difference))), right = FALSE, row.names = FALSE)
cat("\nSome steps cannot be repeated exactly in R. The top of this script says which.\n")
