"""What every learner provides, and what a regression adds."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from clinval.arrays import EMPTY, Floats, Ints
from clinval.config.rules import Rules
from clinval.config.schema import ModelSettings
from clinval.data.responses.response import Response
from clinval.errors import ClinvalError
from clinval.formula.design import Design, Matrix
from clinval.numerics.likelihood import Fit, Likelihood
from clinval.procedures.fitted import Equation, Original, Rule
from clinval.procedures.problem import DataSets, Problem
from clinval.procedures.supported import OF_ANY_OUTCOME, StudyDesign
from clinval.storage.findings import Cause, Diagnostics
from clinval.storage.model_file import ModelFile

NUDGE = 1e-4


class LibraryFit(NamedTuple):
    coefficients: Floats
    covariance: Floats = EMPTY
    """Empty where the library's would not be the inverse of the information."""
    library: str | None = None


class Naming(NamedTuple):
    """What tells an equation from a model's others, and its ancillary parameters."""

    cause: Cause | None = None
    level: str | None = None
    ancillary: tuple[str, ...] = ()


@dataclass(frozen=True)
class Learner(ABC):
    """One kind of model, with the patients from whom it learns."""

    response: Response
    strata: Ints
    settings: ModelSettings
    at: tuple[float, ...]
    estimator: Any = None
    """One that came from Python."""
    original: Original | None = None

    name: ClassVar[str]
    noun: ClassVar[str]
    outcome_types: ClassVar[tuple[str, ...]]
    designs: ClassVar[frozenset[StudyDesign]] = OF_ANY_OUTCOME
    keys: ClassVar[tuple[str, ...]] = ()
    """Of the settings that suit only some learners, those that suit this one."""
    defaults: ClassVar[dict[str, object]] = {}
    functions: ClassVar[tuple[str, ...]] = ()
    """Likewise, of a formula's functions."""
    has_baseline: ClassVar[bool] = False
    """In place of an intercept."""
    library: ClassVar[str | None] = None
    """The optional one that fits it."""
    has_one_predictor: ClassVar[bool] = True
    """One linear predictor."""
    has_smooth_baseline: ClassVar[bool] = False
    has_ratios: ClassVar[bool] = True
    """A coefficient is the log of a ratio."""

    @classmethod
    def rules(cls, settings: ModelSettings) -> Rules:
        return []

    @classmethod
    def settled(cls, settings: ModelSettings) -> ModelSettings:
        """With the defaults that depend on other settings."""
        return settings

    @classmethod
    def provided(cls, settings: ModelSettings, learners: Mapping[str, Any], built_in: Sequence[str]) -> Any:
        """Its estimator among the caller's. Refuses a learner that cannot be had."""
        return None

    @classmethod
    def refuse_unsuitable(cls, settings: ModelSettings, response: Response, design: Design) -> None:
        """What it cannot be fitted to."""
        return

    @classmethod
    def modelled(cls, settings: ModelSettings, response: Response) -> Response:
        """The outcome as it learns it."""
        return response

    def on(self, response: Response, strata: Ints) -> Self:
        return replace(self, response=response, strata=strata)

    @classmethod
    def namings(cls, targets: Sequence[str], rule: Rule) -> list[Naming]:
        return [Naming() for _ in rule.equations]

    @classmethod
    @abstractmethod
    def restored(cls, equations: tuple[Equation, ...], stored: ModelFile, design: Design) -> Rule:
        """Raises ValueError if the parts do not fit together. The compiled kernels trust their sizes."""

    @classmethod
    def published(cls, settings: ModelSettings, design: Design, targets: dict[str, float]) -> Rule:
        raise ClinvalError(f"{cls.noun} cannot be given by its coefficients.")


class Regression(Learner):
    keys: ClassVar[tuple[str, ...]] = ("coefficients",)
    has_joint_equations: ClassVar[bool] = False
    """One likelihood holds several linear predictors."""
    parts: ClassVar[int] = 1
    """Its separate likelihoods."""
    exact_measures: ClassVar[tuple[str, ...]] = ()
    remedy: ClassVar[str] = "{type: ridge}"
    direction: ClassVar[int] = 1
    """−1 where a higher linear predictor means less risk."""

    @abstractmethod
    def likelihood(self, counts: Floats, part: int) -> Likelihood:
        """Raises Unfittable if the counted patients hold no information."""

    @abstractmethod
    def rule(self, parts: Sequence[DataSets], coefficients: Sequence[Floats]) -> Rule: ...

    @abstractmethod
    def library_fit(self, problem: Problem, x: Floats, start: Floats) -> LibraryFit | None:
        """The same fit by statsmodels or lifelines, if either can make it. `x` has a row for each patient."""

    def sure_library(self, problem: Problem, x: Floats, start: Floats) -> str | None:
        """The one that `library_fit` will use, where it is known beforehand to give a fit with its covariance."""
        return None

    def equations(self, problem: Problem, coefficients: Floats) -> tuple[Equation, ...]:
        """One likelihood's standardised coefficients, as they are reported."""
        return (Equation(*problem.scaling.to_raw(coefficients)),)

    def reported(self, problem: Problem, coefficients: Floats) -> Floats:
        return np.concatenate([np.r_[e.ancillary, e.coefficients] for e in self.equations(problem, coefficients)])

    @property
    def is_robust(self) -> bool:
        """Its likelihood is no true one, so it needs sandwich standard errors."""
        return self.response.weights is not None

    @property
    def needs_sandwich(self) -> bool:
        """For that reason, or for the way in which its patients were sampled."""
        return self.is_robust or self.response.sampling.needs_sandwich

    def scores(self, problem: Problem, coefficients: Floats) -> Floats:
        return problem.likelihood.scores(problem.x, problem.offset, coefficients)

    def covariance(self, problem: Problem, usual: Floats) -> Floats:
        """Of the standardised coefficients, from that of the likelihood."""
        return usual

    def residual_df(self, parameters: int) -> float:
        return np.inf if self.response.weights is None else len(self.response) - parameters

    def counted(self, counts: Floats) -> tuple[Ints, Floats, Floats]:
        """The rows that count, with their outcomes and weights."""
        rows = np.flatnonzero(counts > 0)
        return rows, self.response.y.take(rows), self.response.weighted(counts).take(rows)

    def separation_message(self, terms: str, part: int) -> str:
        return (
            f"Separation: {terms} predicts {'the competing event' if part else 'the outcome'} perfectly for some "
            "patients, so a coefficient is infinite. Merge rare levels, remove the term, or set `model.penalty: "
            f"{self.remedy}`."
        )

    def with_assumption_checked(
        self, diagnostics: Diagnostics, problem: Problem, fit: Fit | None, design: Design
    ) -> Diagnostics:
        """`fit` is None after a penalty."""
        return diagnostics

    def shareable(self, rule: Rule, parts: Sequence[DataSets], matrix: Matrix, least: int) -> tuple[Rule, float]:
        return rule, 0.0

    @classmethod
    def doubts(cls, rule: Rule, matrix: Matrix, hides_counts: bool) -> Iterator[str]:
        yield from ()


def step_to_maximum(gradient: Floats, problem: Problem, x: Floats, start: Floats) -> LibraryFit:
    """A Newton step on statsmodels' likelihood, from its gradient. Its own solver would take most of the run."""
    information = problem.likelihood.derivatives(np.ascontiguousarray(x.T), problem.offset, start)[1]
    return LibraryFit(start + np.linalg.solve(information, gradient), library="statsmodels")


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)
