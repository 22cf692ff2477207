"""A baseline hazard that is estimated step by step, and the risks that it gives with one cause."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.data.responses.response import Response
from clinval.errors import ClinvalError
from clinval.formula.design import Matrix
from clinval.measures.binning import round_edges
from clinval.measures.ranking import Prediction
from clinval.numerics.cox import Cox
from clinval.numerics.links import inverse_cloglog
from clinval.numerics.pieces import Pieces, coarsened
from clinval.procedures.fitted import Rule, ValuesOfEach, predictors_of_each
from clinval.procedures.learners.learner import require
from clinval.storage.model_file import BaselineCurve
from clinval.targets.target import Output

# A stratum with no event by the horizon has a risk of zero, which has no cloglog. This stands in on that scale.
NO_HAZARD = 1e-12
GRID_CELLS = 100
ROUGHEST_RISK = 0.004  # with the rounding of the pieces, a risk is right to 0.005


class Steps(NamedTuple):
    """One entry for each event time of each stratum."""

    strata: Ints
    times: Floats
    rises: Floats
    events: Floats

    @classmethod
    def of(cls, likelihood: Cox, response: Response, strata: Ints, rises: Floats) -> Steps:
        rows = likelihood.rows.take(likelihood.sets.first)
        return cls(strata.take(rows), response.time.take(rows), rises, likelihood.sets.ties)

    def cumulative(self, horizons: Sequence[float], strata: int) -> Floats:
        sums = [np.bincount(self.strata, self.rises * (self.times <= horizon), strata) for horizon in horizons]
        return np.array(sums, float).T

    def are_sparse(self, horizons: Sequence[float], least: int) -> bool:
        """Whether the hazard rises from one horizon to the next by only a few steps, in some stratum."""
        period = np.searchsorted(horizons, self.times)
        early = period < len(horizons)
        events = np.bincount((self.strata * len(horizons) + period)[early], self.events[early])
        return bool(((events > 0) & (events < least)).any())


def in_pieces(
    causes: Sequence[Steps], response: Response, strata: Ints, at: Sequence[float], least: int
) -> list[Pieces]:
    """For each stratum, on a grid of round times within its follow-up."""
    curves = []
    for stratum in range(strata.max() + 1):
        end = response.time[strata == stratum].max()
        grid = round_edges(0, end, GRID_CELLS)[1:]
        in_stratum = [steps.strata == stratum for steps in causes]
        times = np.unique(
            np.concatenate([steps.times[inside] for steps, inside in zip(causes, in_stratum, strict=True)])
        )
        rises, events = np.zeros((2, len(causes), len(times)))
        for cause, (steps, of_cause) in enumerate(zip(causes, in_stratum, strict=True)):
            places = np.searchsorted(times, steps.times[of_cause])
            rises[cause, places] = steps.rises[of_cause]
            events[cause, places] = steps.events[of_cause]
        curves.append(Pieces.merging(times, rises, events.sum(axis=0), np.union1d(grid[grid <= end], at), least))
    return curves


def restored_pieces(curve: BaselineCurve, causes: int, horizon: float) -> Pieces:
    rises = np.array(curve.rises, float)
    count = rises.shape[1]
    times = np.array(curve.times) if curve.times else np.linspace(0, horizon, count + 1)[1:]
    steps = np.array(curve.steps) if curve.steps else np.ones(count)
    strays = np.array(curve.strays) if curve.strays else np.ones(count)
    sizes = {(causes, len(part)) for part in (times, steps, strays)}
    require(sizes == {rises.shape}, "a baseline's pieces differ in number")
    require(rises.min() >= 0 and steps.min() >= 1 and np.diff(times, prepend=0).min() > 0, "a baseline runs backwards")
    return Pieces(times, rises, steps, strays)


def refuse_horizons(at: Sequence[float], horizons: Sequence[float], curves: Sequence[Pieces]) -> None:
    others = [time for time in at if time not in horizons]
    if others and not curves:
        raise ClinvalError(
            f"it predicts risk at time {', '.join(f'{time:g}' for time in horizons)} only, not at {others[0]:g}."
        )
    if others and max(others) > (end := min(curve.times[-1] for curve in curves)):
        raise ClinvalError(f"its baseline reaches to time {end:g}, so it has no risk at {max(others):g}.")


def refuse_rough(time: float, risk: Floats, bounds: Sequence[Floats]) -> None:
    """The true risks at a time that the run did not have lie between the two `bounds`."""
    if (gap := float(np.abs(np.array(bounds) - risk).max(initial=0))) > ROUGHEST_RISK:
        raise ClinvalError(
            f"The model holds its baseline in pieces of several events, so a risk at time {time:g} could be off by "
            f"{gap:.1g}. Add {time:g} to `outcome.horizon` in the config that built the model, and run it again."
        )


@dataclass(frozen=True)
class HazardRule(Rule):
    horizons: tuple[float, ...] = ()
    """At which the equation holds the baseline exactly."""
    curves: tuple[Pieces, ...] = ()
    """For any other time, by stratum."""
    is_coarsened: bool = False
    is_too_exact: bool = False
    """It was read from a file that gives patients back."""

    @property
    def output(self) -> Output:
        return "absolute" if self.equations[0].hazard.size else "index"

    @property
    def hides_steps(self) -> bool:
        return self.is_coarsened

    def predict(self, matrix: Matrix, at: Sequence[float]) -> list[Prediction]:
        predictor = self.equations[0].predictor(matrix)
        if self.output == "index":
            return [Prediction(predictor, predictor) for _ in at]
        return [self._risk(predictor, matrix.strata, time) for time in at]

    @classmethod
    def together(cls, rules: Sequence[Self], at: float) -> ValuesOfEach:
        predictors = predictors_of_each([rule.equations[0] for rule in rules])
        hazards = np.array([rule._hazard(at) for rule in rules]).T
        return lambda matrix: risk_from_hazard(predictors(matrix), hazards, matrix.strata).value

    def _risk(self, predictor: Floats, strata: Ints, time: float) -> Prediction:
        risk = risk_from_hazard(predictor, self._hazard(time), strata)
        if time not in self.horizons:
            brackets = zip(*(curve.bracket(time) for curve in self.curves), strict=True)
            bounds = [risk_from_hazard(predictor, self._from_pieces(time, ends), strata).value for ends in brackets]
            refuse_rough(time, risk.value, bounds)
        return risk

    def baseline_hazards(self, time: float) -> list[Floats]:
        return [self._hazard(time)] if self.output == "absolute" else []

    def _hazard(self, time: float) -> Floats:
        if time in self.horizons:
            return self.equations[0].hazard[:, self.horizons.index(time)]
        return self._from_pieces(time, [time] * len(self.curves))

    def _from_pieces(self, time: float, read_at: Sequence[float]) -> Floats:
        """Each stratum's pieces are read at a time of its own, but never across a horizon beside `time`."""
        exact = self.equations[0].hazard
        bounds = np.column_stack([np.zeros(len(exact)), exact, np.full(len(exact), np.inf)])
        before = int(np.searchsorted(self.horizons, time))
        rough = [curve.rises[0] @ curve.elapsed(moment) for curve, moment in zip(self.curves, read_at, strict=True)]
        return np.asarray(np.clip(rough, bounds[:, before], bounds[:, before + 1]))

    def shared(self, steps: Steps, response: Response, strata: Ints, least: int) -> HazardRule:
        """As it may be stored, given the steps that its baseline came from."""
        rule = replace(self, curves=tuple(in_pieces([steps], response, strata, self.horizons, least)))
        return rule._coarsened() if steps.are_sparse(self.horizons, least) else rule

    def shareable(self, matrix: Matrix) -> tuple[Rule, float]:
        return self._coarsened() if self.is_too_exact else self, 0.0

    def _coarsened(self) -> HazardRule:
        (equation,) = self.equations
        return replace(self, equations=(equation._replace(hazard=coarsened(equation.hazard)),), is_coarsened=True)

    def refuse_targets(self, at: Sequence[float]) -> None:
        if self.output == "absolute":
            refuse_horizons(at, self.horizons, self.curves)

    def stored(self) -> dict[str, Any]:
        curves = [BaselineCurve(times=curve.times, rises=curve.rises, strays=curve.strays) for curve in self.curves]
        return {"curves": curves or None}


def risk_from_hazard(predictor: Floats, hazard: Floats, strata: Ints) -> Prediction:
    """`hazard` has a row for each stratum. It and `predictor` may have a column for each of several models."""
    of_patients = strata if len(hazard) > 1 else 0
    link = predictor + np.log(np.where(hazard > 0, hazard, NO_HAZARD))[of_patients]
    risk = inverse_cloglog(link.ravel()).reshape(link.shape)
    return Prediction(risk if hazard.all() else risk * (hazard > 0)[of_patients], link)
