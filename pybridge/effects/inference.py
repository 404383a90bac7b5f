"""From estimates and their covariance to intervals, bands, adjusted p-values and tests."""

from functools import lru_cache

import numpy as np
import pandas as pd

from pybridge.arrays import Floats
from pybridge.numerics.distributions import critical_value, normal_quantile, two_sided_p
from pybridge.numerics.wald import Wald

_DRAWS = 10_000


def pointwise(estimates: Floats, errors: Floats, freedom: Floats, level: float) -> dict[str, Floats]:
    """Give the table's columns for each estimate by itself: its error, p-value and interval."""
    half = critical_value(level, freedom) * errors
    return {
        "estimate": estimates,
        "std_error": errors,
        "p_value": two_sided_p(estimates / errors, freedom),
        "conf_low": estimates - half,
        "conf_high": estimates + half,
    }


def odds_ratios(log_odds: dict[str, Floats]) -> dict[str, Floats]:
    ends = {"odds_ratio": "estimate", "odds_low": "conf_low", "odds_high": "conf_high"}
    return {name: np.exp(np.minimum(log_odds[source], 700)) for name, source in ends.items()}


def simultaneous(estimates: Floats, covariance: Floats, freedom: Floats, level: float, seed: int) -> dict[str, Floats]:
    """Bands and Romano and Wolf's p-values over the terms that have an estimate.

    A multiplier bootstrap with normal multipliers has exactly the distribution N(0, correlation of the scores), so
    the draws are taken from that. Terms are ranked and signed first, so that their order and direction cannot matter.
    """
    errors = np.sqrt(np.diag(covariance))
    p_values = two_sided_p(estimates / errors, freedom)
    count = np.count_nonzero(np.isfinite(p_values))
    strongest_first = np.argsort(-np.abs(estimates / errors), kind="stable")[:count]
    signed_errors = np.copysign(errors, estimates)[strongest_first]
    correlation = covariance[np.ix_(strongest_first, strongest_first)] / np.outer(signed_errors, signed_errors)
    eigenvalues, eigenvectors = np.linalg.eigh(correlation)
    root = eigenvectors * np.sqrt(np.maximum(eigenvalues, 0)) @ eigenvectors.T
    # Rank × draw: the largest |z| among this term and all weaker ones.
    maxima = np.abs(root @ _normal_draws(seed, int(count)))
    for rank in range(count - 2, -1, -1):
        np.maximum(maxima[rank], maxima[rank + 1], out=maxima[rank])

    # The simulated figures are kept between their exact bounds: no adjustment, and Bonferroni's.
    tail = np.clip(two_sided_p(np.quantile(maxima[0], level)), (1 - level) / count, 1 - level)
    unadjusted = p_values[strongest_first]
    bonferroni = np.minimum(unadjusted * np.arange(count, 0, -1), 1)
    as_z = -normal_quantile(np.maximum(unadjusted / 2, 1e-300))
    exceeded = (1 + np.count_nonzero(maxima >= as_z[:, None], axis=1)) / (1 + _DRAWS)
    adjusted = np.full(len(estimates), np.nan)
    adjusted[strongest_first] = np.maximum.accumulate(np.clip(exceeded, unadjusted, bonferroni))
    half = critical_value(1 - float(tail), freedom) * errors
    return {"joint_low": estimates - half, "joint_high": estimates + half, "p_adjusted": adjusted}


@lru_cache(maxsize=1)
def _normal_draws(seed: int, terms: int) -> Floats:
    return np.random.default_rng(seed).standard_normal((terms, _DRAWS))


def wald_tests(variables: list[str], estimates: Floats, covariance: Floats, freedom: Floats) -> pd.DataFrame:
    """For each treatment and interaction, whether all of its estimated terms are zero.

    A row holds the statistic that its p-value belongs to: χ², or F if the degrees of freedom are finite.
    """
    rows = []
    for variable in dict.fromkeys(variables):
        terms = np.flatnonzero((np.array(variables) == variable) & np.isfinite(estimates))
        wald = Wald.of(estimates[terms], covariance[np.ix_(terms, terms)])
        least = freedom[terms].min(initial=np.inf)
        statistics = (wald.chi2, np.nan, np.nan) if np.isinf(least) else (np.nan, *wald.as_f(least))
        rows.append((variable, wald.count, *statistics, wald.p_value(least)))
    return pd.DataFrame(rows, columns=["variable", "terms", "chi2", "f", "denominator_df", "p_value"])


def combine(weights: Floats, estimates: Floats, covariance: Floats, freedom: Floats, level: float) -> dict[str, Floats]:
    """Linear combinations, one for each row of `weights`; NaN where one draws on a term without an estimate."""
    used = weights != 0
    lacking = np.where((used & np.isnan(estimates)).any(axis=1), np.nan, 1)
    errors = np.sqrt(np.sum(weights @ np.nan_to_num(covariance) * weights, axis=1))
    least = np.where(used, freedom, np.inf).min(axis=1, initial=np.inf)
    return pointwise(weights @ np.nan_to_num(estimates) * lacking, errors * lacking, least, level)
