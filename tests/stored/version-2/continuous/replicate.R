# Recomputes the main results of this report in R, and prints them beside clinval's.
#   Rscript replicate.R [data file]
library(survival)

# ---- The data ----
here <- dirname(c(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE), ".")[1])
path <- c(commandArgs(trailingOnly = TRUE), file.path(here, "../../../../configs/data/birthwt.csv"))[1]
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

d <- data.frame(.y = numbers("bwt"))
d$.w <- 1
d$age <- numbers("age")
d$lwt <- numbers("lwt")
d$race <- categories("race", c("black", "other", "white"))
d$smoke <- categories("smoke", c("no", "yes"))
d$ui <- categories("ui", c("no", "yes"))
d <- d[complete.cases(d), ]
n <- nrow(d)
d$.w <- d$.w / mean(d$.w)
targets <- c(1)

# ---- R-squared of predictions, in some rows ----
squares <- function(errors, rows) weighted.mean(errors^2, d$.w[rows])
score <- function(p, stratum, rows, k) 1 - squares(d$.y[rows] - p[rows], rows) / squares(d$.y[rows] - weighted.mean(d$.y[rows], d$.w[rows]), rows)
no_information <- function(p) -squares(p - weighted.mean(d$.y, d$.w), 1:n) / squares(d$.y - weighted.mean(d$.y, d$.w), 1:n)
can_be_fitted <- function(rows) TRUE
balanced_on <- numeric(n)
pools_folds <- TRUE

models <- list()

# ---- The main model ----
models[[1]] <- local({
  
  # The design is built once: knots and levels stay fixed in the resamples.
  layout <- terms(~ age + log(lwt) + race + smoke + ui, specials = "strata")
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
    found <- lm.wfit(x[rows, , drop = FALSE], d$.y[rows] - shift[rows], d$.w[rows])
    b <- replace(found$coefficients, is.na(found$coefficients), 0)
    list(b = b, df = found$rank, deviance = size(rows) * log(sum(d$.w[rows] * found$residuals^2)))
  }
  p_value <- function(rise, df, rows, parameters) {
    left <- size(rows) - parameters
    pf(expm1(rise / size(rows)) * left / df, df, left, lower.tail = FALSE)
  }
  predicted <- function(b, rows) {
    p <- cbind(predictor(b[[1]]) + offset)
    list(p = p, order = p)
  }
  for_glmnet <- function(rows, part) list(
    rows = rows, y = d$.y[rows], weights = d$.w[rows], offset = offset[rows], family = "gaussian", intercept = any(term == 0)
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

  # Backward selection. A term may leave once no other term contains it.
  estimate <- function(rows, part, final = FALSE) {
    kept <- unique(term[term > 0])
    repeat {
      current <- fit_columns(term %in% c(0, kept), rows, part)
      shared <- crossprod(attr(layout, "factors")[, kept, drop = FALSE] > 0)
      free <- setdiff(kept[rowSums(shared == diag(shared)) == 1], unique(term[term > 0])[c()])
      gain <- vapply(free, function(leaving) {
        smaller <- fit_columns(term %in% c(0, setdiff(kept, leaving)), rows, part)
        rise <- smaller$deviance - current$deviance
        df <- current$df - smaller$df
        if (df == 0) return(Inf)
        2 * df - rise
      }, 0)
      if (!any(gain > 0)) return(current$b)
      kept <- setdiff(kept, free[which.max(gain)])
    }
  }

  unshrunken <- estimate
  estimate <- function(rows, part, final = FALSE) {
    b <- unshrunken(rows, part, final)
    constant <- x[, term == 0, drop = FALSE]
    null <- fit(constant, rows, part)
    chi_squared <- null$deviance - fit(constant, rows, part, predictor(b * slopes) + offset)$deviance
    factor <- 1 - (fit(x, rows, part)$df - null$df) / chi_squared
    with_new_intercept(b * ifelse(slopes, max(0, factor, na.rm = TRUE), 1), rows, part)
  }

  develop <- function(rows, final = FALSE) {
    b <- lapply(seq_len(parts), function(part) estimate(rows, part, final))
    c(list(b = unlist(lapply(b, reported))), predicted(b, rows))
  }
  environment()
})

# ---- The results ----
figures <- list(list("patients", n, 189))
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
  c("(Intercept)", "age", "log(lwt)", "raceother", "racewhite", "smokeyes", "uiyes"),
  final$b,
  c(965.266158370237, 0, 394.453020840647, 109.718300547805, 425.767868404197, -315.285146973082,
    -420.17071386908)
)
add(c("modified MAPE"), Reduce(`+`, mape) / length(mape), c(93.7674785055606))
add(c("corrected R2"), value, c(0.147233257620529))
main <- value

results <- do.call(rbind, lapply(figures, function(own) data.frame(figure = own[[1]], R = own[[2]], clinval = own[[3]])))
results$difference <- results$R - results$clinval
agrees <- is.na(results$clinval) | abs(results$difference) <= 1e-4 * abs(results$clinval) + 1e-6
options(width = 200)
print(with(results, data.frame(figure, R = sprintf("%.8g", R), clinval = sprintf("%.8g", clinval), difference = sprintf("%.1e", difference))), right = FALSE, row.names = FALSE)
cat(if (all(agrees)) "\nR and clinval agree.\n" else "\nR and clinval DIFFER.\n")
if (!all(agrees) && !interactive()) quit(status = 1)
