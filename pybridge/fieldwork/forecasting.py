"""How many of today's members will answer each coming wave, and how the same method did on the panel's past."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit, stdtrit

from pybridge.arrays import Floats, Ints, Mask
from pybridge.fieldwork.attendance import Attendance
from pybridge.fieldwork.chain import Chain, learn, states
from pybridge.prediction.shocks import passing_shocks

#: The forecast gives this weight to the trend of the last `_TREND_WAVES` waves, and the rest to the chain.
_TREND_WEIGHT = 0.4
_TREND_WAVES = 12
#: The rival that the track record shows is the trend of this many waves.
_RIVAL_WAVES = 3
#: Past forecasts are made from the third wave on, and for this many waves ahead at least.
_FIRST_ORIGIN = 2
_PAST_HORIZON = 6
#: Errors in the log-odds of response have Student's t distribution, since real panels have rare, large surprises.
DEGREES = 4
#: Before a panel has a record, their scale is `_PRIOR_SCALE`, which counts as `_PRIOR_WAVES` waves of evidence.
_PRIOR_SCALE = 0.12
_PRIOR_WAVES = 3
#: Each new wave leaves this share of the weight of earlier errors.
_MEMORY = 0.9
#: The prior standard deviation of a group's own log-odds of a miss, given its members' histories.
_GROUP_SD = 0.2


def error_covariance(steps: Ints) -> Floats:
    """Of the errors this many waves ahead, in units of the scale: a passing part, a random walk and a wrong slope."""
    return np.asarray(0.5 * np.eye(len(steps)) + 0.4 * np.minimum.outer(steps, steps) + 0.1 * np.outer(steps, steps))


@dataclass(frozen=True, eq=False)
class Projection:
    """A forecast for one set of people. Each array has an entry for each wave ahead."""

    #: Those who have not rotated out by then.
    members: Floats
    expected: Floats
    #: The variance of the count if every person's probability were known.
    chance_variance: Floats
    #: Waves since the last one that the forecast learned from.
    steps: Ints
    #: The scale of the panel's past errors, in log-odds.
    scale: float

    @cached_property
    def share(self) -> Floats:
        return _share(self.expected, self.members)

    @cached_property
    def spread(self) -> Floats:
        """The scale of the error in the log-odds of `share`; chance enters by the delta method."""
        slope = (self.members + 1) * self.share * (1 - self.share)
        return np.sqrt(self.scale**2 * np.diag(error_covariance(self.steps)) + self.chance_variance / slope**2)

    def count(self, errors: Floats | float) -> Floats:
        """The respondents if the error is this many times `spread`."""
        share = expit(logit(self.share) + errors * self.spread)
        return np.asarray(np.clip(share * (self.members + 1) - 0.5, 0, self.members))

    def interval(self, level: float) -> tuple[Floats, Floats]:
        quantile = float(stdtrit(DEGREES, (1 + level) / 2))
        return self.count(-quantile), self.count(quantile)

    def errors(self, draws: int, random: np.random.Generator) -> Floats:
        """Draw × wave ahead: whole paths of the error, for `count`."""
        covariance = error_covariance(self.steps)
        normal = random.standard_normal((draws, len(self.steps))) @ np.linalg.cholesky(covariance).T
        heavy_tails = np.sqrt(DEGREES / random.chisquare(DEGREES, (draws, 1)))
        return np.asarray(normal / np.sqrt(np.diag(covariance)) * heavy_tails)


def _share(count: Floats, members: Floats) -> Floats:
    """Kept off 0 and 1, so that it has log-odds."""
    return (count + 0.5) / (members + 1)


@dataclass(frozen=True, eq=False)
class Outlook:
    """All that a forecast made after the wave `origin` may use."""

    attendance: Attendance
    origin: int
    #: The waves taken for passing shocks, each with the share of the usual respondents that it did not reach.
    shocks: dict[int, float]
    #: The chain after each wave up to the origin.
    chains: list[Chain]
    #: For each ordinary wave up to the origin: the log of its respondents over the last wave's, among the same people.
    growth: Floats

    @property
    def lag(self) -> int:
        """The waves since the last ordinary one."""
        return self.origin - max(set(range(self.origin + 1)) - set(self.shocks))

    @property
    def trend(self) -> float:
        """The mean growth a wave; a fixed set of members is never expected to grow."""
        return min(float(self.growth[-_TREND_WAVES:].mean()), 0) if len(self.growth) else 0

    def projection(self, people: Mask, ahead: Ints, scale: float, shift: float = 0) -> Projection:
        """For `people`, which is wave ahead × person. `shift` is their own log-odds of a miss, beyond the panel's."""
        steps = ahead + self.lag
        by_state = self._by_state(people)
        chances = self.chances(ahead, shift)
        expected = np.minimum((by_state * chances).sum(axis=1), by_state.sum(axis=1))
        chance_variance = (by_state * chances * (1 - chances)).sum(axis=1)
        return Projection(by_state.sum(axis=1), expected, chance_variance, steps, scale)

    def chances(self, ahead: Ints, shift: float = 0) -> Floats:
        """Wave ahead × state: the chain's probability of an answer, drawn towards the trend."""
        steps = ahead + self.lag
        chain = self.chains[-1]
        by_chain = chain.chances(steps.max())[steps - 1]
        shifted = chain.chances(steps.max(), shift)[steps - 1] if shift else by_chain
        if not len(self.growth):
            return shifted
        seasoned = np.bincount(chain.state[self.attendance.stays[:, self.origin]], minlength=len(states()))
        seasoned = seasoned * states().seasoned
        trend_total = seasoned @ states().answered_last * np.exp(self.trend * steps)
        chain_total = by_chain @ seasoned
        factor = ((trend_total + 0.5) / (chain_total + 0.5)) ** _TREND_WEIGHT
        return np.asarray(np.minimum(shifted * np.where(states().seasoned, factor[:, None], 1), 1))

    def rival(self, people: Mask, ahead: Ints) -> Floats:
        """The last respondents among `people`, carried on by the trend of the last three waves."""
        last = (people & self.attendance.answered[:, self.origin - self.lag]).sum(axis=1)
        growth = self.growth[-_RIVAL_WAVES:].mean() if len(self.growth) else 0
        return np.asarray(last * np.exp(growth * (ahead + self.lag)))

    def group_shifts(self, group: Ints) -> Floats:
        """Each group's log-odds of a miss beyond what its histories say: one Newton step from 0, under a prior."""
        excess = np.zeros(group.max() + 1)
        information = np.zeros(group.max() + 1)
        for wave in sorted(set(range(1, self.origin + 1)) - set(self.shocks) - self.attendance.skipped):
            missed = self.attendance.missed[:, wave]
            asked = (self.attendance.answered[:, wave] | missed) & self.attendance.stays[:, wave - 1]
            before = self.chains[wave - 1]
            risk = expit(before.log_odds)[before.state[asked]]
            variance = risk * (1 - risk)
            residual = missed[asked] - risk
            residual -= variance * residual.sum() / max(variance.sum(), 1e-9)  # less the wave's own shock
            excess += np.bincount(group[asked], residual, len(excess))
            information += np.bincount(group[asked], variance, len(excess))
        return excess / (information + _GROUP_SD**-2)

    def _by_state(self, people: Mask) -> Floats:
        state = self.chains[-1].state
        return np.array([np.bincount(state[row], minlength=len(states())) for row in people], dtype=float)


