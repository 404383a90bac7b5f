"""One wave's response propensities, from a logit whose predictors two lassos choose."""

from dataclasses import dataclass

import numpy as np

from pybridge.archive import Column, Variable
from pybridge.archive.decisions import decide
from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.effects import EffectsOptions
from pybridge.effects.design import Controls, Design
from pybridge.effects.matrix import build_matrix
from pybridge.effects.sampling import Sampling
from pybridge.effects.screening import Screen, distinct_columns
from pybridge.effects.selection import select_for_outcome, select_for_targets
from pybridge.numerics.regression import expit
from pybridge.panels.grids import Measure
from pybridge.prediction.bayes import posterior
from pybridge.prediction.metrics import SMALLEST_GROUP


def as_column(name: str, found: Measure, values: Floats) -> Column:
    variable = Variable(name, found.label, dict(enumerate(found.categories or ())))
    return decide(variable, values, kind="categorical" if found.categories else "numeric", user_missing=[])


def giving_away(columns: list[Column], responded: Mask) -> set[str]:
    """The columns that part respondents from the rest, so that no respondent could stand in for anybody."""
    if not columns or responded.all():
        return set()
    return Screen(build_matrix(columns, slice(None), len(responded))).leaks(responded * 1.0, True)


@dataclass(frozen=True, eq=False)
class ResponseModel:
    design: Design
    at_risk: Mask

    @classmethod
    def of(cls, columns: list[Column], responded: Mask, at_risk: Mask) -> "ResponseModel":
        """An effects design without a treatment."""
        people = len(responded)
        matrix = build_matrix(columns, slice(None), people)
        controls = Controls(
            columns=columns,
            matrix=matrix,
            optional=distinct_columns(matrix, np.arange(len(matrix))),
            kept=np.empty(0, dtype=int),
            kept_variables=set(),
            left_out={},
        )
        design = Design(
            options=EffectsOptions(outcome="responded", treatments=["none"]),
            outcome=responded * 1.0,
            outcome_label="responded",
            factors=[],
            terms=[],
            groups={},
            sampling=Sampling(np.ones(people)),
            controls=controls,
            rows=np.arange(people),
            lost={},
        )
        return cls(design, at_risk)

    def for_response(self, weights: Floats) -> Ints:
        """The columns that predict response."""
        weights = weights * self.at_risk
        if len(np.unique(self.design.outcome[weights > 0])) < 2:
            return np.empty(0, dtype=int)
        return select_for_outcome(self.design, weights)[0]

    def for_keys(self, keys: list[Floats], weights: Floats) -> Ints:
        """The columns that predict the key variables. Each key has a column for each category, and NaN if unknown."""
        chosen = [np.empty(0, dtype=int)]
        for targets in keys:
            known = np.isfinite(targets.sum(axis=1))
            if np.count_nonzero(weights * known) >= SMALLEST_GROUP:
                chosen += select_for_targets(self.design, np.where(known[:, None], targets, 0), weights * known)
        return np.unique(np.concatenate(chosen))

    def propensities(self, always: Ints, weights: Floats, folds: Ints) -> Floats:
        """Each person's, from a model that was selected and fitted without their fold; 1 for those not at risk."""
        propensities = np.ones(len(weights))
        for fold in np.unique(folds):
            training, held = weights * self.at_risk * (folds != fold), self.at_risk & (folds == fold)
            columns = np.union1d(self.for_response(training), always)
            x = np.column_stack([np.ones(len(weights)), self.design.controls.matrix.take(columns)])
            # A unit normal prior keeps a small category's propensity away from 0.
            precision = np.diag([0.01] + [1] * len(columns))
            beta, _ = posterior(x, self.design.outcome, training, np.zeros(x.shape[1]), precision)
            propensities[held] = expit(x[held] @ beta)
        return propensities
