"""The numbers of large SPSS and Stata files through polars-readstat, which is many times faster than pyreadstat.

It turns dates and text into values by rules of its own, so those columns are left to pyreadstat. So is any file
that it cannot read, since it rejects some that are valid.
"""

import io
import string
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from polars_readstat import scan_readstat

from pybridge.archive.file_layouts import spss_without_user_missing
from pybridge.archive.origin import DiskFile, Origin
from pybridge.archive.source import Batch, UnreadableError
from pybridge.arrays import Array
from pybridge.cells import Cells
from pybridge.errors import InputError

_BYTES_PER_PASS = 400_000_000
_CELLS_PER_CHUNK = 5_000_000
_MARKS_PER_PASS = 20_000_000
_ROWS_TO_JUDGE_WIDTH = 500
_LETTERS = [f".{letter}" for letter in string.ascii_lowercase]
_EMPTY_BYTE = -128
_NUMBER_OF_BYTE = np.array([*range(128), np.nan, *range(-127, 0)])


class LargeFile:
    """The numeric columns of one large file."""

    def __init__(self, origin: Origin, rows: int, columns: int, user_missing: set[str]) -> None:
        """The columns in `user_missing` have codes that SPSS declares missing."""
        self._origin = origin
        self._rows = rows
        self._user_missing = user_missing
        self._columns = columns
        with self._giving_up_on_errors():
            # Starting a scan reads all the metadata, so that of a file on disk is kept.
            self._kept_scan = self._new_scan(batch_size=self._chunk_rows) if isinstance(origin, DiskFile) else None
            schema = self._scan().collect_schema()
        self.numeric = {name for name, dtype in schema.items() if dtype.is_numeric()}

    def numbers(self, names: Sequence[str]) -> Iterator[Batch]:
        """Read the columns as they are stored, declared missing codes included, in as few passes as memory allows."""
        for batch in self._batches(names):
            buffers = {name: _Buffer(self._rows) for name in batch}
            with self._giving_up_on_errors():
                self._fill(buffers)
            yield [(name, buffers.pop(name).cells()) for name in batch]

    def _fill(self, buffers: dict[str, "_Buffer"]) -> None:
        keep_declared = not self._user_missing.isdisjoint(buffers)
        wanted = self._scan(keep_declared).select(list(buffers))
        start = 0
        for chunk in wanted.collect_batches(chunk_size=self._chunk_rows, lazy=True):
            if start + len(chunk) > self._rows:
                raise UnreadableError
            for series in chunk:
                buffers[series.name].put(start, series)
            start += len(chunk)
        if start < self._rows:
            raise UnreadableError

    def marks(self, names: Sequence[str]) -> Iterator[tuple[str, Cells]]:
        """Read Stata's .a to .z, for the columns that have any."""
        _check_that_marks_are_given()
        table = np.array([*_LETTERS, None], dtype=object)
        step = max(1, _MARKS_PER_PASS // self._rows)
        for start in range(0, len(names), step):
            batch = list(names[start : start + step])
            with self._giving_up_on_errors():
                found = _marks(self._new_scan, batch)
            for series in found:
                if (column := series.to_numpy()).min() < len(_LETTERS):
                    yield series.name, Cells.indexed(table, column)

    @property
    def _chunk_rows(self) -> int:
        """The number of rows that are read at a time.

        Each chunk has a cost for each column, so a very wide file's are larger.
        """
        return max(_CELLS_PER_CHUNK // self._columns, min(8_000, 4 * _CELLS_PER_CHUNK // self._columns), 1_000)

    def _batches(self, names: Sequence[str]) -> Iterator[list[str]]:
        """Group as many columns as fit in memory together, since each pass over the file costs about the same."""
        if 8 * len(names) * self._rows <= _BYTES_PER_PASS:
            yield list(names)
            return
        with self._giving_up_on_errors():
            first_rows = self._scan().select(names).head(_ROWS_TO_JUDGE_WIDTH).collect()
        batch: list[str] = []
        size = 0
        for name in names:
            batch.append(name)
            size += self._rows * (8 if _in_bytes(first_rows[name]) is None else 1)
            if size > _BYTES_PER_PASS or name == names[-1]:
                yield batch
                batch, size = [], 0

    def _scan(self, keep_declared: bool = False) -> pl.LazyFrame:
        if self._kept_scan is None or keep_declared:
            return self._new_scan(keep_declared, batch_size=self._chunk_rows)
        with self._origin.open():  # which checks that the file is unchanged
            return self._kept_scan

    def _new_scan(self, keep_declared: bool = False, **options: Any) -> pl.LazyFrame:
        options["preserve_order"] = True
        with self._origin.open() as stream:  # which also checks that a file on disk is unchanged
            # The reader blanks declared codes. It can report them as text instead, but that takes four times as long.
            if keep_declared:
                return scan_readstat(self._origin.name, data=spss_without_user_missing(stream), **options)
            if isinstance(self._origin, DiskFile):
                return scan_readstat(self._origin.path, **options)
            return scan_readstat(self._origin.name, data=stream.read(), **options)

    @contextmanager
    def _giving_up_on_errors(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, RuntimeError):
            raise UnreadableError from None


def _marks(scan: Callable[..., pl.LazyFrame], names: list[str]) -> pl.DataFrame:
    """Each cell's place among the letters, and one more than the last where it has no mark."""
    # The reader names its pairs of a number and a mark with a suffix, and no Stata name has a space.
    as_pairs = {"columns": names, "mode": "struct", "use_value_labels": False, "suffix": " mark"}
    letters = (pl.col(name).struct[1].cast(pl.Enum(_LETTERS), strict=False).alias(name) for name in names)
    places = [letter.to_physical().fill_null(len(_LETTERS)) for letter in letters]
    return scan(informative_nulls=as_pairs).select(places).collect()


@cache
def _check_that_marks_are_given() -> None:
    """Refuse a version of the reader that reports marks in another way, since it would blank them with no error."""
    file = io.BytesIO()
    pd.DataFrame({"x": np.array([1, 2, 3], dtype=np.int8)}).to_stata(file, version=118, write_index=False)
    marked = file.getvalue().replace(b"<data>\1\2\3", b"<data>\1\x66\x7f")  # 1, .a and .z
    if _marks(partial(scan_readstat, "marks.dta", data=marked), ["x"])["x"].to_list() != [len(_LETTERS), 0, 25]:
        raise InputError(
            f"polars-readstat {version('polars-readstat')} does not report Stata's missing values .a to .z. "
            "Install pybridge again, which brings a version that does."
        )


class _Buffer:
    """A column that is filled a chunk at a time, with one byte a cell for as long as its numbers allow it."""

    def __init__(self, rows: int) -> None:
        self._numbers: Array = np.zeros(rows, dtype=np.int8)

    def put(self, start: int, chunk: pl.Series) -> None:
        numbers = _in_bytes(chunk) if self._numbers.dtype == np.int8 else None
        if numbers is None:
            numbers = chunk.to_numpy()
            if self._numbers.dtype == np.int8:
                so_far = _NUMBER_OF_BYTE[self._numbers[:start].view(np.uint8)]
                self._numbers = np.empty(len(self._numbers))
                self._numbers[:start] = so_far
        self._numbers[start : start + len(numbers)] = numbers

    def cells(self) -> Cells:
        if self._numbers.dtype == np.int8:
            return Cells.indexed(_NUMBER_OF_BYTE, self._numbers.view(np.uint8))
        return Cells.of(self._numbers)


def _in_bytes(chunk: pl.Series) -> Array | None:
    """The numbers as bytes, if all are whole and lie from -127 to 127."""
    numbers = chunk.to_numpy()
    if chunk.has_nulls():
        numbers = np.fmax(numbers, _EMPTY_BYTE)  # fmax replaces NaN
    with np.errstate(invalid="ignore"):
        small = numbers.astype(np.int8, copy=False)
    is_exact = (small == numbers).all() and np.count_nonzero(small == _EMPTY_BYTE) == chunk.null_count()
    return small if is_exact else None
