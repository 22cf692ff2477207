"""Do the 95% intervals cover? python benchmarks/intervals.py [STUDIES] [TEXT]

Each simulated study is analysed by clinval. Its final model is then scored on fresh patients, without clinval. Only the
tables whose title, or the rows whose name, holds TEXT are run.
"""

import sys
import warnings
from collections import defaultdict
from multiprocessing import Pool

import numpy as np
from harness import heading, row
from populations import OUTCOMES, Population, true_ici, true_performance
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

import clinval

RESAMPLES = 100
NAMES = {
    "c": "C", "auc": "AUC", "calibration_slope": "Slope", "oe_ratio": "O/E", "brier": "Brier", "r2": "R²",
    "net_benefit": "Net benefit", "sensitivity": "Sensitivity", "specificity": "Specificity", "ppv": "PPV",
    "npv": "NPV", "curve": "Curve", "ici": "ICI",
}  # fmt: skip
AIC, LASSO = {"model": {"selection": {"rule": "aic"}}}, {"model": {"penalty": {"type": "lasso"}}}
FOLDS, PLUS = ({"validation": {"method": method}} for method in ("cross_validation", "632plus"))
IMPUTED, MULTIPLE = {"missing": {"method": "regression"}}, {"missing": {"method": "multiple", "imputations": 3}}
# The rule was developed on rows like these, with other seeds.
DEVELOPED = [
    (150, Population("binary", 10, "weak"), "", {}),
    (300, Population("binary", 10, "strong"), "", {}),
    (600, Population("binary", 8, "weak", 0.07), "", {}),
    (2000, Population("binary", 5, "strong"), "", {}),
    (300, Population("binary", 12, "weak"), "backward AIC", AIC),
    (200, Population("survival", 8, "weak"), "", {}),
    (500, Population("survival", 6, "strong", 0.07), "", {}),
    (300, Population("competing", 6, "strong"), "", {}),
    (150, Population("continuous", 10, "weak"), "", {}),
]
CONFIRMED = [
    (200, Population("binary", 5, "strong", 0.5), "", {}),
    (2000, Population("binary", 12, "weak", 0.04), "", {}),
    (400, Population("binary", 8, "strong", 0.2), "tuned lasso", LASSO),
    (400, Population("binary", 6, "strong", gaps=True), "regression imputation", IMPUTED),
    (300, Population("binary", 5, "strong", gaps=True), "multiple imputation", MULTIPLE),
    (300, Population("binary", 8, "strong", 0.2), "cross-validation", FOLDS),
    (400, Population("binary", 8, "weak"), ".632+", PLUS),
    (150, Population("survival", 4, "strong", 0.5), "", {}),
    (1000, Population("survival", 8, "weak", 0.15), "backward AIC", AIC),
    (800, Population("competing", 8, "weak", 0.1), "", {}),
    (500, Population("continuous", 12, "strong"), "backward AIC", AIC),
    (200, Population("continuous", 6, "strong"), "cross-validation", FOLDS),
]
NOISE = [
    (200, Population("binary", 15, "no"), "", {}),
    (500, Population("binary", 4, "no", 0.15), "", {}),
    (200, Population("binary", 15, "no"), "backward AIC", AIC),
    (200, Population("survival", 10, "no"), "", {}),
    (200, Population("binary", 10, "no"), "cross-validation", FOLDS),
]
DIFFERENCES = [
    (300, Population("binary", 6, "strong"), "without the strongest predictor", {"without": "x0"}),
    (300, Population("binary", 6, "strong"), "without a noise predictor", {"without": "x5"}),
    (150, Population("binary", 6, "weak"), "without a weak predictor", {"without": "x3"}),
    (400, Population("survival", 6, "strong"), "without a noise predictor", {"without": "x5"}),
    (300, Population("binary", 6, "strong"), "without the strongest, cross-validation", FOLDS | {"without": "x0"}),
]
EXTERNAL = [
    (100, Population("binary", 4, "strong"), "", {}),
    (300, Population("binary", 4, "strong", 0.8), "", {}),
    (400, Population("binary", 4, "strong", 0.07), "", {}),
    (40, Population("binary", 4, "strong"), "", {}),
    (200, Population("survival", 4, "strong", 0.8), "", {}),
    (300, Population("survival", 4, "strong", 0.15), "", {}),
    (300, Population("competing", 4, "strong"), "", {}),
    (100, Population("continuous", 4, "strong"), "", {}),
]
SUBGROUPS = [
    (600, Population("binary", 5, "strong", 0.1), "subgroup of about 40", {}),
    (600, Population("survival", 5, "strong", 0.2), "subgroup of about 40", {}),
]
CENTRES = [
    (1600, Population("binary", 4, "strong", 0.06), "40 centres", {"centres": 40}),
    (600, Population("survival", 4, "strong", 0.2), "15 centres", {"centres": 15}),
]


