"""The references, and a few of the report's fixed words."""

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
    "case_control": (
        "Prentice RL, Pyke R. Logistic disease incidence models and case-control studies. Biometrika 1979;66:403–11."
    ),
    "rescaled": "Rao JNK, Wu CFJ. Resampling inference with complex survey data. J Am Stat Assoc 1988;83:231–41.",
    "rao_scott": (
        "Rao JNK, Scott AJ. On chi-squared tests for multiway contingency tables with cell proportions estimated from "
        "survey data. Ann Stat 1984;12:46–60."
    ),
    "conditional_censoring": (
        "Gerds TA, Schumacher M. Consistent estimation of the expected Brier score in general survival models with "
        "right-censored event times. Biom J 2006;48:1029–40."
    ),
    "if_complete": (
        "Wood AM, Royston P, White IR. The estimation and use of predictions for the assessment of model performance "
        "using large samples with multiply imputed data. Biom J 2015;57:614–32."
    ),
    "smearing": "Duan N. Smearing estimate: a nonparametric retransformation method. J Am Stat Assoc 1983;78:605–10.",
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
    "632plus": (
        "Efron B, Tibshirani R. Improvements on cross-validation: the .632+ bootstrap method. J Am Stat Assoc "
        "1997;92:548–60."
    ),
    "intervals": (
        "Noma H, Shinozaki T, Iba K, Teramukai S, Furukawa TA. Confidence intervals of prediction accuracy measures "
        "for multivariable prediction models based on the bootstrap-based optimism correction methods. Stat Med "
        "2021;40:5691–701."
    ),
    "measures": (
        "Van Calster B, Collins GS, Vickers AJ, et al. Evaluation of performance measures in predictive artificial "
        "intelligence models to support medical decisions: overview and guidance. Lancet Digit Health 2025;7:100916."
    ),
    "censored_benefit": (
        "Vickers AJ, Cronin AM, Elkin EB, Gonen M. Extensions to decision curve analysis, a novel method for "
        "evaluating diagnostic tests, prediction models and molecular markers. BMC Med Inform Decis Mak 2008;8:53."
    ),
    "penalised_cox": (
        "Simon N, Friedman J, Hastie T, Tibshirani R. Regularization paths for Cox’s proportional hazards model via "
        "coordinate descent. J Stat Softw 2011;39(5):1–13."
    ),
    "mfp": "Royston P, Sauerbrei W. Multivariable model-building. Chichester: Wiley; 2008.",
    "points": (
        "Sullivan LM, Massaro JM, D’Agostino RB Sr. Presentation of multivariate data for clinical use: the "
        "Framingham Study risk score functions. Stat Med 2004;23:1631–60."
    ),
    "pooled_selection": (
        "Wood AM, White IR, Royston P. How should variable selection be performed with multiply imputed data? Stat "
        "Med 2008;27:3227–46."
    ),
    "forest": "Breiman L. Random forests. Mach Learn 2001;45:5–32.",
    "boosting": "Friedman JH. Greedy function approximation: a gradient boosting machine. Ann Stat 2001;29:1189–232.",
    "xgboost": (
        "Chen T, Guestrin C. XGBoost: a scalable tree boosting system. In: Proceedings of the 22nd ACM SIGKDD "
        "International Conference on Knowledge Discovery and Data Mining. New York: ACM; 2016. p. 785–94."
    ),
    "royston_parmar": (
        "Royston P, Parmar MKB. Flexible parametric proportional-hazards and proportional-odds models for censored "
        "survival data, with application to prognostic modelling and estimation of treatment effects. Stat Med "
        "2002;21:2175–97."
    ),
    "pdi": (
        "Van Calster B, Van Belle V, Vergouwe Y, Timmerman D, Van Huffel S, Steyerberg EW. Extending the c-statistic "
        "to nominal polytomous outcomes: the polytomous discrimination index. Stat Med 2012;31:2610–26."
    ),
    "brant": (
        "Brant R. Assessing proportionality in the proportional odds model for ordinal logistic regression. "
        "Biometrics 1990;46:1171–8."
    ),
    "tripod": (
        "Collins GS, Moons KGM, Dhiman P, et al. TRIPOD+AI statement: updated guidance for reporting clinical "
        "prediction models that use regression or machine learning methods. BMJ 2024;385:e078378."
    ),
}
DOIS = {
    "stability": "10.1002/bimj.202200302",
    "optimism": "10.1002/(SICI)1097-0258(19960229)15:4<361::AID-SIM168>3.0.CO;2-4",
    "splines": "10.1007/978-3-319-19425-7",
    "ici": "10.1002/sim.8281",
    "survival": "10.7326/M22-0844",
    "competing": "10.1136/bmj-2021-069249",
    "benefit": "10.1177/0272989X06295361",
    "fine_gray": "10.1080/01621459.1999.10474144",
    "firth": "10.1002/sim.7273",
    "penalty": "10.18637/jss.v033.i01",
    "shrinkage": "10.1002/sim.4780091109",
    "imputation": "10.1002/sim.4067",
    "case_control": "10.1093/biomet/66.3.403",
    "rescaled": "10.1080/01621459.1988.10478591",
    "rao_scott": "10.1214/aos/1176346391",
    "conditional_censoring": "10.1002/bimj.200610301",
    "if_complete": "10.1002/bimj.201400004",
    "smearing": "10.1080/01621459.1983.10478017",
    "sample_size": "10.1136/bmj.m441",
    "centres": "10.1016/j.jclinepi.2015.04.005",
    "hazards": "10.1093/biomet/81.3.515",
    "632plus": "10.1080/01621459.1997.10474007",
    "intervals": "10.1002/sim.9148",
    "measures": "10.1016/j.landig.2025.100916",
    "censored_benefit": "10.1186/1472-6947-8-53",
    "penalised_cox": "10.18637/jss.v039.i05",
    "points": "10.1002/sim.1742",
    "pooled_selection": "10.1002/sim.3177",
    "forest": "10.1023/A:1010933404324",
    "boosting": "10.1214/aos/1013203451",
    "xgboost": "10.1145/2939672.2939785",
    "royston_parmar": "10.1002/sim.1203",
    "pdi": "10.1002/sim.5321",
    "brant": "10.2307/2532457",
    "tripod": "10.1136/bmj-2023-078378",
}
