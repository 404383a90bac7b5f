"""The R-indicator and its partials, after Schouten, Cobben and Bethlehem, and Shlomo, Skinner and Schouten."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.effects.regression import expit, regress, solve
from pybridge.fieldwork import baseline
from pybridge.panels import Panel
from pybridge.panels.status import answered
from pybridge.prediction.metrics import SMALLEST_GROUP


@dataclass(frozen=True, eq=False)
class Profile:
    """One fixed set of baseline variables, as categories, for everybody in a panel."""

    labels: list[str]
    names: list[list[str]]
    #: Person × variable.
    codes: Ints

    @classmethod
    def of(cls, panel: Panel, variables: Sequence[str]) -> "Profile":
        found = list(baseline.measures(panel, variables, dict(panel.demographics), "representativeness").values())
        split = [baseline.categories(each, baseline.on_joining(panel, each.grid)) for each in found]
        return cls(
            [each.label for each in found],
            [names for _, names in split],
            np.column_stack([codes for codes, _ in split]),
        )

    def dummies(self, people: Mask | Ints) -> Floats:
        codes = self.codes[people]
        blocks = [codes[:, [place]] == np.arange(1, len(names)) for place, names in enumerate(self.names)]
        return np.hstack([np.ones((len(codes), 1)), *blocks])


def indicators(panel: Panel, variables: Sequence[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The R-indicator by wave, and the partial indicators by wave, variable and category."""
    profile, overall, partial = Profile.of(panel, variables), [], []
    for wave, name in enumerate(panel.waves):
        people = baseline.eligible(panel, wave)
        weights = baseline.design_weights(panel, people)[people]
        # Scaled to the sample size, so that the weights' unit does not matter.
        weights, responded = weights / weights.mean(), answered(panel.status[people, wave]) * 1.0
        propensity, figures = _r_indicator(profile.dummies(people), responded, weights)
        overall.append({"wave": name, "n": len(weights), **figures})
        partial += [{"wave": name} | row for row in _partials(profile, people, propensity, weights)]
    return pd.DataFrame(overall), pd.DataFrame(partial)


def _r_indicator(x: Floats, responded: Floats, weights: Floats) -> tuple[Floats, dict[str, float]]:
    total = weights.sum()
    if responded.all():
        return responded, dict.fromkeys(("response_rate", "r_indicator", "r_adjusted", "r_low", "r_high"), 1.0) | {
            "cv": 0.0
        }
    fit = regress(x, responded, weights, logit=True)
    propensity = expit(fit.index)
    deviation = propensity - weights @ propensity / total
    variance = weights @ deviation**2 / (total - 1)
    # Each person's influence on the coefficients, and the propensities' slopes in them.
    influence, slopes = (
        solve(fit.hessian, (x * (weights * fit.residuals)[:, None]).T).T,
        x * (propensity * (1 - propensity))[:, None],
    )
    centred = slopes - weights @ slopes / total
    noise = np.sum((centred.T * weights @ centred) * (influence.T @ influence)) / total
    bias = noise - np.sum((weights * deviation) ** 2) / total**2
    error = np.linalg.norm(
        weights * (deviation**2 - variance) / total + influence @ (2 * (weights * deviation) @ slopes / total)
    )
    adjusted = variance - max(bias, 0)

    def indicator(squared: float) -> float:
        return float(1 - 2 * np.sqrt(max(squared, 0)))

    rate = float(weights @ responded / total)
    return propensity, {
        "response_rate": rate,
        "r_indicator": indicator(variance),
        "r_adjusted": indicator(adjusted),
        "r_low": indicator(max(adjusted, 0) + 1.96 * error),
        "r_high": indicator(adjusted - 1.96 * error),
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
