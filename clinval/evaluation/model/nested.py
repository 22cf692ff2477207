"""The test of a model against one that is a special case of it."""

import numpy as np

from clinval.arrays import Floats
from clinval.evaluation.model.effects import slopes_of
from clinval.evaluation.summaries import wald_test
from clinval.formula.design import Matrix
from clinval.numerics.algebra import SINGULAR, cross_products, solve
from clinval.numerics.pooling import pooled_wald
from clinval.procedures.regression import RegressionProcedure
from clinval.procedures.training import Training
from clinval.resampling.loop import Candidate
from clinval.storage.findings import Test

MAIN = "main"
OTHER = "other"
AFTER_STEPS = "no test holds after selection, a penalty or shrinkage"
OTHER_OFFSETS = "under weights, clusters or imputation, the models need the same offset for a test"


def nested_test(main: Candidate, other: Candidate, training: Training) -> Test | None:
    """By their likelihood ratio where there is a true one, and otherwise by Wald's test in the larger."""
    small, large = sorted([main, other], key=lambda candidate: len(candidate.final.rule.parameters))
    smaller = small.procedure
    larger = large.procedure
    if not (isinstance(smaller, RegressionProcedure) and isinstance(larger, RegressionProcedure)):
        return None
    df = len(large.final.rule.parameters) - len(small.final.rule.parameters)
    complete = np.setdiff1d(np.arange(len(larger.patients)), larger.patients.incomplete)
    few, many = (procedure.patients.matrix[complete] for procedure in (smaller, larger))
    is_spanned = len(complete) > len(many.x) and _spans(many, few, larger.learner.has_baseline)
    if not (df and larger.differs_only_in_formula_from(smaller) and is_spanned):
        return None
    test = Test(term=MAIN if large is main else OTHER, statistic=None, df=df, p=None)
    if larger.learner.settings.steps:
        return test.replace(reason=AFTER_STEPS)
    if larger.has_true_likelihood:
        rise = smaller.criterion(small.final, training) - larger.criterion(large.final, training)
        p = larger.learner.likelihood(training.counts, 0).p_value(rise, df, len(large.final.rule.parameters))
        return test.replace(statistic=max(rise, 0.0), p=p)
    if not np.allclose(few.offset, many.offset):
        return test.replace(reason=OTHER_OFFSETS)
    inference = larger.inference(large.final, training)
    assert inference.each is not None
    contrasts = _in_each_equation(_restrictions(many, few, larger.learner.has_baseline), large)
    if inference.usual is not None:
        joint = wald_test(test.term, contrasts, large.final.rule.parameters, inference, None)
        return test.replace(statistic=joint.statistic, p=joint.p, method=inference.method)
    estimates, covariances = inference.each
    statistic, p = pooled_wald(estimates @ contrasts.T, contrasts @ covariances @ contrasts.T)
    return test.replace(statistic=statistic, p=p, method=inference.method)


def _spans(larger: Matrix, smaller: Matrix, has_baseline: bool) -> bool:
    """Whether the larger's columns determine the smaller's, and the difference between their offsets."""
    constant = np.ones((int(has_baseline), len(larger)))
    added: list[Floats] = [*smaller.x, smaller.offset - larger.offset]
    rows = np.vstack([constant, larger.x, *added])
    if np.isnan(rows).any():
        return False
    determined = solve(cross_products(rows, np.ones(len(larger))), np.zeros(len(rows)), SINGULAR)[1]
    return bool(determined[-len(added) :].all())


def _restrictions(larger: Matrix, smaller: Matrix, has_baseline: bool) -> Floats:
    """The combinations of the larger model's coefficients that are zero if the smaller one holds."""
    from scipy.linalg import null_space

    many, few = (matrix.x - matrix.x.mean(axis=1, keepdims=True) * has_baseline for matrix in (larger, smaller))
    lengths = np.linalg.norm(many, axis=1)
    in_larger = np.linalg.lstsq((many / lengths[:, None]).T, few.T / np.linalg.norm(few, axis=1))[0]
    return np.asarray(null_space(in_larger.T).T * lengths)


def _in_each_equation(restrictions: Floats, candidate: Candidate) -> Floats:
    rule = candidate.final.rule
    contrasts = np.zeros((len(rule.equations), len(restrictions), len(rule.parameters)))
    for number, block in enumerate(contrasts):
        block[:, slopes_of(rule, number, restrictions.shape[1])] = restrictions
    return np.concatenate(contrasts)
