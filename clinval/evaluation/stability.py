"""Gathers the stability figures from the refits."""

import numpy as np

from clinval.arrays import Floats, Ints
from clinval.evaluation.patient_spread import CELLS, PatientSpread
from clinval.evaluation.summaries import CENTRAL_95, over_resamples, spread
from clinval.limits import FEWEST_PATIENTS
from clinval.measures import binning
from clinval.measures.instability import ALL, FLIPS, OUT_OF_BAG, OVERLAP, OVERLAP_COUNT
from clinval.resampling.loop import Comparison, View
from clinval.storage.displays import Band
from clinval.storage.findings import Classification, Estimate, Stability

BARS = 30


def stability(view: View, final: Floats, refits: Comparison, patients: PatientSpread, density: Floats) -> Stability:
    scorer, found = view.scorer, refits.disagreement
    grid = scorer.grid
    fewest = max(grid.least, FEWEST_PATIENTS)
    smooth = binning.neighbours(final, binning.round_edges(*grid.limits, 25), max(fewest, int(len(final) ** 0.5 / 2)))
    fine = binning.neighbours(final, np.linspace(*grid.limits, CELLS + 1), fewest)
    drawn = density[1:-1, 1:-1] * (density.sum(axis=0)[1:-1] >= grid.least * len(found))
    highest = binning.round_limits(0, float(np.quantile(patients.instability, 0.999)))
    mapes = found[:, OVERLAP]
    return Stability(
        mape_overlap=over_resamples(mapes),
        mape_all=over_resamples(found[:, ALL]),
        mape_out_of_bag=over_resamples(found[:, OUT_OF_BAG]),
        overlap_share=found[:, OVERLAP_COUNT].mean() / len(final),
        overlap_count=found[:, OVERLAP_COUNT].mean(),
        classification=[
            _classification(threshold, found[:, FLIPS + k], _along(final, fine, patients.flips[:, k]))
            for k, threshold in enumerate(view.thresholds)
        ],
        statement="",
        patient_instability=_over_patients(patients.instability),
        interval_width=_over_patients(patients.upper - patients.lower),
        mape_histogram=binning.histogram(mapes, binning.round_edges(mapes.min(), mapes.max(), BARS + 10)),
        patient_histogram=binning.patient_histogram(patients.instability, BARS + 10, grid.least, highest[1]),
        prediction_density=binning.shaded(drawn, grid.limits, grid.limits),
        prediction_band=Band(
            x=_means(final, smooth),
            middle=_means(final, smooth),
            lower=_means(patients.lower, smooth),
            upper=_means(patients.upper, smooth),
        ),
        instability_density=binning.patient_density(final, patients.instability, grid.limits, highest, grid.least),
        instability_band=_along(final, smooth, patients.instability),
        calibration=spread(grid.points, refits.test[:, scorer.curve]),
        net_benefit=spread(grid.thresholds, refits.test[:, scorer.benefit]),
        classification_by_threshold=_flips_by_threshold(density, grid.limits) if scorer.outcome.is_risk else None,
    )


def _means(values: Floats, bins: list[Ints]) -> list[float]:
    return [float(values[rows].mean()) for rows in bins]


def _along(final: Floats, bins: list[Ints], values: Floats) -> Band:
    return Band(x=_means(final, bins), middle=_means(values, bins), lower=(), upper=())


def _over_patients(values: Floats) -> Estimate:
    median, lower, upper = np.quantile(values, [0.5, *CENTRAL_95])
    return Estimate(estimate=median, lower=lower, upper=upper)


def _classification(threshold: float, shares: Floats, by_prediction: Band) -> Classification:
    found = over_resamples(shares)
    return Classification(
        threshold=threshold,
        instability=shares.mean(),
        mc_se=found.mc_se,
        lower=found.lower,
        upper=found.upper,
        limit_mc_se=found.limit_mc_se,
        by_prediction=by_prediction,
    )


def _flips_by_threshold(density: Floats, limits: binning.Limits) -> Band:
    """With a threshold on a cell's edge, the flips are the two off-diagonal corners of the counts."""
    flips = [(density[:k, k:].sum() + density[k:, :k].sum()) / density.sum() for k in range(2, CELLS + 1)]
    return Band(x=np.linspace(*limits, CELLS + 1)[1:-1], middle=flips, lower=(), upper=())
