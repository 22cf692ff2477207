"""The layout of results.json."""

from typing import Annotated, Any, Literal

from pydantic import Field

from clinval.storage.displays import Band, Curves, Density, Histogram, Spread
from clinval.storage.stored import Count, Number, Rows, Stored, StoredFile, Values

type Cause = Literal["event", "competing"]
EXACT = "perfect by construction"
"""The reason of an apparent value that has no interval."""
AS_A_RATIO = "bootstrap, with optimism as a ratio"
"""The method of a calibration slope whose mean optimism a few extreme refits would decide."""
GLOBAL = "GLOBAL"
"""The `term` of a test of all terms."""


class Estimate(Stored):
    estimate: Number
    lower: Number
    upper: Number
    se: Number = None
    mc_se: Number = None
    """The Monte Carlo standard error: how much the estimate varies with the seed."""
    limit_mc_se: Number = None
    used: int | None = None
    """The number of resamples in which the value was defined."""
    method: str | None = None
    """Of the interval."""
    reason: str | None = None
    """Why the estimate or its interval is null."""

    @classmethod
    def undefined(cls, reason: str) -> Estimate:
        return cls(estimate=None, lower=None, upper=None, reason=reason)


type Measures = dict[str, Estimate]


class Summary(Stored):
    """One variable in one group of patients."""

    missing: Count
    is_withheld: bool = False
    """It would describe fewer than five patients, or give them away by subtraction."""
    quartiles: Values | None = None
    counts: dict[str, Count] | None = None


class Sample(Stored):
    name: str
    n: int
    events: Count
    """Over all follow-up. Null for a continuous outcome."""
    groups: dict[str, Count]
    """Patients by outcome, at the horizon where there is one: `event`, `no_event` and `competing`."""
    rows_read: Count
    excluded: dict[str, Count]
    missing: dict[str, Count]
    """By column, among all the rows read."""
    characteristics: dict[str, dict[str, Summary]]
    """By variable, then for `all` and for each outcome group."""
    coding: dict[str, tuple[str, ...]]
    """The outcome column's values for each outcome group."""
    levels: tuple[str, ...] | None = None
    """Of an ordinal or multinomial outcome."""
    effective_n: int | None = None
    """With sampling weights: the number of equally weighted patients that are worth as much."""
    imputed: Count = None
    clusters: int | None = None
    median_follow_up: Number = None


class Coefficient(Stored):
    term: str
    estimate: float
    se: Number
    lower: Number
    upper: Number
    p: Number
    symbols: tuple[str, ...]
    """Its factors in the printed equation."""
    of_term: str | None = None
    """The formula's term to which it belongs."""
    cause: Cause | None = None
    level: str | None = None
    """Of the outcome, where each has an equation."""
    is_ancillary: bool = False
    """It belongs to the baseline, and to no column."""
    ratio: Estimate | None = None
    """The odds or hazard ratio."""
    bootstrap: Estimate | None = None
    """Over the refits: the median, the 2.5th and 97.5th percentiles, and the standard deviation as `se`."""
    reason: str | None = None


class Variable(Stored):
    text: str
    columns: tuple[str, ...]
    is_plain: bool
    """The column itself, as it is, as categories or as a spline, so the column's label describes it."""
    levels: tuple[str, ...] | None = None
    knots: Values | None = None


class Test(Stored):
    term: str
    statistic: Number
    df: int
    p: Number
    cause: Cause | None = None

    @classmethod
    def of(cls, term: str, chi_squared: float, df: int, cause: Cause | None = None) -> Test:
        from scipy.special import chdtrc

        return cls(term=term, statistic=chi_squared, df=df, p=chdtrc(df, max(chi_squared, 0)), cause=cause)


class Example(Stored):
    """A made-up patient."""

    values: dict[str, float | str]
    design: Values
    offset: float
    linear_predictors: Values
    prediction: float
    stratum: str | None = None
    targets: dict[str, float] | None = None
    """The prediction of each of several."""


class Baseline(Stored):
    centre: float
    survival: dict[str, float]
    """At the horizon, where the centred linear predictor is zero, by stratum."""
    cause: Cause | None = None
    targets: dict[str, dict[str, float]] | None = None
    """The same at each of several horizons."""


class Effect(Stored):
    """Of one predictor at one value against another: a ratio or, in a linear model, a difference."""

    variable: str
    """A column, or the categories that the formula cuts it into."""
    value: float | str | None = None
    reference: float | str | None = None
    per: float | None = None
    """In place of these two, where the effect is linear."""
    adjusted: Estimate
    unadjusted: Estimate | None = None
    bootstrap: Estimate | None = None
    """Over the refits: the median, and the 2.5th and 97.5th percentiles."""
    cause: Cause | None = None
    level: str | None = None


class Tuning(Stored):
    final: float
    refits: Estimate | None = None
    cause: Cause | None = None


class Dependence(Stored):
    """The mean prediction if every patient had one value of a predictor."""

    values: Annotated[tuple[str, ...] | Values, Field(union_mode="left_to_right")]
    """A level stays text, even where it spells a number."""
    predictions: Values


