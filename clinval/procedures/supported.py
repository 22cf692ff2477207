"""The study designs. Each learner and each step says under which of them it is right."""

from typing import Literal, get_args

from clinval.config.schema import Config

type StudyDesign = Literal["simple", "clustered", "case_control", "weighted", "stratified", "missing"]
DESIGNS: frozenset[StudyDesign] = frozenset(get_args(StudyDesign.__value__))
OF_ANY_OUTCOME = DESIGNS - {"case_control"}
"""Only the odds of a binary outcome survive sampling by that outcome."""

SETTING: dict[StudyDesign, str] = {
    "clustered": "dataset.cluster",
    "case_control": "outcome.prevalence",
    "weighted": "dataset.weights",
    "stratified": "dataset.strata",
    "missing": "missing.method",
}
INSTEAD: dict[StudyDesign, str] = {
    "case_control": "Give each patient's inverse chance of being sampled as `dataset.weights`.",
}


def designs_of(config: Config) -> list[StudyDesign]:
    applies: dict[StudyDesign, object] = {
        "clustered": config.dataset.cluster,
        "case_control": config.outcome.prevalence,
        "weighted": config.dataset.weights,
        "stratified": config.dataset.strata,
        "missing": config.missing.method != "complete_case",
    }
    return [design for design, is_set in applies.items() if is_set]


def unsupported(part: str, supported: frozenset[StudyDesign], config: Config) -> list[str]:
    """What to tell the user of each of the study's designs that this part does not support."""
    return [
        f"`{SETTING[design]}` cannot be combined with {part}. {INSTEAD.get(design, 'Remove one of them.')}"
        for design in designs_of(config)
        if design not in supported
    ]
