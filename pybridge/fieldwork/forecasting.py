"""How many of today's members will answer each coming wave, by the chain and the panel's trend."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.fieldwork.chain import LEVEL_CORRELATION, Chain, answer_chances, states
from pybridge.fieldwork.participation import Participation
from pybridge.fieldwork.predictive import Predictive, Scenario, log_odds_of
from pybridge.fieldwork.priors import Priors
from pybridge.numerics.regression import expit

#: The trend is that of this many waves.
_TREND_WAVES = 12
#: The rival that the track record shows is the trend of this many waves.
_RIVAL_WAVES = 3
#: A loss is turned into log-odds as if at least this share missed the wave, since the slope is infinite at 0.
_LEAST_MISSING = 0.04
#: Slopes are taken over a step of this many standard deviations.
_STEP = 1e-3
#: The prior standard deviation of a group's own log-odds of a miss, given its members' histories.
_GROUP_SD = 0.1
#: The panel's trend counts as this many answers towards a group's.
_GROUP_PRIOR_ANSWERS = 1000


@dataclass(frozen=True, eq=False)
class Growth:
    """One ordinary wave's respondents against the last wave's, among the same people, all asked twice before."""

    wave: int
    earlier: Mask
    later: Mask
    #: The log of the later count over the earlier one.
    log_ratio: float


def growths(participation: Participation, chains: list[Chain], shocks: frozenset[int]) -> list[Growth]:
    found = []
    for wave in sorted(set(range(1, len(chains))) - shocks - participation.skipped):
        before = chains[wave - 1].state
        same = participation.due(wave - 1, wave) & ~participation.excused[:, wave] & states().is_established[before]
        earlier = same & states().answered_last[before]
        later = same & participation.answered[:, wave]
        if earlier.any() and later.any():
            found.append(Growth(wave, earlier, later, float(np.log(later.sum() / earlier.sum()))))
    return found


@dataclass(frozen=True, eq=False)
class Forecaster:
    """All that a forecast made after the wave `origin` may use."""

    participation: Participation
    priors: Priors
    origin: int
    #: The waves taken for passing shocks, each with the share of the usual respondents that it did not reach.
    shocks: dict[int, float]
    #: The chain after each wave up to the origin, and the growth of each ordinary one.
    chains: list[Chain]
    growths: list[Growth]
    #: The weight of the trend against the chain.
    trend_weight: float
    #: How large the past errors were, as a multiple of what the model allowed for.
    scale: float
    #: For a group: who is in it, its log-odds of a miss beyond the panel's, and its own trend.
    group: Mask | bool = True
    shift: float = 0
    group_trend: float | None = None

    @property
    def lag(self) -> int:
        """The waves since the last ordinary one."""
        return self.origin - max(set(range(self.origin + 1)) - set(self.shocks))

    @property
    def trend(self) -> float:
        """The mean log growth in one unit of time. A fixed set of members is never expected to grow."""
        if self.group_trend is not None:
            return min(self.group_trend, 0)
        return min(sum(each.log_ratio for each in self.growths[-_TREND_WAVES:]) / self._trend_span, 0)

    @property
    def growth_a_wave(self) -> float:
        """The log growth at the coming interval: by the trend or, until there is one, by the chain's coming waves."""
        if self.growths:
            return self.trend * float(self.participation.interval_before(self.origin + 1))
        ahead = np.arange(1, _RIVAL_WAVES + 2)
        everybody = np.tile(self.members(ahead[:1]), (len(ahead), 1))
        expected = self.chances(everybody, ahead).sum(axis=1) + 0.5
        return min(float(np.log(expected[-1] / expected[0])) / _RIVAL_WAVES, 0)

    @property
    def _trend_span(self) -> float:
        waves = np.array([each.wave for each in self.growths[-_TREND_WAVES:]], dtype=int)
        return float(self.participation.interval_before(waves).sum()) or 1

    @property
    def scenarios(self) -> dict[bool, float]:
        """The probability that absentees may return (True), and that they never do (False)."""
        never = self.chains[-1].no_returns
        if min(never, 1 - never) < 0.01:  # negligible beside the tails of the other
            return {never < 0.5: 1}
        return {True: 1 - never, False: never}

    def members(self, ahead: Ints) -> Mask:
        """Wave ahead × person: today's members whom the design invites."""
        return np.array([self.participation.due(self.origin, self.origin + step) for step in ahead.tolist()])

    def predictive(self, people: Mask, ahead: Ints) -> Predictive:
        """Give the distribution of the count among `people`, which is wave ahead × person."""
        return Predictive(people.sum(axis=1), [self.scenario(people, ahead, *each) for each in self.scenarios.items()])

    def chances(self, people: Mask, ahead: Ints, returns: bool | None = None) -> Floats:
        """Wave ahead × person: the probability of an answer for `people`, in one scenario or averaged over both."""
        steps = int(ahead.max()) + self.lag
        scenarios = self.scenarios if returns is None else {returns: 1}
        by_state = sum(
            probability * self._with_trend(self._by_chain(np.zeros((steps, 1, 1)), own)[:, :, 0])
            for own, probability in scenarios.items()
        )
        return np.asarray(np.asarray(by_state)[self._invitations(ahead) - 1, self.chains[-1].state] * people)

    def totals_of_parts(self, people: Mask, ahead: Ints) -> Floats:
        """The expected counts by the chain alone and by the trend alone, each by wave ahead."""
        counts = self._counts(people, ahead)
        by_chain = self._by_chain(np.zeros((counts.shape[1], 1, 1)), self.chains[-1].no_returns < 0.5)[:, :, 0]
        alone = [replace(self, trend_weight=weight)._with_trend(by_chain) for weight in (0, 1)]
        return np.asarray(np.einsum("his,pis->ph", counts, alone))

    def rival(self, people: Mask, ahead: Ints) -> Floats:
        """The last respondents among `people`, carried on by the trend of the last three waves."""
        last = (people & states().answered_last[self.chains[-1].state]).sum(axis=1)
        growth = np.mean([each.log_ratio for each in self.growths[-_RIVAL_WAVES:]] or [0])
        return np.asarray(last * np.exp(growth * (ahead + self.lag)))

    def _invitations(self, ahead: Ints) -> Ints:
        """Wave ahead × person. The chain takes a step at each invitation, so none while a person rests."""
        waves = range(self.origin - self.lag + 1, self.origin + ahead.max() + 1)
        planned = [self.participation.planned(wave, self.origin) for wave in waves]
        return np.asarray(np.cumsum(planned, axis=0, dtype=np.int16)[ahead + self.lag - 1])

    def _counts(self, people: Mask, ahead: Ints) -> Floats:
        """Wave ahead × invitation × state: how many of `people` take so many steps from each state."""
        shape = (int(ahead.max()) + self.lag, len(states()))
        cells = (self._invitations(ahead) - 1) * shape[1] + self.chains[-1].state
        counts = [np.bincount(own[who], minlength=shape[0] * shape[1]) for own, who in zip(cells, people, strict=True)]
        return np.array(counts, dtype=float).reshape(-1, *shape)

    def _intervals(self, steps: int) -> Floats:
        return self.participation.interval_before(self.origin - self.lag + 1 + np.arange(steps))

    def scenario(self, people: Mask, ahead: Ints, returns: bool, probability: float = 1) -> Scenario:
        """Forecast under one scenario.

        The covariance follows by the delta method, from a step along each source of error.
        """
        counts = self._counts(people, ahead)
        can_answer = counts.sum(axis=1) @ (returns | ~states().missed_last)
        variants = self._by_chain(_STEP * self._sources_of_error(counts.shape[1]), returns)
        log_odds = log_odds_of(np.tensordot(counts, variants, 2), can_answer[:, None])
        slopes = (log_odds[:, 1:] - log_odds[:, :1]) / _STEP
        chances = self._with_trend(variants[:, :, 0])
        expected, variance = (np.tensordot(counts, each, 2) for each in (chances, chances * (1 - chances)))
        # Where nearly all answer, an error in log-odds is next to none in the count, and a change of design is not.
        steps = np.asarray(ahead + self.lag)
        by_loss = self.priors.loss_sd / np.maximum(1 - expit(log_odds[:, 0]), _LEAST_MISSING)
        covariance = slopes @ slopes.T + np.outer(by_loss, by_loss) * np.minimum.outer(steps, steps)
        # Where the chain and the trend disagree, either may be right.
        pull_of_trend = log_odds_of(expected, can_answer) - log_odds[:, 0]
        covariance += np.outer(pull_of_trend, pull_of_trend)
        return Scenario(probability, can_answer, expected, variance, covariance, self.scale)

    def _sources_of_error(self, steps: int) -> Floats:
        """Step × state × source: what one standard deviation of each independent source adds to the log-odds.

        The first adds nothing. The others are the coefficients' posterior, each wave's shocks and each wave's drifts.
        """
        table = states()
        root = np.linalg.cholesky(self.chains[-1].covariance)
        coefficients = np.array([table.design_after(interval) @ root for interval in self._intervals(steps)])
        levels = table.design[:, :2] @ np.linalg.cholesky(LEVEL_CORRELATION)
        timing = np.hstack([self.priors.shock_sd * np.eye(steps), self.priors.drift_sd * np.tri(steps, steps - 1, -1)])
        waves = np.einsum("jt,sl->jstl", timing, levels).reshape(steps, len(table), -1)
        return np.concatenate([np.zeros((steps, len(table), 1)), coefficients, waves], axis=2)

    def _by_chain(self, changes: Floats, returns: bool) -> Floats:
        """Step × state × variant: the probability of an answer, with each variant's `changes` to the log-odds."""
        chain = self.chains[-1]
        log_odds = np.array([chain.log_odds(interval) for interval in self._intervals(len(changes))])
        risk = expit(log_odds[:, :, None] + self.shift + changes)
        if not returns:
            risk[:, states().missed_last] = 1
        return answer_chances(risk, chain.leaving)

    def _with_trend(self, by_chain: Floats) -> Floats:
        """Step × state: the chain's probabilities, scaled so that their total moves towards the trend's."""
        if not self.growths:
            return by_chain
        table = states()
        today = self.chains[-1].state[self.participation.stays[:, self.origin] & self.group]
        is_established = np.bincount(today, minlength=len(table)) * table.is_established
        by_trend = is_established @ table.answered_last * np.exp(self.trend * np.cumsum(self._intervals(len(by_chain))))
        factor = ((by_trend + 0.5) / (by_chain @ is_established + 0.5)) ** self.trend_weight
        return np.asarray(np.minimum(by_chain * np.where(table.is_established, factor[:, None], 1), 1))

    def by_group(self, group: Ints) -> Iterator[Forecaster]:
        """Yield a forecaster for each group, with its own log-odds and trend, both shrunk towards the panel's."""
        recent = self.growths[-_TREND_WAVES:]
        interval = self._trend_span / max(len(recent), 1)
        for place, shift in enumerate(self._group_shifts(group)):
            own = group == place
            # People who behave like the whole panel are added to the group's, so that a small one keeps close to it.
            earlier = sum(each.earlier[own].sum() for each in recent) + _GROUP_PRIOR_ANSWERS
            later = sum(each.later[own].sum() for each in recent) + _GROUP_PRIOR_ANSWERS * np.exp(self.trend * interval)
            yield replace(self, group=own, shift=shift, group_trend=float(np.log(later / earlier) / interval))

    def _group_shifts(self, group: Ints) -> Floats:
        """Each group's log-odds of a miss beyond what its histories say: one Newton step from 0, under a prior."""
        participation = self.participation
        excess = np.zeros(group.max() + 1)
        information = np.zeros(group.max() + 1)
        for wave in sorted(set(range(1, self.origin + 1)) - set(self.shocks) - participation.skipped):
            before = self.chains[wave - 1]
            missed = participation.missed[:, wave]
            asked = (participation.answered[:, wave] | missed) & participation.stays[:, wave - 1]
            asked &= (True in self.scenarios) | ~states().missed_last[before.state]
            risk = expit(before.log_odds(float(participation.interval_before(wave))))[before.state[asked]]
            variance = risk * (1 - risk)
            residual: Floats = missed[asked] - risk
            residual -= variance * residual.sum() / max(variance.sum(), 1e-9)  # less the wave's own shock
            excess += np.bincount(group[asked], residual, len(excess))
            information += np.bincount(group[asked], variance, len(excess))
        return excess / (information + _GROUP_SD**-2)
