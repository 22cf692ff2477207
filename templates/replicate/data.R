# ---- The data ----
here <- dirname(c(gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE), ".")[1])
path <- c(commandArgs(trailingOnly = TRUE){% if data_path %}, file.path(here, {{ data_path | r }}){% endif %})[1]
if (!isTRUE(file.exists(path))) stop("Give the data file: Rscript replicate.R FILE")
raw <- switch(tolower(tools::file_ext(path)),
  xlsx = , xlsm = , xls = readxl::read_excel(path, {{ dialect.get("sheet", 1) | r }}, skip = {{ dialect.skip | int if "sheet" in dialect else 0 }}, guess_max = 1e6),
  dta = haven::read_dta(path), sav = haven::read_sav(path), sas7bdat = haven::read_sas(path), xpt = haven::read_xpt(path),
  rds = readRDS(path), parquet = arrow::read_parquet(path),
  read.csv(path, sep = {{ dialect.get("separator", ",") | r }}, skip = {{ dialect.skip | int if "separator" in dialect else 0 }}, fileEncoding = {{ encoding | r }}, colClasses = "character", check.names = FALSE)
)
column <- function(name) {
  at <- c(which(trimws(names(raw)) == name), which(tolower(trimws(names(raw))) == tolower(name)))
  if (!length(at)) stop("There is no column ", name, ". A text file must be laid out as the one that was analysed.")
  raw[[at[1]]]
}

text <- function(name) {
  x <- column(name)
  x <- gsub("\\s+", " ", trimws(as.character(if (inherits(x, "haven_labelled")) unclass(x) else x)))
  replace(x, x %in% {{ (("", "NA", ".") + config.dataset.missing_values) | r }}, NA)
}
numbers <- function(name) {
  x <- suppressWarnings(as.numeric({% if dialect.get("decimal") == "," %}if (is.character(column(name))) chartr(",", ".", gsub(".", "", text(name), fixed = TRUE)) else text(name){% else %}gsub(",", "", text(name)){% endif %}))
  replace(x, x %in% suppressWarnings(as.numeric({{ config.dataset.missing_values | r }})), NA)
}
# A level is known by its text, by its value, or by the code behind its label.
categories <- function(name, levels) {
  labels <- attr(column(name), "labels")
  label <- c(names(labels), "")[match(text(name), labels)]
  tries <- list(
    match(text(name), levels), match(tolower(text(name)), tolower(levels)),
    match(numbers(name), suppressWarnings(as.numeric(levels)), incomparables = NA),
    match(label, levels), match(paste0(label, " (", text(name), ")"), levels)
  )
  factor(levels[do.call(pmin, c(list(tries[[1]]), lapply(tries, replace, !is.na(tries[[1]]), NA), na.rm = TRUE))], levels)
}

{% if outcome.type == "continuous" -%}
d <- data.frame(.y = numbers({{ header(outcome.column) | r }}))
{%- else %}{% set coding = findings.sample.coding -%}
status <- categories({{ header(outcome.column) | r }}, {{ (coding.event + coding.get("no_event", ()) + coding.get("competing", ())) | r }})
d <- data.frame(.y = {{ ([1] + [0] * coding.get("no_event", ()) | length + [2] * coding.get("competing", ()) | length) | r }}[status])
{%- endif %}
{%- if outcome.time %}
d$.time <- numbers({{ header(outcome.time) | r }})
{%- elif timed %}
day <- function(name) as.Date(text(name), tryFormats = {{ ([config.dataset.date_format] if config.dataset.date_format else ["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%Y", "%d%b%Y"]) | r }})
d$.time <- as.numeric(day({{ header(outcome.end_date) | r }}) - day({{ header(outcome.start_date) | r }})) / {{ {"days": "1", "weeks": "7", "months": "(365.25 / 12)", "years": "365.25"}[outcome.time_unit] }}
{%- endif %}
{%- if config.dataset.cluster and not given %}
d$.cluster <- text({{ header(config.dataset.cluster) | r }})
{%- endif %}
{%- for predictor in (model.predictors if model else []) %}
{%- if predictor.levels == logical %}
d${{ names[predictor.name] }} <- as.logical(toupper(text({{ header(predictor.name) | r }})))
{%- elif predictor.levels %}
d${{ names[predictor.name] }} <- categories({{ header(predictor.name) | r }}, {{ predictor.levels | r }})
{%- else %}
d${{ names[predictor.name] }} <- numbers({{ header(predictor.name) | r }})
{%- endif %}
{%- else %}
d$.given <- numbers({{ header(config.model.predictions) | r }})
{%- endfor %}
d <- d[complete.cases(d{% if imputes %}[{{ ([".y"] + ([".time"] if timed else []) + required) | r }}]{% endif %}), ]
n <- nrow(d)
{%- if timed %}
horizon <- {{ outcome.horizon | r }}
d$.time <- aeqSurv(Surv(d$.time, d$.y > 0))[, 1]
{%- if outcome.censor_at_horizon %}
d$.y[d$.time > horizon] <- 0
d$.time <- pmin(d$.time, horizon)
{%- endif %}
{%- endif %}
{%- if imputes %}

predictors <- {{ names.values() | list | r }}
{%- if config.missing.imputations %}
with_outcome <- cbind(d[predictors], y = d$.y{% if timed %}, hazard = mice::nelsonaalen(data.frame(t = d$.time, e = d$.y == 1), t, e){% endif %})
imputed <- mice::mice(setNames(with_outcome, paste0("v", seq_along(with_outcome))), {{ config.missing.imputations }}, seed = 1, printFlag = FALSE)
completions <- lapply(mice::complete(imputed, "all"), function(each) setNames(each, names(with_outcome))[predictors])
{%- endif %}
# Each gap gets its regression on the other predictors or, among a few values, the commonest.
gaps <- is.na(d)
few <- function(x) !is.numeric(x) || length(unique(x)) <= 6
for (v in predictors) d[gaps[, v], v] <- if (few(d[[v]])) d[[v]][match(names(which.max(table(d[[v]]))), d[[v]])] else mean(d[[v]], na.rm = TRUE)
for (v in predictors[colSums(gaps)[predictors] > 0]) if (!few(d[[v]]) && length(predictors) > 1) {
  filled <- predict(lm(reformulate(setdiff(predictors, v), v), d[!gaps[, v], ]), d[gaps[, v], ])
  d[gaps[, v], v] <- pmin(pmax(filled, min(d[[v]])), max(d[[v]]))
}
{%- endif %}
