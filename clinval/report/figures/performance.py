"""Panels that set predictions against outcomes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from clinval.arrays import Floats
from clinval.report.context import Context
from clinval.report.figures import marks
from clinval.report.figures.marks import BLUE, DASHES, GREY, INK, ORANGE
from clinval.storage.displays import Band, Curves, Density
from clinval.storage.findings import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_PATIENTS = 0.95
CROWDED = 0.22
ROOT_TICKS = np.array([0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1])


def usual_range(r: Context, curves: Curves, target: str = "") -> tuple[float, float]:
    """Of the predictions: where nearly all patients are, with the thresholds."""
    if not (r.is_risk and curves.net_benefit):
        return curves.limits
    if (axes := r.config.report.axes) and axes.risk:
        return 0, axes.risk
    reach = [max(curves.calibration_groups.x), *(() if target else r.config.thresholds)]
    if histograms := list(curves.distribution.values()):
        counts = np.cumsum(np.sum([histogram.counts for histogram in histograms], axis=0))
        reach.append(histograms[0].edges[1 + int(np.searchsorted(counts, MOST_PATIENTS * counts[-1]))])
    end_of_curve = curves.calibration.x[-1] if curves.calibration else 0
    return 0, min(max(1.15 * max(reach), end_of_curve), curves.limits[1])


def calibration_frame(r: Context, axes: Axes, each: Sequence[Curves], target: str = "") -> None:
    """Equal axes that hold the patients and the groups' points."""
    groups = np.concatenate(
        [marks.values([*curves.calibration_groups.x, *curves.calibration_groups.middle]) for curves in each]
    )
    is_set = r.config.report.axes and r.config.report.axes.risk
    if r.is_risk:
        usual = max(usual_range(r, curves, target)[1] for curves in each)
        reach = np.nanmax(
            [1.1 * np.nanmax(groups), *(1.03 * np.nanmax(_upper_limits(curves, usual)) for curves in each)]
        )
        lowest = 1 - 2 * (1 - np.nanmin(groups))  # above zero only where every risk is high
        limits = (0.0, usual) if is_set else (max(0.0, min(lowest, 0.9)), min(1.0, max(usual, reach)))
    else:
        seen = np.r_[groups, [x for curves in each if curves.calibration for x in curves.calibration.x]]
        margin = 0.1 * np.ptp(seen) or 0.1 * abs(seen[0]) or 1
        limits = (seen.min() - margin, seen.max() + margin)
    if r.is_risk and not is_set and _is_crowded(each[0], limits[1]):
        _spread_out(r, axes, limits[1])
    axes.set(xlim=limits, ylim=limits)
    marks.diagonal(axes, "Ideal")
    marks.name_axes(axes, r.target.axis("Predicted", target), r.target.observed_axis(target))
    if not target:  # the panels of several targets are too small for one
        marks.legend(axes, "upper left", frameon=False)  # a frame would veil the curve in a small panel


def _upper_limits(curves: Curves, usual: float) -> Floats:
    """Of the groups, and of the smooth curve where the patients are."""
    bands = filter(None, (curves.calibration_groups, curves.calibration))
    return np.concatenate([[0], *(marks.values(band.upper)[np.array(band.x) <= usual] for band in bands)])


def _is_crowded(curves: Curves, highest: float) -> bool:
    return len(curves.calibration_groups.x) > 3 and bool(np.median(curves.calibration_groups.x) < CROWDED * highest)


def _spread_out(r: Context, axes: Axes, highest: float) -> None:
    """Square-root axes, on which low risks do not share one corner."""
    ticks = [0.0]
    for tick in ROOT_TICKS[highest >= ROOT_TICKS].tolist():
        ticks += [tick] * bool(np.sqrt(tick) - np.sqrt(ticks[-1]) > 0.16 * np.sqrt(highest))
    root = (lambda risk: np.sqrt(np.maximum(risk, 0)), np.square)
    axes.set_xscale("function", functions=root)
    axes.set_yscale("function", functions=root)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, map(r.style.short, ticks))
    axes.text(0.98, 0.03, "Square-root axes", transform=axes.transAxes, ha="right", size=6.5, color=GREY)


def _with_band(r: Context, axes: Axes, fixed: Band, validated: Band | None, name: str) -> None:
    main = validated or fixed
    marks.ribbon(axes, main.x, main.lower, main.upper, "95% CI")
    marks.line(axes, main, r.scheme.column if validated else name, color=BLUE, linewidth=1.5)
    if validated:
        marks.line(axes, fixed, "Apparent", linestyle=DASHES[1], linewidth=0.8)


