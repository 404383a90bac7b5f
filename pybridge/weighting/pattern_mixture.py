"""Means if leaving depends on the unseen answer, by Andridge and Little's (2011) proxy pattern-mixture model.

Answers are (people, categories), with one column for a number. Weights are (people, sets), with the full sample first.
"""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.groups import FEWEST_TO_ESTIMATE

#: The mean divides by the proxy's correlation, so under this it says nothing.
WEAKEST_PROXY = 0.1
#: Nonrespondents without a proxy are taken to be like the respondents if they are at most this share of the sample.
_NEGLIGIBLE = 0.01


@dataclass(frozen=True, eq=False)
class PatternMixture:
    """The means if leaving depends wholly on the unseen answer."""

    #: (categories, sets) NaN where some nonrespondents have no proxy to speak of.
    means: Floats
    #: (categories,) Of the proxy with the answer, among the earlier members if any of them are missing.
    correlations: Floats
    #: (categories,) Whether it is the wave's newcomers who lack a proxy, having given no answers yet.
    lacks_newcomers: Mask


def pattern_mixture(
    values: Floats, proxies: Floats, responded: Mask, newcomers: Mask, design: Floats
) -> PatternMixture:
    """Fit the model to earlier members and to newcomers apart, as their proxies differ, and join their means."""
    categories = values.shape[1]
    sums = np.zeros((categories, design.shape[1]))
    correlations = np.full(categories, np.nan)
    lacks_newcomers = np.zeros(categories, dtype=bool)
    for group in (newcomers, ~newcomers):
        if not group.any():
            continue
        own = slice(None) if group.all() else group
        has_answers = np.count_nonzero(is_known(values[own])) >= FEWEST_TO_ESTIMATE
        plain = means(values[own], design[own]) if has_answers else means(values, design)
        estimates = plain if responded[own].all() else np.full(plain.shape, np.nan)
        if has_answers and not responded[own].all():
            estimates, correlations = _means_in_group(values[own], proxies[own], responded[own], design[own])
        if design[group & ~responded, 0].sum() <= _NEGLIGIBLE * design[:, 0].sum() or not is_known(values[own]).any():
            estimates = np.where(np.isnan(estimates), plain, estimates)
        lacks_newcomers = (
            np.isnan(estimates[:, 0]) if group is newcomers else lacks_newcomers & ~np.isnan(estimates[:, 0])
        )
        sums += (group @ design) * estimates
    return PatternMixture(sums / np.maximum(design.sum(axis=0), 1e-300), correlations, lacks_newcomers)


def _means_in_group(values: Floats, proxies: Floats, responded: Mask, design: Floats) -> tuple[Floats, Floats]:
    """Give the means at λ = ∞ (categories, sets), and the proxies' correlations (categories,).

    μ = ȳ_r + (s_yy / s_xy)·(x̄ − x̄_r), where x is the proxy and r the respondents.
    """
    known = is_known(values)
    centre = values[known].mean(axis=0)
    y = values - centre
    x = np.where(known[:, None], proxies, np.nan)
    mean_y, mean_x, mean_yy, mean_xx, mean_xy = np.vsplit(means(np.hstack([y, x, y * y, x * x, x * y]), design), 5)
    variance_y = mean_yy - mean_y**2
    variance_x = mean_xx - mean_x**2
    covariance = mean_xy - mean_x * mean_y
    varies = (np.ptp(values[known], axis=0) > 0) & (np.ptp(proxies[known], axis=0) > 0)
    correlations = covariance[:, 0] / np.sqrt(np.where(varies, variance_x[:, 0] * variance_y[:, 0], np.nan))

    shift = means(proxies, design) - means(np.where(responded[:, None], proxies, np.nan), design)
    # A replicate's covariance may come near 0 by chance.
    divisor = np.maximum(covariance, covariance[:, :1] / 4)
    divisor[~(correlations >= WEAKEST_PROXY)] = np.nan
    return centre[:, None] + mean_y + shift * variance_y / divisor, correlations


def cross_fitted(x: Floats, answers: Floats, fold_of: Ints) -> Floats:
    """Predict each person's answers by ridge from the other folds: a fit to their own would overstate the proxy."""
    predictions = np.zeros(answers.shape)
    training = is_known(answers)
    if training.sum() < FEWEST_TO_ESTIMATE or not x.size:
        return predictions
    x = np.ascontiguousarray(x)
    x -= training.astype(x.dtype) @ x / np.count_nonzero(training)
    centred = (answers - answers[training].mean(axis=0)).astype(x.dtype)
    folds = [fold_of == fold for fold in np.unique(fold_of)]
    parts = [(x[own & training], centred[own & training]) for own in folds]
    grams = np.array([rows.T @ rows for rows, _ in parts], dtype=float)
    products = np.array([rows.T @ values for rows, values in parts], dtype=float)
    gram = grams.sum(axis=0)
    ridge = np.diag(1 + x.shape[1] * np.diag(gram) / training.sum())
    slopes = np.linalg.solve(gram - grams + ridge, products.sum(axis=0) - products)
    for own, own_slopes in zip(folds, slopes, strict=True):
        predictions[own] = x[own] @ own_slopes.astype(x.dtype)
    return predictions


def is_known(values: Floats) -> Mask:
    """Say who gave the answer whose categories are the columns."""
    return np.isfinite(values[:, 0])


def means(values: Floats, weights: Floats) -> Floats:
    """Give the means (categories, sets) among those who gave the answer; NaN where a replicate drew none of them."""
    known = is_known(values)
    sums = np.vstack([known, np.where(known, values.T, 0)]) @ weights
    return np.asarray(sums[1:] / np.where(sums[0] > 0, sums[0], np.nan))
