"""Panels that set the refits against the final model."""

from matplotlib.axes import Axes

from clinval.report.context import Context
from clinval.report.figures import marks
from clinval.report.figures.marks import BLUE, DASHES, GREEN, GREY, INK, MIDDLE, ORANGE
from clinval.report.figures.performance import benefit_frame, calibration_frame
from clinval.storage.displays import Curves, Spread
from clinval.storage.findings import Stability


def mape_histogram(r: Context, stability: Stability, axes: Axes) -> None:
    headline = stability.mape_overlap
    marks.bars(axes, stability.mape_histogram)
    top = max(stability.mape_histogram.counts) * 1.04
    axes.vlines(marks.values([headline.estimate]), 0, top, INK, label=f"Mean, {r.mape(headline.estimate)}")
    limits = marks.values([headline.lower, headline.upper])
    axes.vlines(limits, 0, top, INK, "dashed", linewidth=0.7, label="Central 95%")
    marks.headroom(axes, 1.15)
    marks.name_axes(axes, r.in_units("MAPE in a resample"), "Resamples")
    axes.legend(loc="upper right", ncols=2)


def patient_histogram(r: Context, stability: Stability, axes: Axes) -> None:
    marks.bars(axes, stability.patient_histogram)
    median, top = stability.patient_instability.estimate, axes.get_ylim()[1]
    axes.vlines(marks.values([median]), 0, top, INK, label=f"Median, {r.mape(median)}")
    axes.set(xlim=(0, stability.patient_histogram.edges[-1]), ylim=(0, top * 1.15))
    marks.name_axes(axes, r.in_units("Patient’s instability"), "Patients")
    axes.legend(loc="upper right")


def predictions(r: Context, stability: Stability, axes: Axes) -> None:
    band = stability.prediction_band
    marks.cloud(axes, stability.prediction_density, sparse=False)
    marks.diagonal(axes)
    few = {"marker": "_", "linestyle": "none"} if len(band.x) < 4 else {"linestyle": DASHES[1]}
    for limit, label in ((band.lower, "95% band"), (band.upper, None)):
        axes.plot(band.x, marks.values(limit), color=INK, linewidth=0.9, label=label, **few)
    marks.name_axes(axes, r.axis("Predicted"), r.in_units("Refit’s prediction"))
    axes.legend(loc="upper left")


def instability(r: Context, stability: Stability, axes: Axes) -> None:
    marks.cloud(axes, stability.instability_density)
    marks.line(axes, stability.instability_band, "Mean")
    marks.name_axes(axes, r.axis("Predicted"), r.in_units("Patient’s instability"))
    axes.legend(loc="upper left")


def _fan(axes: Axes, spread: Spread) -> None:
    marks.ribbon(axes, spread.x, spread.lower, spread.upper, "95% of refits")
    marks.ribbon(axes, spread.x, spread.lower_quartile, spread.upper_quartile, "50% of refits", MIDDLE)


def calibration(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    assert stability.calibration and curves.calibration
    _fan(axes, stability.calibration)
    marks.line(axes, curves.calibration, "Final model")
    calibration_frame(r, axes, [curves.calibration, stability.calibration])


def decision_curve(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    assert stability.net_benefit and curves.net_benefit
    _fan(axes, stability.net_benefit)
    marks.line(axes, curves.net_benefit, "Final model")
    benefit_frame(axes, curves)


def classification(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    for number, found in enumerate(stability.classification):
        look = {"color": (BLUE, ORANGE, INK, GREEN, GREY)[number % 5], "linestyle": DASHES[number % 4]}
        marks.line(axes, found.by_prediction, f"Threshold {r.style.risk(found.threshold)}", **look)
    axes.set(xlim=curves.limits)
    axes.set_ylim(0, max(0.6, axes.get_ylim()[1]) * (1 + 0.05 * min(len(stability.classification), 6)))
    marks.name_axes(axes, r.axis("Predicted"), "Share of refits that reclassify")
    axes.legend(loc="upper right", ncols=1 + len(stability.classification) // 4)


def classification_by_threshold(r: Context, stability: Stability, curves: Curves, axes: Axes) -> None:
    assert stability.classification_by_threshold
    marks.line(axes, stability.classification_by_threshold, color=BLUE)
    chosen = stability.classification
    axes.plot([c.threshold for c in chosen], [c.instability for c in chosen], "o", color=INK, markersize=3.5)
    axes.set(xlim=curves.limits)
    marks.headroom(axes, 1.05)
    marks.name_axes(axes, "Risk threshold", "Share of patients reclassified")
