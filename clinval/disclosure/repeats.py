"""Under `min_cell`: keeps the count of any one repeat of cross-validation from being worked out.

Thresholds are vetted on the final model's predictions, and each repeat parts the patients by others. So a measure at a
threshold may leave only as a mean over several repeats, with nothing that says how those differ.
"""

from functools import partial

from clinval.config.schema import Config
from clinval.disclosure.fields import rounded, with_each
from clinval.errors import ClinvalError
from clinval.storage.findings import AtThreshold, Estimate, Findings

FEWEST_REPEATS = 5
# Their denominators vary too, so their last digits depend on each repeat's counts, and not only on the totals.
PREDICTIVE_VALUES = ("ppv", "npv")


def refuse_few_repeats(config: Config, units: int) -> None:
    repeats = config.validation.repeats
    if not repeats or config.outcome.type == "continuous":
        return
    why = "A cross-validated sensitivity or net benefit would give back a count of patients, however small."
    if repeats < FEWEST_REPEATS:
        raise ClinvalError(
            f"`report.min_cell` needs `validation.repeats` of {FEWEST_REPEATS} or more, not {repeats}. {why}"
        )
    if config.validation.folds == units:
        raise ClinvalError(f"`report.min_cell` needs fewer `validation.folds`, or every repeat is the same. {why}")


def without_spread_of_repeats(findings: Findings) -> Findings:
    """Beside their mean, a Monte Carlo error gives the repeats' sum of squares, and so often each of their counts."""
    return with_each(findings, {AtThreshold: _as_means})


def _as_means(at_threshold: AtThreshold) -> AtThreshold:
    return at_threshold.replace(measures={key: _as_mean(key, value) for key, value in at_threshold.measures.items()})


def _as_mean(key: str, value: Estimate) -> Estimate:
    if value.mc_se is None:  # it owes nothing to the repeats
        return value
    value = value.replace(mc_se=None, limit_mc_se=None)
    return rounded(value, partial(round, ndigits=3)) if key in PREDICTIVE_VALUES else value
