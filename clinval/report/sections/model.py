"""The model: its coefficients, how it was selected, and its baseline."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from clinval.report.blocks import Block, Paragraph, Row, Table
from clinval.report.context import Context, listing
from clinval.report.numbers import ABSENT, decimals_for
from clinval.report.sections.equation import equation
from clinval.report.vocabulary import CAUSES
from clinval.storage.findings import Coefficient, Model, Selection, Variable


def model(r: Context) -> Iterator[Block]:
    if (found := r.findings.model) is None:
        return
    yield Paragraph(r.text("model.introduction"))
    for cause, coefficients in groupby(found.coefficients, key=lambda coefficient: coefficient.cause):
        yield _coefficients(r, found, cause, list(coefficients))
    if r.findings.selection:
        yield from _selection(r, r.findings.selection)
    yield from equation(r, found)


def _coefficients(r: Context, found: Model, cause: str | None, coefficients: Sequence[Coefficient]) -> Table:
    f, has_limits = r.style, any(c.lower is not None for c in coefficients)
    columns = {
        "coefficient": "Coefficient (SE)" if has_limits else "Coefficient",
        "effect": (f"{r.ratio_name} (95% CI)" if has_limits else r.ratio_name)
        if r.ratio_name
        else has_limits and "95% CI",
        "p": any(c.p is not None for c in coefficients) and f.p_name,
        "refits": not r.is_given and "Coefficient in refits,\n95% range",
    }
    columns = {key: heading for key, heading in columns.items() if heading}

    def row(name: str, c: Coefficient, interpretable: bool, indented: bool) -> Row:
        scale = c.se or (c.bootstrap and c.bootstrap.se) or c.estimate
        decimals = max(3 if r.is_risk else 0, decimals_for(scale, 2 if r.is_risk else 3))
        cells = {
            "coefficient": f.fixed(c.estimate, decimals)
            + (f" ({f.fixed(c.se, decimals)})" if c.se is not None else ""),
            "effect": (f.ratio(c.ratio) if c.ratio and interpretable else ABSENT)
            if r.ratio_name
            else f.limits(c, decimals),
            "p": f.p(c.p),
            "refits": f.limits(c.bootstrap, decimals) if c.bootstrap else ABSENT,
        }
        if c.estimate == 0 and not r.is_given:
            cells |= {"coefficient": "dropped", "effect": ABSENT}
        return Row([name, *(cells[key] for key in columns)], "indented" if indented else "plain")

    rows, blank = [], [""] * len(columns)
    for term, group in groupby(coefficients, key=lambda coefficient: coefficient.of_term):
        own, variables = list(group), found.terms.get(term or "", ())
        if term is None:
            rows.append(row("Intercept", own[0], interpretable=False, indented=False))
        elif len(own) == 1 and not any(variable.levels for variable in variables):
            rows.append(row(r.term_name(term, with_unit=True), own[0], interpretable=True, indented=False))
        else:
            rows.append(Row([r.term_name(term, with_unit=True), *blank], "group"))
            levels = variables[0].levels or () if len(variables) == 1 else ()
            if len(levels) > len(own):
                rows.append(Row([levels[0], "reference", *blank[1:]], "indented"))
            curved = any(_is_basis(variable, own) for variable in variables)
            rows += [row(_part_name(c, variables), c, interpretable=not curved, indented=True) for c in own]
    caption, note = r.text("model.coefficients", cause=CAUSES.get(cause or "")), r.text("model.coefficients_note")
    return Table("coefficients", caption, ["Predictor", *map(str, columns.values())], rows, note)


def _is_basis(variable: Variable, coefficients: Sequence[Coefficient]) -> bool:
    return not variable.levels and not any(
        {variable.text, variable.text.removeprefix("I")} & set(c.symbols) for c in coefficients
    )


def _part_name(coefficient: Coefficient, variables: Sequence[Variable]) -> str:
    """A level by its own name, and any other part by its symbol in the equation."""
    names = (
        symbol.removeprefix(f"[{variable.text} = ")[:-1] if variable.levels else symbol
        for symbol, variable in zip(coefficient.symbols, variables, strict=True)
    )
    return " × ".join(names)


def _selection(r: Context, selection: Selection) -> Iterator[Block]:
    f = r.style
    ranked = sorted(selection.frequency.items(), key=lambda item: -item[1])
    rows = [
        Row([r.term_name(term), "yes" if term in selection.kept else "no", f.percent(share)]) for term, share in ranked
    ]
    yield Table("selection", r.text("model.selection"), ["Term", "In the final model", "Kept in refits"], rows)

    def difference(terms: tuple[str, ...]) -> str:
        changes = {
            "with": [t for t in terms if t not in selection.kept],
            "without": [t for t in selection.kept if t not in terms],
        }
        named = "; ".join(f"{word} {listing(map(r.term_name, own))}" for word, own in changes.items() if own)
        return "No predictor" if not terms else f"The final model{' ' + named if named else ''}"

    rows = [Row([difference(common.terms), f.percent(common.share)]) for common in selection.commonest]
    yield Table(
        "commonest-models",
        r.text("model.commonest"),
        ["Model", "Share of refits"],
        rows,
        r.text("model.commonest_note"),
    )
