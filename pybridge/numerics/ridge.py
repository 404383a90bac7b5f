"""Many weak confounders, each too weak for a lasso, summed into one control for a treatment.

Let the columns that the lassos passed over act on a treatment d and on the outcome with small, correlated, random
coefficients. Given d, their part in the outcome then has an expectation proportional to Hd, the ridge fit of d. With Hd
as one more control, what they leave in the outcome is unrelated to d. This is the idea of the lava estimator
(Chernozhukov, Hansen and Liao 2017): a sparse part plus a dense one.
"""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.numerics.algebra import solve
from pybridge.numerics.matrix import Matrix
from pybridge.numerics.regression import Regression
from pybridge.numerics.sampling import Sampling
from pybridge.numerics.shapes import Shape

#: A target can get this many controls. `_priors` says what each one sums.
DENSE_PARTS = 2
#: The prior variance of a dense part, over the variance of the noise. Its fit gets a free coefficient, so this need
#: only be roughly right.
_SIGNAL_TO_NOISE = 0.1
#: A rarer dummy gets the prior of a dummy with this variance.
_LEAST_VARIANCE = 0.02
#: A control is added if the z statistic of the bias that it would remove is larger than this, or that of the columns'
#: joint effect on the treatment is larger than the next. With more columns than rows, only the second has power.
_BIAS_Z = 2.0
_SIGNAL_Z = 1.65
_MOST_STEPS = 12
#: The search ends with a step that adds less than this share to the sum of squares explained.
_LEAST_GAIN = 0.02


@dataclass(frozen=True, eq=False)
class WeakSums:
    """The controls for weak confounders. Each is matrix·coefficients, less its fit on the controls that were chosen."""

    #: For each sum, the target that it is for.
    targets: Ints
    #: Matrix column × sum.
    coefficients: Floats


class Ridge:
    """Ridge regressions on a matrix, under a fit's weights and beside its unpenalised columns `controls`."""

    def __init__(self, matrix: Matrix, fit: Regression, controls: Ints) -> None:
        self._matrix = matrix
        self._regressors = fit.regressors
        self._weights = fit.information[:, None]
        self._inverse = np.zeros(fit.hessian.shape)
        among = np.ix_(controls, controls)
        self._inverse[among] = solve(fit.hessian[among], np.eye(len(controls)))

    def partialled(self, values: Floats) -> Floats:
        """Row × vector: the weighted residuals on the unpenalised columns."""
        fitted = self._regressors.times(self._inverse @ self._regressors.cross(self._weights * values))
        return np.asarray(np.subtract(values, fitted, out=fitted))

    def slopes(self, residuals: Floats) -> Floats:
        """Column × vector: X'Wr, for residuals that are partialled already."""
        return self._matrix.cross(self._weights * residuals)

    def fitted(self, slopes: Floats, priors: Floats) -> tuple[Floats, Floats]:
        """Hr = Xb (row × vector) and b, where (X'WX + V⁻¹)b = X'Wr, the `slopes`, and X is partialled.

        `priors` (column × vector) are the variances V. Conjugate gradients move b along V·direction, so that V⁻¹ is
        never needed and a prior may be 0.
        """
        fitted = np.zeros((self._matrix.height, slopes.shape[1]), order="F")
        coefficients = np.zeros(slopes.shape)
        direction = slopes
        steepness = np.sum(priors * slopes**2, axis=0)
        explained = np.zeros(len(steepness))
        searching = np.ones(len(steepness), dtype=bool)
        for _ in range(_MOST_STEPS):
            image = self.partialled(self._matrix.times(priors * direction))
            curvature = self._weights[:, 0] @ image**2 + np.sum(priors * direction**2, axis=0)
            size = searching * steepness / np.maximum(curvature, 1e-300)
            fitted += size * image
            coefficients += size * priors * direction
            gain = size * steepness
            explained += gain
            searching = gain > _LEAST_GAIN * explained
            if not searching.any():
                break
            slopes = slopes - size * (self.slopes(image) + direction)
            previous = steepness
            steepness = np.sum(priors * slopes**2, axis=0)
            direction = slopes + steepness / np.maximum(previous, 1e-300) * direction
        return fitted, coefficients


