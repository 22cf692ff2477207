"""Settings as a reader would name them: how a sensitivity analysis differs, and how a study left its protocol."""

from collections.abc import Iterator
from typing import Any

from clinval.arrays import number_text
from clinval.config.loading import variant_config
from clinval.config.schema import STEP, Config, ModelSettings
from clinval.errors import listing
from clinval.formula.syntax import parse
from clinval.formula.terms import label, read_formula, texts
from clinval.report.names import Names

NAMES = {
    "dataset.cluster": "the clusters",
    "dataset.strata": "the sampling strata",
    "dataset.weights": "the sampling weights",
    "dataset.centre": "the centres",
    "dataset.eligible": "the eligibility criterion",
    "dataset.where": "the kind of record, by",
    "dataset.missing_values": "the codes for a missing value",
    "outcome.column": "the outcome",
    "outcome.type": "the type of outcome",
    "outcome.event": "the event",
    "outcome.time": "the follow-up",
    "outcome.horizon": "the horizon",
    "outcome.censored": "the codes for censoring",
    "outcome.prevalence": "the prevalence",
    "model.formula": "the model’s formula",
    "model.learner": "the learner",
    "model.baseline": "the baseline hazard",
    "model.competing": "the model for competing risks",
    "model.ties": "the method for tied times",
    "model.shrinkage": "the shrinkage",
    "model.selection.method": "the method of selection",
    "model.selection.rule": "the rule of selection",
    "model.selection.p_remove": "the significance level of selection",
    "model.penalty.type": "the penalty",
    "model.penalty.lambda": "the strength of the penalty",
    "model.update.method": "the method of updating",
    "missing.method": "the handling of missing predictors",
    "missing.imputations": "the number of imputations",
    "validation.method": "the method of internal validation",
    "validation.censoring": "the censoring weights",
    "bootstrap.replicates": "the number of resamples",
    "bootstrap.seed": "the random seed",
    "thresholds": "the risk thresholds",
    "subgroups": "the subgroups",
    "risk_groups": "the risk groups",
    "external": "the validation data",
}
MISSING = {
    "complete_case": "complete cases only",
    "regression": "imputation by regression",
    "multiple": "multiple imputation",
}
STEPS = {
    "backward": "backward elimination",
    "mfp": "fractional polynomials",
    "lasso": "the lasso",
    "ridge": "a ridge penalty",
    "elastic_net": "the elastic net",
    "firth": "Firth’s penalty",
    "shrinkage": "uniform shrinkage",
    "points": "conversion to points",
    "update": "an update",
}
CHOICES = {"632plus": "the .632+ bootstrap", "optimism": "correction for optimism", "aic": "AIC", "bic": "BIC"}
CHOSEN_BY_NAME = (
    "outcome.type",
    "model.competing",
    "model.selection.method",
    "model.selection.rule",
    "model.penalty.type",
    "model.update.method",
    "validation.method",
)


def setting_name(key: str) -> str:
    for known, name in NAMES.items():
        if f"{key}.".startswith(f"{known}."):
            rest = key[len(known) + 1 :]
            return f"{name} “{rest}”" if rest else name
    return f"the setting {key}"


def value_in_words(key: str, value: str) -> str:
    """Only a choice among clinval's own terms. Any other value is the user's text."""
    if key == "missing.method":
        return MISSING.get(value, value)
    return (STEPS | CHOICES).get(value, value.replace("_", " ")) if key in CHOSEN_BY_NAME else value


def variant_in_words(names: Names, main: Config, name: str) -> str:
    """Phrases that follow the name of the analysis, as in "with complete cases only"."""
    variant = variant_config(main, name)
    changes = dict(_flattened(main.sensitivity[name]))
    phrases = list(_of_eligibility(names, main, variant))
    told = ["dataset.eligible", "compare"] if main.model.steps or variant.model.steps else ["dataset.eligible"]
    if variant.missing.method != main.missing.method:
        phrases.append(f"with {MISSING[variant.missing.method]}")
        told.append("missing")
    if terms := list(_of_terms(names, main.model.formula, variant.model.formula)):
        phrases += terms
        told.append("model.formula")
    if variant.model.steps != main.model.steps:
        phrases += [f"with {STEPS.get(step, step)}" for step in variant.model.steps if step not in main.model.steps]
        phrases += [f"without {STEPS.get(step, step)}" for step in main.model.steps if step not in variant.model.steps]
        told += [f"model.{key}" for key, field in ModelSettings.model_fields.items() if STEP in field.metadata]
    if variant.model.learner != main.model.learner:
        phrases.append(f"with {(variant.model.learner or 'regression').replace('_', ' ')} as the learner")
        told += ["model.learner", "model.settings", "model.tune", "model.ties", "validation"]
    for key, value in changes.items():
        if not f"{key}.".startswith(tuple(f"{start}." for start in told)):
            phrases.append(_of_setting(names, key, value))
    return listing(phrases)


def _of_setting(names: Names, key: str, value: Any) -> str:
    if value is None:
        return f"without {setting_name(key)}"
    if key == "external":
        return "with other validation data"
    values = [
        number_text(part) if isinstance(part, float) else str(part)
        for part in (value if isinstance(value, list) else [value])
    ]
    if key in ("outcome.column", "outcome.time"):
        return f"with {names.in_prose(value)} as {setting_name(key)}"
    return f"with {setting_name(key)} set to {listing(values).replace('_', ' ')}"


def _flattened(changes: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in changes.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _of_eligibility(names: Names, main: Config, variant: Config) -> Iterator[str]:
    before = main.dataset.eligible
    after = variant.dataset.eligible
    for title, text in after.items():
        if before.get(title) != text:
            yield f"with the criterion “{title}” ({names.condition(text)})"
    if dropped := [f"“{title}”" for title in before if title not in after]:
        yield f"without the criteri{'a' if len(dropped) > 1 else 'on'} {listing(dropped)}"


def _of_terms(names: Names, before: str | None, after: str | None) -> Iterator[str]:
    if not (before and after):
        return
    old, new = (read_formula(text, dot=["all other columns"]).terms for text in (before, after))
    added, removed = (
        [label(term) for term in terms if texts(term) not in map(texts, others)]
        for terms, others in ((new, old), (old, new))
    )
    columns = {name for term in old for node in term for name in node.columns()}

    def named(text: str) -> str:
        name = names.term(text, in_prose=True)
        is_curve = parse(text)[1].calls("rcs", "ns", "poly", "fp")
        return (
            f"a non-linear effect of {name}" if is_curve else f"a linear effect of {name}" if text in columns else name
        )

    if added:
        yield f"with {listing(map(named, added))} in the model"
    reshaped = {name for text in added for name in parse(text)[1].columns()}
    if gone := [text for text in removed if not set(parse(text)[1].columns()) <= reshaped or ":" in text]:
        yield f"without {listing(names.term(text, in_prose=True) for text in gone)}"
