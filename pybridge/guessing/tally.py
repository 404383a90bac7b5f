"""A column's distinct values with their numbers of rows, so that a few miscoded cells decide nothing."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pybridge.arrays import Array, Ints, Mask
from pybridge.cells import Cells
from pybridge.columns import Variable, distinct, positions_in
from pybridge.slips import RECODING_SLIPS

#: A heap has this many times the rows of any value near it.
_HEAP_RATIO = 5


@dataclass(frozen=True)
class Tally:
    """A frequency table, with the allowance for slips."""

    #: The distinct values, in order.
    values: Array
    #: (values,) The number of rows of each.
    counts: Ints
    #: The number of rows that may be slips. A value on no more rows than this is called stray.
    slips: int

    @classmethod
    def of(cls, cells: Cells, variable: Variable | None = None) -> Tally:
        filled = cells.filled()
        values = cells.table[filled]
        if cells.slots is None and values.dtype != object:
            values, counts = np.unique(values, return_counts=True)
        elif values.dtype == object:
            held, values = values, distinct(values, variable)
            counts = np.bincount(positions_in(values, held), cells.counts[filled], len(values)).astype(np.intp)
        else:
            order = values.argsort()
            values, counts = values[order], cells.counts[filled][order]
            if (values[1:] == values[:-1]).any():  # as where 1 and 1.0 were different texts
                values, starts = np.unique(values, return_index=True)
                counts = np.add.reduceat(counts, starts)
        return cls(values, counts, int(RECODING_SLIPS * counts.sum()))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def rows(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def _rows_up_to(self) -> Ints:
        return self.counts.cumsum()

    @property
    def is_common(self) -> Mask:
        """(values,) Whether each value is on more than stray rows."""
        return self.counts > self.slips

    def where(self, keep: Mask) -> Tally:
        return Tally(self.values[keep], self.counts[keep], self.slips)

    def without(self, values: list[float]) -> Tally:
        return self.where(~self.is_among(values)) if values else self

    def is_among(self, values: Iterable[Any]) -> Mask:
        """(values,) Whether each value is one of these."""
        if len(self) > 100 and self.values.dtype != object:
            return np.isin(self.values, [value for value in values if not isinstance(value, str)])
        return np.fromiter(map(set(values).__contains__, self.values.tolist()), bool, len(self))  # ten times as fast

    def rows_of(self, value: float) -> int:
        place = self.values.searchsorted(value)
        return int(self.counts[place]) if place < len(self) and self.values[place] == value else 0

    def after_lowest(self, rows: int) -> float:
        """The lowest value that is left when so many rows are set aside from below; infinite if none is."""
        place = self._rows_up_to.searchsorted(rows, side="right")
        return float(self.values[place]) if place < len(self) else np.inf

    @cached_property
    def bottom(self) -> float:
        """The lowest value, slips aside."""
        return self.after_lowest(self.slips)

    @cached_property
    def top(self) -> float:
        """The highest value, slips aside."""
        return self.after_lowest(self.rows - self.slips - 1) if self.rows > self.slips else -np.inf

    def is_heap(self, value: float, among: Tally) -> bool:
        """Whether a value has far more rows than any of the ten nearest `among` others on either side."""
        place = int(among.values.searchsorted(value))
        nearest = among.counts[max(place - 10, 0) : place + 10]
        return self.rows_of(value) >= _HEAP_RATIO * int(nearest.max(initial=1))

    def without_slips(self, labelled: Iterable[float]) -> Tally:
        """Drop the unlabelled numbers that lie beyond all but a few cells of the other unlabelled ones."""
        is_bare = ~self.is_among(labelled)
        if not self.slips or not is_bare.any():
            return self
        bare = self.where(is_bare)
        return self.where(~is_bare | ((bare.bottom <= self.values) & (self.values <= bare.top)))
