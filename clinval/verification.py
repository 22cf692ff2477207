"""Repeats a stored analysis, compares every number, and names the cause of any difference."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Any

from clinval.analysis.plan import differences, plan_of
from clinval.config.schema import Config, DataFile
from clinval.errors import ClinvalError, counted, quoted
from clinval.folder import CONFIG, REPORTS, RESULTS, file_hash, other_files, read_run, written_files
from clinval.report import blocks
from clinval.results.record import Record, Source
from clinval.running import Run, versions
from clinval.validation.workers import Workers

# Far wider than the rounding of another processor or BLAS, and far narrower than any printed digit.
RELATIVE, ABSOLUTE = 1e-6, 1e-8
WORDS = ("statement", "warnings", "reason", "shades", "format_version")
SHOWN_DIFFERENCES = 5


@dataclass
class Verification:
    record: Record
    causes: dict[str, list[str]] = field(default_factory=dict)
    """What is wrong, for each thing that was checked."""
    notes: list[str] = field(default_factory=list)
    compared: int = 0

    @property
    def passed(self) -> bool:
        return not any(self.causes.values())

    @property
    def verdict(self) -> str:
        if self.passed:
            return (
                f"Verified: all {self.compared:,} numbers came out again, within a relative {RELATIVE:g} or an "
                f"absolute {ABSOLUTE:g}."
            )
        return "Not verified."

    def document(self) -> blocks.Document:
        provenance, title = self.record.provenance, self.record.config.title or self.record.findings.sample.name
        checked = [
            blocks.Row([name, " ".join(causes).replace("`", "") or "No difference"])
            for name, causes in self.causes.items()
        ]
        facts = {
            f"SHA-256 of {RESULTS}, as written": provenance.files.get(RESULTS, ""),
            "SHA-256 of the data, as analysed": provenance.data.sha256,
            "SHA-256 of the settings": provenance.config_sha256,
            f"Analysed on {provenance.date[:10]} with": _named(provenance.versions),
            f"Checked on {datetime.now(UTC):%Y-%m-%d} with": _named(versions()),
        }
        content: list[blocks.Block] = [
            blocks.Heading(self.verdict),
            blocks.Table(
                "provenance", "What was checked.", ["Check", "Result"], checked, " ".join(self.notes), text_columns=2
            ),
            blocks.Table(
                "provenance",
                "What identifies the analysis.",
                ["Item", "Value"],
                list(map(blocks.Row, facts.items())),
                text_columns=2,
            ),
        ]
        return blocks.Document(title, "Verification record", (), f"Verification record: {title}", content)


def _named(found: dict[str, str]) -> str:
    return ", ".join(f"{name} {number}" for name, number in found.items())


def verify_run(directory: Path, data: Sequence[str], workers: Workers, frame: Any = None) -> Verification:
    """Each of `data` is a path, or NAME=path for an external data set. Nothing in the directory is changed."""
    record = read_run(directory)
    stored, found = record.provenance, Verification(record)
    config = _with_data(record.config, directory, data, frame is not None)
    found.causes["Files"] = list(_changed_files(record, directory, found.notes))
    changes = differences(stored.plan, plan_of(config, directory))
    found.causes["Config"] = [
        f"{CONFIG} was changed: `{key}` was {old} and is now {new}." for key, (old, new) in changes.items()
    ]
    try:
        run = Run.prepare(config, directory, frame)
    except ClinvalError as error:
        found.causes["Data"] = [
            f"The analysis cannot be repeated on this data and config: {problem}" for problem in error.problems
        ]
        return found
    sources = zip((stored.data, *stored.external.values()), (run.study.data, *run.study.external), strict=False)
    found.causes["Data"] = (
        [] if changes else [cause for old, new in sources for cause in _changed_data(new.name, old, new.source)]
    )

    again = run.finish(workers)[0]
    pairs = list(_pairs(_numbers(record), _numbers(again), ""))
    unequal = [(path, old, new) for path, old, new in pairs if not _equal(old, new)]
    found.compared = sum(isinstance(old, int | float) for _, old, _ in pairs)
    software = ", ".join(
        f"{name} {old} then, {new} now" for name, (old, new) in differences(stored.versions, versions()).items()
    )
    unexplained = found.passed
    found.causes["Numbers"] = []
    if unequal:
        unequal.sort(key=lambda entry: not entry[0].endswith("estimate"))
        examples = "; ".join(
            f"`{path}` is stored as {old} but comes out as {new}" for path, old, new in unequal[:SHOWN_DIFFERENCES]
        )
        found.causes["Numbers"].append(f"{counted(len(unequal), 'value')} did not come out again: {examples}.")
        checks_only = all(path.startswith(("claims", "protocol")) for path, _, _ in unequal)
        if checks_only and file_hash(directory / CONFIG) != stored.files.get(CONFIG):
            found.causes["Config"].append(f"{CONFIG} was changed, in its `claims` or `protocol`.")
        elif unexplained and software:
            found.causes["Numbers"].append(f"The likely cause is the software versions: {software}.")
        elif unexplained:
            found.causes["Numbers"].append(
                f"Nothing else differs, so {RESULTS} may have been edited along with its recorded hash."
            )
    elif software:
        found.notes.append(f"Other software versions gave the same numbers: {software}.")
    return found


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
                f"The data `{paths.get(name) or stored.name or file.name}` cannot be found. Name it with `{option}`."
            )
        # How the first file had to be read says nothing of the same table in another format.
        other = (
            dict.fromkeys(("sheet", "separator", "decimal", "encoding"))
            if path.suffix.lower() != stored.suffix.lower()
            else {}
        )
        return file.model_copy(update={"path": str(path.absolute()), **other})

    return config.model_copy(
        update={
            "dataset": config.dataset if has_frame else located(config.dataset, None),
            "external": tuple(located(file, file.name) for file in config.external),
            "report": config.report.model_copy(update={"templates": None}),
        }
    )


def _changed_files(record: Record, directory: Path, notes: list[str]) -> Iterator[str]:
    written = written_files(record.provenance, directory)
    if others := [name for name in other_files(directory) if name not in REPORTS]:
        notes.append(f"Not written by clinval, and not checked: {', '.join(others[:8])}.")
    for name in sorted({*written, *REPORTS} - {CONFIG}):
        now = file_hash(directory / name)
        if now is None and name in written:
            notes.append(f"{name} is no longer in the folder.")
        elif now != written.get(name):
            yield (
                f"{name} was edited after clinval wrote it."
                if name == RESULTS
                else f"{name} is not the file that clinval last wrote here."
            )


def _changed_data(name: str, old: Source, new: Source) -> Iterator[str]:
    if old.sha256 != new.sha256:
        columns = quoted(differences(old.columns, new.columns), 20)
        rows = f"has {new.rows:,} rows" + (
            "" if old.rows is None else ", as before" if old.rows == new.rows else f", where it had {old.rows:,}"
        )
        yield f"The data `{name}` differs, in {columns}. It {rows}."


def _numbers(record: Record) -> dict[str, Any]:
    return record.findings.content() | {"model.json": record.model and record.model.content()}


def _pairs(old: Any, new: Any, path: str) -> Iterator[tuple[str, Any, Any]]:
    """Each stored value beside its new one. What a later release adds is no difference."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in (key for key in old if key not in WORDS):
            yield from _pairs(old[key], new.get(key), f"{path}.{key}".lstrip("."))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from _pairs(*pair, f"{path}.{index}")
    else:
        old, new = (f"{len(side)} values" if isinstance(side, list | dict) else side for side in (old, new))
        yield path, old, new


def _equal(old: Any, new: Any) -> bool:
    if isinstance(old, int | float) and isinstance(new, int | float):
        return math.isclose(old, new, rel_tol=RELATIVE, abs_tol=ABSOLUTE)
    return bool(old == new)
