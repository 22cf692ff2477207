"""Under `min_cell`: hides small counts of patients, and enough others that no subtraction gives them back.

The figures' bins were chosen with the same minimum when they were made (measures/binning.py).
"""

from itertools import pairwise

import numpy as np

from clinval.arrays import Flags, Ints
from clinval.errors import ClinvalError, quoted
from clinval.formula.syntax import parse
from clinval.storage.findings import (
    Centres,
    Compared,
    Diagnostics,
    Effect,
    Estimate,
    Findings,
    Group,
    ModelSummary,
    Sample,
    SampleSize,
    Subgroups,
    Summary,
    Variable,
)
from clinval.storage.stored import Count, with_each
from clinval.study.prepare import Study
from clinval.study.privacy import rounded, with_subgroups, without_single_patients
from clinval.targets import targets_of

HIDDEN = "hidden, since it would reveal a small count"
FEW_PREDICTORS = 2
MEASURED = (
    "performance", "stability", "targets", "subgroups", "centres", "sample_size", "difference",
    "difference_at_thresholds", "likelihood_ratio", "risk_groups", "by_total",
)  # fmt: skip


def _small(counts: Ints | int, least: int) -> Flags:
    return np.asarray((np.asarray(counts) > 0) & (np.asarray(counts) < least))


def rows_to_hide(table: Ints, least: int) -> Flags:
    """For a table whose column totals are known: rows with a small cell, then others until the hidden rest is safe."""
    hidden = np.asarray(_small(table, least).any(axis=1))
    for row in np.argsort(table.sum(axis=1), kind="stable"):
        if not hidden.any() or (hidden.sum() > 1 and not _small(table[hidden].sum(axis=0), least).any()):
            break
        hidden[row] |= table[row].any()
    return hidden


def refuse_small_totals(study: Study) -> None:
    """At each target, and between one horizon or level and the next."""
    least = study.config.report.min_cell or 0
    for data in (study.data, *study.external) if least else ():
        each = [target.outcome_groups() for target in targets_of(data.cohort.response, study.config.outcome)]
        between = [{name: a[name] ^ b[name] for name in a} for a, b in pairwise(each)]
        counts = np.array([len(data.cohort), *(m.sum() for groups in (*each, *between) for m in groups.values())])
        if _small(counts, least).any():
            where = " at one horizon or level, or between two" if between else ""
            raise ClinvalError(
                f"`report.min_cell` is {least}, but fewer patients than that in `{data.name}` have one of the "
                f"outcomes{where}. The measures would reveal that count, so no results can be released."
            )


def releasable(findings: Findings, least: int | None) -> Findings:
    return without_single_patients(hide_small_counts(findings, least) if least else findings)


def hide_rare_levels(findings: Findings, least: int) -> Findings:
    others = {name: _hide_rare_levels(own, findings.sample, least) for name, own in (findings.comparison or {}).items()}
    return _hide_rare_levels(findings, findings.sample, least).replace(comparison=others or None)


def _rare_terms(model: ModelSummary, sample: Sample, least: int) -> tuple[list[str], bool]:
    """Those with a level that few patients have. Also whether the model is no more than a small table of counts."""
    columns = {column for variables in model.terms.values() for variable in variables for column in variable.columns}
    cut = {v.text for variables in model.terms.values() for v in variables if v.text in sample.characteristics}
    only_counts = all(sample.characteristics[name]["all"].counts for name in columns) and len(columns) <= FEW_PREDICTORS
    columns |= cut
    tables = {name: _table(sample.characteristics[name], _sizes(sample)) for name in columns}
    categorical = [name for name in columns if sample.characteristics[name]["all"].counts]
    rare = [name for name in categorical if _small(tables[name][:-1], least).any()]
    if rare and only_counts and model.kind in ("logistic", "ordinal", "multinomial"):
        raise ClinvalError(
            f"`report.min_cell` is {least}, but a model of {quoted(sorted(columns))} alone is their table against the "
            "outcome, and its coefficients would give the small counts in it. Merge the rare levels."
        )
    rare = [name for name in rare if _small(tables[name][:-1, 0], least).any()]
    return [term for term, variables in model.terms.items() if _names_in(variables) & set(rare)], only_counts


