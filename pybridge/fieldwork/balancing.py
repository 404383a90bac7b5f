"""Weights tilted to given means, and how well a sample is balanced."""

import numpy as np
from scipy.special import logsumexp

from pybridge.arrays import Floats


def tilt(weights: Floats, x: Floats, means: Floats, slack: Floats) -> Floats:
    """The nearest weights, in entropy, under which `x` has these means. For dummies this is raking.

    `slack` is a ridge penalty: a mean that could be met only with extreme weights is met in part.
    """
    centred, logs, beta = x - means, np.log(weights / weights.sum()), np.zeros(x.shape[1])

    def cost(trial: Floats) -> float:
        return float(logsumexp(logs + centred @ trial) + slack @ trial**2 / 2)

    for _ in range(100):
        shares = np.exp(logs + centred @ beta - logsumexp(logs + centred @ beta))
        gap = shares @ centred
        slope = gap + slack * beta
        step = np.linalg.solve(centred.T * shares @ centred - np.outer(gap, gap) + np.diag(slack), slope)
        if step @ slope < 1e-20:
            break
        size, current = 1.0, cost(beta)
        while cost(beta - size * step) > current + 1e-14 and size > 1e-8:
            size /= 2
        beta = beta - size * step
    return np.asarray(shares * weights.sum())


def design_effect(weights: Floats) -> float:
    """Kish's."""
    return float(len(weights) * (weights @ weights) / weights.sum() ** 2)
