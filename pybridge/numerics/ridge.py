"""Many weak confounders, each too weak for a lasso, summed into one control for a treatment.

Let the columns that the lassos passed over act on a treatment d and on the outcome with small, correlated, random
coefficients. Given d, their part in the outcome then has an expectation proportional to Hd, the ridge fit of d. With Hd
as one more control, what they leave in the outcome is unrelated to d. This is the idea of the lava estimator
(Chernozhukov, Hansen and Liao 2017): a sparse part plus a dense one.
"""

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.numerics.algebra import solve
from pybridge.numerics.matrix import Matrix
from pybridge.numerics.regression import Regression
from pybridge.numerics.sampling import Sampling
from pybridge.numerics.shapes import Shape

#: The prior variance of a dense part, over the variance of the noise. Its fit gets a free coefficient, so this need
#: only be roughly right.
_SIGNAL = 0.1
#: A rarer dummy gets the prior of a dummy with this variance.
_LEAST_VARIANCE = 0.02
#: A control is added if the z statistic of the bias that it would remove is larger than this, or that of the columns'
#: joint effect on the treatment is larger than the next. With more columns than rows, only the second has power.
_BIAS_SHOWS = 2.0
_SIGNAL_SHOWS = 1.65
_MOST_STEPS = 12
#: The share of the squared residuals at which conjugate gradients stop.
_TOLERANCE = 1e-3


class Ridge:
    """Ridge regressions on a matrix, under a fit's weights and beside its unpenalised columns `controls`."""

    def __init__(self, matrix: Matrix, fit: Regression, controls: Ints) -> None:
        self._matrix = matrix
        self._columns = fit.columns
        self._weights = fit.information[:, None]
        self._inverse = np.zeros(fit.hessian.shape)
        among = np.ix_(controls, controls)
        self._inverse[among] = solve(fit.hessian[among], np.eye(len(controls)))

    def partialled(self, values: Floats) -> Floats:
        """Row × vector: the weighted residuals on the unpenalised columns."""
        slopes = _product((self._weights * values).T, self._columns) @ self._inverse
        fitted = _product(slopes, self._columns.T).T
        return np.asarray(np.subtract(values, fitted, out=fitted))

    def fitted(self, residuals: Floats, priors: Floats) -> Floats:
        """Hr = K(I + K)⁻¹r with K = X diag(prior) X'W, by conjugate gradients.

        `residuals` (row × vector) are partialled already, and `priors` (column × vector) are variances.
        """
        fitted = np.zeros(residuals.shape, order="F")
        remainder = np.array(residuals, order="F")
        direction = remainder.copy(order="F")
        squares = self._inner(remainder, remainder)
        enough = _TOLERANCE * squares
        for _ in range(_MOST_STEPS):
            image = self.partialled(self._matrix.times(priors * self._matrix.cross(self._weights * direction)))
            curvature = np.maximum(self._inner(direction, direction + image), 1e-300)
            size = np.where(squares > enough, squares / curvature, 0)
            fitted += size * image
            remainder -= size * (direction + image)
            previous = squares
            squares = self._inner(remainder, remainder)
            if np.all(squares <= enough):
                break
            direction = remainder + squares / np.maximum(previous, 1e-300) * direction
        return fitted

    def _inner(self, one: Floats, other: Floats) -> Floats:
        return np.asarray(self._weights[:, 0] @ (one * other))


def _product(vectors: Floats, matrix: Floats) -> Floats:
    """vectors @ matrix. For two vectors, BLAS takes half as long if it gets them one by one."""
    return np.array([vector @ matrix for vector in vectors]) if len(vectors) == 2 else vectors @ matrix


