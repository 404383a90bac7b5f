"""Weights tilted to given means, and how well a sample is balanced."""

from collections.abc import Iterator

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.prediction.metrics import SMALLEST_GROUP

#: Stands for no slack, and keeps a full set of dummies from being singular.
EXACT = 1e-10
_MOST_STEPS = 100


def tilt(weights: Floats, x: Floats, means: Floats, slack: Floats, caps: Floats | None = None) -> Floats:
    """The nearest weights, in entropy, with the same sum and none above its cap, under which `x` has these means.

    For dummies this is raking. `slack` is a ridge penalty: a mean that only extreme weights could meet is met in part.
    Newton's method on the dual, in which the first coefficient holds the sum.
    """
    total = weights.sum()
    logs, ceilings = np.log(weights / total), np.log((total if caps is None else caps) / total)
    columns, slack = np.column_stack([np.ones(len(x)), x - means]), np.append(EXACT, slack)

    def evaluate(beta: Floats) -> tuple[float, Floats, Mask]:
        index = logs + columns @ beta
        shares, excess = np.exp(np.minimum(index, ceilings)), np.maximum(index - ceilings, 0)
        return float(shares @ (1 + excess) - beta[0] + slack @ beta**2 / 2), shares, excess == 0

    beta = np.zeros(columns.shape[1])
    cost, shares, free = evaluate(beta)
    for _ in range(_MOST_STEPS):
        slope = shares @ columns + slack * beta
        slope[0] -= 1
        rooted = columns * np.sqrt(shares * free)[:, None]
        step = np.linalg.solve(rooted.T @ rooted + np.diag(slack), slope)
        if step @ slope < 1e-20:
            break
        while (trial := evaluate(beta - step))[0] > cost + 1e-14:
            step /= 2
        beta, (cost, shares, free) = beta - step, trial
    return np.asarray(shares * total / shares.sum())


def gaps(
    columns: dict[str, Floats], design_weights: Floats, respondents: Mask, weights: Floats
) -> Iterator[dict[str, float | str]]:
    """Each column's mean in the whole sample and among respondents, before and after; small groups are left out."""
    for category, column in columns.items():
        known = np.isfinite(column)
        values, samples = column[known], np.array([design_weights, design_weights * respondents, weights])[:, known]
        if (values.sum() if category else len(values)) < SMALLEST_GROUP or not samples[2].any() or not np.ptp(values):
            continue
        full, before, after = samples @ values / samples.sum(axis=1)
        spread = np.sqrt(np.average((values - full) ** 2, weights=samples[0]))
        yield {
            "category": category,
            "eligible": full,
            "before": before,
            "after": after,
            "gap_before": (before - full) / spread,
            "gap_after": (after - full) / spread,
        }


def design_effect(weights: Floats) -> float:
    """Kish's."""
    return float(len(weights) * (weights @ weights) / weights.sum() ** 2)
