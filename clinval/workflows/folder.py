"""Writes a run's folder without ever losing what was there, and reads it back."""

import copy
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path

from filelock import SoftFileLock, Timeout

from clinval.config.loading import config_content, load_config, model_sections
from clinval.config.schema import Config
from clinval.config.yaml_io import yaml_text
from clinval.data.responses import implied_type
from clinval.errors import ClinvalError, quoted
from clinval.interrupts import stoppable, uninterrupted
from clinval.procedures.confirmation import Check
from clinval.report.writers.files import report_files
from clinval.report.writers.quotable import quotable_files
from clinval.storage.findings import Findings
from clinval.storage.model_file import ModelFile
from clinval.storage.record import MODEL, Provenance, Record, Rendering, model_names
from clinval.study.checks.settings import settle
from clinval.workflows.analysis_plan import digest, model_digest
from clinval.workflows.releases import as_meant_in
from clinval.workflows.renderer import Start, here
from clinval.workflows.renderings import REPORTS, renderings_after

RESULTS = "results.json"
CONFIG = "config.yaml"
PROVENANCE = "provenance.json"
LOCK = "protocol.lock.yaml"
SCRIPT = "replicate.R"
UNFINISHED = "unfinished"
WRITING = ".clinval.lock"
LOCK_SECONDS = 120
LEAK_WARNING = (
    "An earlier release wrote this folder, with a baseline hazard from which patients can be rebuilt. Run the "
    "analysis again, and replace every copy of its model and results files that was shared."
)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ClinvalError(f"{error.filename2 or path} cannot be written: {error.strerror}.") from None


@contextmanager
def _staging(parent: Path) -> Iterator[Path]:
    """Not from `tempfile`, which on Windows retries for hours in a folder that is denied, and leaves what is moved
    out of its folders readable by their owner alone."""
    folder = parent / f".clinval-{secrets.token_hex(8)}"
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """One writer at a time. A soft lock leaves no file behind, and also holds on a network drive."""
    lock = SoftFileLock(directory.absolute() / WRITING, timeout=LOCK_SECONDS, is_singleton=True)
    with writing(directory):
        directory.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise ClinvalError(
                f"Another clinval is writing to {directory}. If none is, delete {lock.lock_file}."
            ) from None
    try:
        yield
    finally:
        lock.release()


def check_can_write(directory: Path) -> None:
    existing = next(filter(os.path.lexists, (directory.absolute(), *directory.absolute().parents)), None)
    if existing is None:
        raise ClinvalError(f"{directory} cannot be written: there is no such drive.")
    with writing(directory), _staging(existing):
        pass


def check_writable(directory: Path) -> None:
    """Refuse a folder that cannot take a run, before the run."""
    check_can_write(directory)
    foreign = [name for name in (RESULTS, MODEL, CONFIG) if (directory / name).exists()]
    # Another run may be in the middle of writing its first files.
    if foreign and not (directory / WRITING).exists() and not (directory / PROVENANCE).exists():
        raise ClinvalError(f"{directory} holds {quoted(foreign)}, which clinval did not write. Choose another folder.")


