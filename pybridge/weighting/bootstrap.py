"""Rao and Wu's rescaling bootstrap."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints


def sampling_units(cluster: Ints, strata: Ints) -> Ints:
    """Each person's cluster, where clusters may be numbered afresh in each stratum."""
    return np.unique(strata * (cluster.max() + 1) + cluster, return_inverse=True)[1]


def factors(units: Ints, strata: Ints, random: np.random.Generator) -> Iterator[Floats]:
    """Without end, what to multiply each person's design weight by: each stratum draws one unit fewer than it has.

    Strata of one unit are pooled, since on their own they would add no variance.
    """
    stratum = strata[np.unique(units, return_index=True)[1]]
    stratum = np.where(np.bincount(stratum)[stratum] > 1, stratum, -1)
    groups = [members for members in pd.Series(stratum).groupby(stratum).indices.values() if len(members) > 1]
    while True:
        drawn = np.ones(len(stratum))
        for members in groups:
            size = len(members)
            drawn[members] = np.bincount(random.integers(0, size, size - 1), minlength=size) * size / (size - 1)
        yield drawn[units]
