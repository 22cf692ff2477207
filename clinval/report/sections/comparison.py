"""The main model beside the others, in the analysed patients and in each external data set."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from clinval.report.blocks import Block, Heading, Panel, Paragraph, Row, Table, batches, grouped
from clinval.report.context import Context
from clinval.report.figures import comparison as panels
from clinval.report.names import level_name
from clinval.report.numbers import ABSENT
from clinval.report.sections import compared_models
from clinval.report.sections.learner import learner
from clinval.report.sections.performance import COLUMNS_WITH_LIMITS
from clinval.report.sections.shared import lettered
from clinval.storage.evaluations import DataSetResults, Evaluation
from clinval.storage.findings import Test

MOST_IN_A_FIGURE = 5


def comparison(r: Context) -> Iterator[Block]:
    if not r.config.compare:
        return
    is_told_already = r.findings.updating and len(r.config.compare) == 1 and not r.findings.targets
    if not is_told_already:
        yield Paragraph(r.text("comparison.introduction"))
        yield from _in_one_data_set(r, None, r.analysed)
    for data in r.external:
        yield Heading(f"Comparison in {data.sample.name}")
        yield from _in_one_data_set(r, data.sample.name, data)
    yield from compared_models.equations(r)
    for name, model in zip(r.config.compare, r.models[1:], strict=True):
        if model.summary and model.summary.learner:
            yield Heading(name)
            yield from learner(r, name, model.summary.learner)


def _in_one_data_set(r: Context, name: str | None, data: DataSetResults) -> Iterator[Block]:
    """`name` is that of an external data set."""
    prefix = "external-" if name else ""
    models = list(zip([r.main_name, *r.config.compare], data.headlines, strict=True))
    measured = {key for _, model in models for key in model.performance.corrected}
    keys = [key for key in r.target.key_measures if key in measured][:4]
    has_stability = any(model.stability for _, model in models)
    rows = []
    for title, model in models:
        measures = model.performance.corrected
        cells = [r.style.stacked(measures[key], r.decimals(key)) if key in measures else ABSENT for key in keys]
        if has_stability:
            cells.append(r.style.stacked(model.stability.mape_overlap, r.mape_decimals) if model.stability else ABSENT)
        rows.append(Row([title, *cells]))
    header = [f"{r.measure_name(key, short=True, with_scope=False)}\n(95% CI)" for key in keys]
    header += [f"{r.in_units('MAPE')}\n(95% range)"] * has_stability
    caption = r.text("comparison.table", name=name)
    note = r.text("comparison.table_note", name=name, keys=keys)
    yield Table(f"{prefix}comparison", caption, ["Model", *header], rows, note)
    yield from compared_models.at_each_target(r, name, data)
    for batch in batches(models[1:], COLUMNS_WITH_LIMITS):
        yield from _differences(r, name, data, dict(batch))
    for rival, model in models[1:]:
        if model.reclassification:
            yield compared_models.reclassification(r, name, rival, model.reclassification)
    for batch in batches(models[1:], MOST_IN_A_FIGURE):
        drawn = [panels.ModelCurves.of(title, model) for title, model in (models[0], *batch)]
        parts: dict[str, Panel] = {
            key: partial(getattr(panels, key), r, in_panel)
            for key, in_panel in panels.drawable(drawn).items()
            if in_panel
        }
        yield lettered(r, f"{prefix}comparison", "comparison.figure", parts, name=name)


def _differences(
    r: Context, name: str | None, data: DataSetResults, others: Mapping[str, Evaluation]
) -> Iterator[Table]:
    models = list(others.values())
    compared = dict.fromkeys(key for model in models for key in model.difference or ())
    keys = sorted(compared, key=lambda key: (bool(r.target.scope(key)), key != r.target.headlines[0]))
    targets = list(zip(*(data.of_model(model.model) for model in models), strict=True))
    table_key = f"{'external-' if name else ''}differences"
    if len(targets) > 1:
        rows = []
        by_target = [key for key in keys if key in r.target.by_target]
        if len(models) == 1 and len(targets) <= COLUMNS_WITH_LIMITS:
            each = [evaluation for (evaluation,) in targets]
            caption = r.text("comparison.differences_by_target", name=name, rival=next(iter(others)))
            header = ["Difference (95% CI)", *(r.target.title(evaluation.target) for evaluation in each)]
            differences = _measures(r, each, by_target) + _benefits(r, each)
            note = r.text("comparison.differences_note", tests=[])
            if differences:
                yield Table(f"{table_key}-by-target", caption, header, differences, note)
        else:
            for at_target in targets:
                differences = _measures(r, at_target, by_target) + _benefits(r, at_target)
                rows += grouped(r.target.title(at_target[0].target), differences)
        rows += grouped(r.target.common_title, _measures(r, models, [key for key in keys if key not in by_target]))
    else:
        rows = _measures(r, models, keys) + _benefits(r, models)
    nested = {model.key: None if name else model.likelihood_ratio for model in r.models}
    tests = [nested[model.model] for model in models]
    rows += _tests(r, [test if test and not test.reason else None for test in tests])
    rows += _in_subgroups(r, models, next((key for key in (*r.target.headlines, *keys) if key in keys), ""))
    header = ["Difference (95% CI)", *(f"“{r.main_name}” minus\n“{model}”" for model in others)]
    caption = r.text("comparison.differences", name=name, has_test=any(test and not test.reason for test in tests))
    note = r.text("comparison.differences_note", tests=list(filter(None, tests)))
    if rows:
        yield Table(table_key, caption, header, rows, note)


def _measures(r: Context, models: Sequence[Evaluation], keys: Sequence[str]) -> list[Row]:
    by_model = [model.difference or {} for model in models]
    return [
        Row([r.measure_name(key), *(r.difference(key, gaps[key]) if key in gaps else ABSENT for gaps in by_model)])
        for key in keys
        if any(key in gaps for gaps in by_model)
    ]


def _benefits(r: Context, models: Sequence[Evaluation]) -> list[Row]:
    by_model = [
        {at.threshold: at.measures["net_benefit"] for at in model.difference_at_thresholds or ()} for model in models
    ]
    rows = []
    for threshold in sorted({threshold for gaps in by_model for threshold in gaps}):
        cells = [r.benefit_difference(gaps[threshold]) if threshold in gaps else ABSENT for gaps in by_model]
        rows.append(Row([f"Net benefit at {r.style.risk(threshold)}", *cells]))
    return rows


def _tests(r: Context, tests: Sequence[Test | None]) -> list[Row]:
    if not any(tests):
        return []
    f = r.style
    statistics = [f"{f.fixed(test.statistic, 1)} ({test.df})" if test else ABSENT for test in tests]
    p_values = [f.p(test.p) if test else ABSENT for test in tests]
    rows = [Row(["χ² (degrees of freedom)", *statistics]), Row([f"{f.p_name} value", *p_values])]
    return grouped("Test of the nested models", rows)


def _in_subgroups(r: Context, models: Sequence[Evaluation], key: str) -> list[Row]:
    rows = []
    for column, groups in models[0].subgroups.items():
        for level in groups:
            gaps = [(model.subgroups[column][level].difference or {}).get(key) for model in models]
            cells = [r.difference(key, gap) if gap else ABSENT for gap in gaps]
            rows.append(Row([f"{r.label(column)}: {level_name(level)}", *cells]))
    return grouped(f"{r.measure_name(key)} in subgroups", rows) if key else []
