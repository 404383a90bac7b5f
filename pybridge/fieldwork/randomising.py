"""Random assignment within strata of risk."""

import numpy as np

from pybridge.arrays import Floats, Ints

_MOST_STRATA = 10
#: A stratum is large enough for the smallest group to get this many of its units.
_PER_GROUP = 8


def risk_strata(risk: Floats, block: Ints, smallest_share: float) -> Ints:
    """Strata of equal size by risk within each block, numbered from 1, the highest risks first."""
    stratum = np.zeros(len(risk), dtype=int)
    for own in np.unique(block):
        units = np.flatnonzero(block == own)
        count = int(np.clip(len(units) * smallest_share // _PER_GROUP, 1, _MOST_STRATA))
        by_risk = units[np.argsort(-risk[units], kind="stable")]
        stratum[by_risk] = stratum.max() + 1 + np.arange(len(units)) * count // len(units)
    return stratum


def randomise(stratum: Ints, size: Ints, shares: Floats, random: np.random.Generator) -> Ints:
    """Draw each unit's group, so that the groups have these `shares` overall, in every stratum and in units of each
    size.

    The units are shuffled within stratum and size, and each group takes evenly spaced places from a random start.
    """
    counts = np.floor(shares * len(stratum) + 1e-9).astype(int)
    remainders = shares * len(stratum) - counts
    counts[np.lexsort((random.random(len(shares)), -remainders.round(9)))[: len(stratum) - counts.sum()]] += 1
    places = np.concatenate([(np.arange(count) + random.random()) / max(count, 1) for count in counts])
    sequence = np.repeat(np.arange(len(shares)), counts)[np.argsort(places)]
    sequence = np.roll(sequence, random.integers(max(len(sequence), 1)))  # gives every place the same chances
    group = np.empty(len(stratum), dtype=int)
    group[np.lexsort((random.random(len(stratum)), size, stratum))] = sequence
    return group
