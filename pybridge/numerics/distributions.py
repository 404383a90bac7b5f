"""Tails and quantiles of the normal, t and χ² distributions.

scipy takes longer to import than a simple sample takes to fit, so the normal distribution does without it.
"""

import math
from statistics import NormalDist

import numpy as np

from pybridge.arrays import Floats

_erfc = np.vectorize(math.erfc, otypes=[float])
_inverse_normal = np.vectorize(NormalDist().inv_cdf, otypes=[float])


def normal_quantile(shares: Floats | float) -> Floats:
    """Φ⁻¹, for shares strictly between 0 and 1."""
    return np.asarray(_inverse_normal(shares))


def two_sided_p(statistics: Floats | float, freedom: Floats | float = np.inf) -> Floats:
    """P(|T| > |statistic|) under Student's t, which is the normal distribution at infinite degrees of freedom."""
    if not np.isfinite(freedom).any():
        return np.where(np.isnan(freedom), np.nan, _erfc(np.abs(statistics) / math.sqrt(2)))
    from scipy.special import stdtr

    return np.asarray(2 * stdtr(freedom, -np.abs(statistics)))


def critical_value(level: float, freedom: Floats | float = np.inf) -> Floats:
    """The half-width of an interval at this level, in standard errors."""
    if not np.isfinite(freedom).any():
        return np.where(np.isnan(freedom), np.nan, normal_quantile((1 + level) / 2))
    from scipy.special import stdtrit

    return np.asarray(stdtrit(freedom, (1 + level) / 2))


def chi2_p(statistic: float, freedom: int) -> float:
    """P(χ² > statistic)."""
    from scipy.special import chdtrc

    return float(chdtrc(freedom, max(statistic, 0)))
