"""The rules between settings: nothing is accepted and then ignored, and every default is written out."""

from pathlib import PurePosixPath
from typing import Any, TypeVar

from clinval.config.schema import Config, DataFile, OutcomeType, Settings
from clinval.errors import Problems, quoted

S = TypeVar("S", bound=Settings)
TIMED = ("survival", "competing_risks")
TIME_KEYS = ("time", "start_date", "end_date", "time_unit", "horizon", "censor_at_horizon", "censored")


def implied_type(config: Config) -> OutcomeType | None:
    """The outcome's type, where it can be told without the data."""
    outcome = config.outcome
    if outcome.type:
        return outcome.type
    if len(outcome.censored) == 1 or config.model.competing:
        return "competing_risks"
    if outcome.censored:
        return None  # the values that are left show whether any event competes
    if outcome.time or outcome.end_date:
        return "survival"
    return "binary" if outcome.event else None


def settle(config: Config, outcome_type: OutcomeType) -> Config:
    """Refuse settings that contradict each other, and fill in the defaults that depend on other settings."""
    config = config.model_copy(update={"outcome": config.outcome.model_copy(update={"type": outcome_type})})
    problems = Problems()
    for rules in (_outcome_rules, _source_rules, _procedure_rules, _validation_rules):
        for broken, message in rules(config):
            if broken:
                problems.add(message)
    problems.refuse_any()
    return _with_defaults(config)


Rules = list[tuple[object, str]]


def _is_set(config: Config, key: str) -> bool:
    value: Any = config
    for part in key.split("."):
        value = getattr(value, part, None)
    return value not in (None, ())


def _only(config: Config, applies: object, where: str, *keys: str) -> Rules:
    return [
        (
            not applies and _is_set(config, key),
            f"`{key.replace('strength', 'lambda')}` applies only {where}. Remove it.",
        )
        for key in keys
    ]


def _outcome_rules(config: Config) -> Rules:
    outcome, model = config.outcome, config.model
    timed, dates = outcome.type in TIMED, (outcome.start_date, outcome.end_date, outcome.time_unit)
    return [
        *_only(config, timed, "to a time-to-event outcome", *(f"outcome.{key}" for key in TIME_KEYS)),
        *_only(config, timed and model.competing != "fine_gray", "to Cox models", "model.ties"),
        *_only(config, outcome.type == "competing_risks", "to competing risks", "model.competing"),
        *_only(config, outcome.type != "continuous", "to risks, not to a continuous outcome", "outcome.event",
               "thresholds", "sample_size.c"),
        *_only(config, any(dates), "to follow-up given as dates", "dataset.date_format"),
        (timed and outcome.horizon is None, "`outcome.horizon` is required: the time at which risk is predicted."),
        (timed and (any(dates) if outcome.time else not all(dates)),
         "Give follow-up either as `outcome.time`, or as all of `outcome.start_date`, `end_date` and `time_unit`."),
        (outcome.time == outcome.column, "`outcome.time` and `outcome.column` must be different columns."),
    ]  # fmt: skip


def _source_rules(config: Config) -> Rules:
    model, timed = config.model, config.outcome.type in TIMED
    published = model.coefficients is not None
    return [
        (sum(source is not None for source in (model.formula, model.file, model.predictions)) != 1,
         "Give exactly one of `model.formula`, `model.file` and `model.predictions`."),
        *_only(config, model.formula, "with `model.formula`", "model.coefficients"),
        *_only(config, published and timed, "to the published coefficients of a time-to-event model",
               "model.baseline_survival", "model.centring"),
        (published and timed and model.baseline_survival is None,
         "`model.baseline_survival` is required: risks cannot be computed from the coefficients alone."),
        (published and config.outcome.type == "competing_risks" and model.competing != "fine_gray",
         "Published coefficients give a competing risk only for a Fine-Gray model: set `model.competing: fine_gray`."),
        *_only(config, not (model.file or model.predictions), "with `model.formula`", "model.competing"),
        *_only(config, not model.is_given, "to a model that clinval fits", "model.selection", "model.penalty",
               "model.shrinkage", "model.ties", "sample_size", "dataset.centre"),
        (model.is_given and config.missing.method != "complete_case",
         "`missing.method` applies only to a model that clinval fits. A model.json brings its own imputation."),
    ]  # fmt: skip


