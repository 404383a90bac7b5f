"""The forecast for the coming wave, as the contact list and the monitor use it.

The risk model ranks people best, and the forecast knows best how many will answer. So the risks are shifted in log-odds
to add up to the forecast, and all three analyses expect the same count.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from weakref import WeakKeyDictionary

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.fieldwork.chain import states
from pybridge.fieldwork.participation import Participation
from pybridge.fieldwork.track_record import track_record
from pybridge.numerics.regression import expit, logit
from pybridge.panels import Panel

#: No risk is shifted further than this in log-odds, so that none becomes exactly 0 or 1 and people keep their order.
_WIDEST_SHIFT = 15.0


@dataclass(frozen=True, eq=False)
class NextWave:
    """The forecast for the coming wave. Its masks and chances have an entry for each of the panel's people."""

    members: Mask
    #: Those who missed their last ordinary wave.
    absent: Mask
    #: The chance of an answer; and the same if this is a panel to which people return.
    chances: Floats
    chances_with_returns: Floats
    #: The probability that this is a panel to which nobody returns.
    no_returns: float
    #: The scale of the error in the log-odds of an answer, for the other members and for the absent.
    level_sd: float
    return_sd: float
    #: The waves that the forecast passed over, as odd or open.
    shocks: frozenset[int]

    def calibrated(self, people: Ints, risk: Floats, with_returns: bool = False) -> Floats:
        """The risks of `people`, shifted for the absent and for the other members apart."""
        chances = self.chances_with_returns if with_returns else self.chances
        risk = np.array(risk)
        for group in (self.absent, ~self.absent):
            own = (self.members & group)[people]
            risk[own] = adding_up_to(risk[own], np.sum(1 - chances[people[own]]))
        return risk


#: A forecast lasts as long as its panel.
_FORECASTS: WeakKeyDictionary[Panel, dict[tuple[date, ...], NextWave]] = WeakKeyDictionary()


def can_forecast(panel: Panel) -> bool:
    return len(panel.waves) > 1 and bool(panel.missed.any())


def next_wave(panel: Panel, coming_dates: Sequence[date] = ()) -> NextWave:
    """Forecast the wave after the panel's last, or after its open one."""
    known = _FORECASTS.setdefault(panel, {})
    key = tuple(coming_dates)
    if key not in known:
        today = track_record(Participation.of(panel, coming_dates)).today
        ahead = np.array([1])
        members = today.members(ahead)
        absent = states().missed_last[today.chains[-1].state]
        scenarios = (today.scenario(members & group, ahead, returns=True) for group in (~absent, absent))
        level_sd, return_sd = (today.scale * scenario.model_sd[0] for scenario in scenarios)
        known[key] = NextWave(
            members[0],
            absent,
            today.chances(members, ahead)[0],
            today.chances(members, ahead, returns=True)[0],
            today.chains[-1].no_returns,
            level_sd,
            return_sd,
            frozenset(today.shocks),
        )
    return known[key]


def adding_up_to(probabilities: Floats, total: float) -> Floats:
    """The probabilities, all shifted alike in log-odds so that they have this sum."""
    log_odds = logit(np.clip(probabilities, 1e-9, 1 - 1e-9))
    low, high = -_WIDEST_SHIFT, _WIDEST_SHIFT
    while high - low > 1e-12:
        middle = (low + high) / 2
        low, high = (middle, high) if expit(log_odds + middle).sum() < total else (low, middle)
    return np.asarray(expit(log_odds + low))
