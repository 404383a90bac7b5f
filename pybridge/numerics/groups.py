"""Rows in groups, such as clusters, strata or the cells of a margin. A grouping is one whole number for each row."""

import numpy as np

from pybridge.arrays import Floats, Ints


def renumbered(groups: Ints) -> Ints:
    """Number the groups from 0 without gaps, in their order."""
    return np.unique(groups, return_inverse=True)[1]


def crossed(*groupings: Ints) -> Ints:
    """Number the combinations of groups that occur, from 0 and in their order."""
    combined = renumbered(groupings[0])
    for grouping in groupings[1:]:
        numbers = renumbered(grouping)
        combined = renumbered(combined * (numbers.max(initial=0) + 1) + numbers)
    return combined


def linked_groups(first: Ints, second: Ints) -> Ints:
    """Find the smallest groups that split no group of either grouping. Both must be numbered from 0."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    offset = first.max() + 1
    size = offset + second.max() + 1
    links = coo_array((np.ones(len(first)), (first, offset + second)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1][first])


def group_totals(groups: Ints, values: Floats) -> Floats:
    """Add up `values` (row × column) in each group, which gives group × column."""
    totals = np.empty((values.shape[1], groups.max() + 1))
    for place, column in enumerate(values.T):
        totals[place] = np.bincount(groups, column)
    return totals.T


def cross_table(groups: Ints, categories: Ints, count: int, weights: Floats | None = None) -> Floats:
    """Count the rows, or add up their weights, in each group and each of `count` categories."""
    return np.bincount(groups * count + categories, weights, minlength=(groups.max() + 1) * count).reshape(-1, count)
