"""From a linear predictor to a risk, and back."""

import numpy as np

from clinval.arrays import Floats
from clinval.numerics.algebra import exp
from clinval.numerics.jit import kernel

# A risk of exactly 0 or 1 has no logit. Calibration regressions see it this far inside.
RISK_MARGIN = 1e-8


@kernel
def expit(log_odds: Floats) -> Floats:
    risk = np.empty(len(log_odds))
    for i in range(len(risk)):
        risk[i] = 1 / (1 + exp(-log_odds[i]))
    return risk


@kernel
def inverse_cloglog(log_hazard: Floats) -> Floats:
    risk = np.empty(len(log_hazard))
    for i in range(len(risk)):
        risk[i] = 1 - exp(-exp(log_hazard[i]))
    return risk


def logit(risk: Floats) -> Floats:
    inside = np.clip(risk, RISK_MARGIN, 1 - RISK_MARGIN)
    return np.asarray(np.log(inside / (1 - inside)))


def cloglog(risk: Floats) -> Floats:
    return np.asarray(np.log(-np.log1p(-np.clip(risk, RISK_MARGIN, 1 - RISK_MARGIN))))
