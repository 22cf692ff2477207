"""Is each pair of features right together? python benchmarks/designs.py [STUDIES] [TEXT]

Each simulated study is analysed by clinval, and its final model is then scored on fresh patients. Slow rows get a share
of the studies. Only the rows whose name matches the regular expression TEXT are run.
"""

import re
import sys
import zlib
from collections import defaultdict
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from harness import heading, row
from intervals import attempt, paired, summary
from sklearn.linear_model import LogisticRegression
from study_designs import FORMULA, fresh_patients, study, truth, with_gaps

from clinval.config.loading import config_from_mapping
from clinval.evaluation.evaluate import Evaluated
from clinval.evaluation.performance.assessment import Assessor
from clinval.resampling.workers import Workers
from clinval.study.development import develop_models
from clinval.study.prepare import prepare

RESAMPLES = 40
LEARNER_RESAMPLES = 10
CURVES = "~ fp(x0) + x1 + x2 + x3 + x4 + fp(x5)"
CROSS_VALIDATED = "fractional polynomials, cross-validated"
BANDS = {f"x{j}": [-0.5, 0.5] for j in (0, 2, 3, 5)}
PUBLISHED = {"x0": 1.1, "x1": -0.8, "x2": 0.3, "x3": 0.5, "x4": 0.2, "x5": 0}
"""A model from elsewhere, which is too extreme and partly wrong."""
BINARY_PUBLISHED = {"coefficients": PUBLISHED | {"intercept": -2}}
MODELS = {
    "plain": ("binary", {}, 1),
    "linear": ("continuous", {}, 1),
    "log outcome": ("skewed", {"formula": f"log(y) {FORMULA}"}, 1),
    "Cox": ("survival", {}, 1),
    "Weibull": ("survival", {"baseline": "weibull"}, 0.5),
    "log-normal": ("log-normal", {"baseline": "lognormal"}, 0.5),
    "log-logistic": ("log-logistic", {"baseline": "loglogistic"}, 0.5),
    "spline baseline": ("survival", {"baseline": "spline"}, 0.5),
    "cause-specific": ("competing", {}, 0.5),
    "Fine-Gray": ("competing", {"competing": "fine_gray"}, 0.5),
    "ordinal": ("ordinal", {}, 1),
    "multinomial": ("multinomial", {}, 0.5),
    "backward": ("binary", {"selection": {"rule": "p"}}, 1),
    "fractional polynomials": ("binary", {"formula": CURVES, "selection": {"method": "mfp"}}, 0.15),
    CROSS_VALIDATED: ("binary", {"formula": CURVES, "selection": {"method": "mfp"}}, 0.15),
    "heuristic shrinkage": ("binary", {"shrinkage": "heuristic"}, 1),
    "bootstrap shrinkage": ("binary", {"shrinkage": "bootstrap"}, 0.25),
    "lasso": ("binary", {"penalty": {"type": "lasso"}}, 0.25),
    "Firth": ("binary", {"penalty": {"type": "firth"}}, 0.5),
    "points": ("binary", {"points": {"bands": BANDS}}, 0.5),
    "recalibration": ("binary", BINARY_PUBLISHED | {"update": "recalibration"}, 1),
    "closed test": ("binary", BINARY_PUBLISHED | {"update": "closed_test"}, 0.5),
    "closed test of a Cox model": ("survival", {"coefficients": PUBLISHED, "update": "closed_test"}, 0.5),
    "revision": ("binary", BINARY_PUBLISHED | {"update": "revision"}, 0.5),
    "shrunken revision": ("binary", BINARY_PUBLISHED | {"update": "revision", "shrinkage": "heuristic"}, 0.5),
    "forest": ("binary", {"learner": "random_forest", "settings": {"trees": 100}}, 0.15),
    "boosting": ("binary", {"learner": "gradient_boosting"}, 0.15),
    "estimator": ("binary", {"learner": "estimator"}, 0.5),
}
"""The outcome, the model's settings, and its share of the studies."""
CROSSED = ("simple", "clustered", "case-control", "case-cohort", "survey", "missing")
ONLY_WITH = {"dropout": ("Cox", "cause-specific"), "centres": ("plain", "linear", "Cox")}
DESIGNS = (*CROSSED, *ONLY_WITH)
MEASURES = ("c", "r2", "calibration_slope", "oe_ratio", "brier")


