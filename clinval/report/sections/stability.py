"""Stability: the refits against the final model."""

from collections.abc import Iterator
from functools import partial

from clinval.report.blocks import Block, Figure, Panel, Paragraph, Row, Table
from clinval.report.context import Context
from clinval.report.figures import stability as panels
from clinval.report.numbers import ABSENT


def lettered(r: Context, key: str, title: str, parts: dict[str, Panel], **values: object) -> Figure:
    """A figure whose caption describes each panel by the macro of its name, in the title's template."""
    file = title.partition(".")[0]
    described = [r.text(f"{file}.{name}", **values) for name in parts]
    if len(parts) > 1:
        described = [f"({chr(ord('A') + number)}) {text}" for number, text in enumerate(described)]
    return Figure(key, " ".join([r.text(title, **values), *described]), list(parts.values()))


def stability(r: Context) -> Iterator[Block]:
    if (found := r.findings.stability) is None or r.findings.performance is None:
        return
    f, curves = r.style, r.findings.performance.curves
    yield Paragraph(r.text("stability.introduction"))
    over_resamples = {
        "Overlapping patients": found.mape_overlap,
        "All patients": found.mape_all,
        "Out-of-bag patients": found.mape_out_of_bag,
    }
    rows = [Row([r.in_units("Mean absolute prediction error (MAPE), over resamples"), "", "", ""], "group")]
    rows += [
        Row([name, r.mape(e.estimate), f.limits(e, r.mape_decimals), f.fixed(e.mc_se, r.mape_decimals + 1)], "indented")
        for name, e in over_resamples.items()
    ]
    if found.classification:
        rows.append(Row(["Patients reclassified, over resamples", "", "", ""], "group"))
    for c in found.classification:
        limits = f.between(f.percent(c.lower), f.percent(c.upper))
        rows.append(
            Row(
                [f"At a threshold of {f.risk(c.threshold)}", f.percent(c.instability), limits, f.percent(c.mc_se, 2)],
                "indented",
            )
        )
    rows.append(Row([r.in_units("The median patient, and the range over patients"), "", "", ""], "group"))
    over_patients = {"Instability": found.patient_instability, "Width of the 95% interval": found.interval_width}
    rows += [
        Row([name, r.mape(e.estimate), f.limits(e, r.mape_decimals), ABSENT], "indented")
        for name, e in over_patients.items()
    ]
    yield Table(
        "stability",
        r.text("stability.table"),
        ["", "Estimate", "95% range", "Monte Carlo SE"],
        rows,
        r.text("stability.table_note"),
    )

    alone = {
        name: partial(getattr(panels, name), r, found)
        for name in ("mape_histogram", "patient_histogram", "predictions", "instability")
    }
    available = {
        "calibration": found.calibration and curves.calibration,
        "decision_curve": found.net_benefit and curves.net_benefit,
        "classification": found.classification,
        "classification_by_threshold": found.classification_by_threshold,
    }
    others: dict[str, Panel] = {
        name: partial(getattr(panels, name), r, found, curves) for name, has in available.items() if has
    }
    histograms, plots = dict[str, Panel](list(alone.items())[:2]), dict[str, Panel](list(alone.items())[2:])
    yield lettered(r, "instability-histograms", "stability.histograms", histograms)
    if len(others) < 2:
        yield lettered(r, "prediction-instability", "stability.plots", plots | others)
        return
    yield lettered(r, "prediction-instability", "stability.plots", plots)
    if len(others) < 4:
        yield lettered(r, "decision-instability", "stability.consequences", others)
    else:
        yield lettered(r, "calibration-instability", "stability.curves", dict(list(others.items())[:2]))
        yield lettered(r, "classification-instability", "stability.classes", dict(list(others.items())[2:]))
