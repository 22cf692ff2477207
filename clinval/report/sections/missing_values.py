"""What is missing, what is missing together, and what was imputed."""

from collections.abc import Iterator, Mapping, Sequence

from clinval.errors import listing
from clinval.report.blocks import Row, Table, grouped
from clinval.report.context import Context
from clinval.report.digits import quartiles_text
from clinval.report.names import level_name
from clinval.storage.findings import ImputedValues, MissingPattern, Sample


def missing_values(r: Context, every: Sequence[Sample]) -> Iterator[Table]:
    """The analysed patients come first."""
    sample = every[0]
    if any(count != 0 for other in every for count in other.missing.values()):
        yield _by_variable(r, every)
    if sample.missing_patterns:
        yield _patterns(r, sample, sample.missing_patterns)
    if sample.imputed_values:
        yield _observed_and_imputed(r, sample, sample.imputed_values)


def _by_variable(r: Context, every: Sequence[Sample]) -> Table:
    names = dict.fromkeys(name for sample in every for name, count in sample.missing.items() if count != 0)
    rows = [
        Row([r.label(name), *(r.style.share(s.missing.get(name, 0), s.rows_read) for s in every)]) for name in names
    ]
    return Table("missing", r.text("participants.missing"), ["Variable", *(sample.name for sample in every)], rows)


def _patterns(r: Context, sample: Sample, patterns: Sequence[MissingPattern]) -> Table:
    incomplete = sample.imputed or 0
    lines = [("Nothing missing", sample.n - incomplete)]
    for pattern in patterns:
        first, *others = pattern.variables
        lines.append((listing([r.label(first), *map(r.names.in_prose, others)]), pattern.n or 0))
    if rest := sample.n - sum(count for _, count in lines):
        lines.append(("Any other pattern", rest))
    rows = [Row([lacking, r.style.share(count, sample.n)]) for lacking, count in lines]
    header = ["Missing predictors", f"{r.patients.capitalize()} (%)"]
    return Table("missing-patterns", r.text("participants.patterns"), header, rows)


def _observed_and_imputed(r: Context, sample: Sample, imputed: Mapping[str, ImputedValues]) -> Table:
    f = r.style
    rows = []
    for name, values in imputed.items():
        observed = sample.characteristics[name]["all"]
        title = r.names.variable(name)
        if values.quartiles and observed.quartiles:
            cells = [quartiles_text(r, shown, observed.quartiles) for shown in (observed.quartiles, values.quartiles)]
            rows.append(Row([title, "Predictive mean matching", *cells]))
        elif values.shares and observed.counts and not observed.is_withheld:
            known = sample.n - (observed.missing or 0)
            levels = [
                Row([level_name(level), "", f.percent((observed.counts[level] or 0) / known), f.percent(share)])
                for level, share in values.shares.items()
            ]
            method = "Logistic regression" if len(levels) == 2 else "Sequential logistic regressions"
            rows += [Row([title, method, "", ""]), *grouped(title, levels)[1:]]
    header = ["Predictor", "Method", "Observed", "Imputed"]
    note = r.text("participants.imputed_note")
    return Table("imputed", r.text("participants.imputed"), header, rows, note, text_columns=2)
