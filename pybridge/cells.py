"""A column's cells, held in one or two bytes each wherever few values repeat."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Ints, Mask

_MOST_SLOTS = 2**16
#: Counting up to this many slots one by one is faster than `bincount`, given a thousand rows for each.
_FEW_SLOTS = 16
_LARGEST_PACKED_NUMBER = 2**30


@dataclass(frozen=True, eq=False)
class Cells:
    """Row i holds `table[slots[i]]`, so whatever is done to each cell need only be done to the table."""

    #: (slots,) float64 with NaN, text (object) with None, or datetime64 with NaT. A slot that no row uses is blank.
    table: Array
    #: (rows,) None where values hardly repeat: the table then has one entry for each row.
    slots: Ints | None
    #: (slots,) The number of rows in each slot.
    counts: Ints

    @classmethod
    def of(cls, cells: Array) -> Cells:
        """Pack numbers of any type, text with None, or dates."""
        if cells.dtype == object:
            positions, texts = pd.factorize(cells)
            return cls.indexed(np.append(texts, [None]), np.where(positions < 0, len(texts), positions))
        if cells.dtype.kind != "M":
            if (packed := _packed_whole_numbers(cells)) is not None:
                return packed
            cells = cells.astype(float, copy=False)
        return cls(cells, None, np.broadcast_to(1, len(cells)))

    @classmethod
    def indexed(cls, table: Array, slots: Ints) -> Cells:
        """Hold cells that are given as positions in a table of values, in the narrowest type that fits."""
        narrow_slots = slots.astype(np.min_scalar_type(max(len(table) - 1, 0)), copy=False)
        if len(table) <= min(_FEW_SLOTS, len(slots) // 1000):
            counts = np.array([np.count_nonzero(narrow_slots == slot) for slot in range(len(table))], dtype=np.intp)
        else:
            counts = np.bincount(slots, minlength=len(table))
        return cls(np.where(counts > 0, table, blank(table, 1)), narrow_slots, counts)

    def __len__(self) -> int:
        return len(self.table if self.slots is None else self.slots)

    def array(self) -> Array:
        """Write the cells out, one for each row."""
        return self.by_row(self.table)

    def by_row(self, by_slot: Array) -> Array:
        """Spread an array with one entry for each slot over the rows."""
        return by_slot if self.slots is None else by_slot.take(self.slots)

    def with_table(self, table: Array) -> Cells:
        """The same rows, with another value in each slot."""
        return Cells(table, self.slots, self.counts)

    def take(self, rows: Array | slice | list[int]) -> Cells:
        return Cells.of(self.table[rows]) if self.slots is None else Cells.indexed(self.table, self.slots[rows])

    def filled(self) -> Mask:
        """(slots,) Whether each slot holds a value."""
        return np.asarray(pd.notna(self.table) if self.table.dtype == object else ~np.isnan(self.table))

    def tally(self) -> pd.Series:
        """Count the rows of each value, in no particular order and without the empty cells."""
        return pd.Series(self.counts).groupby(pd.Index(self.table, dtype=self.table.dtype), sort=False).sum()


def blank(like: Array, shape: int | tuple[int, ...]) -> Array:
    """An array of `like`'s type with every cell missing."""
    return np.full(shape, {"f": np.nan, "M": "NaT"}.get(like.dtype.kind), dtype=like.dtype)


def _packed_whole_numbers(cells: Array) -> Cells | None:
    """Pack whole numbers, with a slot for each from the lowest to the highest and a last one for empty cells.

    Gives None if there are fractions, or if the numbers lie too far apart.
    """
    first_values = set(cells[:16].tolist())
    if not first_values or any(value % 1 > 0 for value in first_values):  # most measurements show a fraction at once
        return None
    cells = np.ascontiguousarray(cells)
    if first_values <= {0, 1}:
        is_one = cells == 1
        ones = np.count_nonzero(is_one)
        if 0 < ones < len(cells) and ones == np.count_nonzero(cells != 0):  # an indicator, the commonest column of all
            return Cells(np.array([0.0, 1.0]), is_one.view(np.uint8), np.array([len(cells) - ones, ones]))
    lowest = float(np.fmin.reduce(cells))
    highest = float(np.fmax.reduce(cells))
    if np.isnan(lowest):
        return Cells.indexed(np.array([np.nan]), np.zeros(len(cells), np.uint8))
    if max(-lowest, highest) > _LARGEST_PACKED_NUMBER or highest - lowest + 2 > min(_MOST_SLOTS, len(cells)):
        return None
    empty_slot = int(highest) - int(lowest) + 1
    if cells.dtype.kind == "f":
        cells = np.fmin(cells, np.float64(int(highest) + 1))  # fmin replaces NaN
    whole = cells.astype(np.int32)
    if cells.dtype.kind == "f" and not (whole == cells).all():
        return None
    whole -= int(lowest)
    return Cells.indexed(np.append(lowest + np.arange(empty_slot), np.nan), whole)