def _names_in(variables: tuple[Variable, ...]) -> set[str]:
    return {name for variable in variables for name in (variable.text, *variable.columns)}


def _hide_rare_levels[OfModel: (Findings, Compared)](found: OfModel, sample: Sample, least: int) -> OfModel:
    """A level's standard error, and the number of resamples that lack it, tell how many patients have it."""
    model, loop = found.model, found.bootstrap
    if not (model and loop):
        return found
    terms: list[str]
    terms, only_counts = _rare_terms(model, sample, least)
    if not terms:
        return found
    # Where the reference is the rare level, the intercept's error tells as much.
    hidden = {c.term for c in model.coefficients if c.of_term in (*terms, None)}
    blank = dict.fromkeys(("se", "lower", "upper", "p", "bootstrap")) | {"reason": HIDDEN}
    coefficients = tuple(
        c.replace(**blank, ratio=c.ratio and c.ratio.replace(lower=None, upper=None)) if c.term in hidden else c
        for c in model.coefficients
    )
    rare = {name for term in terms for name in _names_in(model.terms[term])}
    effects = model.effects and tuple(
        e.replace(adjusted=e.adjusted.replace(lower=None, upper=None), bootstrap=None) if e.variable in rare else e
        for e in model.effects
    )
    found = found.replace(
        model=model.replace(coefficients=coefficients, effects=effects, uncertainty=None),
        bootstrap=loop.replace(
            separated=None,
            separated_terms=dict.fromkeys(loop.separated_terms),
            deficient=None,
            deficient_terms=dict.fromkeys(loop.deficient_terms),
        ),
    )
    found = with_each(
        found, {Diagnostics: lambda d: d.replace(term_tests=tuple(t for t in d.term_tests if t.term not in terms))}
    )
    if not only_counts:
        return found
    # With so few distinct predictions, every measure is a sum over the same few counts.
    return found.replace(
        **{key: rounded(part, lambda x: float(f"{x:.2g}")) for key, part in found.fields().items() if key in MEASURED}
    )


def hide_small_counts(findings: Findings, least: int) -> Findings:
    findings = with_subgroups(findings, lambda subgroups, sample: _subgroups(subgroups, sample, least))
    whole, size = findings.sample, findings.sample_size
    findings = with_each(findings, {Sample: lambda sample: _sample(sample, least)})
    findings = with_each(findings, {Effect: lambda effect: _effect(effect, findings.sample)})
    # The criteria are a function of the number of events, and can be solved for it.
    if size and findings.sample.events != whole.events:
        size = SampleSize(source=size.source, r2=None, criteria={}, required=None, reason=HIDDEN)
    return findings.replace(sample_size=size, centres=findings.centres and _centres(findings.centres, whole, least))


def _effect(effect: Effect, sample: Sample) -> Effect:
    """The unadjusted ratios of a categorical predictor are its table against the outcome."""
    name = effect.variable if effect.variable in sample.characteristics else parse(effect.variable)[1].columns()[0]
    shown = sample.characteristics[name].values()
    is_hidden = any(summary.counts and (sample.levels or None in summary.counts.values()) for summary in shown)
    return effect.replace(unadjusted=Estimate.undefined(HIDDEN)) if is_hidden and effect.unadjusted else effect


def _table(by_group: dict[str, Summary], sizes: dict[str, int]) -> Ints:
    """A row for each level, or for the known values, and last for the missing; a column for `all` and each group."""
    columns = [
        [*(summary.counts.values() if summary.counts else [sizes[group] - (summary.missing or 0)]), summary.missing]
        for group, summary in by_group.items()
    ]
    return np.array(columns, np.int64).T


