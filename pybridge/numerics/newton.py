"""Many similar convex problems in the same columns, each solved with the Hessian of a neighbour.

Each is to minimise Σ f_i(x_i'β) − totals'β + ½ Σ ridge·β². A Hessian costs as much as a dozen steps, so it is kept,
and corrected after each step (BFGS), for as long as it serves.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.numerics.algebra import bfgs_update, weighted_gram

#: From each row's index x'β, this gives Σ f, and each row's first and second derivative.
RowLoss = Callable[[Floats], tuple[float, Floats, Floats]]

_MOST_STEPS = 200
#: The Hessian is computed afresh once two steps have left more than this share of the decrement.
_SLOW_PROGRESS = 0.25
#: Relative to Σ f.
_ROUNDING = 1e-12


class ConvergenceError(ArithmeticError):
    """The search ended before it reached the minimum."""


@dataclass(frozen=True, eq=False)
class WarmStart:
    """Where a search ended, and so where a similar one may start."""

    #: (p,)
    coefficients: Floats
    #: (p, p) Close to the inverse of the Hessian there.
    inverse: Floats

    def keeping(self, kept: Mask) -> "WarmStart":
        """Start the same problem with fewer columns, at the minimum to second order where the others are held at 0."""
        dropped = self.inverse[~kept]
        slopes = np.linalg.solve(dropped[:, ~kept], dropped[:, kept])
        coefficients = self.coefficients[kept] - self.coefficients[~kept] @ slopes
        return WarmStart(coefficients, self.inverse[np.ix_(kept, kept)] - dropped[:, kept].T @ slopes)


def inverse_hessian(x: Floats, curvatures: Floats, ridge: Floats) -> Floats:
    """Invert X' diag(curvatures) X + diag(ridge)."""
    return np.linalg.inv(weighted_gram(x, curvatures.astype(x.dtype)) + np.diag(ridge))


def minimise(
    row_loss: RowLoss, x: Floats, totals: Floats, ridge: Floats, tolerance: float, start: WarmStart | None
) -> tuple[Floats, WarmStart]:
    """Find each row's f′ at the minimum. The search ends when Newton's decrement is under `tolerance`.

    `x` may be in single precision: slopes and values are only ever changed by differences, so that its rounding shrinks
    with the steps.
    """
    beta = np.zeros(len(totals)) if start is None else start.coefficients
    index = (x @ beta.astype(x.dtype)).astype(float)
    value, fitted, curvatures = row_loss(index)
    if start is not None:
        # A neighbour whose totals were out of reach ended far out, where rounding would swamp the differences.
        objective = value - totals @ beta + ridge @ beta**2 / 2
        if not objective <= row_loss(np.zeros(len(x)))[0]:
            return minimise(row_loss, x, totals, ridge, tolerance, None)
    slope = fitted.astype(x.dtype) @ x - totals + ridge * beta
    inverse = inverse_hessian(x, curvatures, ridge) if start is None else start.inverse
    decrements: list[float] = []

    for _ in range(_MOST_STEPS):
        step = -(inverse @ slope)
        decrements.append(-step @ slope)
        if abs(decrements[-1]) < tolerance:
            return fitted, WarmStart(beta, inverse)
        is_slow = len(decrements) > 2 and decrements[-1] > _SLOW_PROGRESS * decrements[-3]
        if is_slow or decrements[-1] < 0:
            inverse = inverse_hessian(x, curvatures, ridge)
            decrements = []
            continue

        change = (x @ step.astype(x.dtype)).astype(float)
        while True:
            new_value, new_fitted, curvatures = row_loss(index + change)
            rise = (new_value - value - fitted @ change) + slope @ step + ridge @ step**2 / 2
            if not rise > _ROUNDING * abs(value):
                break
            step /= 2
            change /= 2

        slope_change = (new_fitted - fitted).astype(x.dtype) @ x + ridge * step
        inverse = bfgs_update(inverse, step, slope_change)
        beta = beta + step
        index += change
        slope += slope_change
        value, fitted = new_value, new_fitted
    raise ConvergenceError(f"The search did not converge in {_MOST_STEPS} steps.")
