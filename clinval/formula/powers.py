"""Powers of a shifted number, where the power 0 is the log."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from clinval.arrays import Columns, Factor, Floats
from clinval.formula.bases import LearnedValues
from clinval.formula.syntax import Node
from clinval.formula.terms import Formula


class Power(NamedTuple):
    power: float = 1.0
    shift: float = 0.0

    def suits(self, value: Any) -> Any:
        return value + self.shift >= 0 if self.power > 0 else value + self.shift > 0

    def applied(self, values: Floats) -> Floats:
        return np.log(values + self.shift) if self.power == 0 else (values + self.shift) ** self.power

    def undone(self, values: Floats) -> Floats:
        return (np.exp(values) if self.power == 0 else values ** (1 / self.power)) - self.shift


AS_MEASURED = Power()
FUNCTIONS = {"log": Power(0), "log2": Power(0), "log10": Power(0), "log1p": Power(0, 1), "sqrt": Power(0.5)}


def powers_in(formula: Formula, memory: dict[str, LearnedValues], signed: Collection[str] = ()) -> dict[str, Power]:
    """For each column that the formula uses only by way of one log, root or reciprocal. The log stands for a
    fractional polynomial, in the middle of whose powers it lies, except in the `signed` columns."""
    uses: dict[str, set[Power]] = {}

    def visit(node: Node) -> None:
        if node.kind == "name":
            uses.setdefault(node.value, set()).add(AS_MEASURED)
        elif node.calls("fp") and node.children[0].kind == "name":
            (name,) = node.columns()
            uses.setdefault(name, set()).add(AS_MEASURED if name in signed else Power(0, memory[node.text]["shift"][0]))
        elif power_of := _power_of_a_column(node):
            uses.setdefault(node.columns()[0], set()).add(power_of)
        else:
            for child in node.children:
                visit(child)

    for root in (*formula.variables, *formula.offsets):
        visit(root)
    return {name: powers.pop() for name, powers in uses.items() if len(powers) == 1}


def with_negative_values(columns: Columns) -> set[str]:
    """Their shift is arbitrary, and its log makes the lowest value an outlier that weakens every imputation."""
    return {name for name, column in columns.items() if not isinstance(column, Factor) and (column < 0).any()}


def _power_of_a_column(node: Node) -> Power | None:
    operator = node.value if node.kind == "chain" else None
    if node.calls(*FUNCTIONS):
        power = FUNCTIONS[node.value]
        inner = node.children[0]
    elif operator == ("/",) and node.children[0].kind == "number":
        power = Power(-1)
        inner = node.children[1]
    elif operator == ("^",) and (exponent := _number(node.children[1])) and exponent < 1:
        power = Power(exponent)
        inner = node.children[0]
    else:
        return None
    line = _line(inner)
    return Power(power.power, (line[1] + power.shift) / line[0]) if line and line[0] > 0 else None


def _number(node: Node) -> float | None:
    line = _line(node)
    return line[1] if line and not line[0] else None


def _line(node: Node) -> tuple[float, float] | None:
    """The slope and constant of an expression such as `(x + 1) / 10`."""
    if node.kind in ("name", "number"):
        return (1.0, 0.0) if node.kind == "name" else (0.0, float(node.value))
    first, *rest = map(_line, node.children) if node.children and len(node.columns()) < 2 else [None]
    if first is None or node.kind == "call":
        return None
    slope, constant = (-first[0], -first[1]) if node.kind == "unary" and node.value == "-" else first
    for operator, other in zip(node.value if rest else (), rest, strict=True):
        if other and operator in ("+", "-"):
            sign = 1 if operator == "+" else -1
            slope = slope + sign * other[0]
            constant = constant + sign * other[1]
        elif other and operator == "*" and not slope * other[0]:
            slope = slope * other[1] + constant * other[0]
            constant = constant * other[1]
        elif other and operator == "/" and other[1] and not other[0]:
            slope = slope / other[1]
            constant = constant / other[1]
        else:
            return None
    return slope, constant
