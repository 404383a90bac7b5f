"""Weights changed as little as possible so that they reproduce given totals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from pybridge.arrays import Floats, Ints

#: The ridge of a total that must be met. It only keeps a full set of dummies from being singular.
EXACT = 1e-6
_MOST_STEPS = 100
#: Of Newton's decrement for each person, which is about the squared gap in standard deviations.
_TOLERANCE = 1e-10
_SLOW_PROGRESS = 0.1
_MOST_SWEEPS = 1000
#: A replicate's correction leaves each weight at least this share of itself.
_LEAST_CORRECTION = 0.05


@dataclass(frozen=True, eq=False)
class Calibration:
    #: (n,)
    weights: Floats
    #: (p,) The totals asked for less those reached, which the ridge allows.
    shortfall: Floats
    #: (p,)
    ridge: Floats
    #: (p, p) Close to the inverse of X'WX + diag(ridge).
    inverse_hessian: Floats

    def repeat(self, replicates: Floats, x: Floats, gaps: Floats, steps: int, unit: float = 1) -> None:
        """Correct replicate weights (n, R) in place, so that their totals of x (n, p) rise by `gaps` (p, R).

        The gaps, like the calibration, count a replicate weight of `unit` as 1.

        Each replicate starts from the full sample's solution, so the first-order correction w(1 + x'δ) serves, where
        (X'WX + ridge)δ = gap. All replicates solve for δ at once, by steepest descent with an exact line search and
        the full sample's Hessian as the preconditioner. Unlike Newton's method with that Hessian, it cannot diverge.
        """
        kind = replicates.dtype
        x = x.astype(kind, copy=False)
        corrections = np.ones_like(replicates)
        for step in range(steps):
            direction = self.inverse_hessian @ gaps
            change = x @ direction.astype(kind)
            weighted_change = replicates * change
            pull = self.ridge[:, None] * direction
            curvature = np.einsum("ir,ir->r", weighted_change, change) / unit + np.sum(direction * pull, axis=0)
            length = np.sum(gaps * direction, axis=0) / np.maximum(curvature, 1e-20)
            change *= length.astype(kind)
            corrections += change
            if step + 1 < steps:
                gaps = gaps - (x.T @ weighted_change / unit + pull) * length
        replicates *= np.maximum(corrections, _LEAST_CORRECTION, out=corrections)


def calibrate(start: Floats, x: Floats, totals: Floats, ridge: Floats, caps: Floats | None = None) -> Calibration:
    """The weights w = min(start·exp(x'β), cap) under which X'w + ridge·β = totals (Deville and Särndal 1992).

    `start` is (n,), should average about 1 and may hold zeros. `x` is (n, p), in single or double precision. A total
    of a dummy with m people is met to the share m / (m + ridge), so a total that only extreme weights could meet is
    met in part. Newton's method on the dual.
    """
    scale = start.sum()
    ceilings = np.log((1e3 * scale if caps is None else caps) / np.maximum(start, 1e-12))

    def dual(beta: Floats, index: Floats) -> tuple[float, Floats]:
        """Its value, and the weights."""
        excess = np.maximum(index - ceilings, 0)
        weights = start * np.exp(index - excess)
        return float(weights @ (1 + excess) - totals @ beta + ridge @ beta**2 / 2), weights

    def inverse_hessian(weights: Floats) -> Floats:
        rooted = x * np.sqrt(weights).astype(x.dtype)[:, None]
        return np.linalg.inv(rooted.T @ rooted + np.diag(ridge))

    beta = np.zeros(x.shape[1])
    index = np.zeros(len(start))
    value, weights = dual(beta, index)
    inverse = inverse_hessian(weights)
    decrement = np.inf
    for _ in range(_MOST_STEPS):
        slope = weights.astype(x.dtype) @ x + ridge * beta - totals
        # The Hessian is by far the dearest part, so it is kept for as long as it serves.
        if slope @ inverse @ slope > _SLOW_PROGRESS * decrement:
            inverse = inverse_hessian(weights * (index < ceilings))
        step = inverse @ slope
        decrement = step @ slope
        change = x @ step.astype(x.dtype)
        if decrement < _TOLERANCE * scale:
            break
        while (trial := dual(beta - step, index - change))[0] > value + 10 * _TOLERANCE * scale:
            step /= 2
            change /= 2
        beta -= step
        index -= change
        value, weights = trial
    if (index >= ceilings).any():  # replicates move the capped weights too
        inverse = inverse_hessian(weights)
    return Calibration(weights, totals - weights.astype(x.dtype) @ x, ridge, inverse)


def rake(weights: Floats, margins: Sequence[Ints], shares: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Iterative proportional fitting of several sets of weights (n, R) at once. Each set keeps its sum.

    A margin is each person's category (n,), and has the shares (categories, R) to reach. A category in which a set
    has no weight is passed over. Returns the weights, and each set's largest miss of a share.
    """
    cell_of_person = crossed(np.column_stack(margins))
    cells = np.column_stack(margins)[np.unique(cell_of_person, return_index=True)[1]]
    start = sums_by(cell_of_person, len(cells), weights).astype(float)
    start /= np.maximum(start.sum(axis=0), 1e-300)
    targets = []
    for categories, wanted in zip(cells.T, shares, strict=True):
        reachable = wanted * (sums_by(categories, len(wanted), start) > 0)
        targets.append(reachable / np.maximum(reachable.sum(axis=0), 1e-300))

    fitted = start.copy()
    for _ in range(_MOST_SWEEPS):
        misses = np.zeros(weights.shape[1])
        for categories, target in zip(cells.T, targets, strict=True):
            reached = sums_by(categories, len(target), fitted)
            misses = np.maximum(misses, np.abs(reached - target).max(axis=0))
            fitted *= (target / np.maximum(reached, 1e-300))[categories]
        if misses.max() < 1e-10:
            break
    factors = fitted / np.maximum(start, 1e-300)
    return weights * factors.astype(weights.dtype)[cell_of_person], misses


def sums_by(groups: Ints, count: int, values: Floats) -> Floats:
    """The sums (count, R) of the rows of `values` (n, R) in each group."""
    rows = len(groups)
    membership = csr_array((np.ones(rows, dtype=values.dtype), groups, np.arange(rows + 1)), shape=(rows, count))
    return np.asarray(membership.T @ values)


def crossed(categories: Ints) -> Ints:
    """Each row's combination of categories (n, variables), numbered from 0 in their order."""
    cells = np.zeros(len(categories), dtype=int)
    for column in categories.T:
        cells = np.unique(cells * (column.max() + 1) + column, return_inverse=True)[1]
    return cells