class LearnerSummary(Stored):
    settings: dict[str, int | float | str]
    tuned: dict[str, dict[str, float]]
    """For each setting that was tuned, how often the refits chose each value."""
    importance_measure: str
    importance: dict[str, Estimate]
    """Its fall when a predictor is shuffled: the mean over the refits, and their 2.5th and 97.5th percentiles."""
    partial_dependence: dict[str, Dependence]


class Uncertainty(Stored):
    """How the linear predictors vary over the refits, at one target. Their covariance is that of `factor` times a
    vector, plus `residual`. For each equation, that vector holds an indicator of each stratum, and then each used
    column's distance from the worked example's value."""

    factor: Rows
    residual: Values
    """For each equation: the variance that comes from columns which the final model does not use."""


class ModelSummary(Stored):
    kind: str
    formula: str
    coefficients: tuple[Coefficient, ...]
    terms: dict[str, tuple[Variable, ...]]
    definitions: dict[str, str]
    offsets: tuple[str, ...]
    digits: int
    """Significant digits with which the equation reproduces every prediction to 1e-4 of its scale."""
    parameters: int
    """Candidate parameters, without the intercept."""
    baselines: tuple[Baseline, ...]
    example: Example | None
    imputes: bool
    inference: str | None = None
    """How standard errors and intervals were made."""
    checked_against: str | None = None
    """The library whose fit agreed with clinval's solver."""
    penalty: tuple[Tuning, ...] | None = None
    shrinkage: tuple[Tuning, ...] | None = None
    baseline_knots: Values | None = None
    effects: tuple[Effect, ...] | None = None
    learner: LearnerSummary | None = None
    uncertainty: dict[str, Uncertainty] | None = None


class CardEntry(Stored):
    points: int
    bootstrap: Estimate | None = None
    """Over the refits: the median, and the 2.5th and 97.5th percentiles."""
    share: Estimate | None = None
    """The same, as a share of each refit's highest total. Refits differ in what one point stands for."""


class Points(Stored):
    card: dict[str, dict[str, CardEntry]]
    """By variable and level."""
    per_point: Tuning
    totals: Values
    risks: dict[str, Values]
    """Of each of those totals, by target."""
    model: ModelSummary
    """The score as an equation in the card's levels."""


class Bootstrap(Stored):
    seed: int
    requested: int
    used: int
    failed: int
    separated: Count
    separated_terms: dict[str, Count]
    deficient: Count
    """Resamples that lacked a level, or in which other columns determined one."""
    deficient_terms: dict[str, Count]
    failed_inner: int | None = None
    """Tuning folds and shrinkage resamples that could not be fitted, in the final model and all refits."""


class Classification(Stored):
    threshold: float
    instability: float
    mc_se: Number
    lower: Number
    upper: Number
    limit_mc_se: Number
    by_prediction: Band


class Stability(Stored):
    mape_overlap: Estimate
    mape_all: Estimate
    mape_out_of_bag: Estimate
    """For each, the limits are the 2.5th and 97.5th percentiles over the resamples."""
    overlap_share: float
    overlap_count: float
    classification: tuple[Classification, ...]
    statement: str
    patient_instability: Estimate
    interval_width: Estimate
    """For these two: the median patient, and the 2.5th and 97.5th percentiles over the patients."""
    mape_histogram: Histogram
    patient_histogram: Histogram
    prediction_density: Density
    prediction_band: Band
    instability_density: Density
    instability_band: Band
    calibration: Spread | None
    net_benefit: Spread | None = None
    classification_by_threshold: Band | None = None


class AtThreshold(Stored):
    threshold: float
    measures: Measures
    counts: dict[str, int] | None = None
    """By the final model: `true_positive`, `false_positive`, `false_negative` and `true_negative`."""
    per_thousand: dict[str, int] | None = None
    """In their place, with censoring or sampling weights."""


class RiskGroup(Stored):
    lower: Number
    upper: Number
    """It includes the lower cut-point. Null at an open end."""
    n: int
    events: Count = None
    predicted: Number = None
    observed: Estimate | None = None
    likelihood_ratio: Estimate | None = None
    instability: Number = None
    """The share of its patients and refits in which the patient is in another group."""
    incidence: Values | None = None
    at_risk: tuple[int, ...] | None = None


class RiskGroups(Stored):
    scale: Literal["risk", "score", "points"]
    groups: tuple[RiskGroup, ...]
    instability: Number = None
    times: Values | None = None
    """Of each group's `incidence`."""
    at_risk_times: Values | None = None
    withheld: Values | None = None
    """Cut-points that would reveal a small count."""


class ByTotal(Stored):
    """Of a score in whole numbers."""

    groups: tuple[RiskGroup, ...]
    cut_offs: tuple[AtThreshold, ...]


class Performance(Stored):
    apparent: Measures
    optimism: Measures
    corrected: Measures
    curves: Curves
    corrected_calibration: Band | None
    corrected_net_benefit: Band | None
    thresholds: tuple[AtThreshold, ...]
    """Corrected, like the two curves, by the run's method of validation."""


class CommonModel(Stored):
    terms: tuple[str, ...]
    share: float