def group_points(axes: Axes, groups: Band) -> None:
    marks.upright(axes, groups.x, groups.lower, groups.upper, linewidth=0.6)
    marks.line(
        axes,
        groups,
        "Grouped",
        linestyle="none",
        marker="o",
        markersize=3,
        markerfacecolor="white",
        markeredgewidth=0.8,
    )


def calibration(r: Context, curves: Curves, validated: Band | None, target: str, axes: Axes) -> None:
    if curves.calibration:
        _with_band(r, axes, curves.calibration, validated, "Smooth curve")
    group_points(axes, curves.calibration_groups)
    if r.gives_predictions:
        calibration_frame(r, axes, [curves], target)
    else:
        axes.set_ylim(bottom=0)
        marks.name_axes(axes, r.predicted_axis, r.target.observed_axis(target))


def benefit_frame(r: Context, axes: Axes, each: Sequence[Curves]) -> None:
    curves = each[0]
    settings = r.config.report.axes
    assert curves.net_benefit and curves.treat_all
    thresholds = curves.net_benefit.x
    axes.plot(thresholds, marks.values(curves.treat_all), color=GREY, linewidth=0.9, label="Treat all")
    axes.axhline(0, color=GREY, linewidth=0.7, linestyle=DASHES[2], label="Treat none")
    plausible = thresholds[-1]
    if highest := max(r.config.thresholds, default=0):
        plausible = min(plausible, 2 * highest, (1 + highest) / 2)  # near 1, a few patients decide the curve
    benefits = [value for of_model in each if of_model.net_benefit for value in of_model.net_benefit.middle]
    top = max(1e-3, np.nanmax(marks.values([*curves.treat_all, *benefits])))
    axes.set(xlim=(0, (settings and settings.threshold) or plausible), ylim=(-0.12 * top, 1.15 * top))
    marks.name_axes(axes, "Threshold probability", "Net benefit")
    stays_high = np.interp(axes.get_xlim()[1] / 2, thresholds, marks.values(curves.net_benefit.middle)) > 0.4 * top
    marks.legend(axes, "best" if stays_high else "upper right")


def decision_curve(r: Context, curves: Curves, validated: Band | None, axes: Axes) -> None:
    assert curves.net_benefit
    _with_band(r, axes, curves.net_benefit, validated, "Model")
    benefit_frame(r, axes, [curves])


def roc_frame(axes: Axes) -> None:
    axes.set(xlim=(0, 1), ylim=(0, 1))
    marks.diagonal(axes)
    marks.name_axes(axes, "1 − specificity", "Sensitivity")
    marks.legend(axes, "lower right")


def roc(r: Context, curves: Curves, area: Estimate, axes: Axes) -> None:
    assert curves.roc
    label = f"Area {r.style.fixed(area.estimate)}"
    axes.plot(
        curves.roc.false_positive_rate, curves.roc.sensitivity, color=BLUE, linewidth=1.5, label=label, clip_on=False
    )
    roc_frame(axes)


def distribution(r: Context, curves: Curves, axes: Axes) -> None:
    looks = {
        "event": {"fill": False, "edgecolor": ORANGE, "linewidth": 1.3},
        "competing": {"fill": False, "edgecolor": INK, "linestyle": DASHES[2], "linewidth": 0.9},
    }
    for group, histogram in curves.distribution.items():
        label = r.target.group_name(group) if r.is_risk else None
        marks.bars(
            axes,
            marks.coarser(histogram, r.findings.sample.n),
            max(sum(histogram.counts), 1),
            label=label,
            **looks.get(group, {}),
        )
    is_set = r.config.report.axes and r.config.report.axes.risk
    axes.set(xlim=usual_range(r, curves) if is_set else curves.limits)
    marks.headroom(axes)
    marks.name_axes(axes, r.predicted_axis, "Proportion of patients")
    marks.legend(axes, "upper right")


def observed_against_predicted(r: Context, density: Density, axes: Axes) -> None:
    marks.scatter(axes, density, r.findings.sample.n)
    marks.diagonal(axes)
    marks.name_axes(axes, r.predicted_axis, r.target.axis("Observed"))


def percentage_errors(r: Context, curves: Curves, median: Estimate, axes: Axes) -> None:
    assert curves.percentage_errors
    marks.bars(axes, curves.percentage_errors)
    top = axes.get_ylim()[1]
    marks.upright(axes, [median.estimate], [0], [top], label=f"Median, {r.style.fixed(median.estimate, 1)}%")
    axes.set(xlim=(0, curves.percentage_errors.edges[-1]), ylim=(0, top * 1.15))
    marks.name_axes(axes, "Absolute percentage error", "Patients")
    marks.legend(axes, "upper right")
