"""Panels that set predictions against outcomes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from clinval.report.context import Context
from clinval.report.figures import marks
from clinval.report.figures.marks import BLUE, DASHES, GREY, INK, ORANGE
from clinval.storage.displays import Band, Curves, Density
from clinval.storage.findings import Estimate


def calibration_frame(r: Context, axes: Axes, bands: Sequence[Band]) -> None:
    """Equal axes that hold the curves and points."""
    seen = np.concatenate([marks.values([*band.x, *band.middle]) for band in bands])
    low, high = np.nanmin(seen), np.nanmax(seen)
    margin = 0.12 * (high - low) or 0.1 * abs(high) or 1
    limits = (0, min(1, high + margin)) if r.is_risk else (low - margin, high + margin)
    axes.set(xlim=limits, ylim=limits)
    marks.diagonal(axes, "Ideal")
    marks.name_axes(axes, r.axis("Predicted"), r.axis("Observed") if r.is_risk else r.in_units("Observed mean"))
    axes.legend(loc="upper left")


def _with_band(axes: Axes, fixed: Band, corrected: Band | None, name: str) -> None:
    main = corrected or fixed
    marks.ribbon(axes, main.x, main.lower, main.upper, "95% CI")
    marks.line(axes, main, "Corrected" if corrected else name, color=BLUE, linewidth=1.5)
    if corrected:
        marks.line(axes, fixed, "Apparent", linestyle=DASHES[1], linewidth=0.8)


def calibration(r: Context, curves: Curves, corrected: Band | None, axes: Axes) -> None:
    groups = curves.calibration_groups
    if curves.calibration:
        _with_band(axes, curves.calibration, corrected, "Smooth curve")
    axes.vlines(groups.x, marks.values(groups.lower), marks.values(groups.upper), INK, linewidth=0.6)
    marks.line(
        axes, groups, "Groups", linestyle="none", marker="o", markersize=3, markerfacecolor="white", markeredgewidth=0.8
    )
    calibration_frame(r, axes, [groups, *filter(None, [curves.calibration])])


def benefit_frame(axes: Axes, curves: Curves) -> None:
    assert curves.net_benefit and curves.treat_all
    thresholds = curves.net_benefit.x
    axes.plot(
        thresholds, marks.values(curves.treat_all), color=ORANGE, linestyle=DASHES[3], linewidth=1, label="Treat all"
    )
    axes.axhline(0, color=GREY, linewidth=0.7, linestyle=DASHES[2], label="Treat none")
    top = max(1e-3, np.nanmax(marks.values([*curves.treat_all, *curves.net_benefit.middle])))
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.12 * top, 1.15 * top))
    marks.name_axes(axes, "Risk threshold", "Net benefit")
    axes.legend(loc="upper right")


def decision_curve(curves: Curves, corrected: Band | None, axes: Axes) -> None:
    assert curves.net_benefit
    _with_band(axes, curves.net_benefit, corrected, "Model")
    benefit_frame(axes, curves)


def roc(r: Context, curves: Curves, area: Estimate, axes: Axes) -> None:
    assert curves.roc
    marks.diagonal(axes)
    label = f"Area {r.style.fixed(area.estimate)}"
    axes.plot(
        curves.roc.false_positive_rate, curves.roc.sensitivity, color=BLUE, linewidth=1.5, label=label, clip_on=False
    )
    axes.set(xlim=(0, 1), ylim=(0, 1))
    marks.name_axes(axes, "1 − specificity", "Sensitivity")
    axes.legend(loc="lower right")


def distribution(r: Context, curves: Curves, axes: Axes) -> None:
    looks = {
        "event": {"fill": False, "edgecolor": ORANGE, "linewidth": 1.3},
        "competing": {"fill": False, "edgecolor": INK, "linestyle": DASHES[2], "linewidth": 0.9},
    }
    for group, histogram in curves.distribution.items():
        marks.bars(axes, histogram, max(sum(histogram.counts), 1), label=r.group_name(group), **looks.get(group, {}))
    axes.set(xlim=curves.limits)
    marks.headroom(axes)
    marks.name_axes(axes, r.axis("Predicted"), "Share of the group" if r.is_risk else "Share of patients")
    if r.is_risk:
        axes.legend(loc="upper right")


def observed_against_predicted(r: Context, density: Density, axes: Axes) -> None:
    marks.cloud(axes, density)
    marks.diagonal(axes)
    marks.name_axes(axes, r.axis("Predicted"), r.axis("Observed"))


def percentage_errors(r: Context, curves: Curves, median: Estimate, axes: Axes) -> None:
    assert curves.percentage_errors
    marks.bars(axes, curves.percentage_errors)
    top = axes.get_ylim()[1]
    axes.vlines(marks.values([median.estimate]), 0, top, INK, label=f"MdAPE, {r.style.fixed(median.estimate, 1)}%")
    axes.set(xlim=(0, curves.percentage_errors.edges[-1]), ylim=(0, top * 1.15))
    marks.name_axes(axes, "Absolute percentage error", "Patients")
    axes.legend(loc="upper right")
