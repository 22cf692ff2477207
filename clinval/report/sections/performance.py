"""Performance: predictions against outcomes, in the development data and in other data."""

from collections.abc import Iterator, Sequence
from functools import partial

from clinval.errors import listing
from clinval.measures.registry import DISTANCES
from clinval.report.blocks import Block, Figure, Heading, Panel, Paragraph, Row, Table, batches
from clinval.report.context import Context
from clinval.report.figures import performance as panels
from clinval.report.figures.out_of_fold import calibration_panel, curves_to_draw
from clinval.report.sections.shared import lettered, measure_rows
from clinval.storage.evaluations import DataSetResults, Evaluation
from clinval.storage.findings import AS_A_RATIO, EXACT, AtThreshold, Measures, Performance

COLUMNS_WITH_LIMITS = 3
PANELS = 6
CELLS = {
    "true_positive": "True positives",
    "false_positive": "False positives",
    "false_negative": "False negatives",
    "true_negative": "True negatives",
}


def _note(r: Context, macro: str, measures: Measures, validated: Measures) -> str:
    def names_by(attribute: str, chosen: Measures) -> dict[str, str]:
        names: dict[str, list[str]] = {}
        for key, value in chosen.items():
            if text := getattr(value, attribute):
                names.setdefault(text, []).append(r.measure_in_prose(key))
        return {text: listing(measured) for text, measured in names.items()}

    return r.text(
        macro,
        methods=names_by("method", measures),
        undefined=names_by("reason", {key: value for key, value in validated.items() if value.lower is None}),
        exact=[r.measure_in_prose(key) for key, value in measures.items() if value.reason == EXACT],
        measures=measures,
        is_ratio=any(value.method == AS_A_RATIO for value in validated.values()),
    )


def performance(r: Context) -> Iterator[Block]:
    if (validated := r.findings.performance) is None:
        return

    def cells(key: str) -> list[str]:
        corrected = validated.corrected[key]
        decimals = r.decimals(key)
        optimism = r.style.fixed(validated.optimism[key].estimate, decimals)
        error = r.style.fixed(corrected.mc_se, decimals + 1)
        return [r.measure(key, validated.apparent[key]), optimism, r.measure(key, corrected), error]

    yield Paragraph(r.scheme.introduction())
    header = ["Measure", "Apparent (95% CI)", "Optimism", f"{r.scheme.column} (95% CI)", "Monte\nCarlo SE"]
    note = _note(r, "performance.table_note", validated.apparent, validated.corrected)
    yield Table("performance", r.text("performance.table"), header, measure_rows(r, validated.apparent, cells), note)
    yield from _if_complete(r, None, validated.corrected, validated.if_complete)
    yield from _details(r, None, r.analysed)


def external(r: Context) -> Iterator[Block]:
    internal = r.findings.performance
    data_sets = [data for data in (r.analysed, *r.external) if data.headlines[0].stability is None]
    for data in data_sets:
        name = data.sample.name
        main = data.headlines[0]
        measures = main.performance.corrected
        if len(data_sets) > 1:
            yield Heading(name)
        yield Paragraph(r.text("performance.external_introduction", sample=data.sample))
        columns = {f"{name} (95% CI)": measures}
        columns |= {f"Development data,\n{r.scheme.adjective} (95% CI)": internal.corrected} if internal else {}
        rows = measure_rows(r, measures, partial(_across, r, list(columns.values())))
        note = _note(r, "performance.external_note", measures, measures)
        yield Table("external", r.text("performance.external_table", name=name), ["Measure", *columns], rows, note)
        yield from _if_complete(r, name, measures, main.performance.if_complete)
        yield from _details(r, name, data)
        if main.recalibration:
            yield Paragraph(r.text("performance.recalibration", name=name, update=main.recalibration))


def _if_complete(r: Context, name: str | None, as_used: Measures, complete: Measures | None) -> Iterator[Table]:
    if complete:
        keys = [key for key, value in complete.items() if value.estimate is not None and key not in DISTANCES]
        header = ["Measure (95% CI)", "As used", "If every predictor\nwere measured"]
        rows = measure_rows(r, keys, partial(_across, r, [as_used, complete]))
        caption = r.text("design.if_complete_table", name=name)
        note = r.text("design.if_complete_note")
        yield Table("external-if-complete" if name else "if-complete", caption, header, rows, note)


