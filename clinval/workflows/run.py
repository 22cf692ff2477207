"""A whole run: prepare, analyse, check against the protocol and the claims, and record."""

import platform
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from clinval.config.schema import Config
from clinval.errors import Problems, located
from clinval.report.context import Context
from clinval.report.writers.files import check_presentation
from clinval.resampling.workers import Workers
from clinval.storage.model_file import ModelFile
from clinval.storage.record import Provenance, Record
from clinval.study.pipeline import analyse
from clinval.study.prepare import Study, prepare
from clinval.version import __version__
from clinval.workflows.claims import Printed, check_claims, read_claims
from clinval.workflows.lock import Lock, compare_with_lock, read_lock
from clinval.workflows.plan import Plan, fingerprint, plan_of
from clinval.workflows.r_script import not_exact_in_r

LIBRARIES = ("numpy", "scipy", "pandas", "numba", "statsmodels", "lifelines")


@cache
def versions() -> dict[str, str]:
    return {"clinval": __version__, "Python": platform.python_version(), **{name: version(name) for name in LIBRARIES}}


@dataclass(frozen=True)
class Run:
    """A run that has passed every check that can be made before fitting."""

    study: Study
    folder: Path
    plan: Plan
    lock: Lock | None
    claims: list[Printed]
    seconds: float

    @classmethod
    def prepare(cls, config: Config, folder: Path, frame: Any = None) -> "Run":
        started, problems, lock = time.perf_counter(), Problems(), None
        with problems.collect():
            study = prepare(config, folder, frame)
        with problems.collect(), located("`protocol.lock`"):
            lock = read_lock(folder / config.protocol.lock) if config.protocol else None
        with problems.collect():
            claims = read_claims(config.claims)
        with problems.collect():
            check_presentation(config, folder)
        problems.refuse_any()
        return cls(study, folder, plan_of(study.config, folder), lock, claims, time.perf_counter() - started)

    def finish(self, workers: Workers) -> tuple[Record, dict[str, Any]]:
        """The record, and the per-patient results that it never holds."""
        started, study, config = time.perf_counter(), self.study, self.study.config
        findings, models, patients, study = analyse(study, workers)
        if self.lock and config.protocol:
            protocol, warnings = compare_with_lock(self.lock, self.plan, config.protocol.reasons)
            findings = findings.replace(protocol=protocol, warnings=(*findings.warnings, *warnings))
        findings = findings.replace(claims=tuple(check_claims(self.claims, findings)) or None)
        sources = {data.name: data.source for data in (study.data, *study.external)}
        if config.report.min_cell:  # the number of rows, less those analysed, could be a small count
            sources = {
                name: source.replace(rows=None, skipped=dict.fromkeys(source.skipped))
                for name, source in sources.items()
            }
        files = [ModelFile.read(self.folder / own.file) if own.file else None for own in config.models.values()]
        provenance = Provenance(
            format_version=Provenance.current_version,
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            versions=versions(),
            plan=self.plan,
            config_sha256=fingerprint(self.plan),
            data=sources[study.data.name],
            external={data.name: sources[data.name] for data in study.external},
            not_exact_in_r=not_exact_in_r(config, findings, any(file and file.holds_steps for file in files)),
            seconds={"preparation": round(self.seconds, 3), "analysis": round(time.perf_counter() - started, 3)},
            files={},
        )
        main, *others = (
            file if file and not file.holds_steps else model.stored() for file, model in zip(files, models, strict=True)
        )
        compared = {name: own for name, own in zip(config.compare, others, strict=True) if own}
        record = Record(config, findings, main, provenance, self.lock.to_yaml() if self.lock else None, compared)
        if findings.stability:
            stability = findings.stability.replace(statement=Context(record, self.folder).text("statement"))
            record = replace(record, findings=findings.replace(stability=stability))
        return record, patients