class Forecaster:
    """Forecasts from any wave of one panel, each blind to the waves after it."""

    def __init__(self, attendance: Attendance, last_wave_open: bool = False) -> None:
        self.attendance = attendance
        self._closed_waves = attendance.waves - last_wave_open
        self._chains: dict[frozenset[int], list[Chain]] = {}
        self.today = self.outlook(attendance.waves - 1)

    def outlook(self, origin: int) -> Outlook:
        attendance = self.attendance
        closed = min(origin + 1, self._closed_waves)
        shocks = passing_shocks(attendance.answered[:, :closed], attendance.missed[:, :closed])
        shocks |= dict.fromkeys(range(closed, origin + 1), np.nan)  # an open wave is passed over like one
        key = frozenset(shocks)
        if key not in self._chains:
            self._chains[key] = learn(attendance, key)
        chains = self._chains[key][: origin + 1]
        return Outlook(attendance, origin, shocks, chains, _growth(attendance, chains, key))

    def track_record(
        self, horizon: int, level: float, progress: Callable[[int, int], None]
    ) -> tuple[pd.DataFrame, float]:
        """Each past forecast beside what happened, and the scale of the errors as it is known today."""
        attendance = self.attendance
        forecasts: list[dict[str, Floats]] = []
        #: By the wave that was forecast: the squared errors that chance does not explain, in units of their variance.
        surprises: dict[int, list[float]] = {}
        for origin in range(_FIRST_ORIGIN, attendance.waves - 1):
            progress(origin, attendance.waves - 1)
            last = min(origin + max(horizon, _PAST_HORIZON), attendance.waves - 1)
            waves = np.array([wave for wave in range(origin + 1, last + 1) if wave not in attendance.skipped], int)
            if not len(waves):
                continue
            outlook = self.outlook(origin)
            people = np.array([attendance.due(origin, wave) & ~attendance.excused[:, wave] for wave in waves])
            projection = outlook.projection(people, waves - origin, _scale(surprises, outlook))
            actual = (people & attendance.answered[:, waves].T).sum(axis=1)
            low, high = projection.interval(level)
            forecasts.append(
                {
                    "origin": np.full(len(waves), origin),
                    "wave": waves,
                    "ahead": waves - origin,
                    "actual": actual,
                    "expected": projection.expected,
                    "low": np.floor(low),
                    "high": np.ceil(high),
                    "trend": outlook.rival(people, waves - origin),
                }
            )
            for wave, surprise, members in zip(waves, _surprise(projection, actual), projection.members, strict=True):
                if members:
                    surprises.setdefault(wave, []).append(surprise)
        columns = ["origin", "wave", "ahead", "actual", "expected", "low", "high", "trend"]
        record = pd.DataFrame({name: np.concatenate([each[name] for each in forecasts] or [[]]) for name in columns})
        comparable = (record["actual"] > 0) & ~record["wave"].isin(list(self.today.shocks))
        return record[comparable].reset_index(drop=True), _scale(surprises, self.today)


