"""What every section needs: the record, the names, the number style and the prose."""

import copy
from collections.abc import Mapping, Sequence
from math import log
from pathlib import Path
from typing import Any

from clinval.config.schema import ModelSettings
from clinval.errors import listing
from clinval.formula.terms import label, read_formula
from clinval.measures.registry import MEASURES, OVERALL
from clinval.report.names import Names
from clinval.report.numbers import ABSENT, STYLES, decimals_for
from clinval.report.prose import NEW_PARAGRAPH, PAST, Fragment, Prose, Tense, paragraphs_of
from clinval.report.settings_in_words import variant_in_words
from clinval.report.templating import environment, explained
from clinval.storage.displays import OutOfFold
from clinval.storage.evaluations import Evaluation, ModelDescription
from clinval.storage.findings import Estimate, Measures, ModelSummary, Points, Sample
from clinval.storage.layout import data_sets_in, models_in
from clinval.storage.record import Record

MOST_NAMED = 14
BENEFIT_DIFFERENCE_DECIMALS = 4
VALIDATIONS = {"temporal": "Temporal validation", "held_out": "Held-out validation"}


def _few(names: Sequence[str], noun: str) -> str:
    return listing(names) if len(names) <= MOST_NAMED else f"{len(names)} {noun}"


def _columns(model: ModelSummary) -> list[str]:
    return list(dict.fromkeys(name for term in model.terms.values() for variable in term for name in variable.columns))


