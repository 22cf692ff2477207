"""A whole run: prepare, analyse, check against the protocol and the claims, and record."""

import platform
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from importlib import import_module
from importlib.metadata import version
from operator import call
from pathlib import Path
from typing import Any, NamedTuple

from clinval.config.loading import variant_config
from clinval.config.schema import Config
from clinval.disclosure.gate import Gate
from clinval.errors import Problems, located
from clinval.procedures.confirmation import Confirm
from clinval.procedures.final_model import FinalModel
from clinval.procedures.learners import learner_of
from clinval.report.context import Context
from clinval.report.writers.files import check_presentation
from clinval.resampling.workers import Workers
from clinval.storage.findings import BriefVariant
from clinval.storage.model_file import ModelFile
from clinval.storage.record import Provenance, Record
from clinval.study.pipeline import Analysis, analyse
from clinval.study.prepare import Study, prepare
from clinval.study.sensitivity import analyse_variants, released
from clinval.study.specification import Specification
from clinval.version import __version__
from clinval.workflows.analysis_plan import Plan, fingerprint, plan_of
from clinval.workflows.claims import Printed, check_claims, read_claims
from clinval.workflows.first_run import compiling_ahead
from clinval.workflows.lock import Lock, compare_with_lock, read_lock
from clinval.workflows.r_script import not_exact_in_r
from clinval.workflows.releases import as_meant_in

LIBRARIES = ("numpy", "scipy", "pandas", "numba", "statsmodels", "lifelines")
# The package of each, by its module. XGBoost is distributed under several names, so only its module knows its version.
OPTIONAL = {"xgboost": "xgboost" if sys.platform == "darwin" else "xgboost-cpu", "sklearn": "scikit-learn"}


@cache
def _version(library: str) -> str:
    return str(import_module(library).__version__) if library in OPTIONAL else version(library)


def versions(config: Config | None = None) -> dict[str, str]:
    configs = [config, *(variant_config(config, name) for name in config.sensitivity)] if config else []
    used = {learner_of(model, None).library for each in configs for model in each.models.values() if model.learner}
    libraries = {name: _version(name) for name in (*LIBRARIES, *OPTIONAL) if name in LIBRARIES or name in used}
    return {"clinval": __version__, "Python": platform.python_version(), **libraries}


def _check_nomogram(model: Specification) -> None:
    from clinval.report.nomogram import check_nomogram

    with located("`report.nomogram`"):
        check_nomogram(model.procedure.patients.design, model.procedure.needed, model.learner.has_one_predictor)


class Finished(NamedTuple):
    record: Record
    patients: dict[str, Any]
    models: dict[str | None, FinalModel]
    """The main one under None. The record holds neither the per-patient results nor a fitted learner."""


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
    def prepare(cls, config: Config, folder: Path, frame: Any = None, learners: Mapping[str, Any] | None = None) -> Run:
        started = time.perf_counter()
        problems = Problems()
        lock = None
        with problems.collect(), located("`protocol.lock`"):
            lock = read_lock(folder / config.protocol.lock) if config.protocol else None
        config = as_meant_in(lock.format_version, config) if lock else config
        with problems.collect():
            study = prepare(config, folder, frame, learners or {})
        with problems.collect():
            claims = read_claims(config.claims)
        with problems.collect():
            check_presentation(config, folder)
        problems.refuse_any()
        if config.report.nomogram:
            _check_nomogram(study.models[0])
        return cls(study, folder, plan_of(study.config, folder), lock, claims, time.perf_counter() - started)

    def finish(self, workers: Workers, confirm: Confirm = call) -> Finished:
        started = time.perf_counter()
        config = self.study.config
        with compiling_ahead(workers.jobs, has_follow_up=config.outcome.time is not None):
            main = analyse(self.study, workers, confirm)
        records = {}
        variants = analyse_variants(self.study, workers)
        for name, variant in variants.items():
            if isinstance(variant, Analysis):
                records[name] = self._record(variant, started)
                variants[name] = variant._replace(findings=records[name].findings)
        sensitivity = released(main, variants)
        findings = main.findings.replace(sensitivity=sensitivity or None)
        if self.lock and config.protocol:
            protocol, warnings = compare_with_lock(self.lock, self.plan, config)
            findings = findings.replace(protocol=protocol, warnings=(*findings.warnings, *warnings))
        briefs = {name: variant for name, variant in sensitivity.items() if isinstance(variant, BriefVariant)}
        cautions = [f"Sensitivity analysis “{name}”: {brief.reason}." for name, brief in briefs.items()]
        findings = findings.replace(warnings=(*findings.warnings, *cautions))
        findings = findings.replace(claims=tuple(check_claims(self.claims, findings)) or None)
        record = replace(
            self._record(main._replace(findings=findings), started),
            lock=self.lock.to_yaml() if self.lock else None,
            variants={name: record for name, record in records.items() if name not in briefs},
        )
        return Finished(record, main.patients, dict(zip([None, *config.compare], main.models, strict=True)))

    def _record(self, analysis: Analysis, started: float) -> Record:
        findings, models, _, study = analysis
        config = study.config
        gate = Gate.of(config)
        files = [
            ModelFile.read(self.folder / settings.file) if settings.file and settings.is_given else None
            for settings in config.models.values()
        ]
        provenance = Provenance(
            format_version=Provenance.current_version,
            date=datetime.now(UTC).isoformat(timespec="seconds"),
            versions=versions(config),
            plan=self.plan,
            config_sha256=fingerprint(self.plan),
            data=gate.source(study.data.source),
            external={data.name: gate.source(data.source) for data in study.external},
            not_exact_in_r=not_exact_in_r(config, findings, any(file and file.holds_steps for file in files)),
            seconds={"preparation": round(self.seconds, 3), "analysis": round(time.perf_counter() - started, 3)},
            files={},
        )
        main, *others = map(gate.model_file, models, files, strict=True)
        record = Record(
            config,
            findings,
            main,
            provenance,
            compared={name: file for name, file in zip(config.compare, others, strict=True) if file},
            hides_steps=any(model.rule.hides_steps for model in models),
            originals={model.key: model.original for model in study.models if model.original},
        )
        if findings.stability is None:
            return record
        stability = findings.stability.replace(statement=Context(record, self.folder).text("statement"))
        return replace(record, findings=findings.replace(stability=stability))
