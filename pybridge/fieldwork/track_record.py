"""The forecasts that the method would have made in a panel's past, and what their errors teach today's."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints
from pybridge.fieldwork.chain import Chain, counts_by_wave, learn
from pybridge.fieldwork.forecasting import Forecaster, Growth, growths
from pybridge.fieldwork.participation import Participation
from pybridge.fieldwork.predictive import Scenario, log_odds_of
from pybridge.fieldwork.priors import Priors
from pybridge.progress import Progress, unwatched

#: Past forecasts are made from the third wave on, and for this many waves ahead at least.
_FIRST_ORIGIN = 2
_PAST_HORIZON = 6
#: The chain and the trend both start with this error, in logs of the count.
_PRIOR_ERROR = 0.01


@dataclass(frozen=True, eq=False)
class TrackRecord:
    """A panel's past forecasts, and today's forecaster, which has learned from their errors."""

    #: By origin and wave ahead, with waves as positions: actual, expected, low, high, and the rival's trend.
    past: pd.DataFrame
    today: Forecaster


class _Error(NamedTuple):
    """The errors of one past forecast."""

    wave: int
    ahead: int
    #: The absolute errors of the chain alone and of the trend alone, in logs.
    of_chain: float
    of_trend: float
    #: The size of the forecast's error that binomial chance does not explain, as a multiple of the model's.
    relative_size: float


def track_record(
    participation: Participation,
    horizon: int = _PAST_HORIZON,
    level: float = 0.9,
    progress: Progress = unwatched,
    priors: Priors | None = None,
) -> TrackRecord:
    """Forecast from each wave in turn, blind to the waves after it, and learn from each error once it is known."""
    priors = priors or Priors()
    errors: list[_Error] = []

    @cache
    def learned_without(shocks: frozenset[int]) -> tuple[list[Chain], list[Growth]]:
        chains = learn(participation, counts_by_wave(participation, shocks), priors)
        return chains, growths(participation, chains, shocks)

    def forecaster_after(origin: int) -> Forecaster:
        shocks = participation.shocks(origin)
        chains, all_growths = learned_without(frozenset(shocks))
        known = [error for error in errors if error.wave <= origin and error.wave not in shocks]
        so_far = [growth for growth in all_growths if growth.wave <= origin]
        weight, scale = _trend_weight(known, origin, priors), _scale(known, origin, priors)
        return Forecaster(participation, priors, origin, shocks, chains[: origin + 1], so_far, weight, scale)

    rows = []
    last_wave = participation.waves - 1
    for origin in range(_FIRST_ORIGIN, last_wave):
        progress(origin, last_wave)
        furthest = min(origin + max(horizon, _PAST_HORIZON), last_wave)
        waves = np.setdiff1d(np.arange(origin + 1, furthest + 1), list(participation.skipped))
        if not len(waves):
            continue
        forecaster = forecaster_after(origin)
        ahead = waves - origin
        people = forecaster.members(ahead) & ~participation.excused[:, waves].T
        actual = (people & participation.answered[:, waves].T).sum(axis=1)
        predictive = forecaster.predictive(people, ahead)
        figures = [actual, predictive.expected, *predictive.interval(level), forecaster.rival(people, ahead)]
        rows += [(origin, *row) for row in zip(waves, ahead, *figures, strict=True)]

        log_errors = np.abs(np.log((forecaster.totals_of_parts(people, ahead) + 0.5) / (actual + 0.5)))
        likeliest = max(predictive.scenarios, key=lambda scenario: scenario.probability)
        own_errors = map(_Error, waves, ahead, *log_errors, _relative_size(likeliest, actual))
        errors += compress(own_errors, (likeliest.expected > 0) & (ahead <= _PAST_HORIZON))

    today = forecaster_after(last_wave)
    past = pd.DataFrame(rows, columns=["origin", "wave", "ahead", "actual", "expected", "low", "high", "trend"])
    comparable = (past["actual"] > 0) & ~past["wave"].isin(list(today.shocks))
    return TrackRecord(past[comparable].reset_index(drop=True), today)


def _relative_size(scenario: Scenario, actual: Ints) -> Floats:
    error = log_odds_of(np.minimum(actual, scenario.people), scenario.people) - scenario.log_odds
    return np.asarray(np.sqrt(np.maximum(error**2 - scenario.binomial_sd**2, 0)) / scenario.model_sd)


def _trend_weight(errors: list[_Error], origin: int, priors: Priors) -> float:
    """Weight the trend against the chain: each prior weight over its squared recent errors (Bates and Granger)."""
    of_chain = of_trend = _PRIOR_ERROR
    for error in errors:
        weight = priors.memory ** (origin - error.wave) / error.ahead**2
        of_chain += weight * error.of_chain
        of_trend += weight * error.of_trend
    trend = priors.trend_weight / of_trend**2
    return trend / (trend + (1 - priors.trend_weight) / of_chain**2)


def _scale(errors: list[_Error], origin: int, priors: Priors) -> float:
    """The mean relative size of the errors, starting from 1. It is the scale of t with 4 degrees.

    A wave counts in full once it has been forecast from every distance, so a young panel's few errors count little.
    A mean of squares would let one bad wave widen all intervals. An error fades with the age of its forecast, since one
    made long before its wave says less of today's method.
    """
    ages = np.array([origin - error.wave + error.ahead - 1 for error in errors])
    weights = priors.memory**ages / _PAST_HORIZON
    prior_weight = priors.prior_waves * priors.memory ** (len(errors) / _PAST_HORIZON)
    total = prior_weight + weights @ np.array([error.relative_size for error in errors])
    return float(total / (prior_weight + weights.sum()))
