"""What became of the model-building steps over the refits."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from clinval.config import schema
from clinval.evaluation.summaries import over_resamples
from clinval.formula.design import Design
from clinval.formula.terms import label
from clinval.procedures.fitted import Fitted
from clinval.storage.findings import Bootstrap, Cause, CommonModel, Selection, Tuning

COMMONEST = 5


def count_troubles(final: Fitted, refits: Sequence[Fitted], settings: schema.Bootstrap) -> Bootstrap:
    return Bootstrap(
        seed=settings.seed,
        requested=settings.replicates,
        used=len(refits),
        failed=settings.replicates - len(refits),
        separated=sum(bool(refit.separated) for refit in refits),
        separated_terms=dict(Counter(term for refit in refits for term in refit.separated).most_common()),
        deficient=sum(bool(refit.deficient) for refit in refits),
        deficient_terms=dict(Counter(term for refit in refits for term in refit.deficient).most_common()),
        failed_inner=sum(e.failed_inner for model in (final, *refits) for e in model.estimations) or None,
    )


def tunings(field: str, causes: Sequence[Cause | None], final: Fitted, refits: Sequence[Fitted]) -> list[Tuning] | None:
    """The final value of lambda (`strength`) or of `shrinkage`, and its spread over the refits."""
    return [
        Tuning(
            final=getattr(estimation, field),
            refits=over_resamples(np.array([getattr(refit.estimations[k], field) for refit in refits]), median=True),
            cause=causes[k],
        )
        for k, estimation in enumerate(final.estimations)
        if getattr(estimation, field) is not None
    ] or None


def summarise_selection(design: Design, final: Fitted, refits: Sequence[Fitted]) -> Selection | None:
    """For the equation of the event of interest."""
    if not final.estimations or final.estimations[0].kept is None:
        return None
    terms, kept = np.array([label(term) for term in design.terms]), np.array([r.estimations[0].kept for r in refits])
    own, models = tuple(terms[final.estimations[0].kept].tolist()), Counter(tuple(terms[row].tolist()) for row in kept)
    return Selection(
        kept=own,
        frequency=dict(zip(terms.tolist(), kept.mean(axis=0).tolist(), strict=True)),
        commonest=[CommonModel(terms=t, share=count / len(refits)) for t, count in models.most_common(COMMONEST)],
        distinct_models=len(models),
        final_share=models[own] / len(refits),
    )
