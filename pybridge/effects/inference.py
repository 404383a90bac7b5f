"""From estimates and their covariance to intervals, bands, adjusted p-values and tests."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc, ndtr, ndtri, stdtr, stdtrit

from pybridge.arrays import Floats

_DRAWS = 10_000


def pointwise(estimates: Floats, errors: Floats, freedom: Floats, level: float) -> dict[str, Floats]:
    half = stdtrit(freedom, (1 + level) / 2) * errors
    return {
        "estimate": estimates,
        "std_error": errors,
        "p_value": 2 * stdtr(freedom, -np.abs(estimates / errors)),
        "conf_low": estimates - half,
        "conf_high": estimates + half,
    }


def simultaneous(estimates: Floats, covariance: Floats, freedom: Floats, level: float, seed: int) -> dict[str, Floats]:
    """Bands and Romano-Wolf p-values over the terms that have an estimate.

    A multiplier bootstrap with normal multipliers has exactly the distribution N(0, correlation of the scores), so
    the draws are taken from that. Terms are ranked and signed first, so that their order and direction cannot matter.
    """
    errors = np.sqrt(np.diag(covariance))
    p_values = 2 * stdtr(freedom, -np.abs(estimates / errors))
    ranked = np.argsort(-np.abs(estimates / errors), kind="stable")[: np.count_nonzero(np.isfinite(p_values))]
    signed = np.copysign(errors, estimates)[ranked]
    values, vectors = np.linalg.eigh(covariance[np.ix_(ranked, ranked)] / signed / signed[:, None])
    root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
    draws = np.abs(root @ np.random.default_rng(seed).standard_normal((len(ranked), _DRAWS)))
    for rank in range(len(ranked) - 2, -1, -1):  # the largest among this term and all weaker ones
        np.maximum(draws[rank], draws[rank + 1], out=draws[rank])

    # The simulated figures are kept between their exact bounds: no adjustment, and Bonferroni's.
    tail = np.clip(2 * ndtr(-np.quantile(draws[0], level)), (1 - level) / len(ranked), 1 - level)
    own, remaining = p_values[ranked], np.arange(len(ranked), 0, -1)
    exceeded = (1 + np.count_nonzero(draws >= -ndtri(own / 2)[:, None], axis=1)) / (1 + _DRAWS)
    adjusted = np.full(len(estimates), np.nan)
    adjusted[ranked] = np.maximum.accumulate(np.clip(exceeded, own, np.minimum(own * remaining, 1)))
    half = stdtrit(freedom, 1 - tail / 2) * errors
    return {"joint_low": estimates - half, "joint_high": estimates + half, "p_adjusted": adjusted}


def wald_tests(variables: list[str], estimates: Floats, covariance: Floats, freedom: Floats) -> pd.DataFrame:
    """For each treatment and interaction, whether all of its estimated terms are zero."""
    rows = []
    for variable in dict.fromkeys(variables):
        own = np.flatnonzero((np.array(variables) == variable) & np.isfinite(estimates))
        statistic, p_value, count = np.nan, np.nan, len(own)
        if count:
            errors = np.sqrt(np.diag(covariance)[own])
            z = estimates[own] / errors
            statistic = float(z @ np.linalg.pinv(covariance[np.ix_(own, own)] / errors / errors[:, None]) @ z)
            least = freedom[own].min()
            rest = least - count + 1  # Hotelling's correction, as survey software makes it
            p_value = (
                chdtrc(count, statistic) if np.isinf(least) else fdtrc(count, rest, statistic * rest / least / count)
            )
        rows.append((variable, count, statistic, p_value))
    return pd.DataFrame(rows, columns=["variable", "terms", "chi2", "p_value"])


def combine(weights: Floats, estimates: Floats, covariance: Floats, freedom: Floats, level: float) -> dict[str, Floats]:
    """Linear combinations, one for each row of `weights`; NaN where one draws on a term without an estimate."""
    used = weights != 0
    lacking = np.where((used & np.isnan(estimates)).any(axis=1), np.nan, 1)
    errors = np.sqrt(np.sum(weights @ np.nan_to_num(covariance) * weights, axis=1))
    least = np.where(used, freedom, np.inf).min(axis=1, initial=np.inf)
    return pointwise(weights @ np.nan_to_num(estimates) * lacking, errors * lacking, least, level)
