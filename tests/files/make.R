# Writes the two test files that Python cannot write. From the project's root: Rscript tests/files/make.R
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
