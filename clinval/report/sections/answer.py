"""What page one puts first: the answer to the question that the study asked."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from clinval.report.blocks import Block, KeyFigures, Panel, Row, Table
from clinval.report.context import Context
from clinval.report.figures import comparison as overlaid
from clinval.report.figures import performance
from clinval.report.figures.out_of_fold import calibration_panel
from clinval.report.numbers import ABSENT
from clinval.report.sections import points
from clinval.report.sections.updating import before_and_after
from clinval.storage.evaluations import DataSetResults
from clinval.storage.findings import Estimate, Measures

MOST_COLUMNS = 3
MOST_MODELS = 6
"""A larger study has the rest in its sections."""


class Calibration(NamedTuple):
    panel: Panel
    caption: str


def answer(r: Context) -> Iterator[Block]:
    """A study can ask several of these. One that only develops or validates a model asks none."""
    tables = [
        *([_in_other_patients(r)] if r.external or r.findings.centres else []),
        *([before_and_after(r, "answer", r.headlines(r.main_measures), False)] if r.findings.updating else []),
        *([_models(r, (r.external or [r.analysed])[0])] if r.rivals else []),
    ]
    for table in tables:
        table.caption = table.caption.removesuffix(".")
        yield KeyFigures([table])
    if r.findings.points:
        yield KeyFigures([points.card_in_brief(r, r.findings.points), points.risks_in_brief(r, r.findings.points)])


def shows_performance(r: Context) -> bool:
    return bool(r.external or r.findings.centres or r.findings.updating or r.rivals)


def _in_other_patients(r: Context) -> Table:
    """Beside those of the analysed patients, which come last."""
    columns: dict[str, Measures] = {
        f"{data.sample.name}\n({r.size(data.sample)})": data.headlines[0].performance.corrected for data in r.external
    }
    keys = r.headlines(r.main_measures)
    if centres := r.findings.centres:
        columns[f"Left-out centres\n({len(centres.each)}, pooled)"] = dict[str, Estimate](centres.pooled)
        pooled = [key for key in r.target.pooled if key in centres.pooled]
        keys = list(dict.fromkeys([*keys, *pooled])) if r.external else pooled
    analysed = f"Development data,\n{r.scheme.adjective}" if r.findings.bootstrap else r.findings.sample.name
    shown = [*list(columns.items())[: MOST_COLUMNS - 1], (analysed, r.main_measures)]
    headings, measures = zip(*shown, strict=True)
    rows = [
        Row([r.measure_name(key, short=True), *(r.measure_among(key, column) for column in measures)]) for key in keys
    ]
    caption = r.validation() if r.external else "Validation in left-out centres"
    return Table("answer", caption, [r.text("answer.estimates"), *headings], rows, r.target.abbreviations())


def _models(r: Context, data: DataSetResults) -> Table:
    main, *others = data.headlines
    first, *rest = r.headlines(main.performance.corrected)
    keys = [first, *(key for key in ("calibration_slope",) if key in rest)]

    def cells(measures: Measures) -> list[str]:
        return [r.measure_among(key, measures) for key in keys]

    rows = [Row([r.main_name, *cells(main.performance.corrected), ""], "total")]
    for name, model in list(zip(r.config.compare, others, strict=True))[: MOST_MODELS - 1]:
        gap = (model.difference or {}).get(first)
        rows.append(Row([name, *cells(model.performance.corrected), r.difference(first, gap) if gap else ABSENT]))
    header = [r.text("answer.estimates"), *(r.measure_name(key, short=True) for key in keys)]
    header.append(
        f"Difference in {r.measure_name(first, short=True, with_scope=False)}:\n“{r.main_name}” minus this one"
    )
    refitted = [model.stability is not None for model in data.headlines]
    caption = r.text("answer.models", name=data.sample.name, is_refitted=any(refitted))
    note = r.text("answer.models_note", is_mixed=len(set(refitted)) > 1, has_slope=len(keys) > 1)
    return Table("answer", caption, header, rows, note)


def calibration(r: Context) -> Calibration:
    """In the patients of the result that leads."""
    centres = r.findings.centres
    if r.external:
        data = r.external[0]
        panel = partial(performance.calibration, r, data.headlines[0].performance.curves, None, "")
        return Calibration(panel, r.text("answer.calibration", where=f"in {data.sample.name}"))
    if centres and centres.curves:
        panel = partial(performance.calibration, r, centres.curves, None, "")
        return Calibration(panel, r.text("answer.calibration", where="in the left-out centres"))
    if r.findings.updating and r.gives_predictions:
        models = [overlaid.ModelCurves.of("Updated", r.headline), overlaid.ModelCurves.of("Original", r.original[1])]
        panel = partial(overlaid.calibration, r, overlaid.drawable(models)["calibration"])
        return Calibration(panel, "Calibration before and after the update")
    main = r.headline.performance
    where = f"of “{r.main_name}”" * bool(r.rivals) + ", out of fold" * main.is_calibration_out_of_fold
    return Calibration(calibration_panel(r, main), r.text("answer.calibration", where=where))
