"""A predictor's rows sorted into at most 64 cells: one for each value, or narrow ranges of a number with many."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from pybridge.arrays import Array, Floats, Ints
from pybridge.numerics.kernels import CELLS, locate, look_up

#: One cell is kept for gaps.
MOST_VALUES = CELLS - 1
#: The shares of rows at which ranges end. They are an eighth apart in normal scores, so that the tails are finely cut
#: and the cells keep 99.9% of a normal variable's variance.
_CUTS = np.array([NormalDist().cdf((step + 0.5) / 8) for step in range(-28, 28)])


@dataclass(frozen=True, eq=False)
class BinnedPredictor:
    """One predictor's rows, sorted into cells."""

    #: Each row's cell. Cells ascend with the values, and the one after the last holds the gaps.
    codes: Array
    #: How many cells hold values. Some of them may be empty.
    size: int
    #: Each of the 64 cells' number of rows, and the sum of its values.
    counts: Floats
    sums: Floats
    #: Whether each cell holds a single value.
    exact: bool

    @property
    def width(self) -> int:
        """The cells in use, with the one for gaps."""
        return self.size + bool(self.counts[self.size])


def cells_of_levels(values: Floats, levels: Floats, slots: Ints | None = None) -> BinnedPredictor:
    """Give each of at most 63 ascending levels its own cell. With `slots`, row i holds `values[slots[i]]`."""
    cells = _cells(values, levels[1:], exact=True)
    if slots is None:
        return cells
    codes = np.empty(len(slots), dtype=np.uint8)
    counts = look_up(cells.codes, slots, codes)
    return BinnedPredictor(codes, cells.size, counts, counts * cells.sums / np.maximum(cells.counts, 1), exact=True)


def cells_of_number(values: Floats, levels: Floats | None = None) -> BinnedPredictor:
    """Sort a number's rows into cells. `levels`, the ascending distinct values if they are known, save a sort."""
    if levels is not None and len(levels) <= MOST_VALUES:
        return cells_of_levels(values, levels[np.isfinite(levels)])
    has_no_ties = levels is not None and len(levels) == len(values)
    ordered = np.asarray(levels) if has_no_ties else np.sort(values)
    ordered = ordered[ordered.searchsorted(-np.inf, side="right") : ordered.searchsorted(np.inf)]
    is_new = ordered[1:] != ordered[:-1]
    exact = bool(np.count_nonzero(is_new) < MOST_VALUES)
    return _cells(values, ordered[1:][is_new] if exact else _edges(ordered), exact)


def _cells(values: Floats, edges: Floats, exact: bool) -> BinnedPredictor:
    codes = np.empty(len(values), dtype=np.uint8)
    counts = np.zeros(CELLS)
    sums = np.zeros(CELLS)
    # Read-only and writable arrays would each be compiled for.
    locate(_read_only(values), _read_only(edges), codes, counts, sums)
    return BinnedPredictor(codes, len(edges) + 1, counts, sums, exact)


def _read_only(values: Floats) -> Floats:
    view = np.ascontiguousarray(values, dtype=float).view()
    view.flags.writeable = False
    return view


def _edges(ordered: Floats) -> Floats:
    """The lowest value of each range but the first, for ascending finite values.

    Equal values go where their middle rank falls, so that a reversed scale gets the same cells.
    """
    cuts = _CUTS * len(ordered)
    at_cuts = ordered[cuts.astype(int)]
    low = ordered.searchsorted(at_cuts)
    high = ordered.searchsorted(at_cuts, side="right")
    starts = np.where(low + high > 2 * cuts, low, high)  # these never descend
    return np.asarray(ordered[starts[(starts > np.concatenate([[0], starts[:-1]])) & (starts < len(ordered))]])
