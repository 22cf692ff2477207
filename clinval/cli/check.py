"""clinval check"""

from pathlib import Path

import numpy as np

from clinval.cli.terminal import say, say_table, tell
from clinval.config.loading import load_config
from clinval.errors import ClinvalError, counted
from clinval.formula.design import Design
from clinval.formula.syntax import Node
from clinval.formula.terms import label
from clinval.report.vocabulary import SKIPPED
from clinval.study.data_checks import check_data
from clinval.study.datasets import DataSet
from clinval.study.prepare import Study, with_external
from clinval.workflows.lock import compare_with_lock
from clinval.workflows.run import Run


def check(config_path: Path) -> int:
    run = Run.prepare(load_config(config_path), config_path.parent)
    study = run.study
    _describe(study, study.data)
    if design := study.design:
        say(f"\nFormula: ~ {design.formula.source}")
        say_table(
            [
                [label(term), counted(len(own), "parameter"), " by ".join(_kind(node, design) for node in term)]
                for term, own in design.terms.items()
            ]
        )
        if design.strata:
            say(f"  Strata: {'; '.join(design.strata)}")
        if not study.config.model.is_given:
            parameters, y = len(design.names) - design.has_intercept, study.data.cohort.y
            count, noun = (
                (len(y), "patients") if study.config.outcome.type == "continuous" else ((y == 1).sum(), "events")
            )
            say(f"{counted(parameters, 'candidate parameter')}: {count / parameters:.1f} {noun} per parameter")
    if study.unread:  # which predictors the model keeps is not known yet
        try:
            study = with_external(study, study.predictors, study.design)
        except ClinvalError as error:
            tell("warning", [f"Unless the model drops that predictor: {problem}" for problem in error.problems])
    for data in study.external:
        say()
        _describe(study, data)
    if run.lock and study.config.protocol:
        deviations = compare_with_lock(run.lock, run.plan, study.config.protocol.reasons)[0].deviations
        say(f"\nProtocol: {', '.join(f'{found.key} deviates' for found in deviations) or 'no deviations'}")
    tell("warning", found := check_data(study))
    say(f"\nReady to run{', with ' + counted(len(found), 'warning') if found else ''}.")
    return 0


def _describe(study: Study, data: DataSet) -> None:
    cohort, outcome = data.cohort, study.config.outcome
    say(f"{data.name}: read as {', '.join(data.source.reading)}")
    say_table([[counted(count or 0, "row"), SKIPPED[reason]] for reason, count in data.source.skipped.items()])
    say(f"{len(cohort):,} of {cohort.flow.rows_read:,} rows used, {cohort.flow.rows_read - len(cohort):,} lost")
    say_table([[name, f"missing in {counted(count, 'row')}"] for name, count in cohort.flow.missing.items() if count])
    if outcome.type == "continuous":
        say(f"Outcome: {outcome.column}, continuous, with mean {cohort.y.mean():.6g} and SD {cohort.y.std(ddof=1):.6g}")
        return
    coding, counts = cohort.coding, np.bincount(cohort.y.astype(int), minlength=3)
    say(f"Outcome: {outcome.column}, {outcome.type}")
    meanings = [
        ("event", coding.event),
        ("no event" if cohort.time is None else "censored", ", ".join(coding.no_event)),
        ("competing event", ", ".join(coding.competing)),
    ]
    say_table(
        [
            [meaning, f"= {value}", counted(counts[code], "patient")]
            for (meaning, value), code in zip(meanings, (1, 0, 2), strict=True)
            if value
        ]
    )
    if cohort.time is not None:
        say(
            f"  Follow-up runs from {cohort.time.min():.6g} to {cohort.time.max():.6g}. The horizon is "
            f"{outcome.horizon:g}."
        )


def _kind(node: Node, design: Design) -> str:
    if levels := design.levels.get(node.text):
        return f"categorical: {levels[0]} (reference), {', '.join(levels[1:])}"
    knots = design.knots.get(node.text)
    return f"spline with knots at {', '.join(f'{knot:.6g}' for knot in knots)}" if knots else "numeric"
