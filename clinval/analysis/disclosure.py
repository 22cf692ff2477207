"""Hides small counts of patients, and enough others that no subtraction gives them back.

The figures' bins were chosen with the same minimum when they were made (validation/binning.py).
"""

import numpy as np

from clinval.arrays import Flags, Ints
from clinval.errors import ClinvalError
from clinval.results.findings import Centres, Estimate, Findings, Group, Sample, SampleSize, Subgroups, Summary
from clinval.results.stored import Count

HIDDEN = "hidden, since it would reveal a small count"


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


def refuse_small_totals(name: str, size: int, groups: dict[str, Flags], least: int) -> None:
    if size < least or any(_small(int(members.sum()), least) for members in groups.values()):
        raise ClinvalError(
            f"`report.min_cell` is {least}, but fewer patients than that in `{name}` have one of the outcomes. The "
            "measures would reveal that count, so no results can be released."
        )


def hide_small_counts(findings: Findings, least: int) -> Findings:
    external = {
        name: found.replace(
            sample=_sample(found.sample, least), subgroups=_subgroups(found.subgroups, found.sample, least)
        )
        for name, found in findings.external.items()
    }
    sample, size = _sample(findings.sample, least), findings.sample_size
    hides_events = sample.events != findings.sample.events
    return findings.replace(
        sample=sample,
        external=external,
        # The criteria are a function of the number of events, and can be solved for it.
        sample_size=SampleSize(source=size.source, r2=None, criteria={}, required=None, reason=HIDDEN)
        if size and hides_events
        else size,
        subgroups=findings.subgroups and _subgroups(findings.subgroups, findings.sample, least),
        centres=findings.centres and _centres(findings.centres, findings.sample, least),
    )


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
    return group.replace(n=n, events=None, performance=measures, apparent=group.apparent and measures, **stability)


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
