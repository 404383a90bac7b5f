"""Standard errors for any combinations of a regression's coefficients."""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats
from pybridge.effects.design import Design
from pybridge.effects.regression import Regression, solve


@dataclass(frozen=True, eq=False)
class Uncertainty:
    covariance: Floats
    #: Infinite where the normal distribution applies.
    degrees_of_freedom: Floats

    @property
    def errors(self) -> Floats:
        return np.asarray(np.sqrt(np.diag(self.covariance)))


def instruments(fit: Regression, combinations: Floats) -> Floats:
    """Each row's influence on each combination, per unit of weighted residual."""
    return fit.columns @ solve(fit.hessian, combinations)


def uncertainty(design: Design, fit: Regression, leverage: Floats, residuals: Floats | None = None) -> Uncertainty:
    """The sandwich; for a simple sample, scaled up to the model-based variance where that is larger.

    `leverage` comes from `instruments`. `residuals` replace the fit's own, one column for each estimate.
    """
    sampling = design.sampling
    residuals = fit.residuals[:, None] if residuals is None else residuals
    scores = sampling.weights[:, None] * residuals
    if sampling.complex and len(design.controls.optional):
        scores = scores + _absorbed(design, fit)[:, None]
    covariance = sampling.covariance(leverage * scores)
    if sampling.complex:
        units = sampling.effective_units(leverage**2 * (sampling.weights * fit.information)[:, None])
        return Uncertainty(covariance, np.minimum(units - 1, sampling.degrees_of_freedom))
    model_based, freedom = fit.information @ leverage**2, np.inf
    if not design.logit:
        freedom = max(len(leverage) - len(fit.hessian) + fit.undetermined.shape[1], 1)
        covariance *= len(leverage) / freedom
        model_based *= fit.residuals @ fit.residuals / freedom
    return Uncertainty(
        rescaled(covariance, np.maximum(np.diag(covariance), model_based)), np.full(len(covariance), freedom)
    )


def _absorbed(design: Design, fit: Regression) -> Floats:
    """The part of each row's score that the fit took up by bending towards the row's own cluster.

    Adding it back is the jackknife to first order. With selected controls, the plain sandwich is too small.
    """
    sampling = design.sampling
    shifts = solve(fit.hessian, sampling.totals(fit.columns * (sampling.weights * fit.residuals)[:, None]).T).T
    return np.asarray(
        fit.information
        * np.sum(fit.columns * (shifts if sampling.cluster is None else shifts[sampling.cluster]), axis=1)
    )


def rescaled(covariance: Floats, variances: Floats) -> Floats:
    """The same correlations with other variances."""
    ratio = np.sqrt(variances) / np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    result = covariance * ratio * ratio[:, None]
    np.fill_diagonal(result, variances)
    return np.asarray(result)
