"""Censoring that depends on risk: a Cox model of who is lost to follow-up (Gerds and Schumacher 2006)."""

from typing import NamedTuple

import numpy as np

from clinval.arrays import Flags, Floats, Ints
from clinval.numerics.cox import Cox
from clinval.numerics.risk_sets import Timeline
from clinval.numerics.score_tests import DesignCovariance

LOSSES_FOR_EACH_COEFFICIENT = 10
LARGEST_HAZARD = 200.0


class Dropout(NamedTuple):
    """What censoring depends on."""

    x: Floats
    """A row for each model: its predictions on the scale of the link, standardised."""
    coefficients: Floats
    """In the whole data set."""

    def take(self, rows: Ints) -> Dropout:
        return self._replace(x=self.x.take(rows, axis=1))


class ConditionalCensoring:
    """At a tie, events come first."""

    def __init__(self, time: Floats, censored: Flags, dropout: Dropout) -> None:
        self.dropout = dropout
        self.moment = 2.0 * np.unique(time, return_inverse=True)[1] + censored
        self.censored = censored
        self.timeline = Timeline(self.moment, censored, np.zeros(len(time), np.int64))

    def _model(self, weights: Floats) -> tuple[Cox, Floats, Floats]:
        likelihood = Cox(self.timeline.risk_sets(weights), efron=False)
        return likelihood, self.dropout.x.take(likelihood.rows, axis=1), np.zeros(len(likelihood.rows))

    def coefficients(self, weights: Floats) -> Floats:
        """Patients of whom few were lost, as in a small subgroup, borrow those of the whole data set."""
        usual = self.dropout.coefficients
        if np.count_nonzero(weights * self.censored) < LOSSES_FOR_EACH_COEFFICIENT * len(usual):
            return usual
        likelihood, x, offset = self._model(weights)
        fit = likelihood.fit(x, offset, usual)
        return usual if fit.diverged.any() else fit.coefficients

    def just_before(self, weights: Floats) -> Floats:
        """G(T- | risk): each patient's chance of still being followed just before their own time."""
        predictor = self.coefficients(weights) @ self.dropout.x
        likelihood = self._model(weights)[0]
        times = self.moment[likelihood.rows[likelihood.sets.first]][::-1]
        hazard = np.r_[0, np.cumsum(likelihood.increments(predictor[likelihood.rows])[::-1])]
        before: Floats = hazard[np.searchsorted(times, self.moment)] * np.exp(predictor)
        return np.exp(-np.minimum(before, LARGEST_HAZARD))

    def score_statistic(self, weights: Floats, covariance: DesignCovariance | None) -> tuple[float, int]:
        """χ² against censoring that ignores risk, and its degrees of freedom."""
        likelihood, x, offset = self._model(weights)
        origin = np.zeros(len(x))
        gradient, variance = likelihood.derivatives(x, offset, origin)
        if covariance:
            scores = np.empty(x.shape)
            scores[:, likelihood.rows] = likelihood.scores(x, offset, origin)
            variance = covariance(scores)
        solution, _, df, _ = np.linalg.lstsq(variance, gradient, rcond=1e-9)
        return float(gradient @ solution), int(df)
