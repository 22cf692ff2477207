"""Internal validation: what the refits say of the final model's stability and of its optimism."""

from dataclasses import dataclass

import numpy as np

from clinval.config.schema import Config
from clinval.data.cohort import Cohort
from clinval.evaluation.assessment import Assessor
from clinval.evaluation.centres import members
from clinval.evaluation.curves import curves
from clinval.evaluation.optimism import correct, correct_curve
from clinval.evaluation.patient_spread import PatientSpread, spread_by_patient
from clinval.evaluation.stability import stability
from clinval.evaluation.summaries import over_resamples
from clinval.measures.instability import ALL, OVERLAP
from clinval.measures.ranking import Prediction
from clinval.outcomes.outcome import NOTHING
from clinval.procedures.procedure import Developed, Procedure
from clinval.resampling.loop import Comparison, Loop, View, comparisons
from clinval.resampling.scoring import Grid, choose_grid
from clinval.resampling.workers import Workers
from clinval.storage.findings import AtThreshold, Group, Measures, Performance, Stability, Subgroups
from clinval.study.external import assess_group


@dataclass
class InternalValidation:
    """Making one runs the bootstrap."""

    config: Config
    cohort: Cohort
    procedure: Procedure
    final: Developed
    prediction: Prediction
    assessor: Assessor
    workers: Workers

    def __post_init__(self) -> None:
        outcome, settings = self.procedure.outcome, self.config.bootstrap
        self.grid = choose_grid(outcome, self.prediction, self.config.thresholds, self.config.report.min_cell or 1)
        self.groups = {
            (name, level): rows
            for name, groups in self.cohort.subgroups.items()
            for level, rows in members(groups).items()
        }
        self.thresholds = np.array(self.config.thresholds, float)
        self.views = [
            View.of(self.procedure, self.prediction, np.arange(len(outcome)), self.grid, self.thresholds),
            *(View.of(self.procedure, self.prediction, rows, Grid(), NOTHING) for rows in self.groups.values()),
        ]
        loop = Loop(self.procedure, self.final, self.views, settings.seed)
        self.replicates = loop.run(settings.replicates, self.workers)
        self.refits = [replicate.model for replicate in self.replicates]
        self.overall = comparisons(self.replicates, 0)

    def stability(self) -> tuple[Stability, PatientSpread]:
        values, workers = self.prediction.value, self.workers
        patients, density = spread_by_patient(
            self.procedure, self.refits, values, self.thresholds, self.grid.limits, workers
        )
        return stability(self.views[0], values, self.overall, patients, density), patients

    def performance(self) -> Performance:
        outcome, model, (train, test, _) = self.procedure.outcome, self.config.model, self.overall
        view, clustered = self.views[0], self.cohort.clusters is not None
        assessment = self.assessor.assess_ordered(
            "Apparent performance", view.scorer, self.prediction.take(view.rows), view.units, clustered
        )
        # Only a plain maximum-likelihood fit, scored on the very rows that it was fitted to, is calibrated exactly.
        plain = not (
            model.penalty
            or model.shrinkage
            or self.config.missing.imputations
            or self.procedure.patients.matrix.offset.any()
        )
        exact = plain and (outcome.is_timed or self.procedure.scaling.has_intercept)
        apparent, scorer = assessment.measures(outcome.exact_when_fitted if exact else ()), assessment.scorer
        optimism, corrected = _corrected(apparent, self.overall)
        drawn = curves(assessment)

        def at_threshold(found: AtThreshold) -> AtThreshold:
            positions = scorer.positions_at(found.threshold).items()
            return found.replace(
                measures={key: correct(key, found.measures[key], train[:, k], test[:, k])[1] for key, k in positions}
            )

        return Performance(
            apparent=apparent,
            optimism=optimism,
            corrected=corrected,
            curves=drawn,
            corrected_calibration=correct_curve(
                "risk" if outcome.is_risk else "mean", drawn.calibration, train[:, scorer.curve], test[:, scorer.curve]
            ),
            corrected_net_benefit=correct_curve(
                "net_benefit", drawn.net_benefit, train[:, scorer.benefit], test[:, scorer.benefit]
            ),
            thresholds=[at_threshold(found) for found in assessment.at_thresholds()],
        )

    def subgroups(self) -> Subgroups | None:
        found: dict[str, dict[str, Group]] = {}
        for view, ((name, level), rows) in enumerate(self.groups.items(), start=1):
            group = assess_group(self.assessor, self.procedure.outcome, self.prediction, self.cohort, rows)
            refits = comparisons(self.replicates, view)
            found.setdefault(name, {})[level] = group.replace(
                apparent=group.performance,
                performance=_corrected(group.performance, refits)[1],
                mape_overlap=over_resamples(refits.disagreement[:, OVERLAP]),
                mape_all=over_resamples(refits.disagreement[:, ALL]),
            )
        return found or None


def _corrected(apparent: Measures, refits: Comparison) -> tuple[Measures, Measures]:
    pairs = {
        key: correct(key, value, refits.train[:, k], refits.test[:, k])
        for k, (key, value) in enumerate(apparent.items())
    }
    return {key: pair[0] for key, pair in pairs.items()}, {key: pair[1] for key, pair in pairs.items()}
