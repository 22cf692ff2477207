"""Panels on the model's form, and the forest plots."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from clinval.report.context import Context
from clinval.report.figures import marks
from clinval.report.figures.marks import BLUE, DASHES, GREY, INK
from clinval.storage.displays import Band, Density
from clinval.storage.findings import Estimate, Pooled


def _reference(axes: Axes) -> None:
    axes.axhline(0, color=GREY, linewidth=0.7, linestyle=DASHES[2])


def partial_effect(r: Context, column: str, effect: Band, axes: Axes) -> None:
    marks.ribbon(axes, effect.x, effect.lower, effect.upper, "95% CI")
    marks.line(axes, effect, color=BLUE, linewidth=1.5)
    _reference(axes)
    marks.name_axes(axes, r.titled(column), f"Log {r.ratio_name.lower()}" if r.ratio_name else r.in_units("Difference"))


def residuals(r: Context, density: Density, axes: Axes) -> None:
    marks.cloud(axes, density)
    _reference(axes)
    marks.name_axes(axes, r.axis("Predicted"), r.in_units("Residual"))


def normal_quantiles(quantiles: Band, axes: Axes) -> None:
    marks.diagonal(axes)
    marks.line(axes, quantiles, color=BLUE, linestyle="none", marker="o", markersize=2.5)
    marks.name_axes(axes, "Normal quantile", "Standardised residual")


def forest(name: str, estimates: Sequence[Estimate | None], reference: float | None, axes: Axes) -> None:
    """A pooled estimate is a diamond, with its prediction interval as a thick pale line."""
    table = np.array([(e.estimate, e.lower, e.upper) if e else (None,) * 3 for e in estimates], float)
    rows, pooled = np.arange(len(table)), np.array([isinstance(e, Pooled) for e in estimates])
    if reference is not None:
        axes.axvline(reference, color=GREY, linewidth=0.7, linestyle=DASHES[2])
    for row, estimate in enumerate(estimates):
        if isinstance(estimate, Pooled):
            limits = marks.values([estimate.prediction_lower, estimate.prediction_upper])
            axes.plot(limits, [row, row], color=marks.MIDDLE, linewidth=4, solid_capstyle="butt", zorder=1)
        elif estimate and estimate.estimate is None:
            axes.text(
                0.5,
                row,
                "not estimated",
                transform=axes.get_yaxis_transform(),
                ha="center",
                va="center",
                color=GREY,
                size=6.5,
            )
    axes.hlines(rows, table[:, 1], table[:, 2], INK, linewidth=0.8)
    axes.plot(table[~pooled, 0], rows[~pooled], "s", color=BLUE, markersize=3.5)
    axes.plot(table[pooled, 0], rows[pooled], "D", color=INK, markersize=4.5)
    marks.name_axes(axes, name, "")
