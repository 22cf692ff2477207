"""Does validation tell the truth about each way of building a model? python benchmarks/simulation.py [STUDIES] [TEXT]

Each simulated study is analysed by clinval. Its final model is then scored on fresh patients, without clinval. Only the
tables whose title holds TEXT are run.
"""

import sys
from multiprocessing import Pool

import numpy as np
from harness import heading, row
from intervals import analyse, attempt, predicted
from populations import Population, true_ici, true_performance

RESAMPLES = 40
BACKWARD, LASSO = {"selection": {"rule": "aic"}}, {"penalty": {"type": "lasso"}}
MULTIPLE = {"missing": {"method": "multiple", "imputations": 3}}
CURVES = "~ fp(x0) + x1 + fp(x2) + fp(x3) + x4 + fp(x5) + fp(x6) + x7"
POINTS = {"points": {"bands": {f"x{j}": [-0.5, 0.5] for j in (0, 2, 3, 5, 6)}}}
STEPS = {
    "No selection": {},
    "Backward AIC": {"model": BACKWARD},
    "Fractional polynomials, at 0.157": {
        "model": {"formula": CURVES, "selection": {"method": "mfp", "p_remove": 0.157, "p_function": 0.157}}
    },
    "Points after backward AIC": {"model": BACKWARD | POINTS},
    "Tuned lasso": {"model": LASSO},
    "Multiple imputation, backward AIC": {"model": BACKWARD} | MULTIPLE,
    "Multiple imputation, tuned lasso": {"model": LASSO} | MULTIPLE,
}


def as_if_fixed(data, seed, population, results):
    """What an author gets who types the final model's functions in, or its score, as if chosen in advance."""
    if "points" in results.patients:
        given = results.patients.points.to_numpy()
    else:
        terms = [own for own in results.to_dict()["model"]["coefficients"][1:] if own["estimate"]]
        texts = ("I(" + own["symbols"][0].replace("−", "-").replace("×", "*") + ")" for own in terms)
        settings = {"model": {"formula": " + ".join(["~ 1", *texts])}} | (MULTIPLE if population.gaps and terms else {})
        return analyse(data, seed, population, settings, RESAMPLES)
    formula = "~ total" if np.ptp(given) else "~ 1"
    return analyse(data.assign(total=given), seed, population, {"model": {"formula": formula}}, RESAMPLES)


def of_steps(seed, signal, settings):
    """The true C, the apparent one, and the corrected one without and with the steps replayed."""
    population = Population("binary", 8, signal, gaps="missing" in settings)
    data, fresh = population.patients(seed, 200), population.fresh_patients(seed)
    results = analyse(data, seed, population, settings, RESAMPLES)
    fixed, replayed = (own.performance.loc["c"] for own in (as_if_fixed(data, seed, population, results), results))
    truth = true_performance(population, fresh, predicted(results, fresh))["c"]
    return [truth, replayed["apparent", "estimate"], fixed["corrected", "estimate"], replayed["corrected", "estimate"]]


def steps_table(pool, seeds, signal):
    heading(
        f"Mean C, {signal} signal",
        "True",
        "Apparent",
        "Corrected, model taken as fixed",
        "Corrected, steps replayed (SE)",
    )
    for name, settings in STEPS.items():
        found = np.array(list(filter(None, pool.starmap(attempt, [(of_steps, s, signal, settings) for s in seeds]))))
        *means, replayed = (f"{mean:.3f}" for mean in found.mean(axis=0))
        row(name, *means, f"{replayed} ({np.std(found[:, 3] - found[:, 0]) / len(found) ** 0.5:.3f})")


def of_ici(seed, size, population):
    data, fresh = population.patients(seed, size), population.fresh_patients(seed)
    results = analyse(data, seed, population, {}, RESAMPLES, interval="rms")
    return [true_ici(fresh, predicted(results, fresh)), results.performance.loc["ici"]["corrected", "estimate"]]


def ici_table(pool, seeds):
    heading("ICI", "True, mean", "Corrected, mean", "Correlation")
    for size, population in [(150, Population("binary", 10, "weak")), (600, Population("binary", 8, "strong"))]:
        found = np.array(list(filter(None, pool.starmap(attempt, [(of_ici, s, size, population) for s in seeds]))))
        row(
            population.described(size),
            *(f"{own:.3f}" for own in found.mean(axis=0)),
            f"{np.corrcoef(found.T)[0, 1]:.2f}",
        )


if __name__ == "__main__":
    studies, wanted = int([*sys.argv, 100][1]), [*sys.argv, "", ""][2]
    with Pool() as pool:
        for signal in ("no", "strong") if wanted in "Steps" else ():
            steps_table(pool, range(1, 1 + studies), signal)
        if wanted in "ICI":
            ici_table(pool, range(1, 1 + 2 * studies))
