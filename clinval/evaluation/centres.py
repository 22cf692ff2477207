"""Internal-external cross-validation: the whole procedure without each centre, scored on that centre."""

import numpy as np

from clinval.arrays import Factor, Ints
from clinval.evaluation.assessment import Assessor
from clinval.evaluation.meta_analysis import POOLED, pool
from clinval.measures.ranking import Prediction
from clinval.numerics.likelihood import Unfittable
from clinval.numerics.random_streams import RandomStreams
from clinval.outcomes.outcome import Outcome
from clinval.procedures.procedure import Developed, Procedure
from clinval.storage.findings import Centres, Estimate, Group, Measures


def group_of(outcome: Outcome, performance: Measures) -> Group:
    return Group(
        n=len(outcome), events=int(outcome.is_case.sum()) if outcome.is_risk else None, performance=performance
    )


def members(groups: Factor) -> dict[str, Ints]:
    return {level: np.flatnonzero(groups.codes == code) for code, level in enumerate(groups.levels)}


def _without(shared: tuple[Procedure, Developed, int], centre: tuple[int, Ints]) -> Prediction | str:
    """The predictions for a centre from the model built on the others, or why there are none."""
    (procedure, final, seed), (number, rows) = shared, centre
    counts = np.ones(len(procedure.outcome))
    counts[rows] = 0
    try:
        model = procedure.develop(counts, RandomStreams(seed, (0, number, 0)), like=final)
    except Unfittable:
        return "the other centres cannot support the model"
    if procedure.lacks_stratum(counts):
        return "it holds a stratum that no other centre has"
    for estimation, whole in zip(model.estimations, final.estimations, strict=True):
        if (estimation.fit.aliased & (whole.fit.coefficients != 0)).any():
            return "it holds a level or value that no other centre has"
        if estimation.fit.diverged.any():
            return "the model without it has an infinite coefficient (separation)"
    return procedure.predict(model, procedure.patients[rows])


def leave_out_centres(
    procedure: Procedure, final: Developed, centres: Factor, clusters: Ints | None, assessor: Assessor
) -> Centres:
    rows_of, each = members(centres), {}
    shared, size = (procedure, final, assessor.seed), len(procedure.outcome)
    predictions = list(
        assessor.workers.map("Centres", _without, shared, enumerate(rows_of.values()), len(rows_of), size)
    )
    for (name, rows), prediction in zip(rows_of.items(), predictions, strict=True):
        outcome = procedure.outcome.take(rows)
        # Where the centre is the cluster, its own patients are the units.
        within = None if clusters is None or np.ptp(clusters[rows]) == 0 else clusters[rows]
        if isinstance(prediction, str):
            measures = dict.fromkeys(outcome.measures, Estimate.undefined(prediction))
        else:
            measures = assessor.assess("Centres: intervals", outcome, prediction, within).measures(as_group=True)
        each[name] = group_of(outcome, measures)
    keys = [key for key in POOLED if key in procedure.outcome.measures]
    return Centres(
        each=each, pooled={key: pool(key, [group.performance[key] for group in each.values()]) for key in keys}
    )
