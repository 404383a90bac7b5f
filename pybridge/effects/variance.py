"""Standard errors for any combinations of a regression's coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats
from pybridge.effects.design import Design
from pybridge.numerics.regression import Regression


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The sampling variability of some estimates."""

    #: Estimate × estimate.
    covariance: Floats
    #: For each estimate; infinite where the normal distribution applies.
    degrees_of_freedom: Floats
    #: Row × estimate: each row's share in the estimate's error, with its weight.
    influence: Floats

    @property
    def errors(self) -> Floats:
        return np.asarray(np.sqrt(np.diag(self.covariance)))


@dataclass(frozen=True, eq=False)
class Sandwich:
    """The variance of estimates that come from one regression."""

    design: Design
    fit: Regression
    #: Whether lassos chose its controls.
    after_selection: bool

    def of(self, instruments: Floats, residuals: Floats | None = None) -> Uncertainty:
        """The estimates' uncertainty. In a simple sample, no variance is below the model-based one.

        `instruments` (row × estimate) are as from `Regression.instruments`. `residuals`, in one column or one for each
        estimate, replace the fit's own.
        """
        fit = self.fit
        sampling = self.design.sampling
        influence = self.influence(instruments, residuals)
        covariance = sampling.covariance(influence)
        if sampling.complex:
            information = sampling.weights * fit.information
            units = np.concatenate([sampling.effective_units((information * z**2)[:, None]) for z in instruments.T])
            return Uncertainty(covariance, np.minimum(units - 1, sampling.degrees_of_freedom), influence)
        model_based = fit.information @ instruments**2
        freedom = np.inf
        if not self.design.logit:
            rank = len(fit.hessian) - fit.undetermined.shape[1]
            freedom = max(len(instruments) - rank, 1)
            covariance *= len(instruments) / freedom
            model_based *= fit.residuals @ fit.residuals / freedom
        variances = np.maximum(np.diag(covariance), model_based)
        return Uncertainty(rescaled(covariance, variances), np.full(len(covariance), freedom), influence)

    def influence(self, instruments: Floats, residuals: Floats | None = None) -> Floats:
        """Row × estimate: each row's share in the estimate's error."""
        sampling = self.design.sampling
        scores = sampling.weights[:, None] * (self.fit.residuals[:, None] if residuals is None else residuals)
        if sampling.complex and self.after_selection:
            scores += self._jackknife_correction[:, None]
        return np.asarray(instruments * scores)

    @cached_property
    def _jackknife_correction(self) -> Floats:
        """The part of each row's score that the fit took up by bending towards the row's own cluster g.

        Leaving g out moves the coefficients by about H⁻¹ Σ_g x·w·e, and so a row's score by
        information·x'H⁻¹ Σ_g x·w·e. Adding that back is the jackknife to first order. With selected controls, the
        plain sandwich is too small.
        """
        fit = self.fit
        sampling = self.design.sampling
        scores = sampling.weights * fit.residuals
        if sampling.cluster is None:
            return np.asarray(fit.information * scores * fit.regressors.quadratic_forms(fit.inverse))
        return np.asarray(fit.information * fit.regressors.with_own_cluster(fit.inverse, scores, sampling.cluster))


def rescaled(covariance: Floats, variances: Floats) -> Floats:
    """A covariance matrix that keeps the correlations of `covariance` and has these variances."""
    ratio = np.sqrt(variances) / np.sqrt(np.maximum(np.diag(covariance), 1e-300))
    result = covariance * ratio * ratio[:, None]
    np.fill_diagonal(result, variances)
    return np.asarray(result)
