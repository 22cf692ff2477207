"""Writes replicate.R, a second program for the main results. Names and labels reach it only as string literals."""

import re

from clinval.arrays import LOGICAL_LEVELS
from clinval.config.schema import Config
from clinval.formula.syntax import Node, parse
from clinval.procedures.final_model import restore_model
from clinval.procedures.steps.backward import Backward
from clinval.report.templating import environment, explained
from clinval.storage.findings import Findings
from clinval.storage.record import Record

RESERVED = (
    "if", "else", "repeat", "while", "function", "for", "in", "next", "break", "TRUE", "FALSE", "NULL", "Inf", "NaN",
    "NA", "NA_integer_", "NA_real_", "NA_character_", "NA_complex_", "T", "F",
)  # fmt: skip
PACKAGES = {"rcs": "rms::", "ns": "splines::"}
ENCODINGS = {"UTF-8": "UTF-8-BOM", "utf-8-sig": "UTF-8-BOM", "Windows-1252": "CP1252"}


def not_exact_in_r(config: Config, findings: Findings, given_steps: bool) -> list[str]:
    model, limits = config.model, []
    if findings.sample.imputed or (config.report.min_cell and findings.model and findings.model.imputes):
        limits.append("R imputes in its own way, and only once, so its figures are close rather than equal.")
    if given_steps:
        limits.append("R uses the condensed model.json beside this script, so its figures are close rather than equal.")
    if model.penalty and isinstance(model.penalty.strength, str):
        limits.append(
            "R takes the final lambda from clinval but draws its own folds in each resample, so its bootstrap "
            "figures agree only within Monte Carlo error."
        )
    if model.shrinkage == "bootstrap":
        limits.append(
            "R draws its own inner resamples for each refit's shrinkage, so its bootstrap figures agree only within "
            "Monte Carlo error."
        )
    if (
        findings.bootstrap
        and findings.bootstrap.separated_terms
        and (config.outcome.type != "binary" or model.shrinkage or model.selection)
    ):
        limits.append(
            "In a resample with an infinite coefficient, R's solver may stop elsewhere, which moves the bootstrap "
            "figures."
        )
    return limits


def r_literal(value: object) -> str:
    if isinstance(value, str):
        plain = (c if " " <= c <= "~" and c not in '"\\' else f"\\U{{{ord(c) or 32:x}}}" for c in value)
        return f'"{"".join(plain)}"'
    if isinstance(value, list | tuple):
        return f"c({', '.join(map(r_literal, value))})"
    return "NA" if value is None else f"{value:.15g}"


def _in_r(node: Node, names: dict[str, str], memory: dict[str, dict[str, list[float]]]) -> str:
    """A formula's variable, rebuilt from its tree. What is in `memory` is written out, so that R learns nothing."""
    parts = [_in_r(child, names, memory) for child in node.children]
    if node.kind == "call":
        arguments = [
            f"{keyword} = {part}" if keyword else part for keyword, part in zip(node.keywords, parts, strict=True)
        ]
        if (learned := memory.get(node.text)) and node.value != "factor":
            arguments = [
                parts[0],
                _learned_arguments(node.value, learned),
                *(arguments[2:] if node.value == "cut" else []),
            ]
        return f"{PACKAGES.get(node.value, '')}{node.value}({', '.join(arguments)})"
    if node.kind == "chain":
        return parts[0] + "".join(f" {operator} {part}" for operator, part in zip(node.value, parts[1:], strict=True))
    if node.kind in ("unary", "brackets"):
        return f"{node.value}{parts[0]}" if node.value else f"({parts[0]})"
    # A name that is not among the columns belongs to a term that the formula removes again.
    return (
        names.get(node.value, ".y")
        if node.kind == "name"
        else r_literal(node.value)
        if node.kind == "string"
        else node.text
    )


def _learned_arguments(function: str, learned: dict[str, list[float]]) -> str:
    if function == "ns":
        knots = learned["knots"]
        return f"knots = {r_literal(knots[1:-1])}, Boundary.knots = {r_literal([knots[0], knots[-1]])}"
    if function == "poly":
        return (
            f"{len(learned['centres'])}, coefs = list(alpha = {r_literal(learned['centres'])}, norm2 = "
            f"{r_literal([1, *learned['norms']])})"
        )
    return ", ".join(map(r_literal, learned.values()))


def r_script(record: Record, data_path: str | None) -> bytes:
    """`data_path` leads from the script to the data."""
    config, findings, source = record.config, record.findings, record.provenance.data
    model = record.model and restore_model(record.model)
    columns = [predictor.name for predictor in model.predictors] if model else []
    names = {
        name: name if re.fullmatch(r"[A-Za-z][\w.]*", name, re.ASCII) and name not in RESERVED else f".x{number}"
        for number, name in enumerate(columns, start=1)
    }
    imputes = bool(model and model.imputer and (findings.sample.imputed or config.report.min_cell))
    memory = model.design.memory if model and (config.model.is_given or imputes) else {}
    design = model and model.design
    backward = Backward.of(config.model.selection, design) if config.model.selection and design else None
    listed = {p.name: p.missing_values for p in (model.predictors if model else ())}
    listed |= {name: v.missing_values for name, v in config.variables.items() if v.missing_values is not None}
    own_codes = {name: codes for name, codes in listed.items() if codes is not None}
    jinja = environment(None)
    jinja.filters["r"] = r_literal
    with explained("replicate.R"):
        script = jinja.get_template("replicate.R").render(
            config=config,
            findings=findings,
            provenance=record.provenance,
            model=record.model,
            kind=record.model.kind if record.model else None,
            data_path=data_path,
            dialect=source.dialect,
            encoding=ENCODINGS.get(source.dialect.get("encoding", "UTF-8"), source.dialect.get("encoding")),
            header=lambda name: source.headers.get(name, name),
            names=names,
            needed=[predictor.name for predictor in model.needed] if model and config.model.file else columns,
            file_codes=config.dataset.missing_values or (model.missing_values if model else ()),
            own_codes=own_codes,
            logical=LOGICAL_LEVELS,
            formula=design and _in_r(parse(design.formula.source)[1], names, memory),
            levels=design and [design.levels.get(node.text) for node in design.formula.variables],
            variables=design and [_in_r(node, names, memory) for node in design.formula.variables],
            strata=design and design.strata,
            required=[names[name] for name in columns if not (imputes and model and name in model.imputable)],
            imputes=imputes,
            forced=backward and [number for number, forced in enumerate(backward.forced, start=1) if forced],
        )
    return re.sub(r"\n{3,}", "\n\n", script).encode()
