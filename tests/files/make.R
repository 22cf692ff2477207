# Writes the test files that Python cannot write. From the project's root: Rscript tests/files/make.R
d <- read.csv("configs/data/pbc.csv", na.strings = "")[seq(1, 418, 3), c("id", "failure", "age", "sex", "bili", "ascites")]
d$sex[d$sex == "male"] <- "m\u00e2le"
attr(d$age, "label") <- "Age at entry"
suppressWarnings(haven::write_sas(d, "tests/files/liver.sas7bdat"))
d$reversed <- factor(d$sex, c("m\u00e2le", "female"))
d$ascites <- haven::labelled_spss(match(d$ascites, c("no", "yes"), 9), c(no = 1L, yes = 2L), na_values = 9L)
d$seen <- as.Date("2020-01-01") + d$id
d$scaled <- scale(d$bili)
d$ward <- haven::labelled(rep("a", nrow(d)), c(Acute = "a"))
saveRDS(d, "tests/files/liver.rds")

# Columns that only R has. bit64 keeps an integer's bits in a double.
d <- read.csv("configs/data/birthwt.csv")[c("low", "age", "lwt", "race", "smoke", "bwt")]
d$lwt <- structure(readBin(writeBin(as.vector(rbind(d$lwt, 0L)), raw()), "double", nrow(d)), class = "integer64")
d$race <- addNA(factor(d$race, c("white", "black")))
d$smoke <- haven::labelled_spss(replace(toupper(substr(d$smoke, 1, 1)), 1:4, "X"), c(never = "N", smoker = "Y"), na_values = "X")
d$followed <- as.difftime(d$age * 1, units = "weeks")
d$both <- survival::Surv(d$age, d$low)
d$nested <- I(as.list(d$age))
saveRDS(d, "tests/files/births.rds")
pilot <- d[1:9, ]
fit <- lm(bwt ~ age, d)
save(d, pilot, fit, file = "tests/files/births.RData")
