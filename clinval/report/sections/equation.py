"""The model's full equation, and a worked example. Its numbers are written to be typed in, whatever the style."""

import re
from collections.abc import Iterator
from math import exp

from clinval.report.blocks import Block, Heading, Lines, Paragraph, Row, Table
from clinval.report.context import Context
from clinval.report.numbers import MINUS
from clinval.storage.findings import Coefficient, Example, Model

PREDICTORS = {None: "LP", "event": "LP1", "competing": "LP2"}
SURVIVAL_DIGITS = 8


def _number(value: float, digits: int) -> str:
    return re.sub("^-", MINUS, f"{value + 0.0:.{digits}g}")


def _signed(value: float, digits: int, factors: tuple[str, ...] = ()) -> str:
    return " × ".join([f"{MINUS if value < 0 else '+'} {abs(value):.{digits}g}", *factors])


def equation(r: Context, model: Model) -> Iterator[Block]:
    yield Heading("Equation")
    yield Paragraph(r.text("model.equation"))
    used = [c for c in model.coefficients if c.estimate]
    lines = []
    for cause in dict.fromkeys(c.cause for c in model.coefficients):
        terms = [_signed(c.estimate, model.digits, c.symbols) for c in used if c.cause == cause]
        terms += [f"+ ({offset})" for offset in model.offsets]
        terms += [_signed(-b.centre, model.digits) for b in model.baselines if b.cause == cause and b.centre]
        first, *rest = terms or ["0"]
        first = first.removeprefix("+ ") if first[0] == "+" else first.replace(" ", "", 1)
        lines += [f"{PREDICTORS[cause]} = {first}", *(f"   {term}" for term in rest)]
    symbols = [symbol for c in used for symbol in c.symbols]
    derived = {
        s: text for s, text in model.definitions.items() if any(s == own or ("(" in s and s in own) for own in symbols)
    }
    for symbol, text in derived.items():
        first, *rest = re.split(r" (?=[+−] [\d.e+-]+ × )", text)
        lines += [f"{symbol} = {first}", *(f"   {term}" for term in rest)]
    yield Lines("equation", [*lines, *_risk_lines(model)])
    if model.example:
        yield _example(r, model, model.example)


def _risk_lines(model: Model) -> list[str]:
    if model.kind == "cause_specific":
        return ["risk = Σ S(u−) × dH1(u) × exp(LP1)", "S(u) = S(u−) × (1 − dH1(u) × exp(LP1) − dH2(u) × exp(LP2))"]
    if not model.baselines:
        return ["risk = 1 / (1 + exp(−LP))" if model.kind == "logistic" else "prediction = LP"]
    survival = model.baselines[0].survival
    baselines = (
        f"S0 = {_number(value, SURVIVAL_DIGITS)}" + (f" in stratum {name}" if len(survival) > 1 else "")
        for name, value in survival.items()
    )
    return [*baselines, "risk = 1 − S0^exp(LP)"]


def _example(r: Context, model: Model, example: Example) -> Table:
    def row(coefficient: Coefficient, value: float) -> Row:
        numbers = (
            _number(number, model.digits) for number in (value, coefficient.estimate, value * coefficient.estimate)
        )
        return Row([" × ".join(coefficient.symbols) or "Intercept", *numbers])

    rows = []
    for number, cause in enumerate(dict.fromkeys(c.cause for c in model.coefficients)):
        own = [c for c in model.coefficients if c.cause == cause]
        rows += [row(c, value) for c, value in zip(own, example.design, strict=True) if c.estimate * value]
        constants = {"Offset": example.offset, "Centring": -model.baselines[number].centre if model.baselines else 0}
        rows += [Row([name, "", "", _number(value, model.digits)]) for name, value in constants.items() if value]
        rows.append(Row([PREDICTORS[cause], "", "", _number(example.linear_predictors[number], model.digits)], "total"))
    if model.baselines and model.kind != "cause_specific":
        rows.append(Row(["exp(LP)", "", "", _number(exp(example.linear_predictors[0]), model.digits)]))
    rows.append(Row([r.axis("Predicted"), "", "", _number(example.prediction, 4 if r.is_risk else 6)], "total"))
    patient = [
        f"{name} = {value if isinstance(value, str) else _number(value, 10)}" for name, value in example.values.items()
    ]
    return Table(
        "worked-example",
        r.text("model.example", patient=patient),
        ["Term", "Value", "Coefficient", "Product"],
        rows,
        r.text("model.example_note"),
    )
