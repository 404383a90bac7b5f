"""Fitting the model under some weights, with each row's influence, from which all errors and tests follow."""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.numerics.regression import expit, regress
from pybridge.numerics.sampling import Sampling
from pybridge.reanalysis.model import ModelRows


@dataclass(frozen=True, eq=False)
class Estimate:
    """The model, fitted to some rows under some weights."""

    rows: ModelRows
    weights: Floats
    #: NaN for a term that the rows do not determine, and for a rare one.
    coefficients: Floats
    #: For each term, whether it rests on so few people that its coefficient would tell of them.
    is_rare: Mask
    residuals: Floats
    #: Row × term: what one unit of a row's weighted residual adds to the coefficient.
    instruments: Floats
    #: Each row's variance function: 1 in a linear model, and p(1 − p) in a logit.
    curvature: Floats

    @property
    def is_known(self) -> Mask:
        return np.asarray(np.isfinite(self.coefficients))

    @property
    def scores(self) -> Floats:
        """Row × term: what one unit of a row's weight adds to the coefficient."""
        return np.asarray(self.instruments * self.residuals[:, None])

    def influence(self, people: int) -> Floats:
        """Person × term. A coefficient's error is the sum of its column."""
        return _by_person(self.rows, self.scores * self.weights[:, None], people)

    def degrees_of_freedom(self, sampling: Sampling, of_design: int) -> Floats:
        """Give each term the design's degrees of freedom, or fewer if a few people or clusters carry most of it.

        This is Satterthwaite's approximation. It matters for small categories, and where some weights are very large.
        """
        information = (self.instruments * self.weights[:, None]) ** 2 * self.curvature[:, None]
        units = sampling.effective_units(_by_person(self.rows, information, len(sampling.weights)))
        return np.asarray(np.clip(units - 1, 1, of_design))


def estimate(rows: ModelRows, weights: Floats, is_logit: bool) -> Estimate:
    """Fit least squares or the logit. The columns are standardised for it, so that years and incomes do no harm."""
    unit = weights.mean()
    centred = rows.columns - rows.columns[0] * rows.has_intercept  # exactly 0 if a column is constant
    centred = centred - centred.mean(axis=0) * rows.has_intercept
    spread = np.sqrt(np.mean(centred**2, axis=0))
    spread[spread == 0] = 1
    design = np.column_stack([np.ones((len(rows), int(rows.has_intercept))), centred / spread])
    fit = regress(design, rows.outcome, weights / unit, is_logit)
    terms = np.eye(design.shape[1])[:, int(rows.has_intercept) :] / spread
    is_rare = _are_rare(rows)
    is_known = fit.estimable(terms) & ~is_rare
    instruments = fit.instruments(terms) * is_known / unit
    curvature = expit(fit.index) * expit(-fit.index) if is_logit else np.ones(len(rows))
    coefficients = np.where(is_known, fit.coefficients @ terms, np.nan)
    return Estimate(rows, weights, coefficients, is_rare, fit.residuals, instruments, curvature)


def _are_rare(rows: ModelRows) -> Mask:
    """A term is rare if only a few people set it apart from 0, or only a few from 1."""
    people = int(rows.people.max()) + 1
    apart = [np.count_nonzero(_by_person(rows, 1.0 * (rows.columns != value), people), axis=0) for value in (0, 1)]
    fewest = np.minimum(*apart)
    return np.asarray((fewest > 0) & (fewest < SMALLEST_GROUP))


def _by_person(rows: ModelRows, values: Floats, people: int) -> Floats:
    return np.column_stack([np.bincount(rows.people, column, people) for column in values.T])


def standard_errors(sampling: Sampling, influence: Floats, is_known: Mask) -> Floats:
    return np.where(is_known, np.sqrt(sampling.variances(influence)), np.nan)
