"""A logit with a normal prior on its coefficients."""

import numpy as np
from scipy.special import expit

from pybridge.arrays import Floats

_MOST_STEPS = 100


def posterior(
    x: Floats, missed: Floats, counts: Floats, mean: Floats, precision: Floats, start: Floats | None = None
) -> tuple[Floats, Floats]:
    """The mode and its precision. A row stands for `counts` people, of whom the share `missed` missed."""
    beta = (mean if start is None else start).copy()
    index = x @ beta

    def cost(trial: Floats, trial_index: Floats) -> float:
        return float(
            counts @ (np.logaddexp(0, trial_index) - missed * trial_index)
            + (trial - mean) @ precision @ (trial - mean) / 2
        )

    for _ in range(_MOST_STEPS):
        risk = expit(index)
        rooted = x * np.sqrt(counts * risk * (1 - risk))[:, None]
        hessian, slope = rooted.T @ rooted + precision, x.T @ (counts * (missed - risk)) - precision @ (beta - mean)
        step = np.linalg.solve(hessian, slope)
        if step @ slope < 1e-3:  # the step after this one would move the log-likelihood by about 1e-6
            return beta + step, hessian
        change, size, current = x @ step, 1.0, cost(beta, index)
        while cost(beta + size * step, index + size * change) > current and size > 1e-6:
            size /= 2
        beta, index = beta + size * step, index + size * change
    return beta, hessian
