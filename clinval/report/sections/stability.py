"""Stability: the refits against the final model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from clinval.report.blocks import Block, Panel, Paragraph, Row, Table, grouped
from clinval.report.context import Context
from clinval.report.figures import stability as panels
from clinval.report.numbers import ABSENT
from clinval.report.sections.shared import lettered
from clinval.storage.findings import Estimate, Stability

PLOT_HEIGHT = 46  # millimetres


def stability(r: Context) -> Iterator[Block]:
    if (summary := r.findings.stability) is None or r.findings.performance is None:
        return
    curves = r.findings.performance.curves
    yield Paragraph(r.text("stability.introduction"))
    yield _table(r, summary)
    histograms: dict[str, Panel] = {
        "mape_histogram": partial(panels.mape_histogram, r, summary),
        "patient_histogram": partial(panels.patient_histogram, r, summary),
    }
    yield replace(lettered(r, "instability-histograms", "stability.histograms", histograms), height=PLOT_HEIGHT)
    of_predictions: dict[str, object] = {
        "predictions": True,
        "instability": True,
        "calibration": summary.calibration and curves.calibration,
    }
    of_decisions: dict[str, object] = {
        "decision_curve": summary.net_benefit and curves.net_benefit,
        "classification": summary.classification,
        "classification_by_threshold": summary.classification_by_threshold,
    }
    # As one figure of two rows, they would often leave half a page empty before them.
    for title, available in (("plots", of_predictions), ("decisions", of_decisions)):
        plots: dict[str, Panel] = {
            name: partial(getattr(panels, name), r, summary, curves) for name in available if available[name]
        }
        if plots:
            yield replace(lettered(r, f"instability-{title}", f"stability.{title}", plots), height=PLOT_HEIGHT)


def _table(r: Context, stability: Stability) -> Table:
    f = r.style

    def row(name: str, e: Estimate) -> Row:
        error = ABSENT if e.mc_se is None else f.fixed(e.mc_se, r.mape_decimals + 1)
        return Row([name, r.mape(e.estimate), f.limits(e, r.mape_decimals), error])

    by_target = [
        row(r.target.title(name), at_target.stability.mape_overlap)
        for name, at_target in (r.findings.targets or {}).items()
        if at_target.stability
    ]
    flips = [
        Row(
            [
                f"Threshold {f.risk(c.threshold)}",
                f.percent(c.instability),
                f.between(f.percent(c.lower), f.percent(c.upper)),
                f.percent(c.mc_se, 2),
            ]
        )
        for c in stability.classification
    ]
    mapes = [
        row("Overlapping patients", stability.mape_overlap),
        row("All patients", stability.mape_all),
        row("Out-of-bag patients", stability.mape_out_of_bag),
    ]
    patients = [
        row("Instability index", stability.patient_instability),
        row("Width of the 95% instability interval", stability.interval_width),
    ]
    rows = [
        *grouped(r.in_units("Mean absolute prediction error (MAPE): mean over resamples"), mapes),
        *grouped(f"MAPE in the overlapping patients, by {r.target.kind}", by_target),
        *grouped("Patients reclassified: mean over resamples", flips),
        *grouped(r.in_units("Individual instability: median over patients"), patients),
    ]
    header = ["", "Estimate", "95% range", "Monte Carlo SE"]
    return Table("stability", r.text("stability.table"), header, rows, r.text("stability.table_note"))
