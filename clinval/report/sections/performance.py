"""Performance: predictions against outcomes, in the development data and in external data."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

from clinval.report.blocks import Block, Heading, Panel, Paragraph, Row, Table
from clinval.report.context import Context, listing
from clinval.report.figures import performance as panels
from clinval.report.sections.stability import lettered
from clinval.report.vocabulary import MEASURES
from clinval.storage.displays import Band, Curves
from clinval.storage.findings import EXACT, AtThreshold, Measures

AT_THRESHOLDS = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
    "net_benefit": "Net benefit",
}
THRESHOLDS_IN_A_TABLE = 3


def _rows(r: Context, measures: Measures, cells: Callable[[str], list[str]]) -> list[Row]:
    rows = []
    for family, keys in groupby(measures, key=lambda key: MEASURES[key].family):
        own = [Row([r.measure_name(key), *cells(key)], "indented") for key in keys]
        rows += [Row([family, *[""] * (len(own[0].cells) - 1)], "group"), *own]
    return rows


def _in_prose(r: Context, key: str) -> str:
    name = r.measure_name(key).split(",")[0]
    return name.lower() if key.startswith("calibration") else name


def _grouped(r: Context, measures: Measures, attribute: str) -> dict[str, str]:
    """The measures' names, by their interval's method or by why they are not defined."""
    names: dict[str, list[str]] = {}
    for key, value in measures.items():
        if (text := getattr(value, attribute)) and (attribute == "method" or value.estimate is None):
            names.setdefault(text, []).append(_in_prose(r, key))
    return {text: listing(own) for text, own in names.items()}


def _note(r: Context, macro: str, measures: Measures) -> str:
    methods, undefined = _grouped(r, measures, "method"), _grouped(r, measures, "reason")
    exact = [
        _in_prose(r, key) for key, value in measures.items() if value.estimate is not None and value.reason == EXACT
    ]
    return r.text(macro, methods=methods, undefined=undefined, exact=exact)


def performance(r: Context) -> Iterator[Block]:
    if (found := r.findings.performance) is None:
        return

    def cells(key: str) -> list[str]:
        corrected, decimals = found.corrected[key], r.decimals(key)
        optimism = r.style.fixed(found.optimism[key].estimate, decimals)
        return [
            r.measure(key, found.apparent[key]),
            optimism,
            r.measure(key, corrected),
            r.style.fixed(corrected.mc_se, decimals + 1),
        ]

    yield Paragraph(r.text("performance.introduction"))
    header = ["Measure", "Apparent (95% CI)", "Optimism", "Corrected (95% CI)", "Monte\nCarlo SE"]
    yield Table(
        "performance",
        r.text("performance.table"),
        header,
        _rows(r, found.apparent, cells),
        _note(r, "performance.table_note", found.apparent),
    )
    yield from _displays(
        r, None, found.apparent, found.curves, found.corrected_calibration, found.corrected_net_benefit
    )
    yield from _at_thresholds(r, None, found.thresholds)


def external(r: Context) -> Iterator[Block]:
    for name, found in r.findings.external.items():
        if len(r.findings.external) > 1:
            yield Heading(name)
        yield Paragraph(r.text("performance.external_introduction", found=found))
        internal = r.findings.performance

        def cells(key: str, measures: Measures = found.performance) -> list[str]:
            return [r.measure(key, measures[key]), *([r.measure(key, internal.corrected[key])] if internal else [])]  # noqa: B023

        header = ["Measure", f"{name} (95% CI)", *(["Development, corrected (95% CI)"] if internal else [])]
        note = _note(r, "performance.external_note", found.performance)
        yield Table(
            "external",
            r.text("performance.external_table", name=name),
            header,
            _rows(r, found.performance, cells),
            note,
        )
        yield from _displays(r, name, found.performance, found.curves, None, None)
        yield from _at_thresholds(r, name, found.thresholds)
        if found.recalibration:
            yield Paragraph(r.text("performance.recalibration", name=name, update=found.recalibration))


def _displays(
    r: Context, name: str | None, measures: Measures, curves: Curves, calibration: Band | None, benefit: Band | None
) -> Iterator[Block]:
    """`name` is that of an external data set."""
    prefix = "external-" if name else ""
    first: dict[str, Panel] = {"calibration": partial(panels.calibration, r, curves, calibration)}
    spread: dict[str, Panel] = {"distribution": partial(panels.distribution, r, curves)}
    if curves.observed_against_predicted:
        first["scatter"] = partial(panels.observed_against_predicted, r, curves.observed_against_predicted)
    else:
        first |= spread
    yield lettered(r, f"{prefix}calibration", "performance.calibration_figure", first, name=name, curves=curves)
    if curves.percentage_errors:
        spread["percentage_errors"] = partial(panels.percentage_errors, r, curves, measures["mdape"])
        yield lettered(r, f"{prefix}errors", "performance.error_figure", spread, name=name, curves=curves)
    second: dict[str, Panel] = {}
    if curves.roc:
        second["roc"] = partial(panels.roc, r, curves, measures.get("auc") or measures["c"])
    if curves.net_benefit:
        second["decision_curve"] = partial(panels.decision_curve, curves, benefit)
    if second:
        yield lettered(r, f"{prefix}decision-curve", "performance.decision_figure", second, name=name, curves=curves)


def _at_thresholds(r: Context, name: str | None, thresholds: Sequence[AtThreshold]) -> Iterator[Block]:
    if withheld := sorted(set(r.config.thresholds) - {found.threshold for found in thresholds}):
        yield Paragraph(r.text("performance.withheld", thresholds=[r.style.risk(threshold) for threshold in withheld]))
    for start in range(0, len(thresholds), THRESHOLDS_IN_A_TABLE):
        shown = thresholds[start : start + THRESHOLDS_IN_A_TABLE]
        rows = [
            Row([title, *(r.style.estimate(found.measures[key]) for found in shown)])
            for key, title in AT_THRESHOLDS.items()
        ]
        header = ["Measure (95% CI)", *(f"Threshold {r.style.risk(found.threshold)}" for found in shown)]
        yield Table(
            "external-thresholds" if name else "thresholds",
            r.text("performance.thresholds", name=name),
            header,
            rows,
            r.text("performance.thresholds_note"),
        )
