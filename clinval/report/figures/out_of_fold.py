"""In a run with a learner: panels of predictions for patients whom the model had not seen."""

from functools import partial
from typing import TYPE_CHECKING

from clinval.report.blocks import Panel
from clinval.report.context import Context
from clinval.report.figures import marks
from clinval.report.figures.performance import calibration, calibration_frame, group_points
from clinval.storage.displays import Curves
from clinval.storage.findings import Performance

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def curves_to_draw(performance: Performance) -> Curves:
    """With whatever there is out of fold in place of its apparent form."""
    curves = performance.curves
    if (held_out := performance.out_of_fold) is None:
        return curves
    return curves.replace(
        roc=held_out.roc or curves.roc,
        calibration=performance.corrected_calibration,
        calibration_groups=held_out.calibration_groups or curves.calibration_groups,
        distribution=held_out.distribution or curves.distribution,
        observed_against_predicted=held_out.observed_against_predicted or curves.observed_against_predicted,
        percentage_errors=held_out.percentage_errors or curves.percentage_errors,
    )


def calibration_panel(r: Context, performance: Performance, target: str = "") -> Panel:
    if performance.is_calibration_out_of_fold:
        return partial(_calibration, r, performance, target)
    return partial(calibration, r, performance.curves, performance.corrected_calibration, target)


def _calibration(r: Context, performance: Performance, target: str, axes: Axes) -> None:
    assert performance.out_of_fold
    if curve := performance.corrected_calibration:
        marks.ribbon(axes, curve.x, curve.lower, curve.upper, "95% CI")
        marks.line(axes, curve, r.scheme.column, color=marks.BLUE, linewidth=1.5)
    if groups := performance.out_of_fold.calibration_groups:
        group_points(axes, groups)
    calibration_frame(r, axes, [curves_to_draw(performance)], target)
