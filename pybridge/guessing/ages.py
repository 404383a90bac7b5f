"""Ages as their values show them, and the age beyond which a panel asks nobody. Grids are person × wave."""

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.guessing.guess import Guess
from pybridge.slips import EVIDENCE, FEWEST_FOR_A_PATTERN, TIMING_SLIPS

#: Years of schooling, of work or in a job rise too, but begin near 0.
_YOUNGEST = 10
_OLDEST = 125
_FEWEST_AGES = 10
#: Past an age limit, response falls to at most this share of the usual. Some answer once more before their birthday.
_RESPONSE_PAST_LIMIT = 0.3
_YEARS_COMPARED = 5


def years_between_waves(ages: Floats) -> Floats | None:
    """Estimate how much older people get from each wave to the next.

    Gives None unless all age alike, give or take the year that a birthday adds.
    """
    steps = np.diff(ages, axis=1)
    known = ~np.isnan(steps)
    if known.sum() < FEWEST_FOR_A_PATTERN or not known.any(axis=0).all():
        return None
    middle = np.nanmedian(steps, axis=0)
    usual = np.abs(steps - middle) <= 1
    if usual[known].mean() < 1 - TIMING_SLIPS or (steps < 0)[known].mean() > TIMING_SLIPS:
        return None
    years = np.where(usual, steps, 0).sum(axis=0) / np.maximum(usual.sum(axis=0), 1)
    return np.asarray(years) if years.sum() >= 0.5 else None


def is_age(grid: Floats, calendar: Floats | None) -> bool:
    """Whether a column rises with the years. `calendar` is each wave's start in years, if the waves have dates."""
    values = grid[~np.isnan(grid)]
    if len(np.unique(values)) < _FEWEST_AGES or np.any(values % 1):
        return False
    low, high = np.quantile(values, [0.01, 0.99])
    years = years_between_waves(grid) if low >= _YOUNGEST and high <= _OLDEST else None
    return years is not None and (calendar is None or abs(years.sum() - np.ptp(calendar)) <= 1)


def is_year_of_birth(grid: Floats, calendar: Floats) -> bool:
    """Whether a column holds a year that stays the same for a person, and lies a lifetime's span before the waves."""
    years = np.fmax.reduce(grid, axis=1)
    known = ~np.isnan(years)
    if (
        len(np.unique(years[known])) < _FEWEST_AGES
        or np.mean(years[known] > np.nanmin(grid[known], axis=1)) > TIMING_SLIPS
    ):
        return False
    earliest, latest = np.quantile(years[known], [0.01, 0.99])
    return bool(calendar[0] - _OLDEST <= earliest and latest <= calendar[-1] - _YOUNGEST)


def oldest_asked(ages: Floats, expected: Floats, answers: Mask) -> Guess[int] | None:
    """Find the age after which people stop at once.

    `ages` are as recorded, and `expected` follow from earlier waves.
    """
    asked = answers[:, :-1] & ~np.isnan(expected[:, 1:])
    reached, responded = expected[:, 1:][asked], answers[:, 1:][asked]
    recorded = np.sort(ages[answers & ~np.isnan(ages)])
    if len(recorded) < FEWEST_FOR_A_PATTERN:
        return None
    for oldest in np.unique(recorded[-len(recorded) // 100 :]):
        passing = reached > oldest
        just_below = ~passing & (reached > oldest - _YEARS_COMPARED)
        are_slips = np.count_nonzero(recorded > oldest) <= TIMING_SLIPS * passing.sum()
        if not are_slips or passing.sum() < EVIDENCE or not just_below.any():
            continue
        usual = responded[just_below].mean()
        if usual >= 0.5 and responded[passing].mean() <= _RESPONSE_PAST_LIMIT * usual:
            reason = (
                f"{responded[passing].sum():,} of the {passing.sum():,} respondents who pass it answer the next wave, "
                f"against {usual:.0%} of those just below it"
            )
            return Guess(int(oldest), reason)
    return None