def analyse(data, seed, population, settings, resamples=RESAMPLES, **bootstrap):
    model = settings.get("model", {})
    config = settings | {
        "outcome": OUTCOMES[population.outcome],
        "model": model if "predictions" in model else {"formula": population.formula} | model,
        "bootstrap": {"replicates": resamples, "seed": seed, **bootstrap},
        "thresholds": [population.risk] * (population.outcome != "continuous"),
    }
    return clinval.run(config, data, jobs=1)


def predicted(results, data, model=None):
    with warnings.catch_warnings(action="ignore"):  # some fresh values lie outside the study's range
        return results.predict(data, model).prediction.to_numpy()


def paired(measures, thresholds, truths):
    """For each measure: the truth, the estimate and the limits."""
    measures = measures | (thresholds[0]["measures"] if thresholds else {})
    return {
        key.removesuffix("_nagelkerke"): [truth, *(measures[key][end] for end in ("estimate", "lower", "upper"))]
        for key, truth in truths.items()
        if key in measures
    }


def on_the_curve(band, risks, fresh):
    """A quarter of the way along it, against the share of cases among the fresh patients predicted most like that."""
    at = len(band["x"]) // 4
    truth = fresh.case.to_numpy()[np.argsort(np.abs(risks - band["x"][at]))[:5000]].mean()
    return [truth, *(band[end][at] for end in ("middle", "lower", "upper"))]


def internal(seed, size, population, settings):
    data, fresh = population.patients(seed, size), population.fresh_patients(seed)
    results = analyse(data, seed, population, settings)
    truths = true_performance(population, fresh, risks := predicted(results, fresh))
    own = results.to_dict()["performance"]
    found = paired(own["corrected"], own["thresholds"], truths)
    if own["corrected_calibration"] and "case" in fresh:
        found["curve"] = on_the_curve(own["corrected_calibration"], risks, fresh)
    if "validation" not in settings and seed % 4 == 0:
        own = analyse(data, seed, population, settings, interval="rms").to_dict()["performance"]
        found |= {f"rms {key}": values for key, values in paired(own["corrected"], own["thresholds"], truths).items()}
    return found


def difference(seed, size, population, settings):
    data, fresh, settings = population.patients(seed, size), population.fresh_patients(seed), dict(settings)
    smaller = {"formula": f"{population.formula} - {settings.pop('without')}"}
    results = analyse(data, seed, population, settings | {"compare": {"smaller": smaller}})
    ours, theirs = (true_performance(population, fresh, predicted(results, fresh, own)) for own in (None, "smaller"))
    found = results.to_dict()["comparison"]["smaller"]
    return paired(found["difference"], found["difference_at_thresholds"], {k: ours[k] - theirs[k] for k in ours})


def external(seed, size, population, settings):
    """Of a model that is somewhat too extreme, and leaves out a predictor."""

    def given(data):
        index = 1.1 * data.x0 - 0.7 * data.x1 + 0.6 * data.x2
        return 10 + index if population.outcome == "continuous" else expit(logit(population.risk) + index)

    data, fresh = population.patients(seed, size), population.fresh_patients(seed)
    results = analyse(data.assign(given=given(data)), seed, population, {"model": {"predictions": "given"}}, 500)
    own, truths = results.to_dict()["external"]["data"], true_performance(population, fresh, given(fresh))
    if "case" not in fresh:
        return paired(own["performance"], (), truths)
    truths["ici"] = true_ici(fresh, given(fresh).to_numpy())
    curve = on_the_curve(own["curves"]["calibration"], given(fresh).to_numpy(), fresh)
    return paired(own["performance"], own["thresholds"], truths) | {"curve": curve}


