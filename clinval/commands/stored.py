"""The commands that work on what a run stored, or on a plan: render, verify, predict and lock."""

import sys
from collections.abc import Sequence
from pathlib import Path

from clinval.commands.terminal import say, tell
from clinval.config.loading import load_claims, load_config, read_formats
from clinval.config.schema import DataFile
from clinval.errors import ClinvalError
from clinval.folder import LOCK, write_file


def render(directory: Path, config: Path | None, formats: str | None) -> int:
    from clinval.rendering import render_run

    notes, problem = render_run(directory, config, None if formats is None else read_formats(formats))
    tell("warning", notes)
    if problem:
        raise problem
    say(f"Wrote the report in {directory}")
    return 0


def verify(
    directory: Path,
    data: Sequence[str],
    record: Path | None,
    claims: Path | None,
    fingerprint: str | None,
    jobs: int | None,
    scheduler: str | None,
) -> int:
    from clinval.commands.tables import refuse_overwriting
    from clinval.progress import progress_display
    from clinval.report.pages import pdf_engine, standalone_page
    from clinval.validation.workers import open_workers
    from clinval.verification import verify_run

    if record:
        if record.suffix.lower() not in (".pdf", ".html") or record.resolve().is_relative_to(directory.resolve()):
            raise ClinvalError("`--record` takes a .pdf or .html file outside the folder that is checked.")
        refuse_overwriting(record, [])
        if record.suffix.lower() == ".pdf":
            pdf_engine()
    with progress_display(lines_in_a_log=True) as progress, open_workers(jobs, scheduler, progress) as workers:
        found = verify_run(
            directory, data, workers, claims=load_claims(claims) if claims else {}, registered=fingerprint
        )
    say(found.verdict)
    for name, lines in found.results():
        for line in lines:
            say(f"- {name}: {line}")
    for note in found.notes:
        say(note)
    if record:
        write_file(
            record, standalone_page(found.document(), found.record.config.report.paper, record.suffix.lower() == ".pdf")
        )
    return 0 if found.passed else 1


def predict(model_path: Path, data: Path, out: Path | None, file: DataFile) -> int:
    from clinval.analysis.prediction import predict_table
    from clinval.commands.tables import csv_bytes, refuse_overwriting
    from clinval.data.readers import read_table
    from clinval.development.model import load_model

    if out:
        refuse_overwriting(out, [model_path, data])
    model = load_model(model_path)
    columns, warnings = predict_table(model, read_table(data, file, [p.name for p in model.needed]), file)
    tell("warning", warnings)
    if out:
        write_file(out, csv_bytes(columns))
    else:
        sys.stdout.buffer.write(csv_bytes(columns))
    return 0


def lock(config_path: Path, out: Path | None) -> int:
    from clinval.reproduce.protocol import make_lock

    config = load_config(config_path)
    locked = make_lock(config, config_path.parent)
    target, content = (
        out or config_path.parent / (config.protocol.lock if config.protocol else LOCK),
        locked.to_yaml().encode(),
    )
    if target.exists() and (target.is_dir() or target.read_bytes() != content):
        raise ClinvalError(
            f"{target} exists already and does not hold this plan. A lock is never overwritten: name another with "
            "`--out`."
        )
    write_file(target, content)
    say(f"Wrote {target}. Cite this SHA-256 fingerprint in the registration:\n{locked.fingerprint}")
    return 0
