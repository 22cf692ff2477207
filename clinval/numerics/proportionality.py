"""Does an effect in a Cox model change with time? Score tests as in version 3 of R's survival, in linear time."""

from collections.abc import Iterable

import numpy as np

from clinval.arrays import Z_95, Floats, moments, sums_by
from clinval.numerics.cox import Cox
from clinval.numerics.pooling import Departures
from clinval.numerics.score_tests import DesignCovariance, efficient_scores
from clinval.numerics.splines import place_knots, spline_basis

KNOTS = 4


class HazardTrends:
    def __init__(
        self, likelihood: Cox, x: Floats, predictor: Floats, time: Floats, covariance: DesignCovariance | None = None
    ) -> None:
        """`x`, `predictor` and `time` are in the order of the likelihood's rows."""
        self.likelihood = likelihood
        self.x = x
        self.predictor = predictor
        self.covariance = covariance
        sets = likelihood.sets
        moment, at_risk = moments(time, likelihood.weights)
        # Time runs as 1 - Kaplan-Meier, just before each event.
        self.times = np.unique(time)
        self.clocks = 1 - np.r_[1, np.cumprod(1 - np.bincount(moment, sets.events) / at_risk)[:-1]]
        self.clock = self.clocks[moment[sets.first]]
        self.residuals = np.empty((len(x), len(sets.first)))
        for by_step, by_patient in zip(self.residuals, likelihood.schoenfeld(x, predictor), strict=True):
            by_step[:] = np.add.reduceat(by_patient, sets.first)

    def scores(self) -> Departures:
        """For adding each column's product with time."""
        centred = self.clock - np.average(self.clock, weights=self.likelihood.sets.deaths)
        plain, mixed, added = (self.likelihood.information_with(self.x, self.predictor, centred**k) for k in range(3))
        information = np.block([[plain, mixed], [mixed, added]])
        return efficient_scores(self.residuals @ centred, information, self._meat(self.x, [centred**0, centred]))

    def _meat(self, x: Floats, functions_of_time: Iterable[Floats]) -> Floats | None:
        if self.covariance is None:
            return None
        scores = [self.likelihood.scores_with(x, self.predictor, by_step) for by_step in functions_of_time]
        return self.covariance(np.vstack(scores))

    def effect_at(self, times: Floats, coefficients: Floats) -> Floats:
        """How many times its average the effect of these coefficients is: a smooth curve, and its 95% limits."""
        likelihood = self.likelihood
        values = coefficients @ self.x
        risk = np.exp(self.predictor) * likelihood.weights
        total, first, second = (likelihood.step_sums(risk, values**k)[0] for k in range(3))
        variances = likelihood.sets.deaths * (second / total - (first / total) ** 2)
        distinct, position = np.unique(self.clock, return_inverse=True)
        knots = place_knots(distinct, sums_by(position, likelihood.sets.ties), KNOTS)
        knots = knots if len(knots) >= 3 else knots[:0]
        basis, drawn = (
            spline_basis(clock, knots, 1) for clock in (self.clock, np.interp(times, self.times, self.clocks))
        )
        covariance = np.linalg.inv(basis * variances @ basis.T)
        middle = 1 + (covariance @ basis @ (coefficients @ self.residuals)) @ drawn
        if (meat := self._meat(values[None], basis)) is not None:
            covariance = covariance @ meat @ covariance
        margin = Z_95 * np.sqrt(np.einsum("ji,jk,ki->i", drawn, covariance, drawn))
        return np.array([middle, middle - margin, middle + margin])