def _sizes(sample: Sample) -> dict[str, int]:
    return {"all": sample.n} | {name: size or 0 for name, size in sample.groups.items()}


def _characteristic(by_group: dict[str, Summary], sizes: dict[str, int], least: int) -> dict[str, Summary]:
    table = _table(by_group, sizes)
    overall = rows_to_hide(table[:, :1], least)
    # Marking the rows hidden overall as small hides their groups too, whose sum would give them away.
    within = rows_to_hide(np.where(overall[:, None] & (table > 0), 1, table), least)
    hidden = {}
    for column, (group, summary) in enumerate(by_group.items()):
        gone = within if column else overall
        hidden[group] = Summary(
            missing=None if gone[-1] else summary.missing,
            counts=summary.counts
            and {level: None if gone[k] else n for k, (level, n) in enumerate(summary.counts.items())},
            quartiles=None if table[0, column] < least else summary.quartiles,
        )
    return hidden


def _sample(sample: Sample, least: int) -> Sample:
    characteristics = {
        name: _characteristic(found, _sizes(sample), least) for name, found in sample.characteristics.items()
    }
    excluded = np.array(list(sample.excluded.values()), np.int64)
    hidden = rows_to_hide(excluded[:, None], least)
    shown_in_table = {name: found["all"].missing for name, found in characteristics.items()}
    others = np.array([0, *excluded, excluded.sum(), sample.imputed or 0, *sample.missing.values()], np.int64)

    def safe(count: Count, *related: Count) -> Count:
        """Unless it is small, or differs by a small number from a count that may overlap with it."""
        gaps = np.abs(np.array([*others, *(n or 0 for n in related)], np.int64) - (count or 0))
        return count if not count or not (None in related or hidden.any() or _small(gaps, least).any()) else None

    after_horizon = (sample.events or 0) - (sample.groups.get("event") or 0)
    return sample.replace(
        characteristics=characteristics,
        events=None if _small(after_horizon, least) else sample.events,
        rows_read=None if _small(int(excluded.sum()), least) else sample.rows_read,
        excluded={reason: None if hidden[k] else count for k, (reason, count) in enumerate(sample.excluded.items())},
        missing={name: safe(count, shown_in_table.get(name, 0)) for name, count in sample.missing.items()},
        imputed=safe(sample.imputed, *(n or 0 for n in shown_in_table.values())),
    )


def _hidden_group(group: Group, n: Count) -> Group:
    """The width of an interval tells the number of events, so the measures go too."""
    measures = dict.fromkeys(group.performance, Estimate.undefined(HIDDEN))
    stability = {} if n else {"mape_overlap": None, "mape_all": None}
    return group.replace(
        n=n, events=None, performance=measures, apparent=group.apparent and measures, difference=None, **stability
    )


def _subgroups(subgroups: Subgroups, sample: Sample, least: int) -> Subgroups:
    """A subgroup shows what Table 1 shows of it, and no more."""
    safe = {}
    for name, groups in subgroups.items():
        shown = list(_characteristic(sample.characteristics[name], _sizes(sample), least).values())
        overall, within = shown[0].counts or {}, shown[-1].counts or {}
        safe[name] = {
            level: g if within.get(level) is not None else _hidden_group(g, overall.get(level))
            for level, g in groups.items()
        }
    return safe


def _centres(centres: Centres, sample: Sample, least: int) -> Centres:
    table = np.array([(group.events or 0, (group.n or 0) - (group.events or 0)) for group in centres.each.values()])
    events = sample.groups.get("event") or 0
    hidden = rows_to_hide(np.vstack([table, [events, sample.n - events] - table.sum(axis=0)]), least)
    return centres.replace(
        each={name: _hidden_group(g, None) if hidden[k] else g for k, (name, g) in enumerate(centres.each.items())}
    )
