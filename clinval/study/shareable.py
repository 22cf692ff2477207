"""The model as it may leave the data holder's hands."""

from dataclasses import replace

import numpy as np

from clinval.arrays import Columns
from clinval.formula.design import Matrix
from clinval.numerics.incidence import Incidence
from clinval.numerics.pieces import Pieces, corrected, piece_starts
from clinval.outcomes.competing import CauseSpecific
from clinval.outcomes.outcome import Outcome
from clinval.procedures.encoding import blocks, rare_classes
from clinval.procedures.final_model import Model

MOST_PIECES = 20


def with_round_centres(model: Model) -> Model:
    """The exact centre is the mean linear predictor, from which the count of a rare level follows."""
    equations = tuple(
        equation._replace(
            centre=float(round(equation.centre)),
            hazard=equation.hazard * np.exp(round(equation.centre) - equation.centre),
        )
        for equation in model.equations
    )
    return replace(model, equations=model.kind.prepared(equations))


def without_rare_classes(model: Model, columns: Columns, least: int) -> Model:
    """The imputer's equation for a rare class has its share as the intercept. The commonest class takes it over."""
    if model.imputer is None:
        return model
    weights = model.imputer.weights.copy()
    for predictor, block in zip(model.predictors, blocks(model.predictors), strict=True):
        rare, commonest = rare_classes(predictor, columns[predictor.name], least)
        if len(rare):
            rows = np.vstack([np.eye(len(weights))[0] - weights[block].sum(axis=0), weights[block]])
            rows[commonest] += rows[rare].sum(axis=0)
            rows[rare] = 0
            weights[block] = rows[1:]
    return replace(model, imputer=model.imputer._replace(weights=weights))


def without_steps(model: Model, matrix: Matrix, outcome: Outcome | None, least: int) -> tuple[Model, float]:
    """Also the most by which that moves a risk of these patients. `outcome` is that of the model's own patients."""
    exact = model.equations[0].prepared
    if not exact or not isinstance(exact[0], Incidence):
        return model, 0.0
    relative, found, gap = [np.exp(equation.predictor(matrix)) for equation in model.equations], [], 0.0
    for stratum, incidence in enumerate(exact):
        events = (incidence.first + incidence.second > 0).astype(np.int64)
        if isinstance(outcome, CauseSpecific):
            times = outcome.time[(outcome.status > 0) & (outcome.strata == stratum)]
            events = np.bincount(np.searchsorted(outcome.event_times, times), minlength=len(events))
        pieces = Pieces.merging(incidence.first, incidence.second, piece_starts(events, least, MOST_PIECES))
        own, own_gap = corrected(pieces, incidence, *(values[matrix.strata == stratum] for values in relative))
        found.append(own)
        gap = max(gap, own_gap)
    event, other = model.equations
    return replace(model, equations=(event._replace(prepared=found), other)), gap
