"""A column as a few groups, for subgroups and retention curves."""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Ints
from pybridge.columns import Column, show

#: A number with more values than this is cut into thirds.
_MOST_NUMBERS = 6


@dataclass(frozen=True, eq=False)
class Groups:
    labels: list[str]
    #: Each row's position in `labels`; -1 where the column is missing.
    positions: Ints


def groups_of(column: Column) -> Groups:
    if column.kind != "numeric" or len(column.levels) <= _MOST_NUMBERS:
        return Groups(column.variable.labels_of(column.levels.tolist()), column.positions())
    values = column.values
    known = values[np.isfinite(values)]
    low, high = np.quantile(known, [1 / 3, 2 / 3])
    # Round cuts read better, and are nobody's exact value.
    decimals = -int(np.floor(np.log10((high - low or known.std()) / 2)))
    cuts = np.unique(np.round([low, high], decimals))
    if not (known % 1).any():
        cuts = np.unique(np.floor(cuts))
    ends = [show(cut) for cut in cuts]
    middle = [f"over {ends[0]} to {ends[1]}"] if len(ends) > 1 else []
    labels = np.array([f"up to {ends[0]}", *middle, f"over {ends[-1]}"])
    band = np.searchsorted(cuts, values)
    filled = np.unique(band[np.isfinite(values)])
    return Groups(labels[filled].tolist(), np.where(np.isfinite(values), np.searchsorted(filled, band), -1))
