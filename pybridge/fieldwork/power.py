"""What an experiment on response can show: a two-sided test, by the normal approximation."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from math import ceil, sqrt
from statistics import NormalDist

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints

POWER = 0.8
_NORMAL = NormalDist()
#: Effects are sought in steps of a tenth of a point.
_EFFECTS = np.arange(1, 1001) / 1000


@dataclass(frozen=True, eq=False)
class Allocation:
    """One arm against the held out. Effects are differences in the share who answer."""

    treated: int
    held_out: int
    #: The predicted risks of the people in the experiment.
    risk: Floats
    #: By how much assigning whole households raises the variance.
    design_effect: float = 1
    #: The confidence level, which is 1 less the size of the test.
    level: float = 0.95

    @property
    def critical(self) -> float:
        return _NORMAL.inv_cdf((1 + self.level) / 2)

    @property
    def largest_effect(self) -> float:
        """The effect of an arm that wins over everybody."""
        return float(self.risk.mean())

    def standard_error(self, effect: float) -> float:
        """Give the error of an effect that is adjusted for risk, if the arm wins over the same share of every risk."""
        treated_risk = self.risk * max(1 - effect / self.largest_effect, 0)
        variance = np.mean(treated_risk * (1 - treated_risk)) / self.treated
        variance += np.mean(self.risk * (1 - self.risk)) / self.held_out
        return sqrt(self.design_effect * variance)

    def power(self, effect: float) -> float:
        distance = effect / self.standard_error(effect)
        return _NORMAL.cdf(distance - self.critical) + _NORMAL.cdf(-distance - self.critical)

    def smallest_effect(self) -> float:
        """The smallest effect found with 80% power; NaN if even winning over everybody would not be."""
        possible = _EFFECTS[self.largest_effect >= _EFFECTS]
        place = bisect_left(possible, POWER, key=self.power)
        return float(possible[place]) if place < len(possible) else np.nan

    def people_needed(self, effect: float) -> tuple[int, int]:
        """The sizes of the arm and the held out, in today's proportion, that find `effect` with 80% power."""
        factor = ((self.critical + _NORMAL.inv_cdf(POWER)) * self.standard_error(effect) / effect) ** 2
        return ceil(self.treated * factor), ceil(self.held_out * factor)


def power_table(allocations: dict[str, Allocation], detect: float) -> pd.DataFrame:
    """Tabulate each arm's power, with effects in points as `detect` is. An effect that cannot occur gets none."""
    rows = []
    for arm, allocation in allocations.items():
        is_possible = detect / 100 <= allocation.largest_effect
        needed, needed_held_out = allocation.people_needed(detect / 100) if is_possible else (np.nan, np.nan)
        rows.append(
            {
                "arm": arm,
                "n": allocation.treated,
                "n_held_out": allocation.held_out,
                "smallest_effect": 100 * allocation.smallest_effect(),
                "detect": detect,
                "power": allocation.power(detect / 100) if is_possible else np.nan,
                "needed": needed,
                "needed_held_out": needed_held_out,
            }
        )
    return pd.DataFrame(rows)


def household_correlation(residual: Floats, household: Ints) -> float:
    """The mean product of two housemates' residuals, over the mean square; `household` is numbered from 0."""
    residual = residual - residual.mean()
    sizes = np.bincount(household)
    pairs = sizes @ (sizes - 1)
    if not pairs or not residual.any():
        return 0
    products = np.sum(np.bincount(household, residual) ** 2) - np.sum(residual**2)
    return float(np.clip(products / pairs / np.mean(residual**2), 0, 1))


def clustering_effect(household: Ints, correlation: float) -> float:
    """Give Kish's design effect of clustering, 1 + (m − 1) ρ, where m is the mean size of a person's household."""
    return float(1 + (np.bincount(household)[household].mean() - 1) * correlation)
