"""The layout of results.json."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from clinval.numerics.pooling import wald_p_value
from clinval.storage.displays import Band, Curves, Density, Histogram, OutOfFold, Spread
from clinval.storage.release_rules import (
    Axis,
    Binned,
    Counted,
    Drawn,
    Hazard,
    Learned,
    Measured,
    OfPredictions,
    Part,
    Precision,
    Tally,
    Wording,
)
from clinval.storage.stored import Count, Number, Rows, Stored, StoredFile, Values

type Cause = Literal["event", "competing"]
EXACT = "perfect by construction"
"""The reason of an apparent value that has no interval."""
AS_A_RATIO = "bootstrap, with optimism as a ratio"
"""The method of a calibration slope whose mean optimism a few extreme refits would decide."""
UNKNOWN = "(unknown)"
"""The subgroup of the patients whose level is missing."""
GLOBAL = "GLOBAL"
"""The `term` of a test of all terms."""


class Estimate(Stored):
    estimate: Measured[Number]
    lower: Measured[Number]
    upper: Measured[Number]
    se: Measured[Number] = None
    mc_se: Measured[Number] = None
    """The Monte Carlo standard error: how much the estimate varies with the seed."""
    limit_mc_se: Measured[Number] = None
    used: Tally[int | None] = None
    """The number of resamples in which the value was defined."""
    method: Wording[str | None] = None
    """Of the interval."""
    reason: Wording[str | None] = None
    """Why the estimate or its interval is null."""

    @classmethod
    def undefined(cls, reason: str) -> Estimate:
        return cls(estimate=None, lower=None, upper=None, reason=reason)


type Measures = dict[str, Estimate]


class Summary(Stored):
    """One variable in one group of patients."""

    missing: Counted[Count]
    is_withheld: Wording[bool] = False
    """It would describe fewer than five patients, or give them away by subtraction."""
    quartiles: Measured[Values | None] = None
    counts: Counted[dict[str, Count] | None] = None


class CensoringChoice(Stored):
    """Which weights make up for those lost before the horizon, where they were not simply asked to be marginal."""

    method: Wording[Literal["marginal", "conditional"]]
    p: Measured[Number] = None
    """Of the test that censoring ignores the predicted risks."""
    shift: Measured[Number] = None
    """The most by which conditional weights move the O/E ratio, AUC or Brier score, in standard errors."""
    represented: Measured[Number] = None
    """The sum of the conditional weights, as a share of the patients. It should be near 1."""


class Criterion(Stored):
    """Of eligibility. Its counts are among the rows that met the earlier ones."""

    label: Wording[str]
    unmet: Counted[Count]
    unknown: Counted[Count]
    """A value is missing, so that these rows are not known to be eligible, and are left out."""


class Screening(Stored):
    rows: Counted[Count]
    """In the file."""
    other_kind: Counted[Count]
    """Left out by `where`."""
    criteria: Part[tuple[Criterion, ...]]
    unassigned: Counted[Count]
    """Eligible, but left out, since it is not known whether they are held out."""


class LeftOut(Stored):
    """The patients who were left out for missing values."""

    n: Counted[Count]
    with_outcome: Counted[Count]
    events: Counted[Count]
    """By the horizon, where there is one."""
    characteristics: Part[dict[str, Summary]]


class MissingPattern(Stored):
    variables: Wording[tuple[str, ...]]
    n: Counted[Count]
    """Patients who lack just these."""


class ImputedValues(Stored):
    """Of one predictor, over all the multiple imputations."""

    quartiles: Measured[Values | None] = None
    shares: Measured[dict[str, float] | None] = None


class Sample(Stored):
    name: Wording[str]
    n: Tally[int]
    events: Counted[Count]
    """Over all follow-up. Null for a continuous outcome."""
    groups: Counted[dict[str, Count]]
    """Patients by outcome, at the horizon where there is one: `event`, `no_event` and `competing`."""
    rows_read: Counted[Count]
    """After any `screening`."""
    excluded: Counted[dict[str, Count]]
    missing: Counted[dict[str, Count]]
    """By column, among all the rows read."""
    characteristics: Part[dict[str, dict[str, Summary]]]
    """By variable, then for `all` and for each outcome group."""
    coding: Wording[dict[str, tuple[str, ...]]]
    """The outcome column's values for each outcome group."""
    levels: Wording[tuple[str, ...] | None] = None
    """Of an ordinal or multinomial outcome."""
    effective_n: Tally[int | None] = None
    """With sampling weights: the number of equally weighted patients that are worth as much."""
    imputed: Counted[Count] = None
    missing_patterns: Part[tuple[MissingPattern, ...] | None] = None
    imputed_values: Part[dict[str, ImputedValues] | None] = None
    clusters: Tally[int | None] = None
    strata: Tally[int | None] = None
    """Of the sampling."""
    median_follow_up: Measured[Number] = None
    censoring: Part[CensoringChoice | None] = None
    screening: Part[Screening | None] = None
    split: Wording[Literal["temporal", "held_out"] | None] = None
    """Of rows that were held out from the development data's file."""
    left_out: Part[LeftOut | None] = None

    @property
    def sizes(self) -> dict[str, int]:
        """Of each column of Table 1."""
        return {"all": self.n} | {name: size or 0 for name, size in self.groups.items()}


