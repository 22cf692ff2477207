"""What must hold for any input. The examples are seeded."""

from contextlib import suppress

import numpy as np
from helpers import close, example
from hypothesis import given, settings
from hypothesis import strategies as st

from clinval.arrays import Factor
from clinval.data.coding import Coding
from clinval.data.responses import RESPONSES
from clinval.disclosure.small_counts import rows_to_hide
from clinval.errors import ClinvalError
from clinval.formula.design import learn_design
from clinval.formula.evaluation import check_calls
from clinval.formula.functions import FUNCTIONS
from clinval.formula.terms import read_formula
from clinval.measures.ranking import Prediction, counted_quantiles
from clinval.numerics.links import expit
from clinval.resampling.scoring import Scorer
from clinval.targets import TARGETS
from clinval.targets.target import Grid

BIRTHS = example("birthwt")[:40]
COLUMNS = {
    "a": BIRTHS.age.to_numpy(float),
    "b": BIRTHS.ftv.to_numpy(float),
    "f": Factor(np.arange(40) % 3, ("x", "y", "z")),
}
OPERATORS = ["+", "-", "*", "/", ":", "^", "%in%", "==", ">", "&", "|"]
ATOMS = st.sampled_from(
    ["a", "b", "f", "a", "b", "0", "1", "2", "3", "1e99", "Inf", "TRUE", "'x'", "c(1, 20, 30)", "c()", "-1"]
)


def compound(inner):
    argument = st.builds(str.__add__, st.sampled_from(["", "", "", "df = ", "labels = ", "ref = ", "knots = "]), inner)
    return st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds("({})".format, inner),
        st.builds("!{}".format, inner),
        st.builds(
            "{}({})".format,
            st.sampled_from(sorted(FUNCTIONS)),
            st.lists(argument, min_size=1, max_size=3).map(", ".join),
        ),
    )


FORMULAS = st.one_of(
    st.text(max_size=30),
    st.lists(st.one_of(ATOMS, st.sampled_from([*OPERATORS, *"()`~,.='\\"])), max_size=12).map("".join),
    st.recursive(ATOMS, compound, max_leaves=6),
    compound(ATOMS),
)


@settings(max_examples=1500)
@given(FORMULAS)
def test_any_text_is_a_formula_or_is_refused_cleanly(text):
    with suppress(ClinvalError):
        formula = read_formula(text, dot=list(COLUMNS))
        assert read_formula(formula.source).terms == formula.terms
        check_calls(formula)
        if set(formula.columns) <= set(COLUMNS):
            design = learn_design(formula, COLUMNS, has_baseline=False)
            assert np.isfinite(design.matrix(COLUMNS, 40).x).all()


PATIENTS = st.lists(
    st.tuples(st.integers(1, 9), st.integers(1, 5), st.integers(0, 2), st.integers(0, 1), st.integers(0, 3)),
    min_size=3,
    max_size=25,
).map(np.array)


def outcome_and_scores(kind, patients, counts):
    tenths, time, status, stratum, _ = patients.T
    y = {"binary": status % 2, "survival": status % 2, "continuous": status + time}.get(kind, status)
    coding, is_timed = Coding(levels=("a", "b", "c")), kind in ("survival", "competing_risks")
    response = RESPONSES[kind](y.astype(float), time.astype(float), coding=coding)
    target = TARGETS[kind](response, at=4 if is_timed else 1, strata=stratum if kind == "survival" else None)
    grid = Grid() if kind == "continuous" else Grid(thresholds=np.array([0.3, 0.55]), decisions=np.array([0.3]))
    ranked, scorer = target.rank(Prediction(tenths / 10, target.link(tenths / 10))), Scorer(target, grid)
    found = scorer.write(
        target.score(ranked, counts.astype(float), grid.thresholds, {}), np.full(len(scorer.keys), np.nan)
    )
    return dict(zip([*target.measures, *range(6)], found, strict=False))


@settings(max_examples=200)
@given(PATIENTS, st.sampled_from(sorted(TARGETS)))
def test_counts_score_as_repeated_rows_in_any_order(patients, kind):
    counts = patients[:, -1] + (np.arange(len(patients)) == 0)
    repeated = patients.repeat(counts, axis=0)[::-1]
    counted = outcome_and_scores(kind, patients, counts)
    expected = outcome_and_scores(kind, repeated, np.ones(len(repeated)))
    # A regression on so few patients is often separated, and then depends on where its solver stops.
    for key in counted.keys() - {"calibration_slope", "ici", "e50", "e90", "emax", "r2_nagelkerke"}:
        assert counted[key] == close(expected[key]) or np.isnan([counted[key], expected[key]]).all()


@given(PATIENTS)
def test_harrells_c_is_the_share_of_concordant_pairs(patients):
    risk, time, event, stratum = (
        column[:, None] for column in (patients[:, 0], patients[:, 1], patients[:, 2] % 2, patients[:, 3])
    )
    pairs = (event == 1) & (stratum == stratum.T) & ((time < time.T) | ((time == time.T) & (event.T == 0)))
    found = outcome_and_scores("survival", patients, np.ones(len(patients)))["c"]
    assert found == close((np.sign(risk - risk.T)[pairs].mean() + 1) / 2) if pairs.any() else np.isnan(found)


@given(st.lists(st.tuples(st.floats(-5, 5), st.integers(1, 9)), min_size=1), st.floats(0, 1))
def test_counted_quantiles_are_numpys(pairs, probability):
    values, counts = np.array(pairs).T.copy()
    expected = np.quantile(values.repeat(counts.astype(int)), probability)
    assert counted_quantiles(values, counts, np.array([probability])).item() == close(expected)


@given(st.floats(-700, 700))
def test_the_vectorised_exponential_is_accurate(x):
    assert abs(expit(np.array([x])).item() * (1 + np.exp(-x)) - 1) < 1e-15 * max(2, abs(x))


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=2, max_size=6).map(np.array))
def test_no_small_count_is_shown_or_left_as_the_remainder(table):
    hidden = rows_to_hide(table, 10)
    assert not ((table[~hidden] > 0) & (table[~hidden] < 10)).any()
    for remainder, total in zip(table[hidden].sum(axis=0), table.sum(axis=0), strict=True):
        assert not 0 < remainder < 10 or remainder == total
