"""The report's names for measures and models."""

from typing import NamedTuple


class Measure(NamedTuple):
    name: str
    family: str
    decimals: int | None = 3
    """None for a measure in the outcome's units."""
    ideal: float | None = None


MEASURES = {
    "c": Measure("C statistic", "Discrimination"),
    "c_uno": Measure("Uno’s C", "Discrimination"),
    "auc": Measure("Time-dependent AUC", "Discrimination"),
    "calibration_intercept": Measure("Calibration intercept", "Calibration", ideal=0),
    "calibration_slope": Measure("Calibration slope", "Calibration", ideal=1),
    "oe_ratio": Measure("O/E ratio", "Calibration", ideal=1),
    "ici": Measure("ICI", "Calibration"),
    "e50": Measure("E50", "Calibration"),
    "e90": Measure("E90", "Calibration"),
    "emax": Measure("Emax", "Calibration"),
    "brier": Measure("Brier score", "Overall", 4),
    "brier_scaled": Measure("Scaled Brier score", "Overall"),
    "r2_nagelkerke": Measure("Nagelkerke’s R²", "Overall"),
    "r2": Measure("R²", "Overall"),
    "rmse": Measure("Root mean squared error", "Overall", None),
    "mae": Measure("Mean absolute error", "Overall", None),
    "mdape": Measure("Median absolute percentage error (MdAPE), %", "Percentage error", 1),
    "mean_ape": Measure("Mean absolute percentage error, %", "Percentage error", 1),
}
C_NAMES = {"survival": "Harrell’s C", "competing_risks": "Wolbers’ C"}
RISK_HEADLINES = ("c", "calibration_slope", "oe_ratio")
CONTINUOUS_HEADLINES = ("r2", "calibration_slope", "rmse")

MODELS = {
    "logistic": ("logistic regression", "Odds ratio"),
    "linear": ("linear regression", None),
    "cox": ("Cox regression", "Hazard ratio"),
    "cause_specific": ("cause-specific Cox regression", "Hazard ratio"),
    "fine_gray": ("Fine–Gray regression", "Subdistribution hazard ratio"),
}
SKIPPED = {"empty": "skipped as empty", "skip_rows": "skipped by number", "where": "skipped as not of the chosen kind"}
CAUSES = {"event": "Event of interest", "competing": "Competing event"}

REFERENCES = {
    "stability": (
        "Riley RD, Collins GS. Stability of clinical prediction models developed using statistical or machine "
        "learning methods. Biom J 2023;65:e2200302."
    ),
    "optimism": (
        "Harrell FE, Lee KL, Mark DB. Multivariable prognostic models: issues in developing models, evaluating "
        "assumptions and adequacy, and measuring and reducing errors. Stat Med 1996;15:361–87."
    ),
    "splines": "Harrell FE. Regression modeling strategies. 2nd ed. Cham: Springer; 2015.",
    "ici": (
        "Austin PC, Steyerberg EW. The Integrated Calibration Index (ICI) and related metrics for quantifying the "
        "calibration of logistic regression models. Stat Med 2019;38:4051–65."
    ),
    "survival": (
        "McLernon DJ, Giardiello D, Van Calster B, et al. Assessing performance and clinical usefulness in "
        "prediction models with survival outcomes: practical guidance for Cox proportional hazards models. Ann "
        "Intern Med 2023;176:105–14."
    ),
    "competing": (
        "van Geloven N, Giardiello D, Bonneville EF, et al. Validation of prediction models in the presence of "
        "competing risks: a guide through modern methods. BMJ 2022;377:e069249."
    ),
    "benefit": (
        "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. Med Decis "
        "Making 2006;26:565–74."
    ),
    "fine_gray": (
        "Fine JP, Gray RJ. A proportional hazards model for the subdistribution of a competing risk. J Am Stat Assoc "
        "1999;94:496–509."
    ),
    "firth": (
        "Puhr R, Heinze G, Nold M, Lusa L, Geroldinger A. Firth’s logistic regression with rare events: accurate "
        "effect estimates and predictions? Stat Med 2017;36:2302–17."
    ),
    "penalty": (
        "Friedman J, Hastie T, Tibshirani R. Regularization paths for generalized linear models via coordinate "
        "descent. J Stat Softw 2010;33:1–22."
    ),
    "shrinkage": "van Houwelingen JC, le Cessie S. Predictive value of statistical models. Stat Med 1990;9:1303–25.",
    "imputation": (
        "White IR, Royston P, Wood AM. Multiple imputation using chained equations: issues and guidance for "
        "practice. Stat Med 2011;30:377–99."
    ),
    "sample_size": (
        "Riley RD, Ensor J, Snell KIE, et al. Calculating the sample size required for developing a clinical "
        "prediction model. BMJ 2020;368:m441."
    ),
    "centres": (
        "Steyerberg EW, Harrell FE. Prediction models need appropriate internal, internal-external, and external "
        "validation. J Clin Epidemiol 2016;69:245–7."
    ),
    "hazards": (
        "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based on weighted residuals. "
        "Biometrika 1994;81:515–26."
    ),
    "tripod": (
        "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for reporting clinical "
        "prediction models that use regression or machine learning methods. BMJ 2024;385:e078378."
    ),
}
