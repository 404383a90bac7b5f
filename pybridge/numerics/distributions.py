"""Tails and quantiles of the normal, t and χ² distributions."""

import numpy as np
from scipy.special import chdtrc, ndtri, stdtr, stdtrit

from pybridge.arrays import Floats


def normal_quantile(shares: Floats | float) -> Floats:
    """Give Φ⁻¹ of each share."""
    return np.asarray(ndtri(shares))


def two_sided_p(statistics: Floats | float, freedom: Floats | float = np.inf) -> Floats:
    """Give P(|T| > |statistic|) under Student's t, which is the normal distribution at infinite degrees of freedom."""
    return np.asarray(2 * stdtr(freedom, -np.abs(statistics)))


def critical_value(level: float, freedom: Floats | float = np.inf) -> Floats:
    """Give the half-width of an interval at this level, in standard errors."""
    return np.asarray(stdtrit(freedom, (1 + level) / 2))


def chi2_p(statistic: float, freedom: int) -> float:
    """Give P(χ² > statistic)."""
    return float(chdtrc(freedom, max(statistic, 0)))
