"""When a categorical variable has one of its levels, as a condition on the data's columns in R's own notation."""

from clinval.arrays import LOGICAL_LEVELS, as_number, number_text
from clinval.formula.bases import Learned
from clinval.formula.evaluation import Evaluator
from clinval.formula.functions import bound_arguments, cut_levels
from clinval.formula.operators import constants, labels
from clinval.formula.syntax import Node
from clinval.formula.terms import is_condition

NEVER = "FALSE"


def condition(node: Node, level: str, memory: dict[str, Learned]) -> str:
    if node.kind == "brackets" or node.calls("I", "relevel", "as.factor"):
        return condition(node.children[0], level, memory)
    if is_condition(node) or (node.kind == "chain" and node.value[0] in ("|", "%in%")):
        return node.text if level == LOGICAL_LEVELS[1] else f"!({node.text})"
    if node.kind == "string":
        return "TRUE" if node.value == level else NEVER
    if node.calls("factor"):
        return _of_factor(node, level, memory)
    if node.calls("cut"):
        return _of_cut(node, level, memory)
    if node.calls("strata"):
        levels = level.split(", ", len(node.children) - 1)
        own = (
            condition(c, name.removeprefix(f"{c.text}="), memory) for c, name in zip(node.children, levels, strict=True)
        )
        return " & ".join(f"({part})" if len(levels) > 1 else part for part in own)
    if node.calls("ifelse") and any(part.kind == "string" for part in node.children[1:]):
        test, *branches = node.children
        cases = zip((test.text, f"!({test.text})"), (condition(b, level, memory) for b in branches), strict=True)
        return _any([case if own == "TRUE" else f"({case}) & ({own})" for case, own in cases if own != NEVER])
    is_number = as_number(level) is not None and number_text(float(level)) == level
    return f"{node.text} == {level if is_number else quoted_level(level)}"


def quoted_level(level: str) -> str:
    """A formula's string can hold no backslash and only one kind of quotation mark, so these go as escapes."""
    return '"' + level.replace("%", "%25").replace('"', "%22").replace("\\", "%5C") + '"'


def _any(conditions: list[str]) -> str:
    return conditions[0] if len(conditions) == 1 else " | ".join(f"({own})" for own in conditions) or NEVER


def _constants(node: Node) -> tuple[float | str, ...]:
    return constants(Evaluator({}, {}, learning=False).value(node))


def _of_factor(node: Node, level: str, memory: dict[str, Learned]) -> str:
    given = bound_arguments(node)
    if "labels" not in given:
        return condition(given["x"], level, memory)
    inner = labels(_constants(given["levels"])) if "levels" in given else tuple(memory[node.text])
    pairs = zip(inner, labels(_constants(given["labels"])), strict=True)
    return _any([condition(given["x"], own, memory) for own, name in pairs if name == level])


def _of_cut(node: Node, level: str, memory: dict[str, Learned]) -> str:
    given = bound_arguments(node)
    breaks = memory[node.text]["breaks"] if node.text in memory else _constants(given["breaks"])
    edges, x = sorted(set(map(float, breaks))), given["x"].text
    right, lowest = (
        bool(_constants(given[key])[0]) if key in given else key == "right" for key in ("right", "include_lowest")
    )
    names = labels(_constants(given["labels"])) if "labels" in given else cut_levels(edges, right, lowest)
    above, below = (">", "<=") if right else (">=", "<")
    # A value beyond the outer breaks is refused, so those need no test.
    return _any(
        [
            " & ".join(
                [f"{x} {above} {number_text(edges[k])}"] * (k > 0)
                + [f"{x} {below} {number_text(edges[k + 1])}"] * (k < len(names) - 1)
            )
            or "TRUE"
            for k, name in enumerate(names)
            if name == level
        ]
    )
