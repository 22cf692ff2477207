"""Repeats a stored analysis, compares every number, and names the cause of any difference."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

from clinval.config.schema import Config, DataFile
from clinval.data.fingerprint import check_digits, table_hash
from clinval.data.readers import FORMAT_OPTIONS
from clinval.errors import ClinvalError, counted, quoted, shortened
from clinval.procedures.learning import LearningProcedure
from clinval.procedures.regression import RegressionProcedure
from clinval.report.writers.files import CHECKLIST
from clinval.resampling.workers import Workers
from clinval.storage.record import Provenance, Record, Source
from clinval.study.prepare import Study
from clinval.workflows.analysis_plan import Plan, as_of, differences, fingerprint, plan_of
from clinval.workflows.claims import check_claims, read_claims
from clinval.workflows.folder import (
    CONFIG,
    LEAK_WARNING,
    RESULTS,
    file_hash,
    other_files,
    read_run,
    written_files,
)
from clinval.workflows.releases import REPLACED_IN, Replaced, replaced_since
from clinval.workflows.renderings import REPORTS
from clinval.workflows.run import OPTIONAL, Run, versions
from clinval.workflows.verify.stored_values import Difference, compare
from clinval.workflows.verify.verdict import Verification

SHOWN_DIFFERENCES = 5


def verify_run(
    directory: Path,
    data: Sequence[str],
    workers: Workers,
    frame: Any = None,
    claims: Mapping[str, str] | None = None,
    registered: str | None = None,
    learners: Mapping[str, Any] | None = None,
) -> Verification:
    """Each of `data` is a path, or NAME=path for an external data set. `claims` and the `registered` fingerprint of
    the protocol are the reviewer's own. Nothing in the directory is changed."""
    record = read_run(directory)
    printed = read_claims(claims or {})
    stored = record.provenance
    verification = Verification(record, versions(), claims=list(record.findings.claims or ()))
    config = _with_data(record.config, directory, data, frame is not None)
    if registered is not None:
        verification.causes["Registration"] = list(other_protocol(record, registered))
    verification.causes["Files"] = list(changed_files(record, directory, verification.notes))
    changes = changed_config(replace(record, config=config), directory)
    verification.causes["Config"] = changes
    try:
        run = Run.prepare(config, directory, frame, learners)
        again = run.finish(workers).record
    except ClinvalError as error:
        verification.causes["Data"] = [
            f"The analysis cannot be repeated on this data and config: {problem}" for problem in error.problems
        ]
        if stored.format_version < Provenance.current_version and not changes:
            verification.notes.append(
                f"clinval {stored.versions.get('clinval')} wrote this folder, and checked its data less strictly. If "
                "these are the same data, they are now refused for the reason above, and the stored results may be "
                f"wrong. To settle it, add the line to {CONFIG} in a copy of the folder, and verify that."
            )
        return verification
    verification.versions = again.provenance.versions
    verification.causes["Data"] = [] if changes else list(_changed_data(record, again))
    verification.claims = [*(again.findings.claims or ()), *check_claims(printed, again.findings)]

    comparison = compare(record, replace(again, config=record.config))
    release = stored.versions.get("clinval")
    verification.compared = comparison.numbers
    verification.causes["Methods"] = [
        f"`{key}`: clinval {release} used {before}. clinval {REPLACED_IN} replaced that with {now}, so the figures of "
        "that model cannot be repeated. Run the analysis again, and report the new ones."
        for key, before, now in (
            *replaced_since(stored.format_version, record.config),
            *_replaced_for_these_data(stored.format_version, run.study),
        )
    ]
    verification.causes["Numbers"] = list(_changed_numbers(comparison.differences, verification, directory))
    verification.causes = {name: causes for name, causes in verification.causes.items() if causes or name != "Methods"}
    verification.add_reports(directory)
    if comparison.not_comparable:
        changed = "; ".join(comparison.not_comparable)
        verification.notes.append(f"Not comparable, since clinval {release} made them in another way: {changed}.")
    if record.config.report.templates and record.findings.stability:
        verification.notes.append(
            "The authors' own templates may word the reporting statement, so it was not compared."
        )
    if record.gives_patients_back:
        verification.notes.append(LEAK_WARNING)
    return verification


def _replaced_for_these_data(version: int, study: Study) -> Iterator[Replaced]:
    procedures = (model.procedure.source for model in study.models)
    imputations = (each.imputation for each in procedures if isinstance(each, RegressionProcedure | LearningProcedure))
    if version < 3 and any(imputation.starts_in_turn for imputation in imputations):
        yield Replaced("missing.method", "a random start for columns that explain each other", "draws in turn")


def changed_config(record: Record, directory: Path, earlier: Plan | None = None) -> list[str]:
    """An `earlier` plan speaks for a model's file that is not there."""
    stored = record.provenance
    changes = differences(stored.plan, as_of(stored.format_version, plan_of(record.config, directory, earlier)))
    return [f"{CONFIG} was changed: `{key}` was {old} and is now {new}." for key, (old, new) in changes.items()]


def other_protocol(record: Record, registered: str) -> Iterator[str]:
    if (protocol := record.findings.protocol) is None:
        yield "The analysis was not held to any protocol."
    elif protocol.fingerprint != registered.strip().lower():
        yield f"The analysis was held to another protocol than the registered one, {registered}."


