"""A finished model: frozen, storable, and able to predict for any patients."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from clinval.arrays import Column, Columns, Factor
from clinval.errors import ClinvalError, located
from clinval.formula.design import Design, Matrix, restore_design
from clinval.formula.evaluation import check_calls
from clinval.formula.terms import read_formula
from clinval.measures.ranking import Prediction
from clinval.numerics.pieces import CorrectedPieces, Correction, Pieces
from clinval.outcomes import KINDS
from clinval.outcomes.outcome import Equation, Outcome
from clinval.procedures.encoding import blocks
from clinval.procedures.patients import Patients
from clinval.procedures.steps.regression_imputation import Imputer
from clinval.storage import model_file
from clinval.storage.model_file import ModelFile, Predictor


@dataclass(frozen=True)
class Model:
    kind: type[Outcome]
    design: Design
    predictors: tuple[Predictor, ...]
    equations: tuple[Equation, ...]
    imputer: Imputer | None
    event: str | None
    horizon: float | None
    id_column: str | None
    missing_values: tuple[str, ...]

    @property
    def imputable(self) -> frozenset[str]:
        return self.design.formula.imputable if self.imputer else frozenset()

    @property
    def design_in_use(self) -> Design:
        return self.design.keeping(np.any([equation.coefficients != 0 for equation in self.equations], axis=0))

    @property
    def needed(self) -> tuple[Predictor, ...]:
        """A predictor that was dropped still helps the imputer to fill the gaps of others."""
        columns = self.design_in_use.formula.columns
        return tuple(predictor for predictor in self.predictors if self.imputer or predictor.name in columns)

    def matrix(self, columns: Columns, size: int) -> Matrix:
        design = self.design_in_use
        return Patients(design, self.predictors, columns, design.matrix(columns, size)).completed(self.imputer)

    def predict(self, columns: Columns, size: int) -> Prediction:
        return self.kind.predict(self.equations, self.matrix(columns, size))

    def stored(self) -> ModelFile:
        def terms(equation: Equation) -> list[model_file.Term]:
            pairs = zip(self.design.names, equation.coefficients.tolist(), strict=True)
            return [model_file.Term(term=name, estimate=estimate) for name, estimate in pairs]

        risks = self.equations[0].prepared or ()
        hazards = [[own.pieces[k].tolist() for own in risks] or e.hazard for k, e in enumerate(self.equations)]
        return ModelFile(
            format_version=ModelFile.current_version,
            outcome_type=self.kind.outcome_type,
            kind=self.kind.model,
            formula=self.design.formula.source,
            predictors=self.predictors,
            learned=self.design.memory,
            levels=self.design.levels,
            equations=[
                model_file.Equation(coefficients=terms(e), centre=e.centre, hazard=hazard)
                for e, hazard in zip(self.equations, hazards, strict=True)
            ],
            incidence=[
                model_file.Incidence(steps=pieces.steps, correction=table and model_file.Correction(**table._asdict()))
                for pieces, table in risks
            ]
            or None,
            event=self.event,
            horizon=self.horizon,
            id_column=self.id_column,
            missing_values=self.missing_values or None,
            imputer=self.imputer and model_file.Imputer(means=self.imputer.means, weights=self.imputer.weights),
        )


def load_model(path: Path) -> Model:
    stored = ModelFile.read(path)
    with located(str(path)):
        try:
            return restore_model(stored)
        except (KeyError, ValueError, IndexError, TypeError) as error:
            raise ClinvalError(f"it is damaged: its parts do not fit together ({error}).") from None


def _in_pieces(first: tuple[float, ...], second: tuple[float, ...], stored: model_file.Incidence) -> CorrectedPieces:
    pieces, table = Pieces(*np.array([first, second, stored.steps])), stored.correction
    if pieces.steps.min() < 1 or (table and (table.spacing <= 0 or not np.size(table.factors))):
        raise ValueError("a piece has no step, or the correction no cell")
    return CorrectedPieces(pieces, Correction(table.corner, table.spacing, np.array(table.factors)) if table else None)


def restore_model(stored: ModelFile) -> Model:
    kind, formula = KINDS[stored.kind], read_formula(stored.formula)
    check_calls(formula)
    kinds: dict[str, Column] = {
        p.name: Factor(np.empty(0, np.int64), p.levels) if p.levels else np.empty(0) for p in stored.predictors
    }
    design = restore_design(formula, kinds, kind.is_timed, stored.learned, stored.levels)
    equations = tuple(
        Equation(
            np.array([term.estimate for term in e.coefficients], float),
            e.centre,
            np.array([[sum(row)] for row in e.hazard] if stored.incidence else e.hazard, float),
        )
        for e in stored.equations
    )
    imputer = Imputer(np.array(stored.imputer.means), np.array(stored.imputer.weights)) if stored.imputer else None
    # The compiled kernels trust these sizes.
    if len(equations) != kind.causes or any([t.term for t in e.coefficients] != design.names for e in stored.equations):
        raise ValueError("the coefficients are not those of the formula")
    hazards = np.array([equation.hazard for equation in equations])
    if kind.is_timed and (hazards.shape[1] != (len(design.strata) or 1) or hazards.min() < 0):
        raise ValueError("the baseline hazard is negative, or is not that of the strata")
    if imputer and {*imputer.weights.shape, len(imputer.means)} != {blocks(stored.predictors)[-1].stop}:
        raise ValueError("the imputer is not that of the predictors")
    if stored.incidence:
        rows = zip(*(equation.hazard for equation in stored.equations), stored.incidence, strict=True)
        equations = (equations[0]._replace(prepared=[_in_pieces(*row) for row in rows]), *equations[1:])
    return Model(
        kind,
        design,
        stored.predictors,
        equations if stored.incidence else kind.prepared(equations),
        imputer,
        stored.event,
        stored.horizon,
        stored.id_column,
        stored.missing_values or (),
    )
