"""Panels that set the refits against the final model."""

from typing import TYPE_CHECKING

from clinval.report.context import Context
from clinval.report.figures import marks
from clinval.report.figures.marks import BLUE, DASHES, INK, MIDDLE
from clinval.report.figures.performance import benefit_frame, calibration_frame, usual_range
from clinval.storage.displays import Curves, Spread
from clinval.storage.findings import Stability

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def mape_histogram(r: Context, stability: Stability, axes: Axes) -> None:
    headline = stability.mape_overlap
    marks.bars(axes, stability.mape_histogram)
    top = max(stability.mape_histogram.counts) * 1.04
    marks.upright(axes, [headline.estimate], [0], [top], label=f"Mean, {r.mape(headline.estimate)}")
    marks.upright(
        axes, [headline.lower, headline.upper], [0, 0], [top, top], linestyle="dashed", linewidth=0.7, label="95% range"
    )
    marks.headroom(axes, 1.2)
    marks.name_axes(axes, r.in_units("MAPE in a resample"), "Resamples")
    marks.legend(axes, "upper right", ncols=2)


def patient_histogram(r: Context, stability: Stability, axes: Axes) -> None:
    marks.bars(axes, marks.coarser(stability.patient_histogram, r.findings.sample.n))
    median = stability.patient_instability.estimate
    top = axes.get_ylim()[1]
    marks.upright(axes, [median], [0], [top], label=f"Median, {r.mape(median)}")
    axes.set(xlim=(0, stability.patient_histogram.edges[-1]), ylim=(0, top * 1.15))
    marks.name_axes(axes, r.in_units("Instability index"), "Patients")
    marks.legend(axes, "upper right")


def predictions(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    band = stability.prediction_band
    marks.cloud(axes, stability.prediction_density, sparse=False)
    marks.diagonal(axes)
    few = {"marker": "_", "linestyle": "none"} if len(band.x) < 4 else {"linestyle": DASHES[1]}
    for limit, label in ((band.lower, "95% interval"), (band.upper, None)):
        axes.plot(band.x, marks.values(limit), color=INK, linewidth=0.9, label=label, **few)
    low, high = usual_range(r, curves)
    top = max(high, *(upper or high for x, upper in zip(band.x, band.upper, strict=True) if x <= high), low)
    axes.set(xlim=(low, high), ylim=(low, top))
    marks.name_axes(axes, r.predicted_axis, r.in_units("Prediction of the refits"))
    marks.legend(axes, "lower right")


def instability(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    marks.scatter(axes, stability.instability_density, r.findings.sample.n)
    marks.line(axes, stability.instability_band, "Mean")
    axes.set(xlim=usual_range(r, curves))
    marks.name_axes(axes, r.predicted_axis, r.in_units("Instability index"))
    marks.legend(axes, "upper left")


def _fan(axes: Axes, spread: Spread) -> None:
    marks.ribbon(axes, spread.x, spread.lower, spread.upper, "95% of refits")
    marks.ribbon(axes, spread.x, spread.lower_quartile, spread.upper_quartile, "50% of refits", MIDDLE)


def calibration(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    assert stability.calibration and curves.calibration
    _fan(axes, stability.calibration)
    marks.line(axes, curves.calibration, "Final model")
    calibration_frame(r, axes, [curves])


def decision_curve(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    assert stability.net_benefit and curves.net_benefit
    _fan(axes, stability.net_benefit)
    marks.line(axes, curves.net_benefit, "Final model")
    if stability.calibration and curves.calibration:  # whose legend names the same marks
        for mark in axes.get_legend_handles_labels()[0]:
            mark.set_label("")
    benefit_frame(r, axes, [curves])


def classification(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    for number, at_threshold in enumerate(stability.classification):
        marks.line(
            axes,
            at_threshold.by_prediction,
            f"Threshold {r.style.risk(at_threshold.threshold)}",
            **marks.series(number),
        )
    axes.set(xlim=usual_range(r, curves))
    axes.set_ylim(0, max(0.6, axes.get_ylim()[1]) * (1 + 0.13 * min(len(stability.classification), 3)))
    marks.name_axes(axes, r.predicted_axis, "Refits that reclassify")
    marks.legend(axes, "upper right", ncols=1 + len(stability.classification) // 4)


def classification_by_threshold(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    assert stability.classification_by_threshold
    marks.line(axes, stability.classification_by_threshold, color=BLUE)
    chosen = stability.classification
    axes.plot([c.threshold for c in chosen], [c.instability for c in chosen], "o", color=INK, markersize=3.5)
    axes.set(xlim=usual_range(r, curves))
    marks.headroom(axes, 1.05)
    marks.name_axes(axes, "Threshold probability", "Proportion reclassified")
