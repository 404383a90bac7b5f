"""Response histories as a Markov chain, whose chances of a miss are learned wave by wave.

A person's state is a short summary of their history. The log-odds of a miss are a linear function of the state's
traits and of the time since the last wave, plus a deviation for the state and a shock for the wave. The two levels
(after an answer, after a miss) drift from wave to wave, so a change that lasts is followed and one that passes is not.
docs/methods/fieldwork.md has more.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from math import lgamma
from typing import NamedTuple

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.fieldwork.participation import Participation
from pybridge.fieldwork.priors import Priors
from pybridge.numerics.regression import Prior, expit, fit_logit, logit

_REMEMBERED = 4
_LONGEST_RUN = 16
#: The priors of two traits that depend on whom a file holds and a panel invites, so that other panels say little.
_VAGUE_TRAITS = {"new": (-1.0, 3.0), "never answered": (1.0, 2.0)}
#: The two levels come first.
TRAITS = (
    "answered last",
    "missed last",
    "log of answers in a row",
    "log of misses in a row",
    "recent misses before an answer",
    "further recent answers before a miss",
    *_VAGUE_TRAITS,
)
#: The prior of the last coefficient, that of the log of the time between waves. It is 1 if people drop out at a steady
#: rate in time, and 0 if only invitations wear them out.
_INTERVAL_PRIOR = (0.5, 0.35)
#: The correlation of the two levels' shocks, and of their drifts.
LEVEL_CORRELATION = np.array([[1, 0.5], [0.5, 1]])
#: The prior probability that a panel never hears again from those who miss, without an exit rule and with one.
_NO_RETURNS, _NO_RETURNS_DESPITE_RULE = 1 / 3, 0.005
#: Beta priors of the share who return after a first miss: where they may, and where only slips in the file say so.
_RETURNS, _SLIPS = (2, 3), (1, 1000)
#: In an open wave, those who return may be this much slower or faster than the others, in log-odds.
_OPEN_WAVE_SD = 0.5
#: A state's rate of leaving is shrunk towards the common one as if by this many misses.
_LEAVING_PRIOR = 10


class State(NamedTuple):
    """A summary of one person's response history."""

    #: Whether each of the last few invitations was missed, the latest first.
    recent: tuple[bool, ...] = ()
    #: How many invitations in a row ended like the latest.
    run: int = 0
    ever_answered: bool = False

    def after(self, missed: bool) -> State:
        run = min(self.run + 1, _LONGEST_RUN) if self.recent[:1] == (missed,) else 1
        return State((missed, *self.recent)[:_REMEMBERED], run, self.ever_answered or not missed)

    def traits(self) -> dict[str, float]:
        if not self.recent:
            return {"new": 1}
        if self.recent[0]:
            return {
                "missed last": 1,
                "log of misses in a row": np.log(self.run),
                "further recent answers before a miss": max(self.recent.count(False) - 1, 0),
                "never answered": not self.ever_answered,
            }
        return {
            "answered last": 1,
            "log of answers in a row": np.log(self.run),
            "recent misses before an answer": self.recent.count(True),
        }


@dataclass(frozen=True, eq=False)
class States:
    """Every state that a history can reach, numbered from 0, which is a new member's."""

    after_answer: Ints
    after_miss: Ints
    #: State × coefficient: the traits, then a dummy for each state.
    design: Floats
    answered_last: Mask
    ever_answered: Mask
    misses_in_a_row: Ints
    #: Whether the person was invited at least twice, and so is past the first wave, which in many files all answer.
    is_established: Mask

    def __len__(self) -> int:
        return len(self.design)

    @property
    def missed_last(self) -> Mask:
        return np.asarray(self.misses_in_a_row > 0)

    def design_after(self, interval: float) -> Floats:
        """Give the design with a last column for the log of the time since the wave before."""
        return np.column_stack([self.design, np.log(interval) * (self.answered_last | self.missed_last)])


