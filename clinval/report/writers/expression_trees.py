"""A model's arithmetic as nested lists, which the calculator reads as data. It never becomes code."""

from typing import Any

from clinval.arrays import find_level
from clinval.formula.conditions import condition, unquoted_level
from clinval.formula.evaluation import Evaluator
from clinval.formula.functions import bound_arguments
from clinval.formula.operators import labels
from clinval.formula.syntax import Node, parse
from clinval.report.arithmetic import Product, in_r
from clinval.storage.model_file import ModelFile

type Tree = Any
"""A number, or a list of an operation and its operands."""
PASSED_THROUGH = ("I", "offset", "factor", "as.factor", "relevel")
LARGEST = 1e308  # JSON has no infinity


class ExpressionTrees:
    def __init__(self, definitions: dict[str, str], model: ModelFile) -> None:
        self.definitions = definitions
        self.learned = model.learned
        self.levels = {predictor.name: predictor.levels for predictor in model.predictors}
        self.names = set[str]()
        """The columns that the trees so far have used."""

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
        if node.kind == "string":
            return ["text", unquoted_level(node.value)]
        if node.kind == "number":
            return min(node.value, LARGEST)
        if node.calls("scale"):
            return self.of_printed(node.text)
        if node.kind == "brackets" or node.calls(*PASSED_THROUGH):
            return self.of(node.children[0])
        if node.calls("log", "ifelse"):  # their arguments may be named, and in any order
            _, *arguments = bound_arguments(node).values()
            return [node.value, *map(self.of, arguments)]
        if node.kind == "chain" and len(node.value) == 1 and (among := self._among_levels(node)):
            return ["unary !", among] if node.value[0] == "!=" else among
        tree, *others = map(self.of, node.children)
        if node.kind != "chain":
            return [node.value if node.kind == "call" else f"unary {node.value}", tree, *others]
        for operator, operand in zip(node.value, others, strict=True):
            tree = [operator, tree, operand]
        return tree

    def _among_levels(self, comparison: Node) -> Tree | None:
        """Where categories are compared with values that the formula spells out."""
        variable, written = sorted(comparison.children, key=lambda side: not side.columns())
        levels = self.levels.get(variable.value) if variable.kind == "name" else None
        is_derived = variable.calls("cut", "factor", "relevel")
        if comparison.value[0] not in ("==", "!=", "%in%") or written.columns() or not (levels or is_derived):
            return None
        if levels and set(levels) <= {"TRUE", "FALSE"}:  # these also equal 1 and 0
            return None
        wanted = map(unquoted_level, labels(Evaluator({}, {}, learning=False).value(written)))
        if levels:
            return ["any", *(["==", self.of(variable), ["text", find_level(label, levels)]] for label in wanted)]
        return ["any", *(self.of_condition(condition(variable, label, self.learned)) for label in wanted)]
