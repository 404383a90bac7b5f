"""The numbers of large SPSS and Stata files through polars-readstat, which is many times faster than pyreadstat.

It turns dates and text into values by rules of its own, so those columns are left to pyreadstat.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import polars as pl
from polars_readstat import scan_readstat

from pybridge.archive.origin import DiskFile, Origin
from pybridge.archive.source import incomplete
from pybridge.arrays import Array
from pybridge.cells import Cells

_BYTES_PER_PASS = 400_000_000
_CELLS_PER_CHUNK = 5_000_000
_ROWS_TO_JUDGE_WIDTH = 500
_EMPTY_BYTE = -128
_NUMBER_OF_BYTE = np.array([*range(128), np.nan, *range(-127, 0)])


class LargeFile:
    def __init__(self, origin: Origin, rows: int) -> None:
        self._origin = origin
        self._rows = rows
        with self._refusing_damage():
            schema = self._scan().collect_schema()
        self._columns = len(schema)
        self.numeric = {name for name, dtype in schema.items() if dtype.is_numeric()}

    def numbers(self, names: Sequence[str], user_missing: set[str]) -> Iterator[Cells]:
        """The columns in `user_missing` have codes that SPSS declares missing, which are wanted as they are stored."""
        for batch in self._batches(names):
            coded = [name for name in batch if name in user_missing]
            as_stored = [pl.coalesce(_value(name), _code(name).cast(pl.Float64)).alias(name) for name in coded]
            buffers = {name: _Buffer(self._rows) for name in batch}
            start = 0
            with self._refusing_damage():
                wanted = self._scan(coded).select(batch)
                for chunk in wanted.collect_batches(chunk_size=self._chunk_rows, lazy=True):
                    if start + len(chunk) > self._rows:
                        raise incomplete(self._origin.name)
                    for series in chunk.with_columns(as_stored):
                        buffers[series.name].put(start, series.to_numpy())
                    start += len(chunk)
            if start < self._rows:
                raise incomplete(self._origin.name)
            yield from (buffers.pop(name).cells() for name in batch)

    def marks(self, names: Sequence[str]) -> Iterator[tuple[str, Cells]]:
        """Stata's .a to .z."""
        if not names:
            return
        letters = [f".{chr(letter)}" for letter in range(ord("a"), ord("z") + 1)]
        table = np.array([*letters, None], dtype=object)
        slots = [
            _code(name).cast(pl.Enum(letters), strict=False).to_physical().fill_null(len(letters)).alias(name)
            for name in names
        ]
        with self._refusing_damage():
            wanted = self._scan(names).select(names)
            chunks = wanted.collect_batches(chunk_size=self._chunk_rows, lazy=True)
            found = pl.concat(chunk.select(slots) for chunk in chunks)
        for name in names:
            column = found[name].to_numpy()
            if column.min() < len(letters):
                yield name, Cells.indexed(table, column)

    @property
    def _chunk_rows(self) -> int:
        return max(1_000, _CELLS_PER_CHUNK // self._columns)

    def _batches(self, names: Sequence[str]) -> Iterator[list[str]]:
        """As many columns as fit in memory together, since each pass over the file costs about the same."""
        if not names:
            return
        with self._refusing_damage():
            first_rows = self._scan().select(names).head(_ROWS_TO_JUDGE_WIDTH).collect()
        batch: list[str] = []
        size = 0
        for name in names:
            batch.append(name)
            size += self._rows * (8 if _in_bytes(first_rows[name].to_numpy()) is None else 1)
            if size > _BYTES_PER_PASS or name == names[-1]:
                yield batch
                batch, size = [], 0

    def _scan(self, with_codes: Sequence[str] = ()) -> pl.LazyFrame:
        """A column in `with_codes` comes as a pair: its `_value`, and the `_code` that stands where it has none."""
        options: dict[str, Any] = {"preserve_order": True}
        if with_codes:
            options["informative_nulls"] = {"columns": list(with_codes), "mode": "struct", "use_value_labels": False}
        with self._origin.open() as stream:  # which also checks that a file on disk is unchanged
            if isinstance(self._origin, DiskFile):
                return scan_readstat(self._origin.path, **options)
            return scan_readstat(self._origin.name, data=stream.read(), **options)

    @contextmanager
    def _refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, RuntimeError):
            raise incomplete(self._origin.name) from None


def _value(name: str) -> pl.Expr:
    return pl.col(name).struct[0]


def _code(name: str) -> pl.Expr:
    return pl.col(name).struct[1]


class _Buffer:
    """A column that is filled a chunk at a time, with one byte a cell for as long as its numbers allow it."""

    def __init__(self, rows: int) -> None:
        self._numbers = np.zeros(rows, dtype=np.int8)

    def put(self, start: int, numbers: Array) -> None:
        if self._numbers.dtype == np.int8:
            if (small := _in_bytes(numbers)) is None:
                self._numbers = _NUMBER_OF_BYTE[self._numbers.view(np.uint8)]
            else:
                numbers = small
        self._numbers[start : start + len(numbers)] = numbers

    def cells(self) -> Cells:
        if self._numbers.dtype == np.int8:
            return Cells.indexed(_NUMBER_OF_BYTE, self._numbers.view(np.uint8))
        return Cells.of(self._numbers)


def _in_bytes(numbers: Array) -> Array | None:
    """The numbers as bytes, if all are whole and lie from -127 to 127."""
    if np.fmin.reduce(numbers, initial=0) <= _EMPTY_BYTE or np.fmax.reduce(numbers, initial=0) >= -_EMPTY_BYTE:
        return None
    if numbers.dtype.kind != "f":
        return numbers.astype(np.int8, copy=False)
    filled = np.fmax(numbers, _EMPTY_BYTE)  # fmax replaces NaN
    small = filled.astype(np.int8)
    return small if (small == filled).all() else None
