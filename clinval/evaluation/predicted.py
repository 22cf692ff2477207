"""Sets final models to work on a set of patients."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clinval.arrays import EMPTY, Floats
from clinval.config.schema import Config, ModelSettings
from clinval.data.cohort import Cohort
from clinval.evaluation.grouping import Grouping
from clinval.formula.design import Matrix
from clinval.measures.binning import round_edges, rounded_inwards
from clinval.measures.ranking import Prediction
from clinval.measures.shared_cuts import CutScale, shared_cuts
from clinval.numerics.dropout import Dropout
from clinval.procedures.final_model import FinalModel
from clinval.resampling.scoring import FEWEST_FOR_A_CURVE, Predicted
from clinval.targets import targets_of
from clinval.targets.target import Grid, Target

CURVE_POINTS, CUTS = 50, 50


class AtWork(NamedTuple):
    """One model's predictions at each of its targets."""

    model: FinalModel
    matrix: Matrix
    targets: list[Target]
    predictions: list[Prediction]
    if_complete: list[list[Prediction]]
    """In each multiple imputation."""

    @classmethod
    def of(
        cls,
        model: FinalModel,
        settings: ModelSettings,
        matrix: Matrix,
        imputed: Iterable[Matrix],
        cohort: Cohort,
        config: Config,
    ) -> AtWork:
        strata = matrix.strata if matrix.strata.any() else None
        efron = settings.ties != "breslow"
        targets = targets_of(cohort.response, config.outcome, output=model.rule.output, strata=strata, efron=efron)
        return cls(model, matrix, targets, model.predict(matrix), list(map(model.predict, imputed)))

    def with_dropouts(self, dropouts: Sequence[Dropout]) -> AtWork:
        pairs = zip(self.targets, dropouts, strict=True)
        return self._replace(targets=[replace(target, dropout=dropout) for target, dropout in pairs])


def predict_cohort(
    models: Sequence[AtWork], cohort: Cohort, config: Config, fixed: Grouping | None
) -> tuple[list[Predicted], Grouping]:
    """The models share the first one's thresholds, and only that one is grouped."""
    main = models[0]
    headline = [target.name for target in main.targets].index(cohort.response.headline(config.outcome))
    grouping = Grouping.of(main.model, main.matrix, main.predictions[headline], main.targets[0].weights, config, fixed)
    grids: dict[tuple[int, int], Grid] = {}
    scales = []
    for number, model in enumerate(models):
        for place in sorted(range(len(model.targets)), key=lambda place: place != headline):
            target, prediction = model.targets[place], model.predictions[place]
            grids[number, place] = grid = _whole_grid(target, prediction, config, grids.get((0, place)))
            asked = grid.decisions
            if (number, place) == (0, headline):
                asked = np.r_[asked, grouping.of_groups.predictions, grouping.of_totals.predictions]
            spare = np.r_[grid.thresholds, round_edges(*grid.limits, CUTS)[1:-1]]
            scales.append(CutScale(prediction.value, list(target.outcome_groups().values()), asked, spare))
    allowed = shared_cuts(scales, config.report.min_cell or 1)
    for (key, grid), scale, cuts in zip(grids.items(), scales, allowed, strict=True):
        grids[key] = _cut_at(grid, cuts, np.setdiff1d(cuts, np.r_[scale.asked, scale.spare]))
    predicted = []
    for number, model in enumerate(models):
        of_targets = [grids[number, place] for place in range(len(model.targets))]
        as_used = Predicted.of(cohort, model.targets, headline, model.predictions, of_targets)
        predicted.append(replace(as_used, if_complete=tuple(model.if_complete)))
    return predicted, grouping


def _whole_grid(target: Target, prediction: Prediction, config: Config, beside: Grid | None) -> Grid:
    """Before it is known where patients may be counted. Its decision curve will be drawn `beside` another."""
    values = prediction.value
    is_absolute = target.output == "absolute"
    decisions = np.sort(np.array(config.thresholds, float)) if is_absolute else EMPTY
    limits, thresholds = target.axes(values, decisions)
    if beside and len(beside.thresholds) and len(thresholds):
        thresholds = beside.thresholds
    points = EMPTY
    if is_absolute and target.rank(prediction).distinct >= FEWEST_FOR_A_CURVE:
        points = np.linspace(*rounded_inwards(*np.quantile(values, [0.01, 0.99])), CURVE_POINTS)
    return Grid(limits, points, thresholds, decisions, least=config.report.min_cell or 1)


def _cut_at(grid: Grid, cuts: Floats, borrowed: Floats) -> Grid:
    """`borrowed` are those of the cuts that part the patients as another grid's do."""
    on_curve = borrowed[borrowed <= grid.thresholds.max(initial=-np.inf)]
    return grid._replace(
        thresholds=np.intersect1d(np.r_[grid.thresholds, grid.decisions, on_curve], cuts),
        decisions=np.intersect1d(grid.decisions, cuts),
        cuts=cuts,
    )