class Coefficient(Stored):
    term: Wording[str]
    estimate: Learned[float]
    se: Precision[Number]
    lower: Precision[Number]
    upper: Precision[Number]
    p: Precision[Number]
    symbols: Wording[tuple[str, ...]]
    """Its factors in the printed equation."""
    of_term: Wording[str | None] = None
    """The formula's term to which it belongs."""
    cause: Wording[Cause | None] = None
    level: Wording[str | None] = None
    """Of the outcome, where each has an equation."""
    is_ancillary: Wording[bool] = False
    """It belongs to the baseline, and to no column."""
    ratio: Learned[Estimate | None] = None
    """The odds or hazard ratio."""
    bootstrap: Precision[Estimate | None] = None
    """Over the refits: the median, the 2.5th and 97.5th percentiles, and the standard deviation as `se`."""
    reason: Wording[str | None] = None


class Variable(Stored):
    text: Wording[str]
    columns: Wording[tuple[str, ...]]
    is_plain: Wording[bool]
    """The column itself, as it is, as categories or as a spline, so the column's label describes it."""
    levels: Wording[tuple[str, ...] | None] = None
    knots: Learned[Values | None] = None


class Test(Stored):
    term: Wording[str]
    statistic: Measured[Number]
    df: Tally[int]
    p: Measured[Number]
    cause: Wording[Cause | None] = None
    method: Wording[str | None] = None
    """Of a nested model's Wald test: how its covariance was made."""
    reason: Wording[str | None] = None
    """Why there is no statistic."""

    @classmethod
    def of(cls, term: str, chi_squared: float, df: int, cause: Cause | None = None, degrees: float = np.inf) -> Test:
        return cls(term=term, statistic=chi_squared, df=df, p=wald_p_value(chi_squared, df, degrees), cause=cause)


class Example(Stored):
    """A made-up patient."""

    values: Axis[dict[str, float | str]]
    design: Learned[Values]
    offset: Learned[float]
    linear_predictors: Learned[Values]
    prediction: Hazard[float]
    stratum: Wording[str | None] = None
    targets: Hazard[dict[str, float] | None] = None
    """The prediction of each of several."""


class Baseline(Stored):
    centre: Learned[float]
    survival: Hazard[dict[str, float]]
    """At the horizon, where the centred linear predictor is zero, by stratum."""
    cause: Wording[Cause | None] = None
    targets: Hazard[dict[str, dict[str, float]] | None] = None
    """The same at each of several horizons."""


