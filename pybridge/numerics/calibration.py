"""Weights changed as little as possible so that they reproduce given totals."""

from collections.abc import Callable, Sequence

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.groups import crossed
from pybridge.numerics.newton import WarmStart, minimise

#: The ridge of a total that must be met. It only keeps a full set of dummies from being singular.
EXACT = 1e-6
#: Tolerances for Newton's decrement divided by the number of people, which is about the squared gap in standard
#: deviations. FINE is for weights that are published, and ROUGH for those that only give a gap or a starting point.
FINE = 1e-10
ROUGH = 1e-7
_MOST_SWEEPS = 1000
#: A replicate's correction leaves each weight at least this share of itself.
_LEAST_CORRECTION = 0.05
_MOST_CORRECTIONS = 20
#: Sampling alone puts a replicate's decrement near 1 for each column. From this near, one more step is enough.
_NEAR = 0.05


def calibrate(
    start: Floats,
    x: Floats,
    totals: Floats,
    ridge: Floats,
    caps: Floats | None = None,
    warm: WarmStart | None = None,
    tolerance: float = FINE,
) -> tuple[Floats, WarmStart]:
    """Find the weights w = min(start·exp(x'β), cap) under which X'w + ridge·β = totals (Deville and Särndal 1992).

    `start` is (n,), should average about 1 and may hold zeros. `x` is (n, p). A total of a dummy with m people is met
    to the share m / (m + ridge), so a total that only extreme weights could meet is met in part.
    """
    size = start.sum()
    ceilings = np.log((1e3 * size if caps is None else caps) / np.maximum(start, 1e-12))

    def dual(index: Floats) -> tuple[float, Floats, Floats]:
        capped_index = np.minimum(index, ceilings)
        weights = start * np.exp(capped_index)
        return weights.sum() + weights @ (index - capped_index), weights, weights * (index < ceilings)

    return minimise(dual, x, totals, ridge, tolerance * size, warm)


def propensities(
    x: Floats, stays: Mask, weights: Floats, ridge: Floats, warm: WarmStart | None = None
) -> tuple[Floats, WarmStart]:
    """Fit a weighted logit with a ridge, whose score equations are a calibration too: X'(w·p) + ridge·β = X'(w·y).

    The odds start from those of the whole sample, so β is 0 if nothing predicts staying.
    """
    odds = (weights @ stays) / (weights @ ~stays)

    def loss(index: Floats) -> tuple[float, Floats, Floats]:
        own_odds = odds * np.exp(np.minimum(index, 500))
        leaving = 1 / (1 + own_odds)
        staying = weights * own_odds * leaving
        return weights @ np.log1p(own_odds), staying, staying * leaving

    totals = (weights * stays).astype(x.dtype) @ x
    fitted, warm = minimise(loss, x, totals, ridge, ROUGH * weights.sum(), warm)
    return fitted / weights, warm


def recalibrate(replicates: Floats, x: Floats, gaps: Floats, ridge: Floats, inverse: Floats, unit: float = 1) -> None:
    """Correct replicate weights (n, R) in place, so that their totals of x (n, p) rise by `gaps` (p, R).

    The gaps, like the full sample's calibration and its `inverse` Hessian, count a replicate weight of `unit` as 1.

    Each replicate starts from the full sample's solution, so corrections of the first order, w(1 + x'δ), serve. They
    follow conjugate gradients (Polak and Ribière), with the full sample's Hessian as the preconditioner. Most need one
    step, but a replicate that draws a very large weight several times, or not at all, needs many.
    """
    precision = replicates.dtype
    x = x.astype(precision, copy=False)
    unfinished = np.arange(replicates.shape[1])
    working = replicates
    direction = inverse @ gaps
    decrement = np.sum(gaps * direction, axis=0)
    for _ in range(_MOST_CORRECTIONS):
        change = x @ direction.astype(precision)
        pull = ridge[:, None] * direction
        curvature = np.einsum("ir,ir,ir->r", working, change, change) / unit + np.sum(direction * pull, axis=0)
        length = np.sum(gaps * direction, axis=0) / np.maximum(curvature, 1e-20)
        change *= length.astype(precision)
        np.maximum(change, _LEAST_CORRECTION - 1, out=change)
        change *= working
        working += change
        if working is not replicates:
            replicates[:, unfinished] = working

        far = np.flatnonzero(decrement > _NEAR * len(ridge))
        if not len(far):
            break
        unfinished, working = unfinished[far], working.take(far, axis=1)
        closed = x.T @ change.take(far, axis=1) / unit + (pull * length)[:, far]
        gaps = gaps[:, far] - closed
        newton = inverse @ gaps
        momentum = np.maximum(-np.sum(newton * closed, axis=0) / decrement[far], 0)
        direction = newton + momentum * direction[:, far]
        decrement = np.sum(gaps * newton, axis=0)


def rake(weights: Floats, margins: Sequence[Ints], shares: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Rake several sets of weights (n, R) at once, by iterative proportional fitting. Each set keeps its sum.

    A margin is each person's category (n,), and has the shares (categories, R) to reach. A category in which a set
    has no weight is passed over. Returns the weights, and each set's largest miss of a share.
    """
    cell_of_person = crossed(*margins)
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


def rake_within(
    weights: Floats, margins: Sequence[Ints], shares: Sequence[Floats], ceilings: Callable[[Floats], Floats]
) -> tuple[Floats, Floats]:
    """Rake one set of weights (n,), of which none may exceed its ceiling (Deville, Särndal and Sautory 1993).

    The ceilings may depend on the weights, as a multiple of their median does. Returns the weights, which keep their
    sum, and each margin's largest miss of a share.
    """
    total = weights.sum()
    unbounded = weights.copy()
    bounded = weights
    for _ in range(_MOST_SWEEPS):
        limits = ceilings(bounded)
        for categories, wanted in zip(margins, shares, strict=True):
            reached = np.bincount(categories, np.minimum(unbounded, limits), len(wanted)) / total
            # Where a share cannot be reached, the factors would grow without end.
            unbounded = np.minimum(unbounded * (wanted / np.maximum(reached, 1e-300))[categories], 1e6 * total)
        bounded = np.minimum(unbounded, ceilings(np.minimum(unbounded, limits)))
        misses = [
            np.abs(np.bincount(categories, bounded, len(wanted)) / total - wanted).max()
            for categories, wanted in zip(margins, shares, strict=True)
        ]
        if max(misses) < 1e-10:
            break
    return bounded, np.array(misses)


def sums_by(groups: Ints, count: int, values: Floats) -> Floats:
    """Add up the rows of `values` (n, R) in each group, which gives (count, R).

    Unlike `group_totals`, it takes all columns in one pass and keeps single precision, as replicate weights need.
    """
    from scipy.sparse import csr_array

    rows = len(groups)
    membership = csr_array((np.ones(rows, dtype=values.dtype), groups, np.arange(rows + 1)), shape=(rows, count))
    return np.asarray(membership.T @ values)
