"""Least squares and the logit. Both survive aliasing and separation, and say what is not estimable."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.errors import InputError
from pybridge.numerics.algebra import bfgs_update, independent, null_space, solve
from pybridge.numerics.regressors import NO_FIXED_EFFECTS, FixedEffects, Regressors

#: A row whose residual is smaller than this is predicted with certainty.
_CERTAIN = 1e-6
_MOST_STEPS = 200
#: Once the aliased columns are known, only one with so small a share of its sum of squares left is passed over.
_SINGULAR = 1e-14
#: In log-odds. So short a step cannot overshoot.
_SAFE_STEP = 0.5
#: Up to this many columns, a Hessian costs little more than a slope.
_FEW_COLUMNS = 30
#: Firth's term adds h·p(1 − p) to a row's curvature. The search needs that only for rows whose leverage h is over this.
_HIGH_LEVERAGE = 0.1


@dataclass(frozen=True, eq=False)
class Prior:
    """A normal prior on the coefficients."""

    mean: Floats
    #: Coefficient × coefficient: the inverse of the prior covariance.
    precision: Floats

    @classmethod
    def ridge(cls, penalties: Floats) -> Self:
        """The penalty ½ Σ penalty·β², with one entry for each coefficient."""
        return cls(np.zeros(len(penalties)), np.diag(penalties))

    def cost(self, coefficients: Floats) -> float:
        """½ (β − mean)' precision (β − mean)."""
        distance = coefficients - self.mean
        return float(distance @ self.precision @ distance / 2)


@dataclass(frozen=True, eq=False)
class Regression:
    """A fitted linear regression or logit, with what inference needs of it."""

    regressors: Regressors
    coefficients: Floats
    #: Each row's offset + x'β.
    index: Floats
    #: Each row's outcome less its fitted mean.
    residuals: Floats
    #: Each row's weight × variance function; 0 for separated rows.
    information: Floats
    #: Coefficient × coefficient: X' diag(information) X, plus the prior's precision.
    hessian: Floats
    #: The rows that are predicted with certainty. Under a prior there are none.
    separated: Mask

    @property
    def columns(self) -> Floats:
        """Row × column: the regressors but for the levels, whose coefficients come last."""
        return self.regressors.columns

    @cached_property
    def inverse(self) -> Floats:
        """H⁻¹, with zeros for the aliased columns."""
        return solve(self.hessian, np.eye(len(self.hessian)))

    @cached_property
    def undetermined(self) -> Floats:
        """Coefficient × direction: the ways in which coefficients can move without changing the fit."""
        return null_space(self.hessian)

    def estimable(self, combinations: Floats) -> Mask:
        """Whether the data pin down each column's combination of coefficients."""
        unit = combinations / np.maximum(np.linalg.norm(combinations, axis=0), 1e-300)
        return np.asarray(np.abs(self.undetermined.T @ unit).max(axis=0, initial=0) < 1e-5)

    def instruments(self, combinations: Floats) -> Floats:
        """Give x' H⁻¹ c for each row and combination c: the row's influence per unit of weighted residual."""
        return self.regressors.times(self.inverse @ combinations)


def expit(index: Floats) -> Floats:
    """The inverse logit. numpy's vectorised exp makes it three times as fast as scipy's."""
    return np.asarray(1 / (1 + np.exp(-np.maximum(index, -700))))


def logit(share: Floats | float) -> Floats:
    return np.asarray(np.log(share) - np.log1p(np.negative(share)))


def logit_loss(index: Floats, outcome: Floats) -> Floats:
    """Each row's negative log-likelihood, log(1 + exp(index)) − outcome·index."""
    return np.asarray(np.maximum(index, 0) + np.log1p(np.exp(-np.abs(index))) - outcome * index)


def fit_linear(
    columns: Floats,
    outcome: Floats,
    weights: Floats,
    *,
    offset: Floats | float = 0.0,
    levels: FixedEffects = NO_FIXED_EFFECTS,
) -> Regression:
    """Weighted least squares."""
    x = Regressors(columns, levels)
    hessian = x.gram(weights)
    beta = solve(hessian, x.cross(weights * (outcome - offset)))
    beta += solve(hessian, x.cross(weights * (outcome - offset - x.times(beta))))  # wins back lost digits
    index = offset + x.times(beta)
    return Regression(x, beta, index, outcome - index, weights, hessian, np.zeros(len(outcome), dtype=bool))


