"""Rounding that depends on the figure itself. The report's tables and results.csv share it."""

from collections.abc import Sequence

from clinval.report.context import Context
from clinval.report.numbers import decimals_for
from clinval.storage.findings import Coefficient, Estimate


def coefficient_decimals(coefficient: Coefficient, is_log_ratio: bool) -> int:
    scale = coefficient.se or (coefficient.bootstrap and coefficient.bootstrap.se) or coefficient.estimate
    return max(3, decimals_for(scale, 2)) if is_log_ratio else decimals_for(scale, 3)


def effect_text(r: Context, value: Estimate, is_ratio: bool) -> str:
    spread = value.upper - value.lower if value.upper is not None and value.lower is not None else value.estimate
    return r.style.ratio(value) if is_ratio else r.style.estimate(value, decimals_for(spread, 2))


def group_decimals(r: Context, key: str) -> int:
    """A measure is known less precisely in a subgroup or centre."""
    return max(r.decimals(key) - 1, 0)


def quartiles_text(r: Context, quartiles: Sequence[float], row: Sequence[float]) -> str:
    """`row` has all the quartiles that stand beside these, which share their decimals."""
    decimals = _quartile_decimals(row)
    is_count = all(_is_whole(4 * value) for value in row) and 2 * sum(map(_is_whole, row)) > len(row)
    lower, median, upper = (
        r.style.fixed(value, 0 if is_count and _is_whole(value) else decimals) for value in quartiles
    )
    return f"{median} ({r.style.between(lower, upper)})"


def _is_whole(value: float) -> bool:
    return abs(value - round(value)) < 1e-9


def _quartile_decimals(row: Sequence[float]) -> int:
    if all(map(_is_whole, row)):
        return 0
    decimals = decimals_for(max(row) - min(row) or max(row), 2)
    # A quartile keeps two figures, unless it is tiny beside the others.
    smallest = min(abs(value) for value in row if value)
    most = max(decimals, min(decimals_for(smallest, 2), decimals + 1))
    return next((fewer for fewer in range(1, most) if all(_is_whole(value * 10**fewer) for value in row)), most)
