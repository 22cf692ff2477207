"""Design matrices and knots equal R's."""

import numpy as np
import pytest
from helpers import R, close, example

from clinval.config.schema import DataFile
from clinval.data.columns import ColumnReader
from clinval.data.readers import table_from_frame
from clinval.formula.design import learn_design
from clinval.formula.terms import read_formula
from clinval.numerics.splines import place_knots


@pytest.mark.parametrize("expected", R["formulas"]["designs"], ids=lambda expected: expected["formula"][:40])
def test_columns_equal_model_matrix(expected):
    table = table_from_frame(example("birthwt"), DataFile())
    formula, reader = read_formula(expected["formula"], table.names), ColumnReader(table, DataFile())
    columns = {name: reader.column(name) for name in formula.columns}
    design = learn_design(formula, columns, has_baseline=False)
    assert design.names == expected["names"]
    assert design.matrix(columns, 189).x @ np.sqrt(np.arange(1, 190)) == close(expected["checksums"], 1e-9)


@pytest.mark.parametrize("case", R["formulas"]["knots"])
def test_knots_equal_hmisc(case):
    values, counts = np.array(case["values"], float), np.array(case["counts"], float)
    for wanted, expected in enumerate(case["knots"], start=3):
        placed = place_knots(values, counts, wanted)
        assert len(placed) < 3 if expected == [None] or len(expected) < 3 else placed.tolist() == close(expected)


@pytest.mark.parametrize(
    ("x", "wanted", "expected"),
    [
        (np.arange(1, 100), 3, [5, 50, 95]),
        (np.arange(1, 201), 4, [10.95, 70.65, 130.35, 190.05]),
        (np.r_[np.zeros(50), np.arange(1, 151)], 4, [1, 9.4, 76, 142.6]),
    ],
)
def test_knots_by_hand(x, wanted, expected):
    values, counts = np.unique(x.astype(float), return_counts=True)
    assert place_knots(values, counts.astype(float), wanted).tolist() == close(expected)
