"""Sets final models to work on a set of patients."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from clinval.arrays import EMPTY
from clinval.config.schema import Config, ModelSettings
from clinval.data.cohort import Cohort
from clinval.evaluation.grouping import Grouping
from clinval.formula.design import Matrix
from clinval.procedures.final_model import FinalModel
from clinval.resampling.scoring import Predicted, choose_grid
from clinval.targets import targets_of


def predict_cohort(
    model: FinalModel,
    settings: ModelSettings,
    matrices: Sequence[Matrix],
    cohort: Cohort,
    config: Config,
    beside: Sequence[Predicted],
    fixed: Grouping | None,
) -> tuple[Predicted, Grouping | None]:
    """There is a matrix for each imputation. A model shares the thresholds of the first one `beside` it, and only
    that first one is grouped."""
    response, outcome, matrix = cohort.response, config.outcome, matrices[0]
    predictions, *others = map(model.predict, matrices)
    strata = matrix.strata if matrix.strata.any() else None
    targets = targets_of(response, outcome, output=model.rule.output, strata=strata, efron=settings.ties != "breslow")
    headline = [target.name for target in targets].index(response.headline(outcome))
    grouping = None if beside else Grouping.of(model, matrix, predictions[headline], targets[0].weights, config, fixed)
    counted_at = np.r_[grouping.of_groups.predictions, grouping.of_totals.predictions] if grouping else EMPTY
    decisions, least, grids = np.array(config.thresholds, float), config.report.min_cell or 1, []
    for k, (target, prediction) in enumerate(zip(targets, predictions, strict=True)):
        steps = beside[0].views[0].scorers[k].grid.thresholds if beside else EMPTY
        grids.append(choose_grid(target, prediction, decisions, least, steps, counted_at if k == headline else EMPTY))
    predicted = Predicted.of(cohort, targets, headline, predictions, grids)
    return replace(predicted, other_imputations=tuple(others)), grouping