def weak_confounders(
    matrix: Matrix, optional: Ints, chosen: Ints, fit: Regression, controls: Ints, targets: Floats, sampling: Sampling
) -> tuple[WeakSums, Floats]:
    """Make the controls for weak confounders. Gives what they sum, and their standardised values (row × control).

    `optional` and `chosen` are columns of the matrix, and `controls` are the places in `fit` of all but the
    treatments. Such a control costs precision, so it is added only where the data show a need.
    """
    information = fit.information
    none = no_sums(matrix), np.empty((len(information), 0))
    if not information.any():  # every row is separated
        return none
    variances = matrix.means_and_variances(information)[1]
    priors = _priors(matrix, np.setdiff1d(optional, chosen), chosen)
    priors /= np.maximum(variances, _LEAST_VARIANCE)[:, None] * information.mean()
    used = np.flatnonzero(priors.any(axis=1))
    priors = priors[used]
    ridge = Ridge(matrix.subset(used), fit, controls)
    residuals = ridge.partialled(targets)

    slopes = ridge.slopes(residuals)
    squares, design_effects = _variances_of_scores(information[:, None] * residuals, sampling)

    bias = np.abs(_bias_statistics(ridge, priors / design_effects.mean(), fit, residuals, sampling))
    signal = _signal_statistics(priors, variances[used], slopes, design_effects * squares)
    varies = np.einsum("i,ij,ij->j", information, residuals, residuals) > 1e-9 * information.sum()
    part, target = np.nonzero(((bias > _BIAS_Z) | (signal > _SIGNAL_Z)) & varies)
    if not len(target):
        return none
    columns, of_used = ridge.fitted(slopes[:, target], priors[:, part] / design_effects[target])
    spread = np.maximum(columns.std(axis=0), 1e-300)
    coefficients = np.zeros((len(matrix), len(target)))
    coefficients[used] = of_used / spread
    return WeakSums(target, coefficients), columns / spread


def no_sums(matrix: Matrix) -> WeakSums:
    return WeakSums(np.empty(0, dtype=int), np.empty((len(matrix), 0)))


def _priors(matrix: Matrix, columns: Ints, chosen: Ints) -> Floats:
    """Column × dense part: the prior variance of a standardised coefficient.

    One part holds the plain columns of all predictors. The other holds what is left of the chosen predictors, since one
    that matters in some shape or category is likely to matter in others.
    """
    priors = np.zeros((len(matrix), DENSE_PARTS))
    plain = columns[matrix.is_plain[columns]]
    related = columns[np.isin(matrix.predictor[columns], matrix.predictor[chosen])]
    for part, members in enumerate((plain, related)):
        predictor = matrix.predictor[members]
        is_line = np.isin(matrix.shape[members], [Shape.LINE, Shape.CLIPPED, Shape.TREND, Shape.EITHER])
        # A predictor's other columns share as much as its line has.
        shares = np.where(is_line, 1, 1 / np.maximum(np.bincount(predictor, ~is_line)[predictor], 1))
        priors[members, part] = _SIGNAL_TO_NOISE * shares / max(shares.sum(), 1)
    return priors


def _variances_of_scores(scores: Floats, sampling: Sampling) -> tuple[Floats, Floats]:
    """For each target, its scores' sum of squares, and the design effect.

    That is how many rows hold one independent row's information: a person's waves, if the target never changes.
    """
    squares = np.einsum("ij,ij->j", scores, scores)
    totals = sampling.totals(scores)
    return squares, np.maximum(np.einsum("ij,ij->j", totals, totals) / np.maximum(squares, 1e-300), 1)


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
    for fitted in ridge.fitted(np.tile(ridge.slopes(working[:, None]), priors.shape[1]), priors)[0].T:
        # He follows e in any sample. As d is orthogonal to e, that part would add nothing but variance.
        overlap = information @ (working * fitted) / max(information @ working**2, 1e-300)
        scores = residuals * (information * (fitted - overlap * working))[:, None]
        statistics.append(scores.sum(axis=0) / np.sqrt(np.maximum(sampling.variances(scores), 1e-300)))
        del scores  # which are as large as the targets
    return np.array(statistics)


def _signal_statistics(priors: Floats, variances: Floats, slopes: Floats, score_variances: Floats) -> Floats:
    """Part × target: Σ a·(z² − 1) / √(2 Σ a²), for each column's z statistic with the target and its prior share a."""
    excess = slopes**2 / np.maximum(np.outer(variances, score_variances), 1e-300) - 1
    shares = priors * variances[:, None]
    return np.asarray(shares.T @ excess / np.maximum(np.sqrt(2 * np.sum(shares**2, axis=0)), 1e-300)[:, None])