class Effect(Stored):
    """Of one predictor at one value against another: a ratio or, in a linear model, a difference."""

    variable: Wording[str]
    """A column, or the categories that the formula cuts it into."""
    value: Axis[float | str | None] = None
    reference: Axis[float | str | None] = None
    per: Axis[float | None] = None
    """In place of these two, where the effect is linear."""
    stratum: Wording[str | None] = None
    """Where the effect differs between the strata of the baseline."""
    adjusted: Learned[Estimate]
    unadjusted: Measured[Estimate | None] = None
    in_full_model: Precision[Estimate | None] = None
    """After selection: from the regression on all the candidates, whose interval no choice has spoiled."""
    bootstrap: Precision[Estimate | None] = None
    """Over the refits: the median, and the 2.5th and 97.5th percentiles."""
    cause: Wording[Cause | None] = None
    level: Wording[str | None] = None


class Tuning(Stored):
    final: Learned[float]
    refits: Learned[Estimate | None] = None
    cause: Wording[Cause | None] = None


class Dependence(Stored):
    """The mean prediction if every patient had one value of a predictor."""

    values: Axis[Annotated[tuple[str, ...] | Values, Field(union_mode="left_to_right")]]
    """A level stays text, even where it spells a number."""
    predictions: OfPredictions[Values]


class Shap(Stored):
    """What one predictor adds to the linear predictor: over all patients, and in each of its bins or levels."""

    mean_absolute: OfPredictions[float]
    edges: Axis[Values | None] = None
    """The outer bins take what lies beyond."""
    levels: Wording[tuple[str, ...] | None] = None
    """In their place: those that enough patients have."""
    means: OfPredictions[Values]
    sds: OfPredictions[Values]


class Setting(Stored):
    name: Wording[str]
    value: Wording[bool | int | float | str]
    origin: Wording[Literal["tuned", "user", "default", "rule", "fixed"] | None]
    """A `rule` is a default that follows from the size of the data. What is `fixed`, no user can change."""


class LearnerSummary(Stored):
    settings: Wording[dict[str, bool | int | float | str]]
    tuned: Learned[dict[str, dict[str, float]]]
    """For each setting that was tuned, how often the refits chose each value."""
    importance_measure: Wording[str]
    importance: Measured[dict[str, Estimate]]
    """Its fall when a predictor is shuffled: the mean over the refits, and their 2.5th and 97.5th percentiles."""
    partial_dependence: Part[dict[str, Dependence]]
    every_setting: Part[tuple[Setting, ...] | None] = None
    shap: Part[dict[str, Shap] | None] = None


class Uncertainty(Stored):
    """How the linear predictors vary over the refits, at one target. Their covariance is that of `factor` times a
    vector, plus `residual`. For each equation, that vector holds an indicator of each stratum, and then each used
    column's distance from the worked example's value."""

    factor: Precision[Rows]
    residual: Precision[Values]
    """For each equation: the variance that comes from columns which the final model does not use."""


class Input(Stored):
    """What the analysed patients had in one numeric column."""

    limits: Axis[tuple[float, float]]
    """Rounded outwards."""
    is_whole: Wording[bool] = False
    values: Axis[Values | None] = None
    """Where there are only a few."""


class ModelSummary(Stored):
    kind: Wording[str]
    formula: Wording[str]
    coefficients: Part[tuple[Coefficient, ...]]
    terms: Part[dict[str, tuple[Variable, ...]]]
    definitions: Wording[dict[str, str]]
    offsets: Wording[tuple[str, ...]]
    digits: Tally[int]
    """Significant digits with which the equation reproduces every prediction to 1e-4 of its scale."""
    parameters: Tally[int]
    """Candidate parameters, without the intercept."""
    baselines: Part[tuple[Baseline, ...]]
    example: Part[Example | None]
    imputes: Wording[bool]
    inference: Wording[str | None] = None
    """How standard errors and intervals were made."""
    checked_against: Wording[str | None] = None
    """The library whose fit agreed with clinval's solver."""
    penalty: Part[tuple[Tuning, ...] | None] = None
    shrinkage: Part[tuple[Tuning, ...] | None] = None
    baseline_knots: Learned[Values | None] = None
    effects: Part[tuple[Effect, ...] | None] = None
    learner: Part[LearnerSummary | None] = None
    inputs: Part[dict[str, Input] | None] = None
    uncertainty: Precision[dict[str, Uncertainty] | None] = None


