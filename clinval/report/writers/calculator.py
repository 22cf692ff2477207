"""calculator.html: one offline page that predicts for one patient. Its arithmetic is data, and never becomes code."""

from typing import Any
from urllib.parse import unquote

from clinval.formula.functions import bound_arguments
from clinval.formula.syntax import Node, parse
from clinval.report.arithmetic import Arithmetic, Product, exactly, in_r
from clinval.report.context import Context
from clinval.report.names import level_name
from clinval.report.sections.risk_groups import group_names
from clinval.report.templating import explained

type Tree = Any
"""A number, or a list of an operation and its operands."""
PASSED_THROUGH = ("I", "offset", "factor", "as.factor", "relevel")


class _Trees:
    def __init__(self, definitions: dict[str, str]) -> None:
        self.definitions, self.names = definitions, set[str]()

    def of_printed(self, text: str) -> Tree:
        return self.of(parse(in_r(self.definitions.get(text, text)))[1])

    def of_condition(self, text: str) -> Tree:
        return self.of(parse(text)[1])

    def of_product(self, product: Product) -> Tree:
        return ["product", *map(self.of_printed, product.factors), *map(self.of_condition, product.conditions)]

    def of(self, node: Node) -> Tree:
        if node.kind == "name":
            self.names.add(node.value)
            return ["name", node.value]
        if node.kind in ("number", "string"):
            return ["text", unquote(node.value)] if node.kind == "string" else min(node.value, 1e308)
        if node.calls("scale"):
            return self.of_printed(node.text)
        if node.kind == "brackets" or node.calls(*PASSED_THROUGH):
            return self.of(node.children[0])
        if node.calls("log", "ifelse"):  # their arguments may be named, and in any order
            _, *arguments = bound_arguments(node).values()
            return [node.value, *map(self.of, arguments)]
        tree, *others = map(self.of, node.children)
        if node.kind != "chain":
            return [node.value if node.kind == "call" else f"unary {node.value}", tree, *others]
        for operator, operand in zip(node.value, others, strict=True):
            tree = [operator, tree, operand]
        return tree


def _content(r: Context) -> dict[str, Any]:
    arithmetic, stored, findings = Arithmetic.of_main_model(r), r.record.model, r.findings
    assert stored and findings.model
    model, trees, risks = arithmetic.model, _Trees(arithmetic.model.definitions), _Trees({})
    strata = next((text for text in stored.levels if text.startswith("strata(")), None)
    each = list(zip(*arithmetic.equations().values(), strict=True))
    typical = model.example.design if model.example else [0.0] * len(each)
    used = [
        (own[0], value)
        for own, value in zip(each, typical, strict=True)
        if own[0].of_term and any(c.estimate for c in own)
    ]
    names, groups = list(stored.targets or [""]), findings.risk_groups or _groups_of_given(r)
    content = {
        "predictors": [
            [name, [[p.coefficient, trees.of_product(p)] for p in products]]
            for name, products in arithmetic.predictors().items()
        ],
        "strata": [trees.of_condition(arithmetic.holds(strata, level)) for level in stored.levels[strata]]
        if strata
        else [1],
        "columns": [[trees.of_product(arithmetic.product(c)), value] for c, value in used],
        "points": [
            [entry.points, trees.of_condition(arithmetic.holds(variable, level))]
            for variable, entries in (findings.points.card if findings.points else {}).items()
            for level, entry in entries.items()
            if entry.points
        ],
        "groups": groups
        and {
            "cuts": [group.lower for group in groups.groups[1:]],
            "names": group_names(r, groups.groups, groups.scale),
        },
        "is_risk": r.is_risk and r.gives_predictions,
        "decimals": r.decimals("rmse") - 1 if r.target.has_unit else 1,
    }
    expressions, spreads = list(arithmetic.risks(exactly)), list((findings.model.uncertainty or {}).values())
    content["targets"] = [
        {
            "name": r.target.axis("Predicted", name if len(names) > 1 else "")
            if r.gives_predictions
            else "Prognostic index",
            "at": stored.at[k],
            "by_stratum": [risks.of_printed(own.expression) for own in expressions if own.target in (name, "")],
            "uncertainty": spreads[k].content() if spreads else None,
            "is_headline": len(names) == 1 or name == (stored.event if findings.sample.levels else names[-1]),
        }
        for k, name in enumerate(names)
    ]
    content["curves"] = [curve.content() for curve in stored.curves or ()] if len(stored.equations) > 1 else []
    content["fields"] = [
        {
            "name": p.name,
            "label": r.label(p.name),
            "unit": r.names.unit(p.name),
            "choices": [[level, level_name(level)] for level in p.levels or ()] or _numbered(r, p.values or ()),
            "limits": p.limits,
        }
        for p in stored.predictors
        if p.name in trees.names
    ]
    return content


def _numbered(r: Context, values: tuple[float, ...]) -> list[list[object]]:
    names = ("No", "Yes") if values == (0, 1) else map(r.style.short, values)
    return [[value, name] for value, name in zip(values, names, strict=True)]


def _groups_of_given(r: Context) -> Any:
    own = r.findings.external.get(r.findings.sample.name)
    return own and own.risk_groups


def calculator_page(r: Context) -> bytes:
    content, title = _content(r), r.config.title or r.text("summary.title")
    with explained("calculator.html"):
        page = r.jinja.get_template("calculator.html").render(r=r, title=title, content=content)
    return page.encode()
