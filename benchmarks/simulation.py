"""Does the optimism correction tell the truth? python benchmarks/simulation.py [STUDIES]

Each simulated study is analysed by clinval. Its final model is then scored on 100,000 fresh patients, by SciPy and
statsmodels, and that true performance is compared with the corrected estimate and its interval.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from harness import heading, row
from joblib import Parallel, delayed
from scipy.stats import mannwhitneyu
from statsmodels.discrete.discrete_model import Logit

import clinval

RESAMPLES, FRESH = 100, 100_000
SIGNAL = [0.7, -0.5, 0.4, 0.3, 0, 0, 0, 0, 0, 0]
BACKWARD = {"selection": {"rule": "aic"}}
PROCEDURES = {
    "Fixed formula": ({}, {}),
    "Backward AIC": (BACKWARD, {}),
    "Tuned lasso": ({"penalty": {"type": "lasso"}}, {}),
    "Tuned ridge": ({"penalty": {"type": "ridge"}}, {}),
    "Tuned elastic net": ({"penalty": {"type": "elastic_net"}}, {}),
    "Firth": ({"penalty": {"type": "firth"}}, {}),
    "Heuristic shrinkage": ({"shrinkage": "heuristic"}, {}),
    "Bootstrap shrinkage": ({"shrinkage": "bootstrap"}, {}),
    "Regression imputation": ({}, {"method": "regression"}),
    "Multiple imputation (5)": ({}, {"method": "multiple", "imputations": 5}),
}


def patients(seed, size, effects, gaps=False):
    random = np.random.default_rng(seed)
    x = np.sqrt(0.8) * random.normal(size=(size, len(effects))) + np.sqrt(0.2) * random.normal(size=(size, 1))
    y = random.binomial(1, 1 / (1 + np.exp(1 - x @ effects)))
    x[random.random(size) < 0.25 * gaps, 0] = np.nan
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def analyse(data, seed, formula="~ .", model=None, missing=None):
    config = {
        "outcome": {"column": "y"},
        "model": {"formula": formula} | (model or {}),
        "missing": missing or {},
        "bootstrap": {"replicates": RESAMPLES, "seed": seed},
    }
    return clinval.run(config, data, jobs=1)


def noise_study(seed):
    data = patients(seed, 200, np.zeros(20))
    replayed = analyse(data, seed, model=BACKWARD)
    kept = replayed.to_dict()["selection"]["kept"]
    fixed = analyse(data, seed, "~ " + " + ".join(kept)) if kept else replayed
    c = [found.performance.loc["c"] for found in (fixed, replayed)]
    return [c[1]["apparent", "estimate"], *(values["corrected", "estimate"] for values in c)]


def signal_study(seed, model, missing):
    results = analyse(patients(seed, 300, SIGNAL, bool(missing)), seed, model=model, missing=missing)
    fresh = patients(10**6 + seed, FRESH, SIGNAL, bool(missing))
    with warnings.catch_warnings(action="ignore"):  # some fresh values lie outside the study's range
        risk = results.predict(fresh).prediction.to_numpy()
    cases, controls = risk[fresh.y == 1], risk[fresh.y == 0]
    line = Logit(fresh.y.to_numpy(), np.column_stack([np.ones(FRESH), np.log(risk / (1 - risk))])).fit(disp=False)
    truths = {
        "c": mannwhitneyu(cases, controls).statistic / len(cases) / len(controls),
        "calibration_slope": line.params[1],
    }
    found = []
    for key, truth in truths.items():
        apparent, corrected = (results.performance.loc[key, stage] for stage in ("apparent", "corrected"))
        covered = corrected.lower <= truth <= corrected.upper
        found.append([truth, apparent.estimate - truth, corrected.estimate - truth, covered])
    return found


if __name__ == "__main__":
    studies = range(1, 1 + int(sys.argv[1]) if len(sys.argv) > 1 else 101)
    with Parallel(-1) as parallel:
        heading(
            "Pure noise: mean C (true value 0.5)",
            "Apparent",
            "Corrected, formula taken as fixed",
            "Corrected, selection replayed",
        )
        means = np.mean(parallel(delayed(noise_study)(seed) for seed in studies), axis=0)
        row("200 patients, 20 predictors", *(f"{mean:.3f}" for mean in means))
        heading(
            "Procedure",
            *(
                f"{name}: {what}"
                for name in ("C", "Slope")
                for what in ("true", "apparent bias", "corrected bias (SE)", "coverage")
            ),
        )
        for name, steps in PROCEDURES.items():
            found, cells = np.array(parallel(delayed(signal_study)(seed, *steps) for seed in studies)), []
            for truth, apparent, corrected, covered in found.transpose(1, 2, 0):
                error = corrected.std(ddof=1) / np.sqrt(len(corrected))
                cells += [
                    f"{truth.mean():.3f}",
                    f"{apparent.mean():+.3f}",
                    f"{corrected.mean():+.3f} ({error:.3f})",
                    f"{covered.mean():.0%}",
                ]
            row(name, *cells)
