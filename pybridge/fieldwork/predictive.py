"""The predictive distribution of the number of respondents at the coming waves."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import stdtr

from pybridge.arrays import Floats
from pybridge.numerics.distributions import critical_value
from pybridge.numerics.regression import expit, logit

#: Errors in the log-odds of response have Student's t distribution, since real panels have rare, large surprises.
T_DEGREES_OF_FREEDOM = 4


def log_odds_of(count: Floats, people: Floats) -> Floats:
    """Give the log-odds of a share, which is kept off 0 and 1."""
    return np.asarray(logit((count + 0.5) / (people + 1)))


@dataclass(frozen=True, eq=False)
class Scenario:
    """The forecast if absentees may return, or if they never do. Each array has an entry for each wave ahead."""

    probability: float
    #: Those who can answer in this scenario.
    people: Floats
    expected: Floats
    #: The variance of the count if every person's probability were known.
    binomial_variance: Floats
    #: The model's covariance of the errors in the log-odds of the share who answer.
    covariance: Floats
    #: How large the panel's past errors were, as a multiple of what the model allowed for.
    scale: float

    @property
    def log_odds(self) -> Floats:
        return log_odds_of(self.expected, self.people)

    @property
    def model_sd(self) -> Floats:
        return np.asarray(np.sqrt(self.covariance.diagonal() + 1e-12))

    @property
    def binomial_sd(self) -> Floats:
        """The standard deviation due to binomial chance, in log-odds, by the delta method."""
        share = expit(self.log_odds)
        return np.asarray(np.sqrt(self.binomial_variance) / ((self.people + 1) * share * (1 - share)))

    @cached_property
    def spread(self) -> Floats:
        """The scale of the t distribution. Binomial chance is normal, and is shrunk to keep its own 90% interval."""
        to_t = critical_value(0.9) / critical_value(0.9, T_DEGREES_OF_FREEDOM)
        return np.asarray(np.hypot(self.scale * self.model_sd, to_t * self.binomial_sd) + 1e-9)

    def count(self, errors: Floats | float) -> Floats:
        """The respondents if the error is this many times `spread`."""
        share = expit(self.log_odds + errors * self.spread)
        return np.asarray(np.clip(share * (self.people + 1) - 0.5, 0, self.people))

    def chance_of_at_most(self, count: Floats) -> Floats:
        error = (log_odds_of(np.minimum(count, self.people), self.people) - self.log_odds) / self.spread
        return np.where(count >= self.people, 1, stdtr(T_DEGREES_OF_FREEDOM, error))

    def paths(self, draws: int, random: np.random.Generator) -> Floats:
        """Draw × wave ahead: whole paths of the count."""
        correlation = self.covariance / np.outer(self.model_sd, self.model_sd)
        np.fill_diagonal(correlation, 1)
        normal = random.multivariate_normal(np.zeros(len(correlation)), correlation, draws, method="eigh")
        return self.count(normal * np.sqrt(T_DEGREES_OF_FREEDOM / random.chisquare(T_DEGREES_OF_FREEDOM, (draws, 1))))


@dataclass(frozen=True, eq=False)
class Predictive:
    """A mixture of scenarios, for one set of people."""

    #: By wave ahead: those whom the design invites.
    members: Floats
    scenarios: list[Scenario]

    @property
    def expected(self) -> Floats:
        return np.asarray(sum(each.probability * each.expected for each in self.scenarios))

    def times(self, factor: Floats) -> Predictive:
        """Multiply every scenario's expected counts by a factor."""
        scaled = [replace(each, expected=np.minimum(each.expected * factor, each.people)) for each in self.scenarios]
        return Predictive(self.members, scaled)

    def interval(self, level: float) -> tuple[Floats, Floats]:
        """Give an interval in whole people, which always holds the expected count."""
        low, high = self._quantile((1 - level) / 2), self._quantile((1 + level) / 2)
        return np.floor(np.minimum(low, self.expected)), np.ceil(np.maximum(high, self.expected) - 1e-6)

    def paths(self, draws: int, random: np.random.Generator) -> Floats:
        """Draw × wave ahead: whole paths of the count."""
        return np.vstack([each.paths(round(draws * each.probability), random) for each in self.scenarios])

    def _quantile(self, share: float) -> Floats:
        """Find the mixture's quantile by bisection between those of its scenarios."""
        error = np.sign(share - 0.5) * critical_value(abs(2 * share - 1), T_DEGREES_OF_FREEDOM)
        own = [each.count(error) for each in self.scenarios]
        low, high = np.min(own, axis=0), np.max(own, axis=0)
        while (high - low).max() > 0.01:
            middle = (low + high) / 2
            is_below = sum(each.probability * each.chance_of_at_most(middle) for each in self.scenarios) < share
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return np.asarray(high)