def _changed_numbers(unequal: list[Difference], verification: Verification, directory: Path) -> Iterator[str]:
    stored = verification.record.provenance
    software = ", ".join(
        f"{name} {old} then, {new} now"
        for name, (old, new) in differences(stored.versions, verification.versions).items()
    )
    if not unequal:
        verification.notes += [f"Other software versions gave the same numbers: {software}."] if software else []
        return
    examples = "; ".join(
        f"`{path}` is stored as {shortened(str(old))} but comes out as {shortened(str(new))}"
        for path, old, new in unequal[:SHOWN_DIFFERENCES]
    )
    yield f"{counted(len(unequal), 'value')} did not come out again: {examples}."
    checks_only = all(difference.path.startswith(("claims", "protocol")) for difference in unequal)
    if checks_only and file_hash(directory / CONFIG) != stored.files.get(CONFIG):
        yield f"{CONFIG} was changed, in its `claims` or `protocol`."
    elif verification.reproduced and software:
        yield f"The likely cause is the software versions: {software}."
        yield from _learners_to_install(stored.versions, verification.versions)
    elif verification.reproduced:
        yield f"Nothing else differs, so {RESULTS} may have been edited along with its recorded hash."


def _learners_to_install(then: dict[str, str], now: dict[str, str]) -> Iterator[str]:
    """A learner's random draws change from one version of its library to the next."""
    for module, package in OPTIONAL.items():
        if module in then and then[module] != now.get(module):
            yield f"To grow the same learner again, install {package}=={then[module]}, and verify once more."


def _with_data(config: Config, directory: Path, given: Sequence[str], has_frame: bool) -> Config:
    names = [file.name for file in config.external]
    paths = {
        (name if name in names else None): Path(path if name in names else text)
        for text in given
        for name, _, path in [text.partition("=")]
    }
    beside = [path.parent for path in paths.values()]

    def located(file: DataFile, name: str | None) -> DataFile:
        stored = PurePosixPath(file.path or "")
        from_here = [Path(stored), Path(*(part for part in stored.parts if part != ".."))]
        nearby = [place / stored.name for place in (*beside, directory, directory.parent, Path())]
        guesses = [directory / stored, *nearby, *from_here]
        path = next((path for path in ([paths[name]] if name in paths else guesses) if path.is_file()), None)
        if path is None:
            option = f"--data {name + '=' if name else ''}FILE"
            raise ClinvalError(
                f"The data `{paths.get(name) or stored.name or file.name}` cannot be found. Name it with `{option}`, "
                "or use `--without-data`."
            )
        # How the first file had to be read says nothing of the same table in another format.
        other = (
            dict.fromkeys((*FORMAT_OPTIONS, "decimal")) | {"skip_rows": ()}
            if path.suffix.lower() != stored.suffix.lower()
            else {}
        )
        return copy.replace(file, path=str(path.absolute()), **other)

    return copy.replace(
        config,
        dataset=config.dataset if has_frame else located(config.dataset, None),
        external=tuple(file if file.rows else located(file, file.name) for file in config.external),
        report=copy.replace(config.report, templates=None),
    )


def changed_files(record: Record, directory: Path, notes: list[str]) -> Iterator[str]:
    written = written_files(record.provenance, directory)
    if fingerprint(record.provenance.plan) != record.provenance.config_sha256:
        yield "provenance.json was edited: its settings do not give their recorded hash."
    if others := [name for name in other_files(directory) if name not in REPORTS]:
        notes.append(f"Not written by clinval, and not checked: {', '.join(others[:8])}.")
    for name in sorted({*written, *REPORTS, RESULTS} - {CONFIG, CHECKLIST}):  # the checklist is there to be filled in
        now = file_hash(directory / name)
        if now is None and name in written:
            notes.append(f"{name} is no longer in the folder.")
        elif now != written.get(name):
            yield (
                f"{name} was edited after clinval wrote it."
                if name == RESULTS
                else f"{name} is not the file that clinval last wrote here."
            )


def _changed_data(record: Record, again: Record) -> Iterator[str]:
    old, new = ({run.findings.sample.name: run.provenance.data} | run.provenance.external for run in (record, again))
    for name in dict.fromkeys([*old, *new]):
        if name not in old or name not in new:
            yield f"provenance.json and {CONFIG} disagree on whether `{name}` is among the data."
        elif old[name].sha256 != new[name].sha256 and not _only_lost_columns(old[name], new[name]):
            columns = quoted(differences(check_digits(old[name].columns), new[name].columns), 20)
            before = old[name].rows
            now = new[name].rows
            rows = (
                f" It has {now:,} rows, {'as before' if before == now else f'where it had {before:,}'}."
                if before and now
                else ""
            )
            yield f"The data `{name}` differs, in {columns or 'one of its columns'}.{rows}"


def _only_lost_columns(old: Source, new: Source) -> bool:
    """Version 1 also read the predictors that a model had dropped, and stored each column's whole hash."""
    kept = {name: digest for name, digest in old.columns.items() if name in new.columns}
    return kept != old.columns and table_hash(kept) == new.sha256