def _across(r: Context, columns: Sequence[Measures], key: str) -> list[str]:
    return [r.measure(key, measures[key]) for measures in columns]


def _details(r: Context, name: str | None, data: DataSetResults) -> Iterator[Block]:
    """Of the main model. `name` is that of a data set to which it was not fitted."""
    prefix = "external-" if name else ""
    shown = data.headlines[0].performance
    curves = curves_to_draw(shown)
    fixed = shown.apparent
    first: dict[str, Panel] = {"calibration": calibration_panel(r, shown)}
    second: dict[str, Panel] = {}
    if not _would_flatter(r, shown):
        second["distribution"] = partial(panels.distribution, r, curves)
        if curves.observed_against_predicted:
            first["scatter"] = partial(panels.observed_against_predicted, r, curves.observed_against_predicted)
        if curves.percentage_errors:
            errors = shown.corrected if shown.counts_out_of_fold else fixed
            second["percentage_errors"] = partial(panels.percentage_errors, r, curves, errors["mdape"])
    if curves.roc:
        areas = shown.corrected if shown.out_of_fold and shown.out_of_fold.roc else fixed
        second["roc"] = partial(panels.roc, r, curves, areas.get("auc") or areas["c"])
    if curves.net_benefit:
        second["decision_curve"] = partial(panels.decision_curve, r, curves, shown.corrected_net_benefit)
    yield lettered(r, f"{prefix}performance", "performance.figure", first | second, name=name, curves=curves)
    yield from _at_thresholds(r, name, shown.thresholds)
    if len(targets := data.of_model(r.headline.model)) > 1:
        yield from _by_target(r, name, targets, shown.corrected)


def _would_flatter(r: Context, performance: Performance) -> bool:
    """A learner's patients, drawn by the predictions of the model that learned from them."""
    return bool(r.config.model.learner and performance.out_of_fold and not performance.counts_out_of_fold)


def _by_target(r: Context, name: str | None, targets: Sequence[Evaluation], headline: Measures) -> Iterator[Block]:
    prefix = "external-" if name else ""
    keys = [key for key, value in headline.items() if key in r.target.by_target and value.estimate is not None]
    for batch in batches(targets, COLUMNS_WITH_LIMITS):
        rows = [Row([r.target.events_row(), *(r.style.count((at.groups or {})["event"]) for at in batch)])]
        rows += measure_rows(r, keys, partial(_across, r, [at.performance.corrected for at in batch]))
        header = ["Measure (95% CI)", *(r.target.title(at.target) for at in batch)]
        caption = r.text("performance.targets", name=name)
        yield Table(f"{prefix}targets", caption, header, rows, r.target.abbreviations())
    for batch in batches(targets, PANELS) if r.gives_predictions else ():
        drawn = [calibration_panel(r, at.performance, at.target) for at in batch]
        caption = r.text("performance.target_figure", name=name, names=[at.target for at in batch])
        if all(at.performance.is_calibration_out_of_fold for at in batch):
            caption = r.text("out_of_fold.by_target", performance=batch[0].performance)
        yield Figure(f"{prefix}calibration-by-target", caption, drawn)


def _at_thresholds(r: Context, name: str | None, thresholds: Sequence[AtThreshold]) -> Iterator[Block]:
    withheld = sorted(set(r.config.thresholds) - {at.threshold for at in thresholds})
    if withheld and r.gives_predictions:
        yield Paragraph(r.text("performance.withheld", thresholds=[r.style.risk(threshold) for threshold in withheld]))
    for batch in batches(thresholds, COLUMNS_WITH_LIMITS):
        rows = [
            Row([r.measure_name(key), *_across(r, [at.measures for at in batch], key)]) for key in batch[0].measures
        ]
        tables = [at.counts or at.per_thousand or {} for at in batch]
        is_counted = not batch[0].per_thousand
        rows += [
            Row([name + (", n" if is_counted else " per thousand"), *(r.style.count(table[key]) for table in tables)])
            for key, name in CELLS.items()
            if tables[0]
        ]
        header = ["Measure (95% CI)", *(f"Threshold {r.style.risk(at.threshold)}" for at in batch)]
        caption = r.text("performance.thresholds", name=name)
        note = r.text("performance.thresholds_note", name=name, is_counted=is_counted, has_table=bool(tables[0]))
        yield Table("external-thresholds" if name else "thresholds", caption, header, rows, note)
