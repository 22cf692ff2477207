# Recomputes the main results of this report in R, and prints them beside clinval's.
#   Rscript replicate.R [data file]
library(survival)

# ---- The data ----
here <- dirname(c(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE), ".")[1])
path <- c(commandArgs(trailingOnly = TRUE), file.path(here, "../../../../configs/data/nwtco_case_cohort.csv"))[1]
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

d <- data.frame(.y = c(0, 1)[categories("relapse", c("0", "1"))])
d$.w <- numbers("weight")
d$.w[d$.w == 0] <- NA
d$.time <- numbers("years")
d$histology <- categories("histology", c("favourable", "unfavourable"))
d$stage <- categories("stage", c("I", "II", "III", "IV"))
d$age <- numbers("age")
d <- d[complete.cases(d), ]
n <- nrow(d)
d$.w <- d$.w / mean(d$.w)
targets <- c(3)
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
  layout <- terms(~ histology + stage + age, specials = "strata")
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

  fit <- function(x, rows, part, shift = offset) {
    found <- suppressWarnings(coxph.fit(
      x[rows, , drop = FALSE], Surv(d$.time, d$.y == part)[rows], stratum[rows], shift[rows], NULL, coxph.control(), d$.w[rows],
      "efron", NULL
    ))
    b <- c(found$coefficients, numeric(0))[seq_len(ncol(x))]
    list(b = replace(b, is.na(b), 0), df = sum(!is.na(b)), deviance = -2 * tail(found$loglik, 1))
  }
  size <- function(rows, part) sum(d$.w[rows] * (d$.y[rows] == part))
  times <- sort(unique(d$.time[d$.y > 0 & d$.time <= max(targets)]))
  steps_of <- function(model) {
    curve <- survfit(model, data.frame(lp = 0), se.fit = FALSE)
    diff(c(0, stepfun(curve$time, c(0, curve$cumhaz))(times)))
  }
  # The baseline hazard's increments: a row for each stratum, a column for each event time.
  increments <- function(lp, rows, part) do.call(rbind, lapply(seq_len(max(stratum)), function(s) {
    own <- data.frame(time = d$.time, event = d$.y == part, lp = lp, w = d$.w)[rows[stratum[rows] == s], ]
    if (!any(own$event)) return(0 * times)
    if (nrow(own) == 1) return((times == own$time) / exp(own$lp))
    steps_of(coxph(Surv(time, event) ~ offset(lp), own, weights = w, ties = "efron", robust = FALSE, model = TRUE))
  }))
  centred <- function(b) predictor(b) + offset - mean(predictor(b) + offset)
  predicted <- function(b, rows) {
    lp <- centred(b[[1]])
    hazard <- (increments(lp, rows, 1) %*% outer(times, targets, "<="))[stratum, , drop = FALSE]
    list(p = 1 - exp(-hazard * exp(lp)), order = matrix(round(lp, 9), n, length(targets)))
  }
  for_glmnet <- function(rows, part) list(
    rows = rows, y = glmnet::stratifySurv(Surv(d$.time, d$.y == part)[rows], stratum[rows]), weights = d$.w[rows],
    offset = offset[rows], family = "cox", cox.ties = "efron"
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
figures <- list(list("patients", n, 1154))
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
  c("histologyunfavourable", "stageII", "stageIII", "stageIV", "age"),
  final$b,
  c(1.45829338069282, 0.692656729141179, 0.626851893034994, 1.29951290363295, 0.00384081212023409)
)
add(c("modified MAPE"), Reduce(`+`, mape) / length(mape), c(0.0155609793349119))
add(c("corrected C"), value, c(0.698488197230387))
main <- value

results <- do.call(rbind, lapply(figures, function(own) data.frame(figure = own[[1]], R = own[[2]], clinval = own[[3]])))
results$difference <- results$R - results$clinval
agrees <- is.na(results$clinval) | abs(results$difference) <= 1e-4 * abs(results$clinval) + 1e-6
options(width = 200)
print(with(results, data.frame(figure, R = sprintf("%.8g", R), clinval = sprintf("%.8g", clinval), difference = sprintf("%.1e", difference))), right = FALSE, row.names = FALSE)
cat(if (all(agrees)) "\nR and clinval agree.\n" else "\nR and clinval DIFFER.\n")
if (!all(agrees) && !interactive()) quit(status = 1)
