"""All that is known about each measure, but for how to compute it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clinval.arrays import Floats

type Transform = Callable[[Floats], Floats]


class Scale(NamedTuple):
    """On which a measure's errors are nearest to normal."""

    forwards: Transform
    derivative: Transform
    backwards: Transform

    def around(self, value: float, margin: float) -> tuple[float, float]:
        """A margin in the measure's own units, laid off on this scale. At the end of a range, it stays as it is."""
        with np.errstate(all="ignore"):
            centre = np.array(value)
            sides = np.array([-margin, margin])
            limits = self.backwards(self.forwards(centre) + sides * self.derivative(centre))
        lower, upper = limits if np.isfinite(limits).all() else value + sides
        return float(lower), float(upper)


def _inside(share: Floats) -> Floats:
    """In a small resample, C can be exactly 1."""
    return np.clip(share, 0.002, 0.998)


PLAIN = Scale(np.asarray, np.ones_like, np.asarray)
LOG = Scale(np.log, np.reciprocal, np.exp)
ROOT = Scale(lambda r2: np.sqrt(np.maximum(r2, 0)), lambda r2: 0.5 / np.sqrt(r2), lambda r: np.maximum(r, 0) ** 2)
LOGIT = Scale(
    lambda p: np.log(_inside(p) / (1 - _inside(p))),
    lambda p: 1 / (_inside(p) * (1 - _inside(p))),
    lambda z: 1 / (1 + np.exp(-z)),
)
ANY = (-np.inf, np.inf)
SHARE = (0.0, 1.0)
NOT_NEGATIVE = (0.0, np.inf)
UP_TO_ONE = (-np.inf, 1.0)
DISCRIMINATION = "Discrimination"
CALIBRATION = "Calibration"
OVERALL = "Overall"
CLASSIFICATION = "Classification"


class Measure(NamedTuple):
    name: str
    family: str
    range: tuple[float, float] = ANY
    scale: Scale = PLAIN
    decimals: int | None = 3
    """None for a measure in the outcome's units."""
    ideal: float | None = None
    is_loss: bool = False
    fewest: int = 5
    """Patients with the event, and without it, that a subgroup or centre needs."""
    is_pooled: bool = False
    """Over centres."""
    is_compared: bool = False
    """Between models."""
    is_of_ranking: bool = False
    """It does not depend on how well the predictions are calibrated."""
    is_relative: bool = False
    """It is divided by any factor that multiplies the linear predictor."""
    residual_optimism: float = 0.0
    """Resamples come from a world in which chance effects are real, and so understate optimism. The lower limit of a
    corrected value allows for this share of it again."""
    is_in_the_large: bool = False
    """It compares the mean prediction with the mean outcome."""
    shared_patients: float = 1.2
    """The folds' models share patients, which resamples of their predictions do not show. This widens the error."""
    short_name: str | None = None

    def within_range(self, value: float) -> float:
        """A correction or a limit can overshoot what the measure can be."""
        return min(max(value, self.range[0]), self.range[1])


def _concordance(name: str, is_pooled: bool = False) -> Measure:
    return Measure(
        name,
        DISCRIMINATION,
        SHARE,
        LOGIT,
        is_pooled=is_pooled,
        is_compared=True,
        is_of_ranking=True,
        residual_optimism=1 / 4,
    )


def _distance(name: str) -> Measure:
    return Measure(name, CALIBRATION, SHARE, is_loss=True, fewest=20)


def _error(name: str, short_name: str, is_pooled: bool = False) -> Measure:
    return Measure(
        name,
        OVERALL,
        NOT_NEGATIVE,
        LOG,
        None,
        is_loss=True,
        is_pooled=is_pooled,
        is_compared=True,
        short_name=short_name,
    )


def _percentage(name: str, short_name: str | None = None) -> Measure:
    return Measure(name, "Percentage error", NOT_NEGATIVE, LOG, 1, is_loss=True, short_name=short_name)


MEASURES = {
    "c": _concordance("C statistic", is_pooled=True),
    "c_ordinal": _concordance("Ordinal C statistic"),
    "pdi": _concordance("Polytomous discrimination index")._replace(short_name="PDI"),
    "c_uno": _concordance("Uno’s C"),
    "auc": _concordance("Time-dependent AUC")._replace(short_name="AUC"),
    "calibration_slope": Measure(
        "Calibration slope",
        CALIBRATION,
        ideal=1,
        is_pooled=True,
        is_relative=True,
        residual_optimism=2 / 3,
        shared_patients=1.1,
    ),
    "calibration_intercept": Measure(
        "Calibration intercept", CALIBRATION, ideal=0, fewest=1, is_pooled=True, shared_patients=1, is_in_the_large=True
    ),
    "oe_ratio": Measure(
        "O/E ratio",
        CALIBRATION,
        NOT_NEGATIVE,
        LOG,
        ideal=1,
        fewest=0,
        is_pooled=True,
        shared_patients=1,
        is_in_the_large=True,
    ),
    "ici": _distance("ICI"),
    "e50": _distance("E50"),
    "e90": _distance("E90"),
    "emax": _distance("Emax"),
    "brier": Measure(
        "Brier score", OVERALL, SHARE, LOG, 4, is_loss=True, fewest=0, is_compared=True, shared_patients=1.1
    ),
    "brier_scaled": Measure("Scaled Brier score", OVERALL, UP_TO_ONE, is_compared=True),
    "r2_nagelkerke": Measure(
        "Nagelkerke’s R²", OVERALL, SHARE, ROOT, is_compared=True, is_of_ranking=True, residual_optimism=3 / 4
    ),
    "r2": Measure("R²", OVERALL, UP_TO_ONE, is_compared=True, residual_optimism=1 / 3),
    "rmse": _error("Root mean squared error", "RMSE", is_pooled=True),
    "mae": _error("Mean absolute error", "MAE"),
    "mdape": _percentage("Median absolute percentage error (MdAPE), %", "MdAPE, %"),
    "mean_ape": _percentage("Mean absolute percentage error, %"),
    "sensitivity": Measure("Sensitivity", CLASSIFICATION, SHARE, LOGIT),
    "specificity": Measure("Specificity", CLASSIFICATION, SHARE, LOGIT),
    "ppv": Measure("Positive predictive value", CLASSIFICATION, SHARE, LOGIT),
    "npv": Measure("Negative predictive value", CLASSIFICATION, SHARE, LOGIT),
    "share_treated": Measure("Share treated", CLASSIFICATION, SHARE, LOGIT),
    "lr_positive": Measure("Positive likelihood ratio", CLASSIFICATION, NOT_NEGATIVE, LOG, 2),
    "lr_negative": Measure("Negative likelihood ratio", CLASSIFICATION, NOT_NEGATIVE, LOG, 2),
    "net_benefit": Measure("Net benefit", CLASSIFICATION, is_compared=True),
    # The points of a calibration curve.
    "observed_risk": Measure("Observed risk", CALIBRATION, SHARE, ROOT),
    "observed_mean": Measure("Observed mean", CALIBRATION),
}
DISTANCES = ("ici", "e50", "e90", "emax")
