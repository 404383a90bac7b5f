"""Controls that say what a treatment says, judged term by term from the values.

A control that determines a term's category or its reference, slips aside, leaves nothing to compare. Anything less may
be a confounder, and stays in. No rule looks at what a control would do to an estimate or to its error.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.numerics.groups import cross_table
from pybridge.slips import RECODING_SLIPS, TIMING_SLIPS, is_absent

# Each reason completes "because it".
RECODES = "determines the treatment, or is a recoding of it"
NESTED = "holds many groups, such as strata, within which the treatment is nearly constant"
FILTERED = "was asked in only one of the two categories compared"

#: A number is judged in ranges of this many rows if it has too many values to be judged by each.
_ROWS_IN_A_RANGE = 10
#: The least share of rows on either side of a cut that a recoding of a number makes.
_LEAST_SIDE = 0.1
_MANY_GROUPS = 30
#: Slips may not pass this share of the rows outside the largest category, or a rare treatment would match anything.
_MOST_OF_THE_REST = 0.25


@dataclass(frozen=True, eq=False)
class Overlap:
    """What a control has in common with a treatment, for each of its terms."""

    #: Whether the control determines the term.
    determines: Mask
    #: The share of the term's variance that the control's values explain.
    explained: Floats


def with_categories(control: Floats, categories: Ints) -> Overlap:
    """Compare a control, which is NaN in a gap, with a categorical treatment whose reference is at position 0."""
    counts = _crosstab(cells_of(control), categories)
    slips = RECODING_SLIPS * len(categories)
    # A gap may be a category of the recoding, or just a gap in it.
    determines = _determined_terms(counts, slips) | _determined_terms(counts[1:], slips)
    shares = _explained(counts, np.eye(counts.shape[1]))
    return Overlap(determines, np.maximum(shares[1:], shares[0]))


def with_number(control: Floats, treatment: Floats) -> Overlap:
    """Compare a control with a numeric treatment. It determines one whose value it gives, or whose side of some cut."""
    is_filled = np.isfinite(control)
    cells = cells_of(control[is_filled])
    values = treatment[is_filled]
    if not _has_enough_rows(np.bincount(cells)):
        return Overlap(np.zeros(1, dtype=bool), np.zeros(1))
    cuts = np.unique(np.quantile(values, np.linspace(_LEAST_SIDE, 1 - _LEAST_SIDE, 81), method="lower"))
    sides = np.arange(len(cuts) + 1)[:, None] > np.arange(len(cuts))
    counts = _crosstab(cells, np.searchsorted(cuts, values), len(cuts) + 1)
    holds_a_cut = _tell_membership(counts, sides, RECODING_SLIPS * len(treatment)).any()

    sizes = np.bincount(cells)
    squares = np.sort((values - _medians(values, cells)) ** 2)
    scale = max(values.var(), 1e-300) * (1 - np.count_nonzero(sizes) / len(values))
    without_slips = squares[: len(squares) - int(RECODING_SLIPS * len(squares))]
    gives_value = without_slips.mean() <= RECODING_SLIPS * scale and np.mean(values != np.median(values)) > _LEAST_SIDE
    explained = is_filled.mean() * (1 - squares.mean() / scale)
    return Overlap(np.array([holds_a_cut or gives_value]), np.array([explained]))


def overlap_of(control: Floats, treatment: Array, is_categorical: bool) -> Overlap:
    return with_categories(control, treatment.astype(np.intp)) if is_categorical else with_number(control, treatment)


def holds_many_groups(control: Floats, treatment: Array, is_categorical: bool, explained: float) -> bool:
    """Whether a near copy's values are mere labels of many groups: its deciles explain far less than they do."""
    known = control[np.isfinite(control)]
    deciles = np.searchsorted(np.quantile(known, np.arange(1, 10) / 10), control)
    by_deciles = overlap_of(np.where(np.isfinite(control), deciles, np.nan), treatment, is_categorical).explained.mean()
    return len(np.unique(known)) >= _MANY_GROUPS and bool(by_deciles < explained / 2)


def asked_in_one(filled: Floats, sizes: Floats) -> Mask:
    """Control × term: whether either the term's category or the reference has no values, and the other has.

    `filled` is control × category, and `sizes` holds the categories' rows. The reference comes first.
    """
    in_pair = (filled[:, :1] + filled[:, 1:]) / (sizes[0] + sizes[1:])
    rate = np.minimum(in_pair, filled.sum(axis=1, keepdims=True) / sizes.sum())
    in_reference = is_absent(filled[:, :1], rate * sizes[0], RECODING_SLIPS)
    return np.asarray(in_reference | is_absent(filled[:, 1:], rate * sizes[1:], RECODING_SLIPS))


