"""What the report's templates may ask of a study that has no data yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clinval.config.schema import Config, ModelSettings
from clinval.errors import listing
from clinval.report.context import Context
from clinval.report.names import Names
from clinval.report.prose import FUTURE
from clinval.storage.plan import PlanFile, PlannedModel
from clinval.storage.record import Source


@dataclass(frozen=True)
class LearnerOutline:
    settings: dict[str, Any]
    """Those that are fixed."""
    tuned: dict[str, tuple[int, ...]]


@dataclass(frozen=True)
class ModelOutline:
    kind: str
    terms: tuple[str, ...]
    """The predictors, as a sentence names them."""
    is_stratified: bool
    learner: LearnerOutline
    offsets: tuple[str, ...] = ()
    imputes: bool = False


@dataclass(frozen=True)
class ComparedOutline:
    model: ModelOutline | None


@dataclass(frozen=True)
class SampleOutline:
    name: str
    levels: tuple[str, ...]
    coding: dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Outline:
    """The part of the findings that the config settles, under the findings' names. A template that asks for more
    fails, and so cannot put a made-up result into a plan."""

    sample: SampleOutline
    model: ModelOutline | None
    comparison: dict[str, ComparedOutline]
    external: tuple[str, ...]
    bootstrap: bool
    selection: bool
    centres: bool


class PlanContext(Context):
    def __init__(self, plan: PlanFile, config: Config, folder: Path) -> None:
        self.plan = plan
        self.config = config
        self.main = plan.models["model"]
        self.versions = plan.versions
        columns = [name for model in plan.models.values() for name in model.predictors]
        self.names = Names(config, _unread(columns))
        self.findings = self._outline()  # type: ignore[assignment]
        self.is_risk = config.outcome.type != "continuous"
        self.is_weighted = bool(config.dataset.weights or config.outcome.prevalence)
        self.has_points = self.main.has_points
        self._load_prose(folder, FUTURE)

    def _outline(self) -> Outline:
        config = self.config
        outcome = self.plan.outcome
        main, *others = map(self._model, config.models.values(), self.plan.models.values(), strict=True)
        return Outline(
            sample=SampleOutline(config.dataset.name or "", outcome.levels, {"event": (outcome.headline or "",)}),
            model=main,
            comparison=dict(zip(config.compare, map(ComparedOutline, others), strict=True)),
            external=tuple(file.name or "" for file in config.external),
            bootstrap=not config.model.is_given,
            selection=bool({"backward", "mfp", "lasso", "elastic_net"}.intersection(config.model.steps)),
            centres=bool(config.dataset.centre),
        )

    def _model(self, settings: ModelSettings, model: PlannedModel) -> ModelOutline | None:
        if model.kind is None:
            return None
        fixed = settings.settings.model_dump(exclude_none=True) if settings.settings else {}
        return ModelOutline(
            model.kind, self.predictors_of(model), model.is_stratified, LearnerOutline(fixed, model.tuned)
        )

    def _distinction(self) -> str | None:
        return "Updated model" if self.config.model.update else "Score" if self.has_points else None

    def predictors_of(self, model: PlannedModel) -> tuple[str, ...]:
        others = ["every other variable in the data" if model.predictors else "every variable in the data"]
        return (*map(self.names.in_prose, model.predictors), *others * model.has_dot)

    def predictors_in_prose(self, model: Any) -> str:
        """All of them, since a plan commits to them."""
        return listing(model.terms)

    @property
    def other_data(self) -> str:
        splits = [bool(file.rows) for file in self.config.external]
        return "held-out data" if splits and all(splits) else "validation data" if any(splits) else "external data"

    @property
    def is_older(self) -> bool:
        return False

    @property
    def fits_any(self) -> bool:
        return not all(model.is_given for model in self.config.models.values())

    @property
    def gives_predictions(self) -> bool:
        return self.main.gives_predictions

    @property
    def has_curve(self) -> bool:
        return self.main.gives_predictions

    @property
    def has_splines(self) -> bool:
        return self.main.has_splines

    @property
    def is_stratified(self) -> bool:
        return self.main.is_stratified


def _unread(columns: Sequence[str]) -> Source:
    """A file that has these columns, and no labels of its own."""
    return Source(
        file=None,
        reading=(),
        rows=None,
        skipped={},
        sha256="",
        columns=dict.fromkeys(columns, ""),
        labels={},
        units={},
        dialect={},
        headers={},
        positions={},
    )