class CardEntry(Stored):
    points: Learned[int]
    bootstrap: Learned[Estimate | None] = None
    """Over the refits: the median, and the 2.5th and 97.5th percentiles."""
    share: Learned[Estimate | None] = None
    """The same, as a share of each refit's highest total. Refits differ in what one point stands for."""


class Points(Stored):
    card: Part[dict[str, dict[str, CardEntry]]]
    """By variable and level."""
    per_point: Part[Tuning]
    totals: Axis[Values]
    risks: Hazard[dict[str, Values]]
    """Of each of those totals, by target."""
    model: Part[ModelSummary]
    """The score as an equation in the card's levels."""
    is_of_range: Wording[bool] = False
    """A point is a fixed share of the range of the linear predictor."""


class RefitCounts(Stored):
    seed: Tally[int]
    requested: Tally[int]
    used: Tally[int]
    failed: Tally[int]
    separated: Precision[Count]
    separated_terms: Precision[dict[str, Count]]
    deficient: Precision[Count]
    """Resamples that lacked a level, or in which other columns determined one."""
    deficient_terms: Precision[dict[str, Count]]
    failed_inner: Tally[int | None] = None
    """Tuning folds and shrinkage resamples that could not be fitted, in the final model and all refits."""


class ClassificationInstability(Stored):
    threshold: Axis[float]
    instability: OfPredictions[float]
    mc_se: OfPredictions[Number]
    lower: OfPredictions[Number]
    upper: OfPredictions[Number]
    limit_mc_se: OfPredictions[Number]
    by_prediction: Drawn[Band]


class Stability(Stored):
    mape_overlap: OfPredictions[Estimate]
    mape_all: OfPredictions[Estimate]
    mape_out_of_bag: OfPredictions[Estimate]
    """For each, the limits are the 2.5th and 97.5th percentiles over the resamples."""
    overlap_share: OfPredictions[float]
    overlap_count: OfPredictions[float]
    classification: Part[tuple[ClassificationInstability, ...]]
    statement: Wording[str]
    patient_instability: OfPredictions[Estimate]
    interval_width: OfPredictions[Estimate]
    """For these two: the median patient, and the 2.5th and 97.5th percentiles over the patients."""
    mape_histogram: OfPredictions[Histogram]
    patient_histogram: Binned[Histogram]
    prediction_density: OfPredictions[Density]
    prediction_band: Drawn[Band]
    instability_density: OfPredictions[Density]
    instability_band: Drawn[Band]
    calibration: Measured[Spread | None]
    net_benefit: Measured[Spread | None] = None
    classification_by_threshold: OfPredictions[Band | None] = None


class AtThreshold(Stored):
    threshold: Axis[float]
    measures: Measured[Measures]
    counts: Binned[dict[str, int] | None] = None
    """`true_positive`, `false_positive`, `false_negative` and `true_negative`: by the final model or, where there are
    out-of-fold displays, by the first repeat's predictions."""
    per_thousand: Measured[dict[str, int] | None] = None
    """In their place, with censoring or sampling weights."""


class RiskGroup(Stored):
    lower: Axis[Number]
    upper: Axis[Number]
    """It includes the lower cut-point. Null at an open end."""
    n: Binned[int]
    events: Binned[Count] = None
    population_share: OfPredictions[Number] = None
    """With sampling weights."""
    predicted: OfPredictions[Number] = None
    observed: Measured[Estimate | None] = None
    likelihood_ratio: Measured[Estimate | None] = None
    instability: OfPredictions[Number] = None
    """The share of its patients and refits in which the patient is in another group."""
    incidence: Measured[Values | None] = None
    at_risk: Binned[tuple[int, ...] | None] = None