def write_file(path: Path, content: bytes) -> None:
    """The file is whole or absent."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with _staging(path.parent) as staging:
            Path(staging, path.name).write_bytes(content)
            Path(staging, path.name).replace(path)


def path_from(directory: Path, target: Path) -> str:
    """A relative path. One that would spell out this machine's folders from the top starts at the working
    directory instead, or is the bare name; `verify` tries both."""
    target = target.resolve()
    start = next((start for start in (directory.resolve(), Path.cwd()) if start.parts[:2] == target.parts[:2]), None)
    return Path(os.path.relpath(target, start)).as_posix() if start else target.name


def _config_file(record: Record, folder: Path, directory: Path) -> tuple[bytes, str | None]:
    """The resolved config with its paths starting at the directory, and the path to the data."""
    content = config_content(record.config)
    for section, key in (
        *((file, "path") for file in (content["dataset"], *content.get("external", []))),
        (content["report"], "templates"),
    ):
        if key in section:
            section[key] = path_from(directory, folder / Path(section[key]).expanduser())
    # A given file is copied into the folder. That of an updated model is there as the model that it is compared with.
    copies = {model_digest(stored): name for name, stored in reversed(record.model_files().items())}
    for (key, model), of_model in zip(record.config.models.items(), model_sections(content), strict=True):
        if model.file:
            copy_name = copies.get(record.provenance.plan[f"{key}.file"])
            of_model["file"] = copy_name or path_from(directory, folder / model.file)
    if record.config.protocol:
        content["protocol"]["lock"] = LOCK
    return yaml_text(content).encode(), content["dataset"].get("path")


def _result_files(record: Record, folder: Path, directory: Path) -> dict[str, bytes]:
    from clinval.workflows.r_script import r_script

    config, data_path = _config_file(record, folder, directory)
    texts = {RESULTS: record.findings.to_json(), LOCK: record.lock}
    texts |= {name: model.to_json() for name, model in record.model_files().items()}
    return {name: text.encode() for name, text in texts.items() if text} | {
        CONFIG: config,
        SCRIPT: r_script(record, data_path),
        **quotable_files(record),
    }


def write_run(
    record: Record,
    folder: Path,
    directory: Path,
    formats: Sequence[str],
    *,
    keep: Sequence[str] = (),
    start: Start = here,
    checks: Sequence[Check] = (),
) -> list[str]:
    """Write the results and their report, and return notes for the user. `folder` is where the config's paths start.

    Nothing in the directory changes until every file has been made, and the `checks` have passed.
    `keep` names earlier files to leave alone.
    """
    check_writable(directory)
    wait_for_report = start(partial(report_files, record, folder, formats))
    files = _result_files(record, folder, directory)
    is_confirmed = False
    try:
        with uninterrupted():  # or Ctrl-C would lose finished results
            for check in checks:
                check()
            is_confirmed = True
        with stoppable():
            report, notes = wait_for_report()
    except (Exception, KeyboardInterrupt) as error:
        if not is_confirmed:
            raise
        earlier = _manifest(directory)
        refuge = directory if earlier.get(RESULTS) in (None, digest(files[RESULTS])) else directory / UNFINISHED
        _commit(record, refuge, _result_files(record, folder, refuge))
        saved = f"The results are saved. To make their report, run: clinval render {refuge}"
        if isinstance(error, KeyboardInterrupt):
            raise KeyboardInterrupt(saved) from None
        causes = error.problems if isinstance(error, ClinvalError) else (f"The report could not be made: {error!r}",)
        raise ClinvalError(*causes, saved) from error
    notes += _commit(record, directory, files | report, keep)
    if record.config.report.hides_counts and (others := other_files(directory)):
        notes.append(
            f"`report.min_cell` does not cover {quoted(others)}, which this run did not write. Take them out before "
            "you share the folder."
        )
    return notes


def write_report(record: Record, folder: Path, directory: Path, formats: Sequence[str]) -> list[str]:
    """Make the report again. The results stay as they are, byte for byte."""
    check_writable(directory)
    with stoppable():
        files, notes = report_files(record, folder, formats)
    files |= quotable_files(record)
    files[CONFIG] = _config_file(record, folder, directory)[0]
    restyled = file_hash(directory / CONFIG) != digest(files[CONFIG])
    outdated = [name for name in REPORTS if restyled and name not in files and (directory / name).exists()]
    notes += [LEAK_WARNING] if record.gives_patients_back else []
    notes += _commit(record, directory, files)
    return notes + [f"{name} was not made again, and keeps its earlier look." for name in outdated]


def _manifest(directory: Path) -> dict[str, str]:
    with suppress(ClinvalError):
        return written_files(Provenance.read(directory / PROVENANCE), directory)
    return {}


def _renderings(directory: Path) -> Sequence[Rendering]:
    with suppress(ClinvalError):
        return Provenance.read(directory / PROVENANCE).renderings or ()
    return ()


def written_files(provenance: Provenance, directory: Path) -> dict[str, str]:
    """The hash of each file that clinval wrote. A name that leads out of the folder is not one of them."""
    inside = directory.resolve()
    return {name: sha for name, sha in provenance.files.items() if (inside / name).resolve().is_relative_to(inside)}


def other_files(directory: Path) -> list[str]:
    present = {path.relative_to(directory).as_posix() for path in directory.rglob("[!.]*") if path.is_file()}
    return sorted(present - {PROVENANCE, *_manifest(directory)})


def file_hash(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() else None


def _commit(record: Record, directory: Path, files: dict[str, bytes], keep: Sequence[str] = ()) -> list[str]:
    with locked(directory):
        try:
            with uninterrupted():
                return _replace_files(record, directory, files, keep)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"{directory} had already been written, and is whole.") from None


def _replace_files(record: Record, directory: Path, files: dict[str, bytes], keep: Sequence[str]) -> list[str]:
    earlier = _manifest(directory)
    hashes = {name: digest(content) for name, content in files.items()}
    notes = []
    same_results = hashes.get(RESULTS, earlier.get(RESULTS)) == earlier.get(RESULTS)
    redrawn = {name.partition("/")[0] for name in files if "/" in name}
    carried = {name: sha for name, sha in earlier.items() if same_results and name.partition("/")[0] not in redrawn}
    provenance = record.provenance.replace(
        files=dict(sorted((carried | hashes).items())),
        renderings=renderings_after(record, _renderings(directory), files, carried),
    )
    files = files | {PROVENANCE: provenance.to_json().encode()}
    with writing(directory):
        with _staging(directory) as staging:
            for number, (name, content) in enumerate(files.items()):
                Path(staging, str(number)).write_bytes(content)
                if (directory / name).is_file():  # a report that is open in Word fails here, before anything changes
                    (directory / name).open("ab").close()
            for number, name in enumerate(files):
                target = directory / name
                if name != PROVENANCE and file_hash(target) not in (None, earlier.get(name), hashes[name]):
                    notes.append(f"{name} had been edited. That version is kept as {_set_aside(target).name}.")
                target.parent.mkdir(exist_ok=True)
                Path(staging, str(number)).replace(target)
        for name in sorted(earlier.keys() - carried.keys() - hashes.keys()):
            if name in keep or file_hash(directory / name) not in (None, earlier[name]):
                notes.append(f"{name} is still there, but shows earlier results.")
            elif (directory / name).exists():
                (directory / name).unlink()
                notes += [f"{name} showed earlier results, and was removed."] if name in REPORTS else []
    return notes


def _set_aside(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-edited-{number}") for number in count(1))
    return path.rename(next(name for name in names if not name.exists()))


def check_is_run(directory: Path) -> None:
    if not (directory / RESULTS).is_file():
        raise ClinvalError(f"{directory} holds no {RESULTS}. Give the folder that `clinval run` wrote.")


def _as_version_1_meant(config: Config) -> Config:
    bootstrap = copy.replace(config.bootstrap, interval=None if config.model.is_given else "rms")
    missing = copy.replace(config.missing, scale=None if config.missing.method == "complete_case" else "measured")
    return copy.replace(config, bootstrap=bootstrap, missing=missing)


def read_run(directory: Path) -> Record:
    """A stored run. Its config's paths start at the directory."""
    check_is_run(directory)
    findings = Findings.read(directory / RESULTS)
    provenance = Provenance.read(directory / PROVENANCE)
    config = load_config(directory / CONFIG)
    model = ModelFile.read(directory / MODEL) if findings.model else None
    files = dict(zip(config.compare, model_names(config)[1:], strict=True))
    others = (name for name, other in (findings.comparison or {}).items() if other.model and name in files)
    compared = {name: ModelFile.read(directory / files[name]) for name in others}
    config = _as_version_1_meant(config) if findings.format_version == 1 else config
    config = as_meant_in(findings.format_version, config)
    return Record(settle(config, implied_type(config) or "binary"), findings, model, provenance, compared=compared)
