"""Tails and quantiles of the normal, t, χ² and F distributions."""

import numpy as np
from scipy.special import chdtrc, fdtrc, ndtri, stdtr, stdtrit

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


def hotelling_f(statistic: float, count: int, freedom: float) -> tuple[float, float, float]:
    """Turn Wald's χ² for k estimates into F, its denominator's degrees of freedom, and the p-value.

    With ν degrees of freedom, χ²·(ν − k + 1)/(νk) is F(k, ν − k + 1): Hotelling's correction, as in survey software.
    """
    denominator = freedom - count + 1
    ratio = statistic * denominator / (freedom * count)
    return ratio, denominator, float(fdtrc(count, denominator, ratio))