class RiskGroups(Stored):
    scale: Wording[Literal["risk", "score", "points"]]
    groups: Part[tuple[RiskGroup, ...]]
    instability: OfPredictions[Number] = None
    times: Axis[Values | None] = None
    """Of each group's `incidence`."""
    at_risk_times: Axis[Values | None] = None
    withheld: Axis[Values | None] = None
    """Cut-points that would reveal a small count."""
    is_out_of_fold: Wording[bool | None] = None
    """A learner's patients are grouped by their predictions in the first repeat of cross-validation."""


class ByTotal(Stored):
    """Of a score in whole numbers."""

    groups: Part[tuple[RiskGroup, ...]]
    cut_offs: Part[tuple[AtThreshold, ...]]


class Performance(Stored):
    apparent: Measured[Measures]
    optimism: Measured[Measures]
    corrected: Measured[Measures]
    curves: Part[Curves]
    corrected_calibration: Drawn[Band | None]
    corrected_net_benefit: Measured[Band | None]
    thresholds: Part[tuple[AtThreshold, ...]]
    """Corrected, like the two curves, by the run's method of validation."""
    if_complete: Measured[Measures | None] = None
    """Under multiple imputation: the corrected performance, had every predictor been measured."""
    out_of_fold: Drawn[OutOfFold | None] = None
    """Of each fitted model in a run with a learner."""

    @property
    def counts_out_of_fold(self) -> bool:
        return bool(self.out_of_fold and self.out_of_fold.distribution)

    @property
    def is_calibration_out_of_fold(self) -> bool:
        return bool(self.out_of_fold and (self.corrected_calibration or self.out_of_fold.calibration_groups))


class CommonModel(Stored):
    terms: Wording[tuple[str, ...]]
    share: Learned[float]


class Selection(Stored):
    kept: Learned[tuple[str, ...]]
    frequency: Learned[dict[str, float]]
    commonest: Part[tuple[CommonModel, ...]]
    distinct_models: Tally[int]
    final_share: Learned[float]
    powers: Learned[dict[str, Values] | None] = None
    """Of each fractional polynomial that was kept, by column."""
    forms: Learned[dict[str, dict[str, float]] | None] = None
    """How often the refits chose each set of powers, written as "-2, 0.5". No power means that it was left out."""


class Updating(Stored):
    chosen: Wording[str]
    """`none`, `intercept`, `recalibration` or `revision`."""
    chosen_for_competing: Wording[str | None] = None
    frequency: Learned[dict[str, float] | None] = None
    """Under the closed test: the share of refits that chose each method."""
    tests: Measured[tuple[Test, ...] | None] = None
    """Of a revision against the method that is each one's `term`, up to the first that is not significant."""
    slope: Part[tuple[Tuning, ...] | None] = None
    intercept: Part[Tuning | None] = None
    """The line through the original linear predictor, unless the model was revised."""


class Group(Stored):
    n: Counted[Count]
    events: Counted[Count]
    performance: Measured[Measures]
    """Corrected for optimism in a subgroup of the development data."""
    apparent: Measured[Measures | None] = None
    mape_overlap: OfPredictions[Estimate | None] = None
    mape_all: OfPredictions[Estimate | None] = None
    difference: Measured[Measures | None] = None
    """Under a compared model: the main model's values minus these."""
    thresholds: Measured[tuple[AtThreshold, ...] | None] = None
    reference: Wording[str | None] = None
    """The largest group of its column."""
    minus_reference: Measured[tuple[AtThreshold, ...] | None] = None
    calibration: Measured[Band | None] = None
    net_benefit: Measured[Band | None] = None


class Pooled(Estimate):
    tau: Measured[Number] = None
    prediction_lower: Measured[Number] = None
    prediction_upper: Measured[Number] = None


class Centres(Stored):
    each: Part[dict[str, Group]]
    pooled: Measured[dict[str, Pooled]]
    curves: Part[Curves | None] = None
    """Only `calibration_groups`, of each patient's prediction by the model that lacked their centre."""