def applies(name, design):
    outcome = MODELS[name][0]
    if name == CROSS_VALIDATED:
        return design == "simple"
    if design in ONLY_WITH:
        return name in ONLY_WITH[design]
    return design != "case-control" or outcome == "binary"


def seeds_of(label, studies):
    """Each row has its own, so that one lucky run of studies does not show in every row."""
    first = zlib.crc32(label.encode()) // 4
    return range(first, first + studies)


def developed(seed, name, design, **more):
    """The study and its final models. This stops short of the figures that a report adds, which take most time."""
    outcome, model, _ = MODELS[name]
    data, settings = study(seed, outcome, design)
    replicates = LEARNER_RESAMPLES if "learner" in model else RESAMPLES
    settings |= {"model": {"formula": FORMULA} | model, "bootstrap": {"replicates": replicates, "seed": seed}}
    settings |= {"validation": {"repeats": 1}} if "learner" in model else {}
    settings |= {"validation": {"method": "cross_validation", "repeats": 1}} if name == CROSS_VALIDATED else {}
    learners = {"estimator": LogisticRegression()} if name == "estimator" else None
    data = data.drop(columns=["case", "ended"], errors="ignore")
    prepared = prepare(config_from_mapping(settings | more), Path(), data, learners)
    return prepared, develop_models(prepared)


def performance(seed, name, design):
    def against_truth(measures, fresh):
        # A fractional polynomial is not defined far below the study's values.
        columns = {name: fresh[name].to_numpy() for name in cohort.predictors}
        if model.design.fractional:
            columns = {name: values.clip(np.nanmin(cohort.predictors[name])) for name, values in columns.items()}
        risks = model.predict(model.matrix(columns, len(fresh)))[list(model.targets).index(model.headline)].value
        return paired({key: value.content() for key, value in measures.items()}, (), truth(outcome, fresh, risks))

    outcome = MODELS[name][0]
    prepared, models = developed(seed, name, design)
    cohort, model = prepared.data.cohort, models[0].model
    evaluated = Evaluated.of("", cohort, models, prepared.config, Workers(1))
    evaluated.assessor = Assessor(Workers(1), seed, RESAMPLES)
    validated = evaluated.validate("model").targets[evaluated.first.predicted.headline]
    corrected, complete = validated.measures(validated.apparent.measures()), fresh_patients(seed, outcome, design)
    if design != "missing":
        return against_truth(corrected, complete)
    if_complete = against_truth(validated.measures_if_complete(), complete)
    as_used = against_truth(corrected, with_gaps(complete, np.random.default_rng(seed)))
    return as_used | {f"complete {key}": values for key, values in if_complete.items()}


def bias(values):
    truths, estimates = np.array(values, float).T[:2]
    errors = (estimates - truths)[np.isfinite(estimates - truths)]
    return f"{errors.mean():+.3f} ({errors.std() / np.sqrt(len(errors)):.3f})"


def coverage(values):
    covered = summary(values) if values else None
    return f"{covered[0]:.0f} ×{covered[1]:.2f}" if covered else "–"


def performance_row(label, figures, prefix=""):
    ranking, slope, ratio, brier = (figures[prefix + key] for key in ("c" if figures["c"] else "r2", *MEASURES[2:]))
    row(label, str(len(ranking)), bias(ranking), bias(slope), *map(coverage, (ranking, slope, ratio, brier)))


if __name__ == "__main__":
    studies, wanted = int([*sys.argv, 1000][1]), [*sys.argv, "", ""][2]
    heading("Design and model", "Studies", "Bias of C or R²", "Bias of slope", "C or R²", "Slope", "O/E", "Brier")
    with Pool() as pool:
        for name, (_, _, share) in MODELS.items():
            for design in (design for design in DESIGNS if applies(name, design)):
                if not re.search(wanted, label := f"{design.capitalize()}, {name}"):
                    continue
                seeds = seeds_of(label, round(studies * share * (0.4 if design == "missing" and share > 0.15 else 1)))
                figures = defaultdict(list)
                for of_study in pool.starmap(attempt, [(performance, seed, name, design) for seed in seeds]):
                    for key, values in of_study.items():
                        figures[key].append(values)
                performance_row(label, figures)
                if design == "missing":
                    performance_row(f"{label}, if complete", figures, "complete ")