@cache
def states() -> States:
    reached = [State()]
    for state in reached:
        reached += [following for following in map(state.after, (False, True)) if following not in reached]
    traits = np.array([[state.traits().get(name, 0) for name in TRAITS] for state in reached], dtype=float)
    return States(
        after_answer=np.array([reached.index(state.after(False)) for state in reached]),
        after_miss=np.array([reached.index(state.after(True)) for state in reached]),
        design=np.hstack([traits, np.eye(len(reached))]),
        answered_last=np.array([state.recent[:1] == (False,) for state in reached]),
        ever_answered=np.array([state.ever_answered for state in reached]),
        misses_in_a_row=np.array([state.run * (state.recent[:1] == (True,)) for state in reached]),
        is_established=np.array([len(state.recent) > 1 for state in reached]),
    )


@dataclass(frozen=True, eq=False)
class WaveCounts:
    """One wave's outcomes. All but `state` are counts by the state that people had before it."""

    answers: Ints
    misses: Ints
    #: The misses that ended a membership before the design would have.
    leavers: Ints
    #: Each person's state after the wave.
    state: Ints


def counts_by_wave(participation: Participation, passed_over: Collection[int]) -> list[WaveCounts]:
    """Count each wave's outcomes by state. A wave that is `passed_over` changes no state, and counts only if open."""
    table = states()
    state = np.zeros(len(participation.answered), dtype=np.int16)
    waves = []
    for wave in range(participation.waves):
        answered, missed = participation.answered[:, wave], participation.missed[:, wave]
        left = missed & ~participation.stays[:, wave] & (participation.planned_end > wave)
        counts = wave == participation.open_wave or not (wave in passed_over or wave in participation.skipped)
        by_state = [counts * np.bincount(state[people], minlength=len(table)) for people in (answered, missed, left)]
        if wave not in passed_over:
            following = np.select([answered, missed], [table.after_answer[state], table.after_miss[state]], state)
            state = following.astype(np.int16)
        waves.append(WaveCounts(by_state[0], by_state[1], by_state[2], state))
    return waves


@dataclass(frozen=True, eq=False)
class Chain:
    """The fitted Markov chain, as it stood once a wave was over."""

    #: Each person's state.
    state: Ints
    #: The posterior of the coefficients for the next wave, in the order of `States.design_after`.
    mean: Floats
    covariance: Floats
    #: By state: the chance that a miss ends the membership.
    leaving: Floats
    #: The probability that this is a panel to which nobody returns after a miss.
    no_returns: float

    def log_odds(self, interval: float) -> Floats:
        """Give each state's log-odds of missing a wave after this interval, in a panel to which people return."""
        return np.asarray(states().design_after(interval) @ self.mean)


def answer_chances(risk: Floats, leaving: Floats) -> Floats:
    """From the chance of a miss at each coming wave to the chance of an answer at it, given the state today.

    Both are wave ahead × state × any number of variants. Working back from wave h, where v(s) = 1 − rₕ(s), each earlier
    wave j gives v(s) ← (1 − rⱼ(s)) v(s after an answer) + rⱼ(s) (1 − leaving(s)) v(s after a miss).
    """
    table = states()
    chances = 1 - risk
    for step in reversed(range(len(risk) - 1)):
        later = chances[step + 1 :]
        by_miss = risk[step] * (1 - leaving[:, None]) * later[:, table.after_miss]
        chances[step + 1 :] = (1 - risk[step]) * later[:, table.after_answer] + by_miss
    return chances