def subgroup(seed, size, population, settings):
    data, fresh = population.patients(seed, size), population.fresh_patients(seed)
    results = analyse(data.assign(few=data.x3 > 1.5), seed, population, {"subgroups": ["few"]})
    fresh = fresh[fresh.x3 > 1.5]
    truths = true_performance(population, fresh, predicted(results, fresh))
    return paired(results.to_dict()["subgroups"]["few"]["TRUE"]["performance"], (), truths)


def centres(seed, size, population, settings):
    """The centres are random, so a model that is built without one is right on average."""
    data = population.patients(seed, size).assign(site=np.arange(size) % settings["centres"])
    results = analyse(data, seed, population, {"dataset": {"centre": "site"}}, resamples=2)
    fresh = population.fresh_patients(seed)
    truths = true_performance(population, fresh, predicted(results, fresh))
    return paired(results.to_dict()["centres"]["pooled"], (), {"oe_ratio": truths["oe_ratio"]})


def attempt(study, *arguments):
    try:
        with threadpool_limits(1):
            return study(*arguments)
    except clinval.ClinvalError:  # separation, or no event
        return {}


def summary(values):
    """Coverage among the intervals that were given, and their mean width over that of the central 95% of errors."""
    values = np.array(values, float)
    truth, estimate, lower, upper = values[np.isfinite(values).all(axis=1)].T
    if len(truth) < len(values) / 4:
        return None
    ideal = np.ptp(np.quantile(estimate - truth, [0.025, 0.975]))
    return 100 * np.mean((lower <= truth + 1e-9) & (truth - 1e-9 <= upper)), np.mean(upper - lower) / ideal


def cell(found, key):
    ours, theirs = (summary(found[name]) if name in found else None for name in (key, f"rms {key}"))
    return "–" if ours is None else f"**{ours[0]:.1f}** ×{ours[1]:.2f}" + (f" ({theirs[0]:.0f})" if theirs else "")


MAIN = ("c", "auc", "calibration_slope", "oe_ratio", "brier", "r2", "net_benefit")
ACCURACY = ("sensitivity", "specificity", "ppv", "npv")
TABLES = {
    "Developed on": (internal, DEVELOPED, (*MAIN, "curve", "sensitivity", "ppv")),
    "Confirmed on": (internal, CONFIRMED, (*MAIN, "curve", "sensitivity", "ppv")),
    "Pure noise": (internal, NOISE, ("c", "auc", "oe_ratio", "brier", "net_benefit")),
    "Differences": (difference, DIFFERENCES, ("c", "auc", "brier", "r2", "net_benefit")),
    "External data": (external, EXTERNAL, (*MAIN, *ACCURACY, "curve", "ici")),
    "Subgroups": (subgroup, SUBGROUPS, ("c", "calibration_slope", "oe_ratio")),
    "Pooled over centres": (centres, CENTRES, ("oe_ratio",)),
}

if __name__ == "__main__":
    seeds = range(10_001, 10_001 + int([*sys.argv, 1000][1]))
    wanted = sys.argv[2] if len(sys.argv) > 2 else ""
    with Pool() as pool:
        for title, (study, rows, keys) in TABLES.items():
            named = {", ".join(filter(None, [own[1].described(own[0]), own[2]])): own for own in rows}
            if chosen := [name for name in named if wanted in f"{title} {name}"]:
                heading(title, *map(NAMES.get, keys))
            for name in chosen:
                size, population, _, settings = named[name]
                found = defaultdict(list)
                for own in pool.starmap(attempt, [(study, seed, size, population, settings) for seed in seeds]):
                    for key, values in own.items():
                        found[key].append(values)
                row(name, *(cell(found, key) for key in keys))