def _growth(attendance: Attendance, chains: list[Chain], shocks: frozenset[int]) -> Floats:
    growth = []
    for wave in range(1, len(chains)):
        before = chains[wave - 1].state
        same = attendance.due(wave - 1, wave) & ~attendance.excused[:, wave] & states().seasoned[before]
        earlier = np.count_nonzero(same & states().answered_last[before])
        later = np.count_nonzero(same & attendance.answered[:, wave])
        if earlier and later and wave not in shocks | attendance.skipped:
            growth.append(np.log(later / earlier))
    return np.array(growth)


def _surprise(projection: Projection, actual: Ints) -> Floats:
    error = logit(_share(actual, projection.members)) - logit(projection.share)
    unit_variance = np.diag(error_covariance(projection.steps))
    by_chance = projection.spread**2 - projection.scale**2 * unit_variance
    return np.asarray(np.sqrt(np.maximum(error**2 - by_chance, 0) / unit_variance))


def _scale(surprises: dict[int, list[float]], outlook: Outlook) -> float:
    """The mean size of the errors known at the origin. A mean of squares would let one bad wave widen all intervals."""
    waves = [wave for wave in surprises if wave <= outlook.origin and wave not in outlook.shocks]
    sizes = np.array([np.mean(surprises[wave]) for wave in waves])
    weights = _MEMORY ** (outlook.origin - np.array(waves))
    prior_weight = _PRIOR_WAVES * _MEMORY ** len(waves)
    return float((prior_weight * _PRIOR_SCALE + weights @ sizes) / (prior_weight + weights.sum()))
