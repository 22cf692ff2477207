"""Page one, and the text to paste."""

from collections.abc import Iterator
from functools import partial

from clinval.report.blocks import Block, Cautions, Contents, Figure, KeyFigures, Paragraph, Passage, Row, Table
from clinval.report.context import Context
from clinval.report.figures import performance
from clinval.report.figures.stability import mape_histogram
from clinval.report.sections import answer, sensitivity
from clinval.storage.findings import Measures

SMALL_FIGURE = 58
SMALLER_FIGURE = 45


def summary(r: Context) -> Iterator[Block]:
    yield Paragraph(r.text("summary.overview"))
    yield from answer.answer(r)
    if not answer.shows_performance(r):
        yield KeyFigures(list(key_figures(r)))
    if ranges := r.text("sensitivity.range", ranges=sensitivity.ranges(r)):
        yield Paragraph(ranges)
    if in_brief := r.text("summary.findings_in_brief"):
        yield Paragraph(in_brief)
    yield _figure(r, SMALLER_FIGURE if r.findings.points else SMALL_FIGURE)
    if r.findings.stability:
        yield Passage("Reporting statement" + f" for “{r.main_name}”" * bool(r.rivals), r.paragraphs("statement"))
    if limitations := [*r.paragraphs("summary.checks"), *map(r.names.in_text, r.findings.limitations)]:
        yield Cautions("Limitations", limitations)
    yield Contents()


def _figure(r: Context, height: int) -> Figure:
    calibration = answer.calibration(r)
    stability = r.headline.stability
    curves = r.headline.performance.curves
    beside = partial(mape_histogram, r, stability) if stability else partial(performance.distribution, r, curves)
    caption = f"{calibration.caption}; and the {r.source.figure()}"
    return Figure("summary", caption, [calibration.panel, beside], height=height, is_numbered=False)


def key_figures(r: Context) -> Iterator[Table]:
    findings = r.findings
    f = r.style

    def of_performance(caption: str, measures: Measures) -> Table:
        keys = [key for key in r.target.key_measures if key in measures]
        rows = [Row([r.measure_name(key, short=True), r.measure(key, measures[key])]) for key in keys]
        return Table("", caption, [r.target.title(), "Estimate (95% CI)"], rows)

    if findings.performance:
        yield of_performance(r.text("summary.validated"), findings.performance.corrected)
    for name, there in findings.external.items():
        yield of_performance(f"{r.validation(there.sample)}: {name}", there.performance)
    if stability := findings.stability:
        rows = [Row(["MAPE, overlapping patients", f.estimate(stability.mape_overlap, r.mape_decimals)], "total")]
        for at in stability.classification[:3]:
            limits = f.between(f.percent(at.lower), f.percent(at.upper))
            rows.append(
                Row([f"Reclassified at {f.risk(at.threshold)} risk", f"{f.percent(at.instability)} ({limits})"])
            )
        yield Table("", r.in_units("Prediction stability"), [r.target.title(), "Mean (95% range)"], rows)


def methods(r: Context) -> Iterator[Block]:
    yield Passage("Methods", r.paragraphs("methods"))
    yield Passage("Results", r.paragraphs("results") + r.paragraphs("sensitivity.range", ranges=sensitivity.ranges(r)))
