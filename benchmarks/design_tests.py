"""Do tests keep their level under each design? python benchmarks/design_tests.py [STUDIES] [TEXT]

The hypotheses are true, except in the columns on power. Only the rows whose name matches TEXT are run.
"""

import re
import sys
from collections import defaultdict
from multiprocessing import Pool

import numpy as np
from designs import CROSSED, MODELS, applies, developed
from harness import heading, row
from intervals import attempt
from study_designs import EFFECTS, FORMULA, level_of, population

from clinval.evaluation.model.nested import nested_test
from clinval.evaluation.predicted import put_to_work
from clinval.resampling.workers import Workers
from clinval.storage.findings import Diagnostics

LEVEL = 0.05
WITHOUT_NOISE = {"compare": {"Smaller": {"formula": f"{FORMULA} - x4 - x5"}}}
REGRESSIONS = [name for name, (_, model, _) in MODELS.items() if not set(model) - {"baseline", "competing"}]
WITH_A_SPLINE = "backward, with a spline"
SELECTIONS = ("backward", WITH_A_SPLINE, "fractional polynomials")
CLOSED_TESTS = ("closed test", "closed test of a Cox model")
COLUMNS = (
    "coefficient",
    "nested",
    "assumption",
    "baseline",
    "noise kept",
    "curve",
    "power",
    "Wald's power",
    "groups",
    "update",
)


def designs_of(name):
    centres = ["centres"] if name in ("plain", "Cox", "ordinal", *SELECTIONS, *CLOSED_TESTS) else []
    centres += ["centres with gaps"] if name in ("plain", WITH_A_SPLINE, "closed test") else []
    return [design for design in CROSSED if name == WITH_A_SPLINE or applies(name, design)] + centres


def p_of_coefficient(main, name):
    from scipy.special import stdtr

    inference = main.procedure.inference(main.final, main.training)
    place = len(main.final.rule.equations[0].ancillary) + main.model.design.names.index(name)
    z = main.final.rule.parameters[place] / np.sqrt(inference.covariance[place, place])
    return 2 * stdtr(inference.df[place], -abs(z))


def of_regression(seed, name, design):
    smaller = MODELS[name][1] | WITHOUT_NOISE["compare"]["Smaller"]
    prepared, models = developed(seed, name, design, compare={"Smaller": smaller})
    cohort, training = prepared.data.cohort, models[0].training
    main, other = put_to_work(models, cohort, prepared.config, Workers(1), None)[0].values()
    empty = Diagnostics(term_tests=(), proportional_hazards=(), partial_effects={}, not_computed={})
    checked = main.procedure.with_assumptions_checked(empty, main.final, training)
    tests = checked.proportional_hazards or checked.proportional_odds or checked.constant_time_ratios or ()
    p = {"coefficient": p_of_coefficient(models[0], "x4"), "nested": nested_test(main, other, training).p}
    # The causes' hazards are proportional, so those of the subdistribution are not.
    tests = () if name == "Fine-Gray" else tests
    p["assumption"] = next((test.p for test in tests if test.term == "GLOBAL"), None)
    p |= {"baseline": checked.baseline_shape.p} if checked.baseline_shape else {}
    rejected = {key: value < LEVEL for key, value in p.items() if value is not None}
    return rejected | (risk_group_missed(main.predicted, cohort, name, design) if name in ("plain", "Cox") else {})


def risk_group_missed(predicted, cohort, name, design):
    """Of the patients with a high value of a predictor, since a group of fitted risks is not chosen in advance."""
    everyone = population(MODELS[name][0], design)
    rows = np.flatnonzero(cohort.predictors["x2"] > 0.4)
    _, lower, upper = predicted.targets[predicted.headline].observed(rows)
    return {"groups": not lower <= everyone.case[everyone.x2 > 0.4].mean() <= upper}


def of_closed_test(seed, name, design):
    """The given model is the true one, so any update but the least is a false rejection."""
    is_cox = MODELS[name][0] == "survival"
    true = {f"x{j}": effect * (0.8 if is_cox else 1) for j, effect in enumerate(EFFECTS)}
    true |= {} if is_cox else {"intercept": level_of(design)}
    model = {"formula": FORMULA, "coefficients": true, "update": "closed_test"}
    update = developed(seed, name, design, model=model)[1][0].final.estimations[0].update
    return {"update": update.method != ("intercept" if is_cox else "none")}


def of_spline(seed, name, design):
    """A term of three columns, none of which has an effect."""
    model = MODELS["backward"][1] | {"formula": FORMULA.replace("x5", "rcs(x5, 4)")}
    return {"noise kept": developed(seed, "backward", design, model=model)[1][0].final.estimations[0].kept[5]}


def of_selection(seed, name, design):
    final = developed(seed, name, design)[1][0].final.estimations[0]
    kept = {"noise kept": final.kept[4], "power": final.kept[3]}
    kept |= {"curve": len(final.forms[0]) > 1 or final.forms[0] > (0,)} if final.forms else {}
    return kept | {"Wald's power": p_of_coefficient(developed(seed, "plain", design)[1][0], "x3") < LEVEL}


STUDIES = dict.fromkeys(REGRESSIONS, of_regression) | dict.fromkeys(SELECTIONS, of_selection)
STUDIES |= {WITH_A_SPLINE: of_spline} | dict.fromkeys(CLOSED_TESTS, of_closed_test)

if __name__ == "__main__":
    studies, wanted = int([*sys.argv, 1000][1]), [*sys.argv, "", ""][2]
    heading("Design and model", *(column[0].upper() + column[1:] for column in COLUMNS))
    with Pool() as pool:
        for name, study in STUDIES.items():
            for design in designs_of(name):
                if not re.search(wanted, label := f"{design.capitalize()}, {name}"):
                    continue
                outcomes = defaultdict(list)
                for of_study in pool.starmap(attempt, [(study, seed, name, design) for seed in range(studies)]):
                    for key, happened in of_study.items():
                        outcomes[key].append(happened)
                row(label, *(f"{100 * np.mean(outcomes[key]):.1f}" if outcomes[key] else "–" for key in COLUMNS))