def cells_of(values: Floats) -> Ints:
    """Each row's value, or narrow range of values, numbered from 1. The gaps are 0."""
    is_filled = np.isfinite(values)
    ordered = np.sort(values[is_filled])
    edges = np.unique(ordered)
    if len(edges) > len(ordered) / 2:
        edges = np.unique(ordered[::_ROWS_IN_A_RANGE])
    return np.where(is_filled, np.searchsorted(edges, values, side="right"), 0)


def _determined_terms(counts: Floats, slips: float) -> Mask:
    """Say for each category but the first whether the cells determine it. `counts` is cell × category."""
    sizes = counts.sum(axis=0)
    is_compared = (sizes[1:] > 0) & (sizes[0] > 0) & _has_enough_rows(counts.sum(axis=1))
    if not is_compared.any():
        return np.asarray(is_compared)
    if _is_recoding(counts, slips) or _is_recoding(counts.T, slips):
        return np.ones(len(is_compared), dtype=bool)
    is_told = [_tell_membership(counts, np.column_stack(sets), slips).any() for sets in _separating_sets(counts)]
    return np.asarray(is_compared & is_told)


def _separating_sets(counts: Floats) -> Iterator[list[Mask]]:
    """For each term, some sets of categories that hold its own and not the reference."""
    categories = np.arange(counts.shape[1])
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    for own in categories[1:]:
        sharing_its_cells = shares[shares[:, own] > shares[:, 0]].sum(axis=0) > 0.5
        yield [categories == own, categories > 0, (sharing_its_cells | (categories == own)) & (categories > 0)]


def _is_recoding(counts: Floats, slips: float) -> bool:
    """Whether the table's rows give its columns."""
    sizes = counts.sum(axis=1)
    # A row that is alone in its cell agrees with itself, which shows nothing.
    errors = (sizes - counts.max(axis=1)).sum() + np.count_nonzero(sizes == 1)
    rest = sizes.sum() - counts.sum(axis=0).max()
    return bool(rest and errors <= min(slips, _MOST_OF_THE_REST * rest))


def _tell_membership(counts: Floats, sets: Mask, slips: float) -> Mask:
    """For each set of categories (category × set), whether the table's cells tell who belongs to it."""
    sizes = counts.sum(axis=1, keepdims=True)
    inside = counts @ sets
    outside = sizes - inside
    smaller = np.where(inside.sum(axis=0) < outside.sum(axis=0), inside, outside)
    errors = np.minimum(inside, outside).sum(axis=0) + (smaller * (sizes == 1)).sum(axis=0)
    allowed = np.minimum(slips, TIMING_SLIPS * smaller.sum(axis=0))
    return np.asarray((errors <= allowed) & (allowed > 0))


def _explained(counts: Floats, scores: Floats) -> Floats:
    """For each way to score the table's columns (column × score), the adjusted R² of its rows as categories."""
    sizes = counts.sum(axis=1)
    by_column = counts.sum(axis=0)
    rows = sizes.sum()
    cells = np.count_nonzero(sizes)
    centred = scores - by_column @ scores / rows
    total = by_column @ centred**2
    between = 1 / np.maximum(sizes, 1) @ (counts @ centred) ** 2
    unexplained = (1 - between / np.maximum(total, 1e-300)) * ((rows - 1) / max(rows - cells, 1))
    return np.where((total > 1e-9) & (rows > cells), 1 - unexplained, 0)


def _has_enough_rows(sizes: Floats) -> bool:
    cells = np.count_nonzero(sizes)
    return bool(cells > 1 and sizes.sum() >= max(2 * cells, FEWEST_TO_ESTIMATE))


def _crosstab(cells: Ints, categories: Ints, width: int = 0) -> Floats:
    width = width or int(categories.max()) + 1
    return cross_table(cells, categories, width) * 1.0


def _medians(values: Floats, cells: Ints) -> Floats:
    """For each row, the median of its cell, which no slip moves."""
    sizes = np.bincount(cells)
    middles = np.cumsum(sizes) - (sizes + 1) // 2
    return np.asarray(values[np.lexsort((values, cells))][middles[cells]])
