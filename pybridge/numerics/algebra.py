"""Linear algebra for columns that may be aliased, that is, combinations of one another."""

from contextlib import suppress

import numpy as np

from pybridge.arrays import Floats, Mask

#: A column with less than this share of its sum of squares left is a combination of earlier ones.
ALIASED = 1e-10
#: With more than this share left, rounding cannot decide the matter.
_CLEAR_PIVOT = 1e-8
#: Large arrays are worked through in parts of this many rows, so that they are never copied whole.
ROWS_AT_ONCE = 8192


def weighted_gram(columns: Floats, weights: Floats) -> Floats:
    """Compute X'WX, a few thousand rows at a time."""
    gram = np.zeros((columns.shape[1], columns.shape[1]))
    roots = np.sqrt(weights)[:, None]
    for start in range(0, len(columns), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        rooted = columns[rows] * roots[rows]
        gram += rooted.T @ rooted
    return gram


def independent(gram: Floats, tolerance: float = ALIASED) -> Mask:
    """Mark the columns that are no combination of those before them, given their cross-products X'X."""
    with suppress(np.linalg.LinAlgError):
        pivots = np.linalg.cholesky(gram).diagonal() ** 2
        if (pivots > max(tolerance, _CLEAR_PIVOT) * gram.diagonal()).all():
            return np.ones(len(gram), dtype=bool)
    # LAPACK cannot skip a pivot that vanishes. Only this case pays for loading a compiled loop.
    from pybridge.numerics.kernels import nonzero_pivots

    return nonzero_pivots(np.array(gram, dtype=float, order="C"), tolerance)


def solve(gram: Floats, right: Floats, tolerance: float = ALIASED) -> Floats:
    """A solution of gram·b = right, with 0 for aliased columns."""
    kept = independent(gram, tolerance)
    if kept.all():
        return np.linalg.solve(gram, right)
    solution = np.zeros(right.shape)
    solution[kept] = np.linalg.solve(gram[np.ix_(kept, kept)], right[kept])
    return solution


def null_space(gram: Floats) -> Floats:
    """Find the directions in which coefficients can move without changing the fit, one in each column."""
    aliased = ~independent(gram)
    if not aliased.any():
        return np.empty((len(gram), 0))
    return np.eye(len(gram))[:, aliased] - solve(gram, gram[:, aliased])


def side_by_side(*parts: Floats) -> Floats:
    """Row × column arrays joined into one, with each column contiguous in memory."""
    joined = np.empty((len(parts[0]), sum(part.shape[1] for part in parts)), order="F")
    return np.concatenate(parts, axis=1, out=joined)


def bfgs_update(inverse: Floats, step: Floats, slope_change: Floats) -> Floats:
    """An inverse Hessian after the step s changed the slope by y: H ← (I − sy'/s'y) H (I − ys'/s'y) + ss'/s'y."""
    if step @ slope_change <= 0:
        return inverse
    unit_step = step / (step @ slope_change)
    image = inverse @ slope_change
    other = (step + unit_step * (slope_change @ image)) / 2 - image
    return np.asarray(inverse + np.array([unit_step, other]).T @ np.array([other, unit_step]))
