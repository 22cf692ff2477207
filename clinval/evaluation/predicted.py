"""Sets final models to work on a set of patients."""

from collections.abc import Sequence

import numpy as np

from clinval.arrays import EMPTY
from clinval.config.schema import Config, ModelSettings
from clinval.data.cohort import Cohort
from clinval.formula.design import Matrix
from clinval.procedures.final_model import FinalModel
from clinval.resampling.scoring import Predicted, choose_grid
from clinval.targets import targets_of


def predict_cohort(
    model: FinalModel,
    settings: ModelSettings,
    matrix: Matrix,
    cohort: Cohort,
    config: Config,
    beside: Sequence[Predicted],
) -> Predicted:
    """Its decision curves share the thresholds of the first model `beside` it."""
    response, outcome, predictions = cohort.response, config.outcome, model.predict(matrix)
    strata = matrix.strata if matrix.strata.any() else None
    targets = targets_of(response, outcome, output=model.rule.output, strata=strata, efron=settings.ties != "breslow")
    decisions, least = np.array(config.thresholds, float), config.report.min_cell or 1
    steps = [beside[0].views[0].scorers[k].grid.thresholds if beside else EMPTY for k in range(len(targets))]
    grids = [choose_grid(t, p, decisions, least, own) for t, p, own in zip(targets, predictions, steps, strict=True)]
    headline = [target.name for target in targets].index(response.headline(outcome))
    return Predicted.of(cohort, targets, headline, predictions, grids)
