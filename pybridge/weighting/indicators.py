"""The R-indicator and its partials, after Schouten, Cobben and Bethlehem, and Shlomo, Skinner and Schouten."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError, listing
from pybridge.numerics.regression import expit, regress, solve
from pybridge.panels import Panel
from pybridge.panels.status import answered
from pybridge.prediction.metrics import SMALLEST_GROUP
from pybridge.weighting import baseline, variables

_Z = NormalDist().inv_cdf(0.975)


@dataclass(frozen=True, eq=False)
class Profile:
    """One fixed set of baseline variables, as categories, for everybody in a panel."""

    labels: list[str]
    names: list[list[str]]
    #: Person × variable.
    codes: Ints
    #: Those who missed their first wave, if a variable is known only from answers. Their category "unknown" would
    #: predict response by construction.
    undescribed: Mask

    @classmethod
    def of(cls, panel: Panel, names: Sequence[str]) -> "Profile":
        found = list((variables.named(panel, names) or variables.background(panel)).values())
        if not found:
            raise InputError(
                f"No column of {panel.name} looks like age, sex or education. Name the baseline variables with "
                "--variable (variables=)."
            )
        values = [baseline.on_joining(panel, each.grid) for each in found]
        codes, categories = zip(*map(baseline.categories, found, values), strict=True)
        silent, known = ~baseline.answered_on_joining(panel), ~np.isnan(np.column_stack(values))
        empty = [each.label for each, filled in zip(found, known.any(axis=0), strict=True) if not filled]
        if empty and (names or not known.any()):
            raise InputError(f"{listing(empty)} is empty in everybody's first wave. Name variables known by then.")
        # Half as well filled for the silent as for the others, or worse.
        from_answers = 2 * known[silent].sum(axis=0) < known[~silent].mean(axis=0) * silent.sum()
        undescribed = silent & ~known[:, from_answers].all(axis=1)
        return cls([each.label for each in found], list(categories), np.column_stack(codes), undescribed)

    def dummies(self, people: Mask) -> Floats:
        codes = self.codes[people]
        blocks = [codes[:, [place]] == np.arange(1, len(names)) for place, names in enumerate(self.names)]
        return np.hstack([np.ones((len(codes), 1)), *blocks])


def indicators(panel: Panel, profile: Profile) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The R-indicator by wave, and the partial indicators by wave, variable and category."""
    overall, partial = [], []
    for wave, name in enumerate(panel.waves):
        people = baseline.eligible(panel, wave) & ~profile.undescribed
        responded = answered(panel.status[people, wave]) * 1.0
        if not responded.any():
            continue
        weights = baseline.design_weights(panel, people)[people]
        weights = weights / weights.mean()  # so that their unit does not matter
        households = baseline.groups(panel, panel.household, people)
        propensity, figures = _r_indicator(profile.dummies(people), responded, weights, households)
        overall.append({"wave": name, "n": len(weights), **figures})
        partial += [{"wave": name} | row for row in _partials(profile, people, propensity, weights)]
    return pd.DataFrame(overall), pd.DataFrame(partial)


def _r_indicator(x: Floats, responded: Floats, weights: Floats, clusters: Ints) -> tuple[Floats, dict[str, float]]:
    total, rate = weights.sum(), float(np.average(responded, weights=weights))
    if responded.all():
        return responded, _figures(rate, 0, 0, 0)
    fit = regress(x, responded, weights, logit=True)
    propensity = expit(fit.index)
    deviation = propensity - rate
    variance = weights @ deviation**2 / (total - 1)

    def by_cluster(rows: Floats) -> Floats:
        return np.array([np.bincount(clusters, column) for column in np.atleast_2d(rows.T)]).T

    # Each person's influence on the coefficients, and the slopes of their deviation in the coefficients.
    influence = solve(fit.hessian, x.T * weights * fit.residuals).T
    slopes = x * (propensity * (1 - propensity))[:, None]
    slopes -= weights @ slopes / total
    # Noise in the coefficients spreads the propensities even if everybody's is the same.
    summed = by_cluster(influence)
    bias = np.sum((slopes.T * weights @ slopes) * (summed.T @ summed)) / total
    on_variance = weights * (deviation**2 - variance) + influence @ (2 * (weights * deviation) @ slopes)
    return propensity, _figures(rate, variance, bias, float(np.linalg.norm(by_cluster(on_variance)) / total))


def _figures(rate: float, variance: float, bias: float, error: float) -> dict[str, float]:
    """From the propensities' variance, with its bias and its standard error."""

    def indicator(squared: float) -> float:
        return float(max(1 - 2 * np.sqrt(max(squared, 0)), 0))

    return {
        "response_rate": rate,
        "r_indicator": indicator(variance),
        "r_adjusted": indicator(variance - bias),
        "r_low": indicator(max(variance - bias, 0) + _Z * error),
        "r_high": indicator(variance - bias - _Z * error),
        "cv": float(np.sqrt(variance) / rate),
    }


def _partials(profile: Profile, people: Mask, propensity: Floats, weights: Floats) -> Iterator[dict[str, Any]]:
    """A row with no category is the whole variable's. Negative means under-represented."""
    codes, shares = profile.codes[people], weights / weights.sum()
    for place, (label, names) in enumerate(zip(profile.labels, profile.names, strict=True)):
        own, cells = codes[:, place], np.zeros(len(codes), dtype=int)
        for other in np.delete(codes, place, axis=1).T:
            cells = pd.factorize(cells * (other.max() + 1) + other)[0]
        within = propensity - (np.bincount(cells, shares * propensity) / np.bincount(cells, shares))[cells]
        size = np.bincount(own, shares)
        between = np.bincount(own, shares * (propensity - shares @ propensity)) / np.sqrt(np.where(size > 0, size, 1))
        conditional = np.sqrt(np.bincount(own, shares * within**2))
        yield {
            "variable": label,
            "category": "",
            "unconditional": np.linalg.norm(between),
            "conditional": np.linalg.norm(conditional),
        }
        for code in np.flatnonzero(np.bincount(own) >= SMALLEST_GROUP):
            yield {
                "variable": label,
                "category": names[code],
                "unconditional": between[code],
                "conditional": conditional[code],
            }
