"""Many weak confounders, each too weak for a lasso, summed into one control for each treatment.

Let the columns that the lassos passed over act on a treatment d and on the outcome with small, correlated, random
coefficients. Their part in the outcome then has an expectation, given d, that is proportional to Hd, the ridge fit of d.
With Hd as one more control, what they leave in the outcome is unrelated to d. The idea is that of the lava estimator
(Chernozhukov, Hansen and Liao 2017): a sparse part plus a dense one.
"""

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.numerics.algebra import solve
from pybridge.numerics.matrix import Matrix
from pybridge.numerics.regression import Regression
from pybridge.numerics.sampling import Sampling

#: The prior variance of the dense part, over the variance of the noise.
_SIGNAL = 0.5
#: A treatment gets its control if the z statistic of the bias that this would remove is larger.
_EVIDENCE = 1.5
#: A rarer dummy gets the prior of a dummy with this variance.
_LEAST_VARIANCE = 0.02
_STEPS = 5


class Ridge:
    """The ridge regression on some columns, beside a fit's unpenalised `controls` and under its weights."""

    def __init__(self, matrix: Matrix, columns: Ints, chosen: Ints, fit: Regression, controls: Ints) -> None:
        """`columns` and `chosen` are the matrix's open and chosen columns; `controls` are places in `fit.columns`."""
        self._fit = fit
        self._weights = fit.information[:, None]
        prior = _prior_variances(matrix, columns, chosen, fit.information) / fit.information.mean()
        self._matrix = matrix.subset(np.flatnonzero(prior))
        self._prior = prior[prior > 0, None]
        self._inverse = np.zeros(fit.hessian.shape)
        among = np.ix_(controls, controls)
        self._inverse[among] = solve(fit.hessian[among], np.eye(len(controls)))

    def partialled(self, values: Floats) -> Floats:
        """Row × vector: the weighted residuals on the unpenalised controls."""
        columns = self._fit.columns
        return np.asarray(values - ((self._inverse @ (columns.T @ (self._weights * values))).T @ columns.T).T)

    def fitted(self, residuals: Floats) -> Floats:
        """Hr = K(I + K)⁻¹r, where K = X V X'W with prior variances V, by a few steps of conjugate gradients.

        `residuals` (row × vector) are partialled already. Stopping early only shrinks a little more.
        """
        fitted = np.zeros(residuals.shape)
        remainder = residuals.copy()
        direction = residuals.copy()
        squares = self._inner(remainder, remainder)
        for _ in range(_STEPS):
            image = self.partialled(self._matrix.times(self._prior * self._matrix.cross(self._weights * direction)))
            size = squares / np.maximum(self._inner(direction, direction + image), 1e-300)
            fitted += size * image
            remainder -= size * (direction + image)
            previous = squares
            squares = self._inner(remainder, remainder)
            direction = remainder + squares / np.maximum(previous, 1e-300) * direction
        return fitted

    def _inner(self, one: Floats, other: Floats) -> Floats:
        return np.asarray(self._fit.information @ (one * other))


def weak_confounders(ridge: Ridge, fit: Regression, targets: Floats, sampling: Sampling) -> tuple[Ints, Floats]:
    """The targets that need a control for weak confounders, and these controls (row × target, standardised).

    Such a control costs precision, so it is added only where it would move the estimate. Its score in the outcome's
    model is (Hd)'We for the residuals e, which equals d'W(He): one ridge fit of the outcome tests all targets.
    """
    information = fit.information
    working = np.divide(sampling.weights * fit.residuals, information, np.zeros(len(information)), where=information > 0)
    outcome_part = ridge.fitted(working[:, None])[:, 0]
    # The fit is correlated with e in any sample, and d is orthogonal to e, so that part would only add noise.
    outcome_part -= working * (information @ (working * outcome_part)) / max(information @ working**2, 1e-300)
    residuals = ridge.partialled(targets)
    scores = residuals * (information * outcome_part)[:, None]
    z = scores.sum(axis=0) / np.sqrt(np.maximum(sampling.variances(scores), 1e-300))
    varies = information @ residuals**2 > 1e-9 * information.sum()
    needy = np.flatnonzero((np.abs(z) > _EVIDENCE) & varies)
    if not len(needy):
        return needy, np.empty((len(information), 0))
    controls = ridge.fitted(residuals[:, needy])
    return needy, controls / np.maximum(controls.std(axis=0), 1e-300)


def _prior_variances(matrix: Matrix, columns: Ints, chosen: Ints, weights: Floats) -> Floats:
    """Each column's. Half of the signal goes to the plain columns, and half to what is left of the chosen predictors.

    A predictor that matters in one shape or category is likely to matter in others.
    """
    columns = np.setdiff1d(columns, chosen)
    shares = np.zeros(len(matrix))
    plain = columns[matrix.is_plain[columns]]
    related = columns[np.isin(matrix.predictor[columns], matrix.predictor[chosen])]
    for group in (plain, related):
        shares[group] += 0.5 / max(len(group), 1)
    return np.asarray(_SIGNAL * shares / np.maximum(matrix.moments(weights)[1], _LEAST_VARIANCE))
