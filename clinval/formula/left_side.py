"""A transformation of a continuous outcome, as the left side of a formula asks for it."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from clinval.arrays import Flags, Floats
from clinval.errors import ClinvalError
from clinval.formula.syntax import Node, parse

BASES = {"log": np.e, "log2": 2.0, "log10": 10.0}


class Transformation(NamedTuple):
    """A function of the outcome plus a constant."""

    function: str
    shift: float = 0.0

    def of(self, outcome: Floats) -> Floats:
        shifted = outcome + self.shift
        return np.sqrt(shifted) if self.function == "sqrt" else np.log(shifted) / np.log(BASES[self.function])

    def is_defined(self, outcome: Floats) -> Flags:
        return outcome + self.shift >= 0 if self.function == "sqrt" else outcome + self.shift > 0

    def smearing(self, residuals: Floats, weights: Floats) -> float:
        """The one summary of the residuals that Duan's (1983) mean over all of them needs."""
        parts = residuals**2 if self.function == "sqrt" else BASES[self.function] ** residuals
        return float(np.average(parts, weights=weights))

    def mean(self, predictor: Floats, smearing: float) -> Floats:
        """Of the outcome itself, from that of the transformed outcome."""
        if self.function == "sqrt":
            return np.asarray(np.maximum(predictor, 0) ** 2 + smearing - self.shift)
        return np.asarray(np.exp(np.minimum(predictor * np.log(BASES[self.function]), 300)) * smearing - self.shift)


def transformed(left: Node | None) -> tuple[Transformation, Node] | None:
    """With what it is applied to."""
    if left is None or not left.calls(*BASES, "log1p", "sqrt") or len(left.children) != 1:
        return None
    (inner,) = left.children
    if left.value == "log1p":
        return Transformation("log", 1.0), inner
    if inner.kind == "chain" and inner.value == ("+",) and inner.children[1].kind == "number":
        return Transformation(left.value, float(inner.children[1].value)), inner.children[0]
    return Transformation(left.value), inner


def transformation_in(formula: str | None) -> Transformation | None:
    with suppress(ClinvalError):  # a formula that cannot be read is refused elsewhere
        if applied := transformed(parse(formula or "1")[0]):
            return applied[0]
    return None