class Selection(Stored):
    kept: tuple[str, ...]
    frequency: dict[str, float]
    commonest: tuple[CommonModel, ...]
    distinct_models: int
    final_share: float
    powers: dict[str, Values] | None = None
    """Of each fractional polynomial that was kept, by column."""
    forms: dict[str, dict[str, float]] | None = None
    """How often the refits chose each set of powers, written as "-2, 0.5". No power means that it was left out."""


class Group(Stored):
    n: Count
    events: Count
    performance: Measures
    """Corrected for optimism in a subgroup of the development data."""
    apparent: Measures | None = None
    mape_overlap: Estimate | None = None
    mape_all: Estimate | None = None
    difference: Measures | None = None
    """Under a compared model: the main model's values minus these."""


class Pooled(Estimate):
    tau: Number = None
    prediction_lower: Number = None
    prediction_upper: Number = None


class Centres(Stored):
    each: dict[str, Group]
    pooled: dict[str, Pooled]


type Subgroups = dict[str, dict[str, Group]]


class Paired(Stored):
    """Under a compared model: the main model's validated values minus this one's."""

    difference: Measures | None = None
    difference_at_thresholds: tuple[AtThreshold, ...] | None = None


class InternalAtTarget(Paired):
    performance: Performance
    stability: Stability | None = None
    """A given model has none."""
    groups: dict[str, Count] | None = None
    """Patients by outcome."""


class Compared(InternalAtTarget):
    model: ModelSummary | None = None
    bootstrap: Bootstrap | None = None
    selection: Selection | None = None
    points: Points | None = None
    likelihood_ratio: Test | None = None
    """Where one of this and the main model is nested in the other. Its `term` names the larger."""
    subgroups: Subgroups | None = None
    targets: dict[str, InternalAtTarget] | None = None


class ExternalAtTarget(Paired):
    performance: Measures
    curves: Curves
    thresholds: tuple[AtThreshold, ...]
    recalibration: dict[str, Number]
    groups: dict[str, Count] | None = None


class ExternalOfModel(ExternalAtTarget):
    subgroups: Subgroups
    targets: dict[str, ExternalAtTarget] | None = None


class External(ExternalOfModel):
    sample: Sample
    resamples: int
    comparison: dict[str, ExternalOfModel] | None = None
    risk_groups: RiskGroups | None = None
    by_total: ByTotal | None = None
    imputations: int | None = None
    """Over which the measures are pooled."""


class CrossValidation(Stored):
    refits: int
    failed: int


class SampleSize(Stored):
    source: Literal["r2", "c", "fit"]
    r2: Number
    criteria: dict[str, int]
    required: int | None
    reason: str | None = None


class BaselineFit(Stored):
    """Of a parametric model: survival over time, as it predicts on average and by Kaplan-Meier."""

    times: Values
    fitted: Values
    observed: Values


class Diagnostics(Stored):
    term_tests: tuple[Test, ...]
    proportional_hazards: tuple[Test, ...]
    partial_effects: dict[str, Band]
    not_computed: dict[str, str]
    proportional_odds: tuple[Test, ...] | None = None
    baseline_fit: BaselineFit | None = None
    non_linearity: tuple[Test, ...] | None = None
    refit_effects: dict[str, Rows] | None = None
    """For each fractional polynomial: some refits' curves, rounded and in no order."""
    distributions: dict[str, Histogram] | None = None
    """Of each column that has a partial effect."""
    effects_over_time: dict[str, Band] | None = None
    """For each term whose hazards are not proportional: its effect, as a multiple of its average."""
    residuals: Density | None = None
    normal_quantiles: Band | None = None


class Deviation(Stored):
    key: str
    planned: str
    done: str
    reason: str | None


class Protocol(Stored):
    fingerprint: str
    deviations: tuple[Deviation, ...]


class Claim(Stored):
    path: str
    claimed: str
    found: Number
    mc_se: Number
    verdict: Literal["agrees", "compatible", "differs", "unknown"]
    reason: str | None = None


class Findings(StoredFile):
    description = "a results.json of clinval"

    sample: Sample
    model: ModelSummary | None
    """Null where only a column of predictions was given."""
    external: dict[str, External]
    warnings: tuple[str, ...]
    limitations: tuple[str, ...] = ()
    """Those of the warnings that a reader of the report needs."""
    bootstrap: Bootstrap | None = None
    stability: Stability | None = None
    performance: Performance | None = None
    targets: dict[str, InternalAtTarget] | None = None
    comparison: dict[str, Compared] | None = None
    cross_validation: CrossValidation | None = None
    selection: Selection | None = None
    points: Points | None = None
    by_total: ByTotal | None = None
    risk_groups: RiskGroups | None = None
    subgroups: Subgroups | None = None
    centres: Centres | None = None
    sample_size: SampleSize | None = None
    diagnostics: Diagnostics | None = None
    protocol: Protocol | None = None
    claims: tuple[Claim, ...] | None = None

    @classmethod
    def upgraded(cls, content: dict[str, Any]) -> dict[str, Any]:
        return content | {"limitations": content["warnings"]}
