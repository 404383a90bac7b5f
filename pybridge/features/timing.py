"""When a variable was measured. What is said of one wave never depends on a later wave.

The grids here are arrays of person × wave.
"""

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.slips import TIMING_SLIPS

#: Differences in change under this share of the differences between people are rounding, such as birthdays.
_ROUNDING = 0.05


def first_recorded(grid: Floats) -> int:
    """The position of the first wave that holds any value."""
    return int(np.isnan(grid).all(axis=0).argmin())


def asked_afresh(grid: Floats, answered: Mask) -> Mask:
    """For each wave, whether it put the question: it first recorded it, or respondents' values changed."""
    asked = np.zeros(grid.shape[1], dtype=bool)
    asked[first_recorded(grid)] = True
    latest = np.full(len(grid), np.nan)
    for wave, values in enumerate(grid.T):
        compared = answered[:, wave] & ~np.isnan(values + latest)
        changed = np.count_nonzero(values[compared] != latest[compared])
        asked[wave] |= changed > 0 and changed > _most_slips(latest[compared])
        np.copyto(latest, values, where=~np.isnan(values))
    return asked


def last_renewal(grid: Floats, answered: Mask) -> Ints:
    """For each wave, the position of the latest wave up to it that told something new; 0 before the first.

    A variable that is fixed on joining has one renewal. So has one that changes alike for everyone, as age does.
    """
    renewed = np.zeros(grid.shape[1], dtype=bool)
    renewed[first_recorded(grid)] = True
    # Each person's value at the last renewal, or their first value since then, and its wave.
    earlier = np.full(len(grid), np.nan)
    earlier_wave = np.zeros(len(grid), dtype=int)
    for wave, values in enumerate(grid.T):
        people = np.flatnonzero(answered[:, wave] & ~np.isnan(values + earlier))
        renewed[wave] |= moved_apart(values[people], earlier[people], earlier_wave[people])
        is_noted = ~np.isnan(values) & (renewed[wave] | np.isnan(earlier))
        earlier[is_noted] = values[is_noted]
        earlier_wave[is_noted] = wave
    return np.maximum.accumulate(np.arange(len(renewed)) * renewed)


def moved_apart(values: Floats, earlier: Floats, cohort: Ints) -> bool:
    """Whether people of one cohort have moved from their earlier values by different amounts, slips aside."""
    moves = values - earlier
    if not moves.any():
        return False
    for each in np.unique(cohort):
        moves[cohort == each] -= np.median(moves[cohort == each])
    without_slips = np.sort(np.abs(moves))[: len(moves) - int(_most_slips(earlier))]
    return bool(np.sqrt(np.mean(without_slips**2)) > _ROUNDING * np.std(earlier))


def _most_slips(values: Floats) -> float:
    """How many of these values may change by mistake. Of a rare event, even real changes are few."""
    shares = np.unique(values, return_counts=True)[1] / len(values)
    differing_by_chance = 1 - float(shares @ shares)
    return float(len(values) * min(TIMING_SLIPS, differing_by_chance / 4))