def fit_logit(
    columns: Floats,
    outcome: Floats,
    weights: Floats,
    *,
    start: Floats | None = None,
    offset: Floats | float = 0.0,
    prior: Prior | None = None,
    firth: bool = False,
    tolerance: float = 1e-11,
    gram: Callable[[Floats], Floats] | None = None,
    levels: FixedEffects = NO_FIXED_EFFECTS,
    first_hessian: Floats | None = None,
) -> Regression:
    """The logit by Newton's method: maximum likelihood, the posterior mode under `prior`, or Firth's (1993).

    The outcome may be a share, for a row that stands for `weights` people. The search ends with the first Newton step
    whose decrement, twice the expected gain in log-likelihood, is under `tolerance`. With many columns the Hessian is
    most of the work, so cheap quasi-Newton steps lead up to each Newton step. `gram` gives X'WX from the weights,
    for a caller who knows a quicker way. `first_hessian` is X'WX at or near the start, for one who has it already.
    """
    x = Regressors(columns, levels)
    if start is None:
        start = np.zeros(x.width) if prior is None else prior.mean
    beta = np.array(start, dtype=float)
    index = offset + x.times(beta)
    precision = 0.0 if prior is None else prior.precision
    hat = np.zeros(1)
    identified = None

    def slope_at(beta: Floats, fitted: Floats) -> Floats:
        """X'[w(y − p) + h(½ − p)] − precision·(β − mean). Firth's h is the hat matrix's diagonal, and otherwise 0."""
        scores = weights * (outcome - fitted)
        slope = x.cross(scores + hat * (0.5 - fitted) if firth else scores)
        return np.asarray(slope if prior is None else slope - prior.precision @ (beta - prior.mean))

    for _ in range(_MOST_STEPS):
        is_current = first_hessian is None
        fitted = expit(index)
        variance = fitted * expit(-index)  # 1 − fitted can round to 0, and leave a mispredicted row stuck
        information = weights * variance
        hessian = (gram or x.gram)(information) if first_hessian is None else first_hessian
        first_hessian = None
        if identified is None:  # decided once, since separation later makes sound columns look aliased
            identified = independent(hessian + precision)
        curvature = hessian + precision
        among = np.ix_(identified, identified)
        if firth:
            hat = information * np.maximum(x.quadratic_forms(_inverse_among(hessian, identified)), 0)
            hat *= _design_effect(weights)
            heavy = hat > _HIGH_LEVERAGE * weights
            curvature += x.rows(heavy).gram((hat * variance)[heavy])
        slope = slope_at(beta, fitted)
        step = np.zeros(len(beta))
        step[identified] = solve(curvature[among], slope[identified], _SINGULAR)
        change = x.times(step)
        longest = np.abs(change).max(initial=0, where=weights > 0)
        converged = is_current and abs(step @ slope) < tolerance
        if longest < _SAFE_STEP:
            size = 1.0
        elif firth:
            # With h held fixed, Firth's is the plain logit with h/2 more events and non-events in each row.
            shares = np.divide(weights * outcome + hat / 2, weights + hat, np.zeros(len(hat)), where=weights > 0)
            size = _step_size(beta, step, index, change, shares, weights + hat, prior)
        else:
            size = _step_size(beta, step, index, change, outcome, weights, prior)
        beta = beta + size * step
        index = index + size * change
        if converged:
            break
        if len(beta) > _FEW_COLUMNS and size == 1:
            inverse = _inverse_among(curvature, identified)
            beta, index = _quasi_newton(x, slope_at, beta, index, inverse, step, slope, tolerance)
    else:
        raise InputError(
            f"The logit did not converge in {_MOST_STEPS} steps. Look for extreme values among the predictors, "
            "or name fewer."
        )
    residuals = outcome - expit(index)
    if prior is not None:
        nobody = np.zeros(len(outcome), dtype=bool)
        return Regression(x, beta, index, residuals, information, hessian + prior.precision, nobody)
    separated = (np.abs(residuals) < _CERTAIN) & (variance < 10 * _CERTAIN) & (weights > 0)
    if separated.any():
        information = information * ~separated
        hessian = x.gram(information)
    return Regression(x, beta, index, residuals, information, hessian, separated)


def regress(
    columns: Floats,
    outcome: Floats,
    weights: Floats,
    binary: bool,
    start: Floats | None = None,
    offset: Floats | float = 0.0,
    levels: FixedEffects = NO_FIXED_EFFECTS,
) -> Regression:
    """The plain logit, or least squares."""
    if binary:
        return fit_logit(columns, outcome, weights, start=start, offset=offset, levels=levels)
    return fit_linear(columns, outcome, weights, offset=offset, levels=levels)


def _quasi_newton(
    x: Regressors,
    slope_at: Callable[[Floats, Floats], Floats],
    beta: Floats,
    index: Floats,
    inverse: Floats,
    step: Floats,
    slope_before: Floats,
    tolerance: float,
) -> tuple[Floats, Floats]:
    """BFGS steps after a Newton `step`, for as long as they are short and gain fast. Returns coefficients and index."""
    decrement = step @ slope_before
    while decrement > tolerance / 100:
        slope = slope_at(beta, expit(index))
        fall = slope_before - slope
        if step @ fall <= 0:
            break
        inverse = bfgs_update(inverse, step, fall)
        step = inverse @ slope
        change = x.times(step)
        if not 0 < step @ slope < decrement / 4 or np.abs(change).max() > 2 * _SAFE_STEP:
            break
        beta = beta + step
        index = index + change
        decrement = step @ slope
        slope_before = slope
    return beta, index


def _inverse_among(hessian: Floats, identified: Mask) -> Floats:
    """Invert the Hessian among the identified coefficients, and leave zeros for the others."""
    inverse = np.zeros(hessian.shape)
    among = np.ix_(identified, identified)
    inverse[among] = solve(hessian[among], np.eye(int(identified.sum())), _SINGULAR)
    return inverse


def _design_effect(weights: Floats) -> float:
    """The logit's bias grows with the estimates' variance, so unequal weights enlarge Firth's correction by this."""
    return float(weights @ weights / weights.sum())


def _step_size(
    beta: Floats, step: Floats, index: Floats, change: Floats, outcome: Floats, weights: Floats, prior: Prior | None
) -> float:
    """Halve a Newton step that overshoots. Under separation the loss keeps falling, so double it while it does."""

    def cost(size: float) -> float:
        likelihood = float(weights @ logit_loss(index + size * change, outcome))
        return likelihood + (0 if prior is None else prior.cost(beta + size * step))

    before = cost(0)
    rounding = 1e-9 + 1e-11 * before
    size = 1.0
    best = cost(size)
    while best > before + rounding:  # one mispredicted, all but certain row can make a step 1e60 too long
        size /= 2
        best = cost(size)
    while 1 <= size < 4 and (further := cost(2 * size)) < best:
        size *= 2
        best = further
    return size
