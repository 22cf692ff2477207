"""What every learner must do, with every target and scheme that it supports."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from cases import FORMULA, LEARNED, MODELS, OUTCOMES, SCHEMES, case_id, cohort, learners
from helpers import close, estimates, external, run, settings, write_study

import clinval
from clinval.config.loading import config_from_mapping
from clinval.measures.registry import MEASURES
from clinval.numerics.random_streams import RandomStreams, r_counts
from clinval.procedures.learners import LEARNERS
from clinval.procedures.training import Training
from clinval.study.development import develop
from clinval.study.prepare import prepare
from clinval.targets import TARGETS

REGRESSIONS = [case for case in MODELS if case[0] not in LEARNED]
STEPS = {
    "backward": {"selection": {"rule": "p", "p_remove": 0.05}},
    "lasso": {"penalty": {"type": "lasso"}},
    "ridge": {"penalty": {"type": "ridge", "lambda": 0.01}},
}
every_case = pytest.mark.parametrize("case", MODELS, ids=case_id)


def run_case(case, data, *arguments, formula=FORMULA, model=None, **options):
    options = {"validation": SCHEMES["cross_validation"] if case[0] in LEARNED else None} | options
    model = MODELS[case] | (model or {})
    model |= {"formula": model["formula"].replace(FORMULA, formula)} if "formula" in model else {}
    return run(data, OUTCOMES[case[1]], formula, *arguments, model=model, learners=learners(case), **options)


def test_the_cases_cover_every_learner_and_target():
    assert set(MODELS) == {(name, outcome) for name, kind in LEARNERS.items() for outcome in kind.outcome_types}
    assert set(OUTCOMES) == set(TARGETS)
    assert all(key in MEASURES for kind in TARGETS.values() for key in (*kind.all_measures, kind.curve_measure))


@every_case
def test_counts_are_repeated_rows(case):
    def fitted(data, counts):
        config = config_from_mapping(settings(OUTCOMES[case[1]], FORMULA, model=model))
        study = prepare(config, Path(), data, learners(case))
        training = Training(counts, RandomStreams(1))
        found = develop(study.models[0], study.config, study.data.cohort, training)
        procedure, final = pickle.loads(pickle.dumps((found.procedure, found.final)))  # noqa: S301 (as a worker gets them)
        return np.array([own.value for own in procedure.predict(final)])

    model = MODELS[case] | ({"baseline_df": 1} if case[0] == "spline" else {})  # knots are placed on all rows
    if "settings" in model:  # without chance, a tree is the same too
        model = model | {"settings": model["settings"] | {"sample": 1, "features": 4, "depth": 3, "recalibrate": False}}
    data, counts = cohort(), next(r_counts(1, 300, 1)).astype(float)
    rows = np.repeat(np.arange(300), counts.astype(int))
    copies = data.iloc[rows].assign(copy=range(300))
    assert fitted(data, counts)[:, rows] == close(fitted(copies, np.ones(300)), 1e-4 if "settings" in model else 1e-6)


@pytest.mark.parametrize("case", REGRESSIONS, ids=case_id)
def test_whole_weights_are_repeated_rows_and_their_scale_is_of_no_account(case):
    data = cohort().assign(weight=lambda d: 1 + d.index % 3)
    model = {"ties": "breslow"} if case[0] in ("cox", "cause_specific") else {}  # Efron counts the tied rows
    model |= {"baseline_df": 1} if case[0] == "spline" else {}  # knots count rows too
    weighted, scaled = (
        run_case(case, data.assign(weight=data.weight * scale), 3, model=model, dataset={"weights": "weight"})
        for scale in (1, 0.01)
    )
    repeated = run_case(case, data.loc[data.index.repeat(data.weight)], 2, model=model)
    assert estimates(weighted) == close(estimates(repeated), 1e-6)
    assert weighted.performance.to_numpy() == pytest.approx(scaled.performance.to_numpy(), 1e-6, 1e-9, nan_ok=True)
    keys = [
        key for key in ("c", "auc", "brier", "oe_ratio", "r2", "c_ordinal", "pdi") if key in weighted.performance.index
    ]
    ours, theirs = (own.performance.apparent.estimate[keys].tolist() for own in (weighted, repeated))
    assert ours == close(theirs, 1e-6)
    assert weighted.to_dict()["sample"]["n"] == 300


@pytest.mark.parametrize("case", REGRESSIONS, ids=case_id)
@pytest.mark.parametrize("step", STEPS)
def test_each_step_finds_the_signal_in_weighted_clusters_with_gaps(case, step):
    data = cohort(600).assign(weight=lambda d: 1 + d.index % 2, pair=lambda d: d.index // 2)
    options = {"dataset": {"weights": "weight", "cluster": "pair"}, "missing": {"method": "multiple", "imputations": 2}}
    data["age"] = data.age.mask(data.index % 11 == 0)
    plain, found = (
        run_case(case, data, 2, formula=FORMULA + " + sex", model=own, **options) for own in ({}, STEPS[step])
    )
    assert plain.coefficients.se.gt(0).all()
    gaps = (found.patients.prediction - plain.patients.prediction).abs()
    assert 0 < gaps.mean() < 0.25 * plain.patients.prediction.std()


@every_case
@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_measure_at_every_target_is_near_its_value_in_new_patients(case, scheme, tmp_path):
    if case[0] in LEARNED and scheme != "cross_validation":
        with pytest.raises(clinval.ClinvalError, match="uses cross-validation for all its models"):
            run_case(case, cohort(), validation=SCHEMES[scheme])
        return
    others = external(tmp_path, cohort(5_000, 2))
    found = run_case(case, cohort(1_000), 12, validation=SCHEMES[scheme], external=others).to_dict()
    assert found["model"]["kind"] == case[0]
    there = found["external"]["other"]
    for name, own in found.get("targets", {"": found}).items():
        corrected, true = own["performance"]["corrected"], there.get("targets", {"": there})[name]["performance"]
        assert own["stability"]["mape_overlap"]["estimate"] > 0
        for key in {"c", "auc", "brier", "r2"} & set(corrected):
            assert corrected[key]["estimate"] == pytest.approx(true[key]["estimate"], abs=0.06)
            assert corrected[key]["lower"] < corrected[key]["estimate"] < corrected[key]["upper"]


@every_case
def test_the_stored_model_predicts_what_the_run_did(case, tmp_path):
    results = run_case(case, cohort(), 2)
    if "settings" in MODELS[case]:
        predicted = clinval.predict(results.save_model(tmp_path / "saved.json"), cohort())
    elif learners(case):
        predicted = results.predict(cohort())
    else:
        predicted = clinval.predict(results.write(tmp_path, "none") / "model.json", cohort())
    assert predicted.to_numpy() == pytest.approx(results.patients[predicted.columns].to_numpy(), abs=5e-4)


@every_case
def test_with_everything_else_it_is_written_and_verified_on_other_workers(case, tmp_path):
    data = cohort().assign(marker=lambda d: d.marker.mask(d.index % 9 == 0))
    config = settings(
        OUTCOMES[case[1]],
        FORMULA,
        4,
        model=MODELS[case],
        compare={"age alone": MODELS[case] | {"formula": "~ age"}},
        dataset={"centre": "site"},
        subgroups=["sex"],
        validation=SCHEMES["cross_validation" if case[0] in LEARNED else "optimism"],
        risk_groups=None if case[1] == "continuous" else [0.3],
        missing={"method": "multiple", "imputations": 2},
        external=external(tmp_path, cohort(200, 2)),
    )
    path, out = write_study(tmp_path, data, config), tmp_path / "out"
    clinval.run(path, jobs=1, learners=learners(case)).write(out, "html")
    assert clinval.verify(out, jobs=2, learners=learners(case)).passed
    text = re.sub(r"(?s)<(style|script).*?</\1>|<[^>]*>", " ", (out / "report.html").read_text("utf-8"))
    assert re.search(r"Difference \(95% CI\)\s+\S.* minus\n", text)
    assert not re.search(r"\b(nan|None|inf)\b|{[{%]|`", text)