def _procedure_rules(config: Config) -> Rules:
    model, multiple = config.model, config.missing.method == "multiple"
    penalty = model.penalty.type if model.penalty else None
    return [
        *_only(config, multiple, "to `method: multiple`", "missing.imputations"),
        *_only(config, model.selection and model.selection.rule == "p", "to `rule: p`", "model.selection.p_remove"),
        *_only(config, penalty == "elastic_net", "to `type: elastic_net`", "model.penalty.l1_ratio"),
        *_only(config, penalty == "firth", "to `type: firth`", "model.penalty.correct_intercept"),
        *_only(config, penalty != "firth", "to lasso, ridge and elastic net", "model.penalty.strength"),
        (penalty == "firth" and config.outcome.type != "binary",
         "`model.penalty`: Firth's method is offered for a binary outcome only. Use `type: ridge`."),
        (penalty and model.selection,
         "`model.selection` cannot be combined with `model.penalty`: its tests compare unpenalised likelihoods. "
         "The lasso selects and penalises in one step."),
        (penalty and model.shrinkage,
         "`model.shrinkage` cannot be combined with `model.penalty`: the coefficients would be shrunk twice."),
        (multiple and (model.selection or penalty in ("lasso", "elastic_net")),
         "`missing.method: multiple` cannot be combined with selection, the lasso or the elastic net: each imputed "
         "data set would keep other terms, which Rubin's rules cannot pool. Use `method: regression`."),
    ]  # fmt: skip


def _validation_rules(config: Config) -> Rules:
    names = [_name(file) for file in (*config.external, config.dataset)]
    repeated = {name for name in names if names.count(name) > 1}
    size = config.sample_size
    return [
        (repeated, f"`external`: two data sets are called {quoted(repeated)}. Give each its own `name`."),
        (size and (size.r2 is None) == (size.c is None), "`sample_size` takes exactly one of `r2` and `c`."),
        (len(set(config.thresholds)) < len(config.thresholds), "`thresholds` lists a risk twice."),
        (len(set(config.subgroups)) < len(config.subgroups), "`subgroups` lists a column twice."),
        (config.outcome.column in config.subgroups, "`subgroups` cannot hold the outcome."),
        (config.outcome.type not in TIMED and any(file.censored for file in config.external),
         "`external.censored` applies only to a time-to-event outcome. Remove it."),
        (config.outcome.type == "continuous" and any(file.event for file in config.external),
         "`external.event` does not apply to a continuous outcome. Remove it."),
    ]  # fmt: skip


def _name(file: DataFile) -> str:
    return file.name or PurePosixPath((file.path or "data").removesuffix(".gz")).stem


def _default(settings: S, **defaults: object) -> S:
    return settings.model_copy(update={key: value for key, value in defaults.items() if getattr(settings, key) is None})


def _with_defaults(config: Config) -> Config:
    outcome, model, missing = config.outcome, config.model, config.missing
    if outcome.type in TIMED:
        outcome = _default(outcome, censor_at_horizon=False)
    if outcome.type == "competing_risks" and not model.is_given:
        model = _default(model, competing="cause_specific")
    if outcome.type in TIMED and not model.is_given and model.competing != "fine_gray":
        model = _default(model, ties="efron")
    if model.selection and model.selection.rule == "p":
        model = model.model_copy(update={"selection": _default(model.selection, p_remove=0.05)})
    if penalty := model.penalty:
        penalty = _default(penalty, **({"correct_intercept": False} if penalty.type == "firth" else {"strength": "cv"}))
        penalty = _default(penalty, l1_ratio=0.5 if penalty.type == "elastic_net" else None)
        model = model.model_copy(update={"penalty": penalty})
    return config.model_copy(
        update={
            "dataset": _default(config.dataset, name=_name(config.dataset)),
            "external": tuple(_default(file, name=_name(file)) for file in config.external),
            "outcome": outcome,
            "model": model,
            "missing": _default(missing, imputations=10 if missing.method == "multiple" else None),
        }
    )
