"""clinval run"""

from functools import partial
from operator import call
from pathlib import Path

from clinval.cli.tables import csv_bytes, refuse_overwriting
from clinval.cli.terminal import say, say_table, tell
from clinval.config.loading import load_config, read_formats
from clinval.config.schema import Config
from clinval.errors import ClinvalError, located
from clinval.procedures.confirmation import Check
from clinval.report.context import Context
from clinval.report.sections.checks import claimed_figure
from clinval.report.sections.summary import key_figures
from clinval.report.writers.files import makeable, warm_up
from clinval.resampling.workers import open_workers
from clinval.workflows.folder import check_writable, write_file, write_run
from clinval.workflows.progress import progress_display
from clinval.workflows.renderer import renderer
from clinval.workflows.run import Run


def run(
    config_path: Path,
    out: Path | None,
    formats: str | None,
    jobs: int | None,
    patients_path: Path | None,
    scheduler: str | None,
    model_path: Path | None,
) -> int:
    config = load_config(config_path)
    folder = config_path.parent
    directory = out or Path("reports", config_path.stem)
    check_writable(directory)
    inputs = [folder / file.path for file in (config.dataset, *config.external) if file.path]
    if model_path:
        _check_saving(config, model_path, directory, [config_path, *inputs])
    if patients_path:
        refuse_overwriting(patients_path, [config_path, *inputs])
        if patients_path.resolve().is_relative_to(directory.resolve()):
            tell("warning", [f"{patients_path} will hold patient rows. Take it out before you share {directory}."])
    wanted = config.report.formats if formats is None else read_formats(formats)
    # The libraries confirm the fit while the report is made, unless another file is to be written before that.
    checks: list[Check] = []
    may_wait = bool(wanted) and jobs != 1 and not (model_path or patients_path)
    with renderer(wanted, jobs) as start:
        wait_for_formats = start(partial(makeable, wanted))
        start(partial(warm_up, wanted))
        prepared = Run.prepare(config, folder)
        possible, no_pdf = wait_for_formats()
        tell("warning", no_pdf.problems if no_pdf else ())
        with progress_display(lines_in_a_log=True) as progress, open_workers(jobs, scheduler, progress) as workers:
            record, patients, models = prepared.finish(workers, checks.append if may_wait else call)
        if model_path:
            write_file(model_path, models[None].saved())
        del prepared, models
        if patients_path:
            write_file(patients_path, csv_bytes(patients))
        keep = ["report.pdf"] if no_pdf else []
        notes = write_run(record, folder, directory, possible, keep=keep, start=start, checks=checks)

    _summarise(r := Context(record, folder))
    tell("warning", [*record.findings.warnings, *notes])
    held = _checks(r)
    say(f"\nWrote {directory}: {', '.join(['results.json', *(f'report.{extension}' for extension in possible)])}")
    unknown = [f"`claims`: `{c.path}`: {c.reason}" for c in record.findings.claims or () if c.verdict == "unknown"]
    if no_pdf or unknown:
        raise ClinvalError(*(no_pdf.problems if no_pdf else ()), *unknown)
    return 0 if held else 1


def _check_saving(config: Config, path: Path, directory: Path, inputs: list[Path]) -> None:
    with located("`--save-model`"):
        if not config.model.learner:
            raise ClinvalError("it saves a learner that is the main model. Any other model is whole in model.json.")
        if path.resolve().is_relative_to(directory.resolve()):
            raise ClinvalError(f"a fitted learner can hold patients' values, so it cannot go into {directory}.")
        refuse_overwriting(path, inputs)


def _summarise(r: Context) -> None:
    sample = r.findings.sample
    events = (
        f"; {r.style.count(sample.events)} with the event ({r.config.outcome.column} = {', '.join(coded)})"
        if (coded := sample.coding.get("event"))
        else ""
    )
    say(f"{r.size(sample)} analysed, of {r.style.count(sample.rows_read)} rows{events}")
    if r.findings.model:
        say(f"Model: {r.learner.title}, ~ {r.findings.model.formula}")
    for table in key_figures(r):
        say(f"\n{table.caption}: {table.header[1].lower().replace(' ci', ' CI')}")
        say_table([row.cells for row in table.rows])
    if comparisons := r.text("results.comparisons"):
        say(f"\n{comparisons}")


def _checks(r: Context) -> bool:
    """Print the protocol's deviations and the claims, and say whether the claims held."""
    findings = r.findings
    if protocol := findings.protocol:
        say(f"\nProtocol {protocol.fingerprint}: {'deviations' if protocol.deviations else 'no deviations'}")
        for deviation in protocol.deviations:
            reason = deviation.reason or "none given"
            say(f"  {deviation.key}: planned {deviation.planned}; done {deviation.done}; reason: {reason}")
    if findings.claims:
        say("\nClaims")
        say_table(
            [
                [
                    claimed_figure(r, c),
                    f"printed {c.claimed}",
                    "" if c.found is None else f"found {c.found:.6g}",
                    c.verdict,
                ]
                for c in findings.claims
            ]
        )
    return all(claim.verdict != "differs" for claim in findings.claims or ())
