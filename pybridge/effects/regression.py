"""Unpenalised logit and least squares that survive aliasing and separation, and say what is not estimable."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.effects import kernels
from pybridge.errors import InputError

#: A column with less than this share of its sum of squares left is a combination of earlier ones.
ALIASED = 1e-10
_CERTAIN = 1e-6
_MOST_STEPS = 200
#: In log-odds.
_LONGEST_STEP = 5
_NO_CONVERGENCE = (
    f"The logit did not converge in {_MOST_STEPS} steps. Look for extreme values among the treatments and controls, "
    "or name fewer controls."
)


def expit(index: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(index, -700))))


def loss(index: Floats, outcome: Floats) -> Floats:
    """Each row's negative log-likelihood."""
    return np.asarray(np.maximum(index, 0) + np.log1p(np.exp(-np.abs(index))) - outcome * index)


def weighted_gram(columns: Floats, weights: Floats) -> Floats:
    rooted = columns * np.sqrt(weights)[:, None]
    return np.asarray(rooted.T @ rooted)


def solve(gram: Floats, right: Floats, tolerance: float = ALIASED) -> Floats:
    """A solution of gram·b = right with 0 for aliased columns."""
    kept = kernels.independent(np.ascontiguousarray(gram), tolerance)
    if kept.all():
        return np.linalg.solve(gram, right)
    solution = np.zeros(right.shape)
    solution[kept] = np.linalg.solve(gram[np.ix_(kept, kept)], right[kept])
    return solution


def null_space(gram: Floats) -> Floats:
    """One column for each way in which coefficients can move without changing the fit."""
    aliased = ~kernels.independent(np.ascontiguousarray(gram), ALIASED)
    return np.eye(len(gram))[:, aliased] - solve(gram, gram[:, aliased])


@dataclass(frozen=True, eq=False)
class Regression:
    columns: Floats
    coefficients: Floats
    index: Floats
    residuals: Floats
    #: Survey weight × variance function; 0 for rows that are predicted with certainty.
    information: Floats
    hessian: Floats
    separated: Mask

    @cached_property
    def undetermined(self) -> Floats:
        return null_space(self.hessian)

    def estimable(self, combinations: Floats) -> Mask:
        """Whether the data pin down each column's combination of coefficients."""
        unit = combinations / np.maximum(np.linalg.norm(combinations, axis=0), 1e-300)
        return np.asarray(np.abs(self.undetermined.T @ unit).max(axis=0, initial=0) < 1e-5)


def regress(
    columns: Floats,
    outcome: Floats,
    weights: Floats,
    logit: bool,
    start: Floats | None = None,
    offset: Floats | float = 0.0,
) -> Regression:
    if not logit:
        hessian = weighted_gram(columns, weights)
        beta = solve(hessian, columns.T @ (weights * (outcome - offset)))
        beta += solve(hessian, columns.T @ (weights * (outcome - offset - columns @ beta)))  # wins back lost digits
        index = offset + columns @ beta
        return Regression(columns, beta, index, outcome - index, weights, hessian, np.zeros(len(outcome), dtype=bool))

    beta = np.zeros(columns.shape[1]) if start is None else start.copy()
    index = offset + columns @ beta
    current, moving = float(weights @ loss(index, outcome)), None
    for _ in range(_MOST_STEPS):
        fitted = expit(index)
        information = weights * fitted * expit(-index)  # 1 − fitted can round to 0, and leave a mispredicted row stuck
        hessian, slope = weighted_gram(columns, information), columns.T @ (weights * (outcome - fitted))
        if moving is None:
            moving = kernels.independent(hessian, ALIASED)
        step = np.zeros(len(beta))
        step[moving] = solve(hessian[np.ix_(moving, moving)], slope[moving], 1e-14)
        change = columns @ step
        if step @ slope < 1e-11:
            beta, index = beta + step, index + change
            break
        size, current = _step_size(index, change, outcome, weights, current)
        beta, index = beta + size * step, index + size * change
    else:
        raise InputError(_NO_CONVERGENCE)
    residuals = outcome - expit(index)
    separated = (np.abs(residuals) < _CERTAIN) & (weights > 0)
    if separated.any():
        information = information * ~separated
        hessian = weighted_gram(columns, information)
    return Regression(columns, beta, index, residuals, information, hessian, separated)


def reduce_bias(fit: Regression, outcome: Floats, weights: Floats) -> Regression:
    """Firth's logit, from the plain one. Rows that it predicted with certainty stay out.

    The bias grows with the estimates' variance, so unequal weights enlarge the correction by their design effect.
    """
    if fit.separated.all():
        return fit
    columns, beta, weights = fit.columns, fit.coefficients, weights * ~fit.separated
    design_effect = weights @ weights / weights.sum()
    moving = kernels.independent(fit.hessian, ALIASED)
    used, index = columns[:, moving], fit.index
    for _ in range(_MOST_STEPS):
        fitted = expit(index)
        variance = fitted * (1 - fitted)
        information = weights * variance
        inverse = np.linalg.inv(weighted_gram(used, information))
        leverage = design_effect * information * np.einsum("ij,ij->i", used @ inverse, used)
        slope = used.T @ (weights * (outcome - fitted) + leverage * (0.5 - fitted))
        step = np.zeros(len(beta))
        step[moving] = np.linalg.solve(weighted_gram(used, (weights + leverage) * variance), slope)
        if step[moving] @ slope < 1e-13:
            residuals = np.where(fit.separated, fit.residuals, outcome - fitted)
            hessian = weighted_gram(columns, information)
            return Regression(columns, beta, index, residuals, information, hessian, fit.separated)
        change = columns @ step
        size = min(1, _LONGEST_STEP / np.abs(change[weights > 0]).max())
        beta, index = beta + size * step, index + size * change
    raise InputError(_NO_CONVERGENCE)


def _step_size(index: Floats, change: Floats, outcome: Floats, weights: Floats, current: float) -> tuple[float, float]:
    """Halve a Newton step that overshoots. Under separation the loss keeps falling, so double it while it does."""

    def after(size: float) -> float:
        return float(weights @ loss(index + size * change, outcome))

    size, best = 1.0, after(1.0)
    rounding = 1e-9 + 1e-11 * current
    while best > current + rounding:  # one mispredicted, all but certain row can make a step 1e60 too long
        size /= 2
        best = after(size)
    while 1 <= size < 4 and np.abs(change).max() > 0.5 and (further := after(2 * size)) < best:
        size, best = 2 * size, further
    return size, best
