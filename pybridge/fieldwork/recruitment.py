"""How many people to recruit, and when, to keep a panel above a target."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.fieldwork.participation import Participation

#: Later entrants stand for new recruits at any tenure where this many of them were seen.
_ENOUGH_ENTRANTS = 100
#: Keeps the number of recruits finite in a draw in which next to none would answer.
_LEAST_YIELD = 1e-3


def retention_curve(participation: Participation, shocks: Collection[int], trend: float, is_invited: Mask) -> Floats:
    """The share of recruits who answer their first wave, their second, and so on, as the panel's own did.

    Each step is the ratio of respondents at two successive tenures, among people seen at both. Those who joined after
    the first wave are preferred, as the first wave's members may have joined long before the data begin. Beyond the
    longest tenure seen, the panel's `trend` (log growth a wave) carries on. `is_invited` says, for each of a
    recruit's waves, whether the design invites them.
    """
    ordinary = np.array([wave for wave in range(participation.waves) if wave not in shocks])
    first = np.searchsorted(ordinary, participation.joined)
    recruited = (participation.answered | participation.missed).any(axis=1)
    earlier = np.ones(len(first), dtype=bool)
    steps = np.ones(len(is_invited))
    for tenure in np.flatnonzero(is_invited):
        wave = ordinary[np.minimum(first + tenure, len(ordinary) - 1)]
        cells = (np.arange(len(wave)), wave)
        seen = recruited & (first + tenure < len(ordinary)) & (wave <= participation.planned_end)
        seen &= ~participation.excused[cells] & ~np.isin(wave, list(participation.skipped))
        entrants = seen & (participation.joined > 0)
        if np.count_nonzero(entrants & earlier) >= _ENOUGH_ENTRANTS:
            seen = entrants
        answered = participation.answered[cells]
        before = np.count_nonzero(seen & earlier)
        steps[tenure] = np.count_nonzero(seen & answered) / before if before else np.exp(trend)
        earlier = answered
    return np.asarray(np.minimum(np.cumprod(steps), 1) * is_invited)


@dataclass(frozen=True, eq=False)
class SimulatedWaves:
    """Simulated paths of the panel. The grids are draw × wave ahead."""

    #: The respondents among today's members.
    respondents: Floats
    #: The error in the log-odds of response. A bad wave for the members is as bad for recruits.
    errors: Floats
    #: The recruits' `retention_curve`.
    curve: Floats

    def per_recruit(self, first: int) -> Floats:
        """The respondents for each recruit whose first wave is at this place among the waves ahead."""
        shares = np.zeros(self.errors.shape)
        usual = self.curve[: len(self.curve) - first]
        # The error multiplies the odds. A share of 0 or 1, which the design or the file fixes, stays as it is.
        with_error = usual * np.exp(np.clip(self.errors[:, first:], -30, 30))
        shares[:, first:] = with_error / (with_error + (1 - usual))
        return shares


@dataclass(frozen=True, eq=False)
class Plan:
    """A recruitment plan, with the simulated paths of the panel under it."""

    #: By wave ahead: how many to recruit so that it is their first wave.
    recruits: Ints
    #: Draw × wave ahead: the respondents, recruits included.
    paths: Floats

    def safety(self, needed: Floats) -> float:
        """The share of draws in which every wave reaches what is needed."""
        return float((self.paths >= needed).all(axis=1).mean())


def plan_recruitment(simulated: SimulatedWaves, needed: Floats, probability: float, every: int) -> Plan:
    """The fewest and latest recruits with which all waves reach `needed` with this probability.

    A refreshment serves `every` waves. Each is sized to be safe in one share of the draws, and that share is raised
    until the whole plan is safe enough.
    """
    nobody = Plan(np.zeros(len(needed), dtype=int), simulated.respondents)
    if nobody.safety(needed) >= probability:
        return nobody
    too_low = probability
    enough = 1.0
    while enough - too_low > 0.1 / len(simulated.respondents):  # a tenth of a draw
        middle = (too_low + enough) / 2
        if _just_in_time(simulated, needed, middle, every).safety(needed) >= probability:
            enough = middle
        else:
            too_low = middle
    return _just_in_time(simulated, needed, enough, every)


def _just_in_time(simulated: SimulatedWaves, needed: Floats, safety: float, every: int) -> Plan:
    """Recruit as late as possible, each time just enough to reach what is needed in this share of the draws."""
    paths = simulated.respondents.copy()
    recruits = np.zeros(len(needed), dtype=int)
    safe_so_far = np.logical_and.accumulate(paths >= needed, axis=1).mean(axis=0) >= safety
    wave = int(safe_so_far.sum())
    span = max(min(every, int(np.cumprod(simulated.curve > 0).sum())), 1)  # up to the recruits' first rest or their end
    for first in range(wave, len(needed), span):
        served = slice(first, first + span)
        per_recruit = simulated.per_recruit(first)
        wanted = (needed - paths)[:, served] / np.maximum(per_recruit[:, served], _LEAST_YIELD)
        recruits[first] = np.ceil(np.quantile(wanted.max(axis=1, initial=0), safety, method="higher"))
        paths += recruits[first] * per_recruit
    return Plan(recruits, paths)