def weak_confounders(
    matrix: Matrix, optional: Ints, chosen: Ints, fit: Regression, controls: Ints, targets: Floats, sampling: Sampling
) -> tuple[Ints, Floats]:
    """The controls for weak confounders (row × control, standardised), after the target that each is for.

    `optional` and `chosen` are columns of the matrix, and `controls` are the places of the intercept and the chosen
    columns in `fit`. Such a control costs precision, so it is added only where the data show a need.
    """
    information = fit.information
    if not information.any():  # every row is separated
        return np.empty(0, dtype=int), np.empty((len(information), 0))
    variances = matrix.moments(information)[1]
    priors = _priors(matrix, np.setdiff1d(optional, chosen), chosen)
    priors /= np.maximum(variances, _LEAST_VARIANCE)[:, None] * information.mean()
    used = np.flatnonzero(priors.any(axis=1))
    matrix = matrix.subset(used)
    priors = priors[used]
    ridge = Ridge(matrix, fit, controls)
    residuals = ridge.partialled(targets)

    scores = information[:, None] * residuals
    design_effects = _design_effects(scores, sampling)

    bias = np.abs(_bias_statistics(ridge, priors / design_effects.mean(), fit, residuals, sampling))
    signal = _signal_statistics(matrix, priors, variances[used], scores, design_effects)
    varies = np.einsum("ij,ij->j", scores, residuals) > 1e-9 * information.sum()
    part, target = np.nonzero(((bias > _BIAS_SHOWS) | (signal > _SIGNAL_SHOWS)) & varies)
    if not len(target):
        return target, np.empty((len(information), 0))
    columns = ridge.fitted(residuals[:, target], priors[:, part] / design_effects[target])
    return target, columns / np.maximum(columns.std(axis=0), 1e-300)


def _priors(matrix: Matrix, columns: Ints, chosen: Ints) -> Floats:
    """Column × dense part: the prior variance of a standardised coefficient.

    One part holds the plain columns of all predictors. The other holds what is left of the chosen predictors, since one
    that matters in some shape or category is likely to matter in others.
    """
    priors = np.zeros((len(matrix), 2))
    plain = columns[matrix.is_plain[columns]]
    related = columns[np.isin(matrix.predictor[columns], matrix.predictor[chosen])]
    for part, members in enumerate((plain, related)):
        predictor = matrix.predictor[members]
        is_line = np.isin(matrix.shape[members], [Shape.LINE, Shape.CLIPPED, Shape.TREND, Shape.EITHER])
        # A predictor's other columns share as much as its line has.
        shares = np.where(is_line, 1, 1 / np.maximum(np.bincount(predictor, ~is_line)[predictor], 1))
        priors[members, part] = _SIGNAL * shares / max(shares.sum(), 1)
    return priors


def _design_effects(scores: Floats, sampling: Sampling) -> Floats:
    """For each target, how many rows hold one independent row's information: a person's waves, if it never changes."""
    if sampling.cluster is None:
        return np.ones(scores.shape[1])
    clustered = np.square(sampling.totals(scores)).sum(axis=0)
    return np.asarray(np.maximum(clustered / np.maximum(np.square(scores).sum(axis=0), 1e-300), 1))


def _bias_statistics(ridge: Ridge, priors: Floats, fit: Regression, residuals: Floats, sampling: Sampling) -> Floats:
    """Part × target: the z statistic of Hd in the outcome's model.

    Its score is (Hd)'We for the outcome's working residuals e. That equals d'W(He), so one ridge fit tests all targets.
    """
    information = fit.information
    working = np.divide(
        sampling.weights * fit.residuals, information, np.zeros(len(information)), where=information > 0
    )
    working = ridge.partialled(working[:, None])[:, 0]
    statistics = []
    for fitted in ridge.fitted(np.column_stack([working] * priors.shape[1]), priors).T:
        # He follows e in any sample. As d is orthogonal to e, that part would add nothing but variance.
        overlap = information @ (working * fitted) / max(information @ working**2, 1e-300)
        scores = residuals * (information * (fitted - overlap * working))[:, None]
        statistics.append(scores.sum(axis=0) / np.sqrt(np.maximum(sampling.variances(scores), 1e-300)))
    return np.array(statistics)


def _signal_statistics(
    matrix: Matrix, priors: Floats, variances: Floats, scores: Floats, design_effects: Floats
) -> Floats:
    """Part × target: Σ a·(z² − 1) / √(2 Σ a²), for each column's z statistic with the target and its prior share a."""
    chance = np.outer(variances, design_effects * np.einsum("ij,ij->j", scores, scores))
    excess = matrix.cross(scores) ** 2 / np.maximum(chance, 1e-300) - 1
    shares = priors * variances[:, None]
    return np.asarray(shares.T @ excess / np.maximum(np.sqrt(2 * np.sum(shares**2, axis=0)), 1e-300)[:, None])
