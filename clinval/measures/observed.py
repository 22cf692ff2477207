"""What was observed in a group of patients, with a 95% interval."""

import numpy as np

from clinval.arrays import Z_95, Floats
from clinval.numerics.risk_sets import moments

Observation = tuple[float, float, float]


def observed_mean(y: Floats) -> Observation:
    mean, margin = float(y.mean()), Z_95 * float(y.std(ddof=1)) / np.sqrt(len(y)) if len(y) > 1 else np.nan
    return mean, mean - margin, mean + margin


def observed_share(share: float, size: float) -> Observation:
    """With Wilson's interval."""
    pull = Z_95**2 / size
    middle, margin = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return share, max(0, (middle - margin) / (1 + pull)), min(1, (middle + margin) / (1 + pull))


def observed_incidence(time: Floats, status: Floats) -> Observation:
    """The Aalen-Johansen risk by the last time, which is 1 - Kaplan-Meier without competing events.

    The interval is Wilson's, at the sample size that gives the delta-method (Greenwood) variance.
    """
    moment, at_risk = moments(time)
    case, any_event = (np.bincount(moment, happened) / at_risk for happened in (status == 1, status > 0))
    surviving = np.r_[1, np.cumprod(1 - any_event)[:-1]]
    risks = np.cumsum(surviving * case)
    risk = float(risks[-1])
    # At each time a patient has the event, has a competing one or goes on: a multinomial step.
    onward = (risk - risks) / np.maximum(1 - any_event, 1e-12)
    variance = float(
        np.sum((surviving**2 * case + onward**2 * (1 - any_event) - (risk - risks + surviving * case) ** 2) / at_risk)
    )
    return observed_share(risk, risk * (1 - risk) / variance if variance > 1e-15 else len(time))
