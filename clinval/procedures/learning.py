"""A flexible learner inside its one step, imputation."""

from dataclasses import replace

import numpy as np

from clinval.numerics.random_streams import GROWING
from clinval.procedures.fitted import Fitted, Rule
from clinval.procedures.learners.flexible import Examples, FlexibleLearner, Machine, MachineRule
from clinval.procedures.learners.tasks import TASKS
from clinval.procedures.procedure import Procedure, Training
from clinval.procedures.steps.imputation import Completed, Imputation
from clinval.procedures.steps.regression_imputation import Imputer


class LearningProcedure(Procedure):
    def __init__(self, learner: FlexibleLearner, imputation: Imputation) -> None:
        self.learner, self.imputation, self.patients, self.at = learner, imputation, imputation.patients, learner.at
        self.task = TASKS[learner.response.name]

    def fit(self, training: Training, like: Fitted | None = None) -> Fitted:
        completed = self.imputation.complete(training)
        examples = self._examples(completed)
        examples.task.refuse_uninformative()
        machine = self.learner.learn(examples, training.streams.random(GROWING))
        rule = MachineRule((), machine, self._to_prediction(machine, completed.imputer, training))
        return Fitted(rule, completed.imputer, settings=machine.settings)

    def _examples(self, completed: Completed) -> Examples:
        """Over multiple imputations, a patient with gaps is there once for each, with that share of the weight."""
        first, *others = completed.matrices()
        rows, response = (
            np.r_[np.flatnonzero(completed.counts), np.tile(completed.gaps, len(others))],
            completed.response,
        )
        x = np.hstack([first.x[:, completed.counts > 0], *(other.x[:, completed.gaps] for other in others)])
        if others:
            shares = np.where(np.isin(np.arange(len(response)), completed.gaps), 1 / len(completed), 1.0)
            response = replace(response, weights=response.weighted(shares))
        task = self.task(response.take(rows), completed.counts[rows])
        return Examples(x, self.patients.design.names, task, response.sampling.units[rows])

    def _to_prediction(
        self, machine: Machine, imputer: Imputer | None, training: Training, least: int | None = None
    ) -> Rule:
        rows = np.flatnonzero(training.counts)
        task = self.task(training.weighing(self.learner.response).take(rows), training.counts[rows])
        return task.rule(lambda: machine.predictor(self.patients.completed(imputer).x[:, rows]), self.at, least)

    def shareable(self, final: Fitted, training: Training, least: int) -> tuple[Rule, float]:
        rule = final.rule
        assert isinstance(rule, MachineRule) and rule.machine
        return replace(rule, to_prediction=self._to_prediction(rule.machine, final.imputer, training, least)), 0.0