type Subgroups = dict[str, dict[str, Group]]


class Reclassification(Stored):
    """A row for each category of risk by the compared model, and a column for each by the main one."""

    thresholds: Axis[tuple[float, ...]]
    is_per_thousand: Wording[bool]
    event: Binned[tuple[tuple[int, ...], ...]]
    no_event: Binned[tuple[tuple[int, ...], ...]]


class Paired(Stored):
    """Under a compared model: the main model's validated values minus this one's."""

    difference: Measured[Measures | None] = None
    difference_at_thresholds: Measured[tuple[AtThreshold, ...] | None] = None
    reclassification: Part[Reclassification | None] = None


class InternalAtTarget(Paired):
    performance: Measured[Performance]
    stability: OfPredictions[Stability | None] = None
    """A given model has none."""
    groups: Counted[dict[str, Count] | None] = None
    """Patients by outcome."""


class Compared(InternalAtTarget):
    model: Part[ModelSummary | None] = None
    bootstrap: Part[RefitCounts | None] = None
    selection: Part[Selection | None] = None
    points: Part[Points | None] = None
    updating: Part[Updating | None] = None
    likelihood_ratio: Measured[Test | None] = None
    """Where one of this and the main model is nested in the other. Its `term` names the larger."""
    subgroups: Measured[Subgroups | None] = None
    targets: Measured[dict[str, InternalAtTarget] | None] = None


class ExternalAtTarget(Paired):
    performance: Measured[Measures]
    curves: Part[Curves]
    thresholds: Part[tuple[AtThreshold, ...]]
    recalibration: Hazard[dict[str, Number]]
    groups: Counted[dict[str, Count] | None] = None
    if_complete: Measured[Measures | None] = None
    """The file holds it inside `performance`, where a fitted model has it."""

    @model_serializer(mode="wrap")
    def _into_performance(self, serialise: SerializerFunctionWrapHandler) -> Any:
        content = serialise(self)
        if complete := content.pop("if_complete", None):
            content["performance"]["if_complete"] = complete
        return content

    @model_validator(mode="before")
    @classmethod
    def _out_of_performance(cls, content: Any) -> Any:
        performance = dict(content["performance"])
        complete = performance.pop("if_complete", None)
        return content | {"performance": performance, "if_complete": complete} if complete else content


class ExternalOfModel(ExternalAtTarget):
    subgroups: Part[Subgroups]
    targets: Part[dict[str, ExternalAtTarget] | None] = None


class External(ExternalOfModel):
    sample: Part[Sample]
    resamples: Tally[int]
    comparison: Part[dict[str, ExternalOfModel] | None] = None
    risk_groups: Part[RiskGroups | None] = None
    by_total: Part[ByTotal | None] = None
    imputations: Tally[int | None] = None
    """Over which `if_complete` is pooled. Before version 3, `performance` itself was."""


class Folds(Stored):
    refits: Tally[int]
    failed: Tally[int]


class SampleSize(Stored):
    source: Wording[Literal["r2", "c", "fit"]]
    r2: Measured[Number]
    criteria: Measured[dict[str, int]]
    required: Measured[int | None]
    reason: Wording[str | None] = None


class BaselineFit(Stored):
    """Of a parametric model: survival over time, as it predicts on average and by Kaplan-Meier."""

    times: Axis[Values]
    fitted: OfPredictions[Values]
    observed: Measured[Values]


class EffectCurves(Stored):
    """Of one equation, as `Diagnostics` holds them for the first."""

    partial_effects: Learned[dict[str, Band]]
    refit_effects: Learned[dict[str, Rows] | None] = None


