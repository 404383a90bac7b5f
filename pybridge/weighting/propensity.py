"""One wave's response propensities, from a logit whose predictors two lassos choose."""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.matrix import Matrix, Predictor, build_matrix
from pybridge.numerics.regression import Prior, expit, fit_logit
from pybridge.numerics.selection import Selector
from pybridge.panels.grids import Measure
from pybridge.prediction.metrics import SMALLEST_GROUP


def as_column(found: Measure, values: Floats) -> Predictor:
    return Predictor(values, "categories" if found.categories else "line")


def giving_away(columns: dict[str, Predictor], responded: Mask) -> set[str]:
    """The columns that part respondents from the rest, so that no respondent could stand in for anybody."""
    if not columns or responded.all():
        return set()
    matrix = build_matrix(list(columns.values()), len(responded))
    standard = (responded - responded.mean()) / responded.std()
    covariances = matrix.cross(standard[:, None])[:, 0] / len(responded)
    explains_it = covariances**2 > 0.8 * matrix.moments(np.ones(len(responded)))[1] + 1e-12
    return {list(columns)[position] for position in matrix.predictor[explains_it]}


@dataclass(frozen=True, eq=False)
class ResponseModel:
    names: list[str]
    matrix: Matrix
    selector: Selector
    outcome: Floats
    at_risk: Mask

    @classmethod
    def of(cls, columns: dict[str, Predictor], responded: Mask, at_risk: Mask) -> "ResponseModel":
        matrix = build_matrix(list(columns.values()), len(responded))
        selector = Selector(matrix, matrix.distinct(np.arange(len(matrix))))
        return cls(list(columns), matrix, selector, responded * 1.0, at_risk)

    def for_response(self, weights: Floats) -> Ints:
        """The columns that predict response."""
        weights = weights * self.at_risk
        if len(np.unique(self.outcome[weights > 0])) < 2:
            return np.empty(0, dtype=int)
        return self.selector.for_outcome(self.outcome, weights)[0]

    def for_keys(self, keys: list[Floats], weights: Floats) -> Ints:
        """The columns that predict the key variables. Each key has a column for each category, and NaN if unknown."""
        chosen = [np.empty(0, dtype=int)]
        for targets in keys:
            known = np.isfinite(targets.sum(axis=1))
            if np.count_nonzero(weights * known) >= SMALLEST_GROUP:
                chosen += self.selector.for_targets(np.where(known[:, None], targets, 0), weights * known)
        return np.unique(np.concatenate(chosen))

    def propensities(self, always: Ints, weights: Floats, folds: Ints) -> Floats:
        """Each person's, from a model that was selected and fitted without their fold; 1 for those not at risk."""
        propensities = np.ones(len(weights))
        for fold in np.unique(folds):
            training, held = weights * self.at_risk * (folds != fold), self.at_risk & (folds == fold)
            columns = np.union1d(self.for_response(training), always)
            x = np.column_stack([np.ones(len(weights)), self.matrix.take(columns)])
            # A unit normal prior keeps a small category's propensity away from 0.
            prior = Prior.ridge(np.array([0.01] + [1] * len(columns)))
            beta = fit_logit(x, self.outcome, training, prior=prior).coefficients
            propensities[held] = expit(x[held] @ beta)
        return propensities