def learn(participation: Participation, waves: list[WaveCounts], priors: Priors) -> list[Chain]:
    """Fit the chain after each wave, from that wave and earlier ones alone."""
    table = states()
    of_traits = [{**priors.traits, **_VAGUE_TRAITS}[name] for name in TRAITS]
    mean, spread = np.array([*of_traits, *[(0, priors.state_sd)] * len(table), _INTERVAL_PRIOR]).T
    covariance = np.diag(spread**2)
    shock = priors.shock_sd**2 * LEVEL_CORRELATION
    answers_so_far, asked_so_far, misses_so_far, leavers_so_far = np.zeros((4, len(table)))
    chains = []
    for wave, outcomes in enumerate(waves):
        design = table.design_after(float(participation.interval_before(wave)))
        answers, asked = outcomes.answers * 1.0, outcomes.answers + outcomes.misses * 1.0
        is_open = wave == participation.open_wave
        if is_open:
            answers, asked = _absentees_so_far(answers, asked, expit(design @ mean))
            shock = shock + _OPEN_WAVE_SD**2 * np.eye(2)
        else:
            misses_so_far += outcomes.misses
            leavers_so_far += outcomes.leavers
        answers_so_far += answers
        asked_so_far += asked
        no_returns = _chance_of_no_returns(answers_so_far, asked_so_far, participation.exit_after)
        if no_returns > 0.5:  # then the absentees say nothing of the wave, nor of the levels
            asked = asked * ~table.missed_last
        if asked.any():
            mean, covariance = _updated(mean, covariance, design, answers, asked, shock)
            if not is_open:
                covariance[:2, :2] += priors.drift_sd**2 * LEVEL_CORRELATION
        leaving = _leaving(misses_so_far, leavers_so_far, participation.exit_after)
        chains.append(Chain(outcomes.state, mean, covariance, leaving, no_returns))
    return chains


def _absentees_so_far(answers: Floats, asked: Floats, risk: Floats) -> tuple[Floats, Floats]:
    """An open wave's counts for those who missed the wave before, as if only a part of them had been asked yet.

    That part is the share of their expected answers that the last wave's respondents have given so far.
    """
    table = states()
    progress = answers[table.answered_last].sum() / max((asked * (1 - risk))[table.answered_last].sum(), 1)
    returns = answers * table.missed_last
    return returns, np.maximum(min(progress, 1) * asked * table.missed_last, returns)


def _chance_of_no_returns(answers: Floats, asked: Floats, exit_after: int | None) -> float:
    """Give the posterior probability that nobody returns, from the returns so far and those who stayed away after a
    miss.

    Those who never answered do not count against returns, since many panels drop them and keep other absentees.
    """
    table = states()
    returned = answers[table.missed_last].sum()
    stayed_away = (asked - answers)[(table.misses_in_a_row == 1) & table.ever_answered].sum()

    def log_evidence(a: float, b: float) -> float:
        return _log_beta(a + returned, b + stayed_away) - _log_beta(a, b)

    prior = _NO_RETURNS if exit_after is None else _NO_RETURNS_DESPITE_RULE
    return float(expit(logit(np.array(prior)) + log_evidence(*_SLIPS) - log_evidence(*_RETURNS)))


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _updated(
    mean: Floats, covariance: Floats, design: Floats, answers: Floats, asked: Floats, shock: Floats
) -> tuple[Floats, Floats]:
    """One step of a Kalman filter: Laplace's approximation to the posterior after a wave's counts by state."""
    seen = asked > 0
    with_shocks = np.hstack([design[seen], design[seen, :2]])
    precision = np.pad(np.linalg.inv(covariance), (0, 2))
    precision[-2:, -2:] = np.linalg.inv(shock)
    prior = Prior(np.append(mean, [0, 0]), precision)
    fit = fit_logit(with_shocks, 1 - answers[seen] / asked[seen], asked[seen], prior=prior, tolerance=1e-3)
    return fit.coefficients[:-2].copy(), np.linalg.inv(fit.hessian)[:-2, :-2]


def _leaving(misses: Floats, leavers: Floats, exit_after: int | None) -> Floats:
    """Give each state the chance that a miss ends the membership: 1 under the exit rule, else a shrunk rate."""
    by_rule = states().misses_in_a_row + 1 >= (exit_after or np.inf)
    common = leavers[~by_rule].sum() / max(misses[~by_rule].sum(), 1)
    return np.where(by_rule, 1, (leavers + _LEAVING_PRIOR * common) / (misses + _LEAVING_PRIOR))
