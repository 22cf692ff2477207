"""The one formatter of numbers in prose, tables and figures. A journal's style is data."""

from dataclasses import dataclass
from math import floor, log10
from typing import Protocol

from clinval.report.blocks import ITALIC_P

MINUS = "\N{MINUS SIGN}"
THIN_SPACE = "\N{NARROW NO-BREAK SPACE}"
ABSENT = "–"
HIDDEN = "hidden"


class HasLimits(Protocol):
    @property
    def estimate(self) -> float | None: ...
    @property
    def lower(self) -> float | None: ...
    @property
    def upper(self) -> float | None: ...


@dataclass(frozen=True)
class Style:
    decimal_mark: str = "."
    thousands: str = ","
    grouped_from: int = 1_000
    dash: str = " to "
    """Between two limits. Where one is negative, it is always "to"."""
    p_name: str = "p"
    smallest_p: float = 0.001
    p_leading_zero: bool = True
    p_significant: bool = False
    """Two significant figures, in place of two or three decimals."""

    def fixed(self, value: float | None, decimals: int = 3) -> str:
        if value is None:
            return ABSENT
        if abs(value) >= 1e9 or decimals > 8:
            return self.marked(f"{value:.2e}")
        rounded = round(value, decimals) + 0.0  # never a negative zero
        return self.marked(f"{rounded:{',' if abs(rounded) >= self.grouped_from else ''}.{decimals}f}")

    def marked(self, text: str) -> str:
        return text.translate({ord("."): self.decimal_mark, ord(","): self.thousands, ord("-"): MINUS})

    def count(self, value: float | None) -> str:
        return HIDDEN if value is None else self.fixed(value, 0)

    def significant(self, value: float | None, digits: int = 3) -> str:
        return self.fixed(value, decimals_for(value, digits))

    def short(self, value: float, digits: int = 4) -> str:
        """Without trailing zeros, and without grouping below 10,000, so that a year stays a year."""
        text = f"{round(value, decimals_for(value, digits)) + 0.0:{',' if abs(value) >= 10_000 else ''}.12g}"
        return self.marked(text)

    def percent(self, share: float | None, decimals: int = 1) -> str:
        return ABSENT if share is None else self.fixed(100 * share, decimals) + "%"

    def predicted_risk(self, risk: float) -> str:
        """It is never certain."""
        bound = min(max(risk, 0.001), 0.999)
        return ("<" if risk < 0.0005 else ">" if risk > 0.9995 else "") + self.percent(bound)

    def risk(self, threshold: float) -> str:
        return self.short(100 * threshold) + "%"

    def share(self, count: int | None, total: int | None) -> str:
        return (
            f"{self.count(count)} ({self.percent(count / total)})" if count is not None and total else self.count(count)
        )

    def between(self, lower: str, upper: str) -> str:
        return f"{lower}{' to ' if MINUS in lower + upper else self.dash}{upper}"

    def limits(self, value: HasLimits, decimals: int = 3) -> str:
        if value.lower is None or value.upper is None:
            return ABSENT
        return self.between(self.fixed(value.lower, decimals), self.fixed(value.upper, decimals))

    def estimate(self, value: HasLimits, decimals: int = 3, named: str = "") -> str:
        text = self.fixed(value.estimate, decimals)
        limits = self.limits(value, decimals)
        return text if ABSENT in (text, limits) else f"{text} ({named}{limits})"

    def difference(self, value: HasLimits, decimals: int, named: str = "") -> str:
        """A limit that would round to zero gets up to two more decimals, which show on which side it lies."""

        def limit(end: float) -> str:
            enough = (needed for needed in range(decimals, decimals + 3) if round(end, needed))
            return self.fixed(end, next(enough, decimals))

        if value.estimate is None or value.lower is None or value.upper is None:
            return self.fixed(value.estimate, decimals)
        return f"{self.fixed(value.estimate, decimals)} ({named}{self.between(limit(value.lower), limit(value.upper))})"

    def stacked(self, value: HasLimits, decimals: int = 3) -> str:
        """With its limits on a line of their own."""
        return self.estimate(value, decimals).replace(" (", "\n(")

    def ratio(self, value: HasLimits) -> str:
        """With decimals enough to tell its limits from it."""
        ratios = [part for part in (value.estimate, value.lower, value.upper) if part is not None]
        width = ratios[-1] - ratios[1] if len(ratios) == 3 else abs(ratios[0] - 1)
        decimals = min(6, max(2, decimals_for(width, 1), decimals_for(min(ratios), 2))) if width else 2
        first, *limits = (self.fixed(ratio, decimals) for ratio in ratios)
        return f"{first} ({self.between(*limits)})" if limits else first

    def likelihood_ratio(self, value: HasLimits | None) -> str:
        """It is infinite where nobody without the event is in its group, and then has only a lower limit."""
        if value is None or value.lower is None:
            return self.fixed(value.estimate, 2) if value else ABSENT
        ends = (value.estimate, value.lower, value.upper)
        first, *limits = ("∞" if end is None else self.fixed(end, 2 if end < 10 else 1) for end in ends)
        return f"{first} ({self.between(*limits)})" if value.lower or value.upper else ABSENT

    def p(self, value: float | None) -> str:
        if value is None:
            return ABSENT
        most = -floor(log10(self.smallest_p))
        if value < self.smallest_p:
            text = f"<{self.smallest_p:.{most}f}"
        elif value > 0.99:
            text = ">0.99"
        elif self.p_significant:
            text = f"{value:.{min(most, decimals_for(value, 2))}f}"
        else:  # a third decimal shows on which side of 0.05 a value lies
            text = f"{value:.{3 if value < 0.01 or 0.045 <= value < 0.055 else 2}f}"
        return self.marked(text if self.p_leading_zero else text.replace("0.", ".", 1))


def decimals_for(value: float | None, digits: int) -> int:
    return max(0, digits - 1 - floor(log10(abs(value)))) if value else digits - 1


STYLES = {
    "default": Style(),
    "lancet": Style("·", THIN_SPACE, 10_000, "–", smallest_p=0.0001, p_significant=True),
    "jama": Style(".", THIN_SPACE, 10_000, "-", p_name=ITALIC_P, p_leading_zero=False),
    "bmj": Style(".", THIN_SPACE, 10_000, p_name="P"),
}
