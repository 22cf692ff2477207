"""What every section needs: the record, the labels, the number style and the prose."""

import re
from pathlib import Path
from typing import Any

from clinval.config.rules import TIMED
from clinval.report.numbers import STYLES, decimals_for
from clinval.report.templating import environment, explained
from clinval.report.vocabulary import C_NAMES, CONTINUOUS_HEADLINES, MEASURES, MODELS, RISK_HEADLINES
from clinval.storage.findings import Estimate, Measures, Variable
from clinval.storage.record import Record

NEW_PARAGRAPH = "\N{PARAGRAPH SEPARATOR}"


def listing(items: Any, last: str = "and") -> str:
    *others, final = [str(item) for item in items] or [""]
    return f"{', '.join(others)} {last} {final}" if others else final


class Context:
    def __init__(self, record: Record, folder: Path) -> None:
        """`folder` is where the config's paths start."""
        self.record, self.config, self.findings = record, record.config, record.findings
        settings, outcome = record.config.report, record.config.outcome
        self.style = STYLES[settings.style]
        self.jinja = environment(folder / settings.templates if settings.templates else None)
        self.jinja.filters |= {"listing": listing, "label": self.label}
        self.is_risk, self.is_timed = outcome.type != "continuous", outcome.type in TIMED
        self.is_given = record.findings.performance is None
        self.headlines = RISK_HEADLINES if self.is_risk else CONTINUOUS_HEADLINES
        self.model_name, self.ratio_name = MODELS[record.findings.model.kind] if record.findings.model else ("", None)
        self.cited: list[str] = []
        self._prose: dict[str, Any] = {}

    def paragraphs(self, name: str, /, **values: object) -> list[str]:
        """`file` renders templates/prose/file.txt, and `file.macro` one macro of it."""
        file, _, macro = name.partition(".")
        with explained(f"prose/{file}.txt"):
            if file not in self._prose:
                shared = {
                    "r": self,
                    "config": self.config,
                    "findings": self.findings,
                    "f": self.style,
                    "cite": self.cite,
                }
                shared["new_paragraph"] = NEW_PARAGRAPH
                self._prose[file] = self.jinja.get_template(f"prose/{file}.txt").make_module(shared)
            text = str(getattr(self._prose[file], macro)(**values) if macro else self._prose[file])
        # Templates put each clause on its own line, so a space before punctuation is layout, not text.
        tidy = (
            re.sub(r"[ \n]+([,;.:](?=\s|$))", r"\1", re.sub(r"[ \t\n]+", " ", part))
            for part in text.split(NEW_PARAGRAPH)
        )
        return [paragraph.strip() for paragraph in tidy if paragraph.strip()]

    def text(self, name: str, /, **values: object) -> str:
        return " ".join(self.paragraphs(name, **values))

    def cite(self, key: str) -> str:
        if key not in self.cited:
            self.cited.append(key)
        return f"[{self.cited.index(key) + 1}]"

    def label(self, column: str) -> str:
        variable = self.config.variables.get(column)
        return (variable and variable.label) or self.record.provenance.data.labels.get(column) or column

    def unit(self, column: str | None) -> str:
        variable = self.config.variables.get(column or "")
        return (variable and variable.unit) or self.record.provenance.data.units.get(column or "", "")

    def titled(self, column: str) -> str:
        return f"{self.label(column)}, {self.unit(column)}" if self.unit(column) else self.label(column)

    def variable_name(self, variable: Variable, with_unit: bool = True) -> str:
        """The column's label or, for a calculation, its text with labels in place of names."""
        if variable.is_plain:
            return (self.titled if with_unit else self.label)(variable.columns[0])

        def labelled(match: re.Match[str]) -> str:
            name = match[0].strip("`")
            if name not in variable.columns:
                return match[0]
            return self.label(name) + (f" [{self.unit(name)}]" if with_unit and self.unit(name) else "")

        text = variable.text[2:-1] if variable.text.startswith("I(") else variable.text
        return re.sub(r"\^2(?![\d.])", "²", re.sub(r'"[^"]*"|`[^`]+`|[\w.]+\(?', labelled, text))

    def term_name(self, term: str, with_unit: bool = False) -> str:
        assert self.findings.model
        return " × ".join(self.variable_name(variable, with_unit) for variable in self.findings.model.terms[term])

    @property
    def outcome(self) -> str:
        return self.label(self.config.outcome.column)

    @property
    def outcome_unit(self) -> str:
        return "" if self.is_risk else self.unit(self.config.outcome.column)

    @property
    def time_unit(self) -> str:
        return self.config.outcome.time_unit or self.unit(self.config.outcome.time)

    @property
    def horizon(self) -> str:
        horizon = self.config.outcome.horizon or 0
        unit = self.time_unit.removesuffix("s") if horizon == 1 and len(self.time_unit) > 3 else self.time_unit
        return f"{self.style.short(horizon, 6)} {unit}" if unit else f"time {self.style.short(horizon, 6)}"

    def axis(self, lead: str) -> str:
        """As in "Predicted risk at 5 years", or "Predicted value (g)"."""
        return (
            f"{lead} risk{f' at {self.horizon}' if self.is_timed else ''}"
            if self.is_risk
            else self.in_units(f"{lead} value")
        )

    def in_units(self, text: str) -> str:
        return f"{text} ({self.outcome_unit})" if self.outcome_unit else text

    def group_name(self, group: str) -> str:
        names = {"all": "All", "event": "Event", "no_event": "No event", "competing": "Competing event"}
        return "Event-free or censored" if group == "no_event" and self.is_timed else names[group]

    def measure_name(self, key: str) -> str:
        name = C_NAMES.get(self.config.outcome.type or "", MEASURES[key].name) if key == "c" else MEASURES[key].name
        return f"{name}, {self.outcome_unit}" if self._has_units(key) and self.outcome_unit else name

    def _has_units(self, key: str) -> bool:
        return MEASURES[key].decimals is None or (key == "calibration_intercept" and not self.is_risk)

    def decimals(self, key: str) -> int:
        if not self._has_units(key):
            return MEASURES[key].decimals or 0
        return decimals_for(self.main_measures["rmse"].estimate, 4)

    @property
    def main_measures(self) -> Measures:
        performance = self.findings.performance
        return performance.corrected if performance else self.findings.external[self.findings.sample.name].performance

    def measure(self, key: str, value: Estimate, named: str = "") -> str:
        return self.style.estimate(value, self.decimals(key), named)

    @property
    def mape_decimals(self) -> int:
        assert self.findings.stability
        headline = self.findings.stability.mape_overlap.estimate
        return max(4, decimals_for(headline, 2)) if self.is_risk else decimals_for(headline, 4)

    def mape(self, value: float | None) -> str:
        return self.style.fixed(value, self.mape_decimals)
