"""Internal-external cross-validation: the whole procedure without each centre, scored on that centre."""

import numpy as np

from clinval.arrays import Ints, members
from clinval.data.cohort import Cohort
from clinval.evaluation.assessment import Assessor
from clinval.evaluation.meta_analysis import pool
from clinval.formula.terms import label
from clinval.measures.registry import MEASURES
from clinval.resampling.loop import Candidate
from clinval.resampling.schemes.held_out import HeldOut, LeavingOutCentres
from clinval.resampling.scoring import View
from clinval.storage.findings import Centres, Estimate, Group
from clinval.targets.target import Grid


def leave_out_centres(candidate: Candidate, cohort: Cohort, assessor: Assessor) -> Centres:
    assert cohort.centres is not None
    rows_of, predicted = members(cohort.centres), candidate.predicted
    scheme = LeavingOutCentres([candidate], assessor.seed, list(rows_of.values()))
    held_out = [found for (found,) in scheme.loop("Centres", len(rows_of), assessor.workers)]
    each = {
        name: _centre(candidate, found, rows, cohort.clusters, assessor)
        for (name, rows), found in zip(rows_of.items(), held_out, strict=True)
    }
    keys = [key for key in MEASURES if MEASURES[key].is_pooled and key in predicted.targets[0].measures]
    return Centres(
        each=each, pooled={key: pool(key, [group.performance[key] for group in each.values()]) for key in keys}
    )


def _centre(
    candidate: Candidate, found: HeldOut | None, rows: Ints, clusters: Ints | None, assessor: Assessor
) -> Group:
    headline = candidate.predicted.headline
    target = candidate.predicted.targets[headline].take(rows)
    if found is None or (reason := _why_unusable(found, candidate)):
        undefined = Estimate.undefined(reason if found else "the other centres cannot support the model")
        return Group(n=len(rows), events=target.events, performance=dict.fromkeys(target.measures, undefined))
    # Where the centre is the cluster, its own patients are the units.
    within = None if clusters is None or np.ptp(clusters[rows]) == 0 else clusters[rows]
    view = View.of(np.arange(len(rows)), within, {headline: (target, Grid())}, found.predictions[headline])
    return assessor.assess("Centres: intervals", view, found.predictions)[0].as_group()


def _why_unusable(found: HeldOut, candidate: Candidate) -> str:
    design = candidate.procedure.patients.design
    idle = set(map(label, design.terms)) - set(design.terms_of(candidate.final.rule.used_columns(len(design.columns))))
    if {node.text for node in design.formula.strata} & set(found.deficient):
        return "it holds a stratum that no other centre has"
    if set(found.deficient) - idle:
        return "it holds a level or value that no other centre has"
    return "the model without it has an infinite coefficient (separation)" if found.separated else ""
