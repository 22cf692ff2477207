"""Panels that lay subgroups over each other, or along time."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from clinval.report.context import Context
from clinval.report.figures import marks
from clinval.report.figures.marks import DASHES, GREY, INK
from clinval.storage.displays import Band
from clinval.storage.findings import UNKNOWN, Group

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TICKS = 6
LEGEND_LINE = 0.14  # of the height that the data take


def _lines(curves: Mapping[str, Band | None], axes: Axes) -> list[Band]:
    for number, (name, band) in enumerate(curves.items()):
        if band:
            look = marks.series(number)
            axes.fill_between(
                band.x, marks.values(band.lower), marks.values(band.upper), color=look["color"], alpha=0.1, linewidth=0
            )
            marks.line(axes, band, name, **look)
    return list(filter(None, curves.values()))


def calibration(r: Context, curves: Mapping[str, Band | None], axes: Axes) -> None:
    reached = np.concatenate([marks.values([*band.x, *band.middle]) for band in _lines(curves, axes)])
    limits = (0.0 if r.is_risk else np.nanmin(reached), 1.03 * np.nanmax(reached))
    axes.set(xlim=limits, ylim=limits)
    marks.diagonal(axes, "Ideal")
    marks.name_axes(axes, r.target.axis("Predicted"), r.target.observed_axis(""))
    marks.legend(axes, "upper left")


def decision_curve(r: Context, curves: Mapping[str, Band | None], axes: Axes) -> None:
    bands = _lines(curves, axes)
    top = max(1e-3, *(np.nanmax(marks.values(band.middle)) for band in bands))
    widest = max(band.x[-1] for band in bands)
    plausible = min(widest, 2 * max(r.config.thresholds)) if r.config.thresholds else widest
    axes.axhline(0, color=GREY, linewidth=0.7, linestyle=DASHES[2], label="Treat none")
    axes.set(xlim=(0, plausible), ylim=(-0.12 * top, 1.2 * top))
    marks.name_axes(axes, "Threshold probability", "Net benefit")
    marks.legend(axes, "upper right")


def by_period(r: Context, key: str, by_data: Mapping[str, Mapping[str, Group]], axes: Axes) -> None:
    periods = sorted({period for groups in by_data.values() for period in groups} - {UNKNOWN})
    for number, (name, groups) in enumerate(by_data.items()):
        shown = {period: group.performance[key] for period, group in groups.items() if period != UNKNOWN}
        x = [periods.index(period) + 0.15 * number for period in shown]
        colour = marks.series(number)["color"]
        marks.upright(
            axes,
            x,
            [value.lower for value in shown.values()],
            [value.upper for value in shown.values()],
            color=colour,
            linewidth=0.8,
        )
        estimates = marks.values([value.estimate for value in shown.values()])
        axes.plot(
            x, estimates, "sod^"[number % 4], color=colour, markersize=3.5, label=name if len(by_data) > 1 else None
        )
    if (ideal := r.ideal(key)) is not None:
        axes.axhline(ideal, color=INK, linewidth=0.5)
    step = -(-len(periods) // MOST_TICKS) or 1
    axes.set_xticks(range(0, len(periods), step), periods[::step], rotation=30, ha="right")
    axes.set_xlim(-0.6, len(periods) - 0.3)
    axes.set_ylabel(r.measure_name(key, short=True, with_scope=False))
    if r.ideal(key) is None:
        low, high = axes.get_ylim()
        axes.set_ylim(low, high + LEGEND_LINE * len(by_data) * (high - low) * (len(by_data) > 1))
        marks.legend(axes, "upper left")
