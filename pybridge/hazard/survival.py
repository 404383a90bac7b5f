"""Kaplan-Meier curves and shares, with each person's influence on them. Arrays only.

A person's influence is the change in an estimate per relative change in their weight. Summed by cluster and squared,
it gives the infinitesimal jackknife variance, which is Greenwood's if people are unweighted and skip no wave.
"""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Mask


@dataclass(frozen=True, eq=False)
class Curve:
    """A share over time, with each person's influence on it."""

    #: One for each time; NaN where nobody is observed.
    shares: Floats
    #: Person × time.
    influence: Floats

    def less(self, other: "Curve") -> "Curve":
        return Curve(self.shares - other.shares, self.influence - other.influence)


def share_of(observed: Mask, counted: Mask, weights: Floats) -> Curve:
    """At each time, the weighted share of those observed who are counted. The masks are person × time."""
    observed_weights = observed * weights[:, None]
    totals = observed_weights.sum(axis=0)
    divisors = np.where(totals > 0, totals, 1)
    shares = (observed_weights * counted).sum(axis=0) / divisors
    return Curve(np.where(totals > 0, shares, np.nan), observed_weights * (counted - shares) / divisors)


def kaplan_meier(at_risk: Mask, event: Mask, weights: Floats) -> Curve:
    """S(t) = Π over s ≤ t of (1 − h(s)), where the hazard h is the share of those at risk who have the event."""
    hazard = share_of(at_risk, event, weights)
    staying = 1 - np.nan_to_num(hazard.shares)
    survival = np.cumprod(staying)
    influence = -hazard.influence
    for time in range(1, len(survival)):  # the product rule, on S(t) = S(t − 1) · (1 − h(t))
        influence[:, time] = influence[:, time - 1] * staying[time] + survival[time - 1] * influence[:, time]
    return Curve(np.where(np.isnan(hazard.shares), np.nan, survival), influence)


def log_log_interval(shares: Floats, errors: Floats, critical: float) -> tuple[Floats, Floats]:
    """Give an interval that is symmetric in log(−log S), and so within 0 and 1 (Kalbfleisch and Prentice 1980)."""
    inner = np.where((shares > 0) & (shares < 1), shares, 0.5)
    power = np.exp(critical * errors / (inner * -np.log(inner)))
    at_an_end = inner != shares
    return np.where(at_an_end, shares, inner**power), np.where(at_an_end, shares, inner ** (1 / power))