class Context:
    def __init__(self, record: Record, folder: Path) -> None:
        """`folder` is where the config's paths start."""
        self.record = record
        self.config = record.config
        self.findings = record.findings
        self.versions = record.provenance.versions
        self.names = Names(record.config, record.provenance.data)
        self.is_risk = bool(record.findings.sample.groups)
        self.models = models_in(record.findings)
        self.analysed, *self.external = data_sets_in(record.findings)
        self.headline = self.analysed.headlines[0]
        """The main model in the analysed patients."""
        self._folder = folder
        self._load_prose(folder, PAST)

    def _load_prose(self, folder: Path, tense: Tense) -> None:
        settings = self.config.report
        outcome = self.config.outcome
        self.style = STYLES[settings.style]
        self.jinja = environment(folder / settings.templates if settings.templates else None, self.names)
        self.is_timed = bool(outcome.horizons)
        self.cited: list[str] = []
        shared: dict[str, object] = {"r": self, "config": self.config, "findings": self.findings, "f": self.style}
        self._prose = Prose(self.jinja, shared, tense)
        self.target = self.fragment("targets", outcome.type)
        self.scheme = self.fragment("schemes", self.config.validation.method or "optimism")
        self.learner = self.fragment("learners", self.kind or "supplied")
        self.source = self.fragment("sources", self.config.model.source)
        shared |= {"cite": self.cite, "new_paragraph": NEW_PARAGRAPH, "target": self.target, "scheme": self.scheme}
        shared |= {"source": self.source}

    def fragment(self, folder: str, name: str | None) -> Fragment:
        return Fragment(self._prose, f"{folder}/{name}")

    def paragraphs(self, name: str, /, **values: object) -> list[str]:
        """`file` renders templates/prose/file.txt, and `file.macro` one macro of it."""
        file, _, macro = name.partition(".")
        module = self._prose.module(file)
        with explained(f"prose/{file}.txt"):
            return paragraphs_of(str(getattr(module, macro)(**values) if macro else module))

    def text(self, name: str, /, **values: object) -> str:
        return " ".join(self.paragraphs(name, **values))

    def cite(self, *keys: str) -> str:
        self.cited += [key for key in keys if key not in self.cited]
        return f"[{','.join(map(str, sorted(self.cited.index(key) + 1 for key in keys)))}]"

    def label(self, column: str) -> str:
        return self.names.label(column)

    @property
    def outcome(self) -> str:
        return self.names.in_prose(self.config.outcome.column)

    @property
    def outcome_unit(self) -> str:
        return self.names.unit(self.config.outcome.column) if self.target.has_unit else ""

    @property
    def time_unit(self) -> str:
        return self.config.outcome.time_unit or self.names.unit(self.config.outcome.time)

    @property
    def time_axis(self) -> str:
        return f"Follow-up, {self.time_unit}" if self.time_unit else "Follow-up"

    def time(self, horizon: str | float | None = None) -> str:
        value = float(horizon or self.config.outcome.horizon or 0)
        unit = self.time_unit.removesuffix("s") if value == 1 and len(self.time_unit) > 3 else self.time_unit
        return f"{self.style.short(value, 6)} {unit}" if unit else f"time {self.style.short(value, 6)}"

    @property
    def horizon(self) -> str:
        return self.time()

    @property
    def gives_predictions(self) -> bool:
        """A score, or an index without its baseline, only ranks."""
        return any(MEASURES[key].family == OVERALL for key in self.main_measures)

    @property
    def predicted_axis(self) -> str:
        if self.gives_predictions:
            return str(self.target.axis("Predicted"))
        return self.names.variable(self.config.model.score) if self.config.model.score else "Prognostic index"

    @property
    def patients(self) -> str:
        """A cluster may be one patient, unless an id tells its rows apart."""
        dataset = self.config.dataset
        return (
            "observations"
            if dataset.cluster and dataset.id in (None, dataset.cluster) and not dataset.strata
            else "patients"
        )

    @property
    def by_design(self) -> bool:
        """Weights, clusters or strata made the tests of a procedure design-based. Older releases had no such tests."""
        dataset = self.config.dataset
        return not self.is_older and bool(dataset.weights or dataset.cluster or dataset.strata)

    @property
    def is_older(self) -> bool:
        """The results were made before format version 3, and so by the methods of that time."""
        return self.findings.format_version < 3

    @property
    def kind(self) -> str:
        return self.findings.model.kind if self.findings.model else ""

    @property
    def fits_any(self) -> bool:
        return any(model.bootstrap for model in self.models)

    @property
    def lacks_categories(self) -> bool:
        """In some data set, a categorical predictor has missing values, or may have."""
        return any(
            by_group["all"].counts and data.sample.missing.get(name, 0) != 0
            for data in (self.analysed, *self.external)
            for name, by_group in data.sample.characteristics.items()
        )

    @property
    def out_of_fold(self) -> list[OutOfFold]:
        """Of each model that has such curves, at the headline."""
        return list(filter(None, (model.performance.out_of_fold for model in self.analysed.headlines)))

    @property
    def has_curve(self) -> bool:
        return self.headline.performance.curves.calibration is not None

    @property
    def has_splines(self) -> bool:
        model = self.findings.model
        return bool(model and any(variable.knots for term in model.terms.values() for variable in term))

    @property
    def is_stratified(self) -> bool:
        stored = self.record.model
        return bool(
            stored and any(text.startswith("strata(") and len(levels) > 1 for text, levels in stored.levels.items())
        )

    def hazard(self, survival: float) -> float:
        return -log(max(survival, 1e-300))

    def ideal(self, key: str) -> float | None:
        return MEASURES[key].ideal

    def misses_ideal(self, key: str, value: Estimate) -> int:
        """1 if the interval lies above the ideal value, and -1 if below."""
        if (ideal := self.ideal(key)) is None or value.lower is None or value.upper is None:
            return 0
        return (value.lower > ideal) - (value.upper < ideal)

    def points_of(self, settings: ModelSettings) -> Points | None:
        return self.models[list(self.config.models.values()).index(settings)].points

    @property
    def original(self) -> tuple[ModelDescription, Evaluation]:
        """The main model before its update."""
        place = list(self.config.models.values()).index(self.config.model.original)
        return self.models[place], self.analysed.headlines[place]

    @property
    def rivals(self) -> list[str]:
        """The compared models, but for the one from which the main model was made."""
        main = self.config.model
        forerunner = main.original if main.update else main.without_points if main.points else None
        return [name for name, settings in self.config.compare.items() if settings != forerunner]

    def compared(self, name: str) -> Evaluation:
        """In the analysed patients, at the headline."""
        return self.analysed.headlines[1 + list(self.config.compare).index(name)]

    def of_compared(self, name: str) -> Context:
        """As if that model were the main one, for what describes a model and does not evaluate it."""
        assert self.findings.comparison
        compared = self.findings.comparison[name]
        described = {key: getattr(compared, key) for key in ("model", "bootstrap", "selection", "points", "updating")}
        other = copy.copy(self)
        other.config = copy.replace(self.config, model=self.config.compare[name])
        other.findings = self.findings.replace(**described)
        other.record = copy.replace(self.record, model=self.record.compared.get(name))
        other._load_prose(self._folder, PAST)
        other.cited = self.cited
        return other

    @property
    def main_name(self) -> str:
        """Beside the compared models. Unless the user named it, it goes by what sets it apart from them."""
        if self.config.model.name:
            return self.config.model.name
        name = self._distinction()
        return name if name and name not in self.config.compare else "Main model"

    def _distinction(self) -> str | None:
        main, *others = self.models
        if self.config.model.update:
            return "Updated model"
        if main.points and not any(other.points for other in others):
            return "Score"
        summaries = [other.summary for other in others if other.summary]
        if not (main.bootstrap and main.summary and len(summaries) == len(others)):
            return None
        if all(summary.kind != self.kind for summary in summaries):
            title = str(self.learner.title)
            return title[0].upper() + title[1:]
        added = [column for column in _columns(main.summary) if column not in _columns(summaries[0])]
        further = [variables for term, variables in main.summary.terms.items() if term not in summaries[0].terms]
        adds_one = len(added) == 1 and all(any(added[0] in v.columns for v in variables) for variables in further)
        if len(others) == 1 and others[0].likelihood_ratio and adds_one:
            return f"{next(iter(self.config.compare))} + {self.names.in_prose(added[0])}"
        return None

    @property
    def other_data(self) -> str:
        """A split of one file is never called external."""
        splits = [data.sample.split is not None for data in self.external]
        return "held-out data" if splits and all(splits) else "validation data" if any(splits) else "external data"

    def validation(self, sample: Sample | None = None) -> str:
        """What an evaluation in these patients is called, or in all those to whom the model was not fitted."""
        samples = (
            [sample]
            if sample
            else [data.sample for data in (self.analysed, *self.external)][bool(self.findings.bootstrap) :]
        )
        kinds = {VALIDATIONS.get(each.split or "") or self.source.validation() for each in samples}
        return str(kinds.pop()) if len(kinds) == 1 else "Validation in other patients"

    def variant_in_words(self, name: str) -> str:
        return variant_in_words(self.names, self.config, name)

    def step_names(self, settings: ModelSettings) -> list[str]:
        return [self.fragment("steps", step).name(settings) for step in settings.steps]

    def terms_in_prose(self, terms: Sequence[str]) -> str:
        return _few(
            [
                self.names.in_text(f"`{term}`") if "`" not in term else self.names.term(term, in_prose=True)
                for term in terms
            ],
            "terms",
        )

    def added_in_prose(self, settings: ModelSettings) -> str:
        """The predictors with which an update extends its model."""
        assert settings.update and settings.update.add
        terms = read_formula(settings.update.add).terms
        return _few([self.names.term(label(term), in_prose=True) for term in terms], "terms")

    def predictors_in_prose(self, model: ModelSummary) -> str:
        return _few(list(map(self.names.in_prose, _columns(model))), "variables")

    def size(self, sample: Sample) -> str:
        clusters = f" in {self.style.count(sample.clusters)} clusters" if sample.clusters else ""
        strata = f" from {self.style.count(sample.strata)} strata" if sample.strata else ""
        return f"{self.style.count(sample.n)} {self.patients if sample.clusters else 'patients'}{clusters}{strata}"

    def in_units(self, text: str) -> str:
        return f"{text} ({self.outcome_unit})" if self.outcome_unit else text

    def measure_name(self, key: str, short: bool = False, with_scope: bool = True) -> str:
        measure = MEASURES[key]
        name = self.target.measure_names.get(key) or (short and measure.short_name) or measure.name
        scope = self.target.scope(key) if with_scope else ""
        name = f"{name} ({scope})" if scope else name
        return f"{name}, {self.outcome_unit}" if self._has_units(key) and self.outcome_unit else name

    def measure_in_prose(self, key: str) -> str:
        name = self.measure_name(key, with_scope=False).split(",")[0]
        is_ordinary = name[1:2].islower() and "’" not in name and not name.startswith(("Brier", "Emax"))
        return name[0].lower() + name[1:] if is_ordinary else name

    def _has_units(self, key: str) -> bool:
        return MEASURES[key].decimals is None or key in self.target.in_outcome_units

    def decimals(self, key: str) -> int:
        if not self._has_units(key):
            return MEASURES[key].decimals or 0
        return decimals_for(self.main_measures["rmse"].estimate, 4)

    @property
    def main_measures(self) -> Measures:
        return self.headline.performance.corrected

    def headlines(self, measures: Mapping[str, Any]) -> list[str]:
        return [key for key in self.target.headlines if key in measures]

    def all_have_difference(self, key: str) -> bool:
        """Every compared model has this measure's difference from the main one."""
        gaps = [(model.difference or {}).get(key) for model in self.analysed.headlines[1:]]
        return all(gap and gap.estimate is not None for gap in gaps)

    def measure(self, key: str, value: Estimate, named: str = "") -> str:
        if key.startswith("lr_"):
            return self.style.likelihood_ratio(value)
        return self.style.estimate(value, self.decimals(key), named)

    def measure_among(self, key: str, measures: Measures) -> str:
        return self.measure(key, measures[key]) if key in measures else ABSENT

    def difference(self, key: str, value: Estimate, named: str = "") -> str:
        return self.style.difference(value, self.decimals(key), named)

    def benefit_difference(self, value: Estimate) -> str:
        return self.style.difference(value, BENEFIT_DIFFERENCE_DECIMALS)

    @property
    def mape_decimals(self) -> int:
        stabilities = filter(None, (evaluation.stability for evaluation in self.analysed.headlines))
        headline = next((stability.mape_overlap.estimate for stability in stabilities), None)
        return decimals_for(headline, 4) if self.target.has_unit else max(4, decimals_for(headline, 2))

    def mape(self, value: float | None) -> str:
        return self.style.fixed(value, self.mape_decimals)