class Diagnostics(Stored):
    term_tests: Precision[tuple[Test, ...]]
    proportional_hazards: Measured[tuple[Test, ...]]
    partial_effects: Learned[dict[str, Band]]
    not_computed: Wording[dict[str, str]]
    proportional_odds: Measured[tuple[Test, ...] | None] = None
    constant_time_ratios: Measured[tuple[Test, ...] | None] = None
    """Of a log-normal or log-logistic model."""
    baseline_shape: Measured[Test | None] = None
    """Of a parametric baseline, against one with two more knots."""
    baseline_fit: Part[BaselineFit | None] = None
    non_linearity: Measured[tuple[Test, ...] | None] = None
    refit_effects: Learned[dict[str, Rows] | None] = None
    """For each fractional polynomial: some refits' curves, rounded and in no order."""
    further_categories: Part[dict[str, EffectCurves] | None] = None
    """Of a multinomial outcome. The curves above are those of the first category after the reference."""
    distributions: Binned[dict[str, Histogram] | None] = None
    """Of each column that has a partial effect."""
    effects_over_time: Measured[dict[str, Band] | None] = None
    """For each term whose hazards are not proportional: its effect, as a multiple of its average."""
    residuals: Measured[Density | None] = None
    normal_quantiles: Drawn[Band | None] = None


class Deviation(Stored):
    key: Wording[str]
    planned: Wording[str]
    done: Wording[str]
    reason: Wording[str | None]


class ProtocolCheck(Stored):
    fingerprint: Wording[str]
    deviations: Part[tuple[Deviation, ...]]


class Claim(Stored):
    path: Wording[str]
    claimed: Wording[str]
    found: Measured[Number]
    mc_se: Measured[Number]
    verdict: Wording[Literal["agrees", "compatible", "differs", "unknown"]]
    reason: Wording[str | None] = None


class AnalysisResults(Stored):
    """Of one analysis: the main one, or a variant of it."""

    sample: Part[Sample]
    model: Part[ModelSummary | None]
    """Null where only a column of predictions was given."""
    external: Part[dict[str, External]]
    warnings: Wording[tuple[str, ...]]
    limitations: Wording[tuple[str, ...]] = ()
    """Those of the warnings that a reader of the report needs."""
    bootstrap: Part[RefitCounts | None] = None
    stability: OfPredictions[Stability | None] = None
    performance: Measured[Performance | None] = None
    targets: Measured[dict[str, InternalAtTarget] | None] = None
    comparison: Part[dict[str, Compared] | None] = None
    cross_validation: Part[Folds | None] = None
    selection: Part[Selection | None] = None
    points: Part[Points | None] = None
    updating: Part[Updating | None] = None
    by_total: Measured[ByTotal | None] = None
    risk_groups: Measured[RiskGroups | None] = None
    subgroups: Measured[Subgroups | None] = None
    centres: Measured[Centres | None] = None
    sample_size: Measured[SampleSize | None] = None
    diagnostics: Part[Diagnostics | None] = None


class Movement(Stored):
    """How far a variant's predictions lie from the main model's, in the patients whom both analysed."""

    mean: OfPredictions[float]
    percentile_95: OfPredictions[float]


class Variant(AnalysisResults):
    movement: OfPredictions[Movement | None] = None


class BriefSample(Stored):
    n: Counted[Count]
    groups: Counted[dict[str, Count]]


class BriefPerformance(Stored):
    corrected: Measured[Measures]


class BriefStability(Stored):
    mape_overlap: OfPredictions[Estimate]


class BriefVariant(Stored):
    """A variant that could not be fitted, or of which only rounded figures may be stored."""

    reason: Wording[str]
    sample: Part[BriefSample | None] = None
    performance: Part[BriefPerformance | None] = None
    stability: Part[BriefStability | None] = None
    movement: OfPredictions[Movement | None] = None


class Findings(AnalysisResults, StoredFile):
    description = "a results.json of clinval"

    sensitivity: Part[dict[str, Variant | BriefVariant] | None] = None
    protocol: Part[ProtocolCheck | None] = None
    claims: Part[tuple[Claim, ...] | None] = None

    @classmethod
    def upgraded(cls, content: dict[str, Any], version: int) -> dict[str, Any]:
        return content | {"limitations": content["warnings"]} if version == 1 else content
