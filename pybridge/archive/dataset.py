"""A table whose metadata is at hand and whose columns are read when first asked for."""

from __future__ import annotations

import copy
import hashlib
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from pybridge.archive import codebook, summaries
from pybridge.archive.decoding import decode_column
from pybridge.archive.origin import Origin, sha256
from pybridge.archive.other_columns import conventions_of
from pybridge.archive.source import MAX_LOADED_CELLS, Source
from pybridge.cells import Cells
from pybridge.columns import Column, ReadingGuess, Variable, wildcard
from pybridge.declarations.reading import Reading
from pybridge.errors import InputError, listing, nearest

#: Of data no larger than this, every column that was read is kept.
_MOST_CELLS_KEPT = 20_000_000


class Dataset:
    """A data file, a folder of them, or a data frame. `read_archive` makes one."""

    def __init__(self, name: str, source: Source, reading: Reading | None = None, files: Sequence[Origin] = ()) -> None:
        self.name = name
        self.source = source
        self.reading = reading or Reading()
        self.files = tuple(files)
        self.names = source.names
        self.rows = source.rows
        #: Where the data was opened from, if from disk.
        self.path: str | None = None
        #: Sentences on what was guessed about the files as a whole.
        self.remarks = list(source.remarks)
        #: For each column that was asked for, the guesses that shaped it.
        self.decisions: dict[str, tuple[ReadingGuess, ...]] = {}
        #: What analyses have worked out about this data, so that the next starts at once.
        self.cache: dict[Hashable, Any] = {}
        self._exact = set(self.names)
        self._loaded: dict[str, Column] = {}
        self._kinds = {self.find(name): kind for name, kind in self.reading.kinds.items() if name in self}
        self._missing = {self.find(name): codes for name, codes in self.reading.missing.items() if name in self}
        self._conventions = conventions_of(source, self.reading)

    def __repr__(self) -> str:
        return f"<Dataset {self.name}: {self.rows:,} rows, {len(self.names):,} columns>"

    def __contains__(self, name: str) -> bool:
        return name in self._exact or len(self._by_lower_case.get(name.casefold(), ())) == 1

    @cached_property
    def _by_lower_case(self) -> dict[str, list[str]]:
        spellings: dict[str, list[str]] = {}
        for name in self.names:
            spellings.setdefault(name.casefold(), []).append(name)
        return spellings

    @property
    def simulated(self) -> bool:
        return self.source.title.lower().startswith("simulated")

    def afresh(self) -> Dataset:
        """Make a copy that shares the columns read so far, but whose notes speak only of the columns that it is asked
        for.
        """
        fresh = copy.copy(self)
        fresh.remarks = list(self.remarks)
        fresh.decisions = {}
        return fresh

    def reread(self, reading: Reading) -> Dataset:
        """Open the same data with further kinds and missing codes, or another way to read numbers and dates."""
        merged = self.reading.but(
            kinds=self.reading.kinds | reading.kinds,
            missing=self.reading.missing | reading.missing,
            decimal=reading.decimal or self.reading.decimal,
            day_first=self.reading.day_first if reading.day_first is None else reading.day_first,
        )
        dataset = Dataset(self.name, self.source.under(merged), merged, self.files)
        dataset.path = self.path
        dataset.remarks = list(self.remarks)
        return dataset

    def find(self, name: str) -> str:
        """The file's own spelling of a column name."""
        if name in self:
            return name if name in self._exact else self._by_lower_case[name.casefold()][0]
        if numbered := self.source.shared_names.get(name):
            raise InputError(f"More than one column of {self.name} is named {name}. Choose from {listing(numbered)}.")
        raise InputError(f"{self.name} has no column '{name}'. {nearest(name, self.names)}")

    def select(self, patterns: Iterable[str]) -> list[str]:
        """The columns that names or patterns with * and ? stand for."""
        found: list[str] = []
        for pattern in patterns:
            if pattern in self or not re.search(r"[*?]", pattern):
                found.append(self.find(pattern))
            elif matches := list(filter(wildcard(pattern).fullmatch, self.names)):
                found += matches
            else:
                raise InputError(f"No column of {self.name} matches '{pattern}'. {nearest(pattern, self.names)}")
        return list(dict.fromkeys(found))

    def labelled(self, pattern: str) -> list[str]:
        """The columns whose label matches a pattern with * and ?."""
        return [name for name in self.names if wildcard(pattern).fullmatch(self.variable(name).label)]

    def variable(self, name: str) -> Variable:
        return self.source.variable(self.find(name))

    def column(self, name: str) -> Column:
        return self.load([name])[0]

    def load(self, names: Iterable[str]) -> list[Column]:
        """Read the columns not yet read, in one pass, and keep them."""
        names = [self.find(name) for name in names]
        if len(names) * self.rows > MAX_LOADED_CELLS:
            raise InputError(
                f"{len(names):,} columns of {self.name} make over {MAX_LOADED_CELLS:,} cells, the most that are "
                "loaded at once. Name the columns you need."
            )
        unique = list(dict.fromkeys(names))
        self._loaded.update(zip(unique, self.scan(unique), strict=True))
        return [self._loaded[name] for name in names]

    def scan(self, names: Iterable[str]) -> Iterator[Column]:
        """Yield the columns one after another.

        Those of a large file are not kept, so that it need not fit in memory.
        """
        return map(self._noted, self._columns([self.find(name) for name in names]))

    def _noted(self, column: Column) -> Column:
        self.decisions[column.name] = column.decisions
        return column

    def _columns(self, names: list[str]) -> Iterator[Column]:
        known = [self._loaded.get(name) for name in names]
        stored = self.source.cells([name for name, column in zip(names, known, strict=True) if column is None])
        for name, column in zip(names, known, strict=True):
            if column is None:
                missing = self._missing.get(name, [] if self.source.blanked else None)
                variable = self.source.variable(name)
                column = decode_column(variable, next(stored), self._conventions, self._kinds.get(name), missing)
                column = self.source.annotated(column)
                if self.rows * len(self.names) <= _MOST_CELLS_KEPT:
                    self._loaded[name] = column
            yield column

    def to_frame(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """The given columns (names or patterns), with their original codes and NaN where missing."""
        loaded = self.load(self.names if columns is None else self.select(columns))
        return pd.DataFrame({column.name: column.values.copy() for column in loaded}, copy=False)

    @property
    def frame(self) -> pd.DataFrame:
        """All columns, with their original codes and NaN where missing."""
        return self.to_frame()

    @property
    def codebook(self) -> pd.DataFrame:
        """Names, labels and value labels. Reads no values."""
        return self._codebook.copy()

    @cached_property
    def _codebook(self) -> pd.DataFrame:
        return codebook.tabulate(map(self.source.variable, self.names))

    def search(self, words: str) -> pd.DataFrame:
        """The codebook's rows that fit every word, the most relevant first."""
        return codebook.search(self._codebook, words)

    def marks(self, columns: Sequence[Column]) -> dict[str, Cells]:
        """Give each column's marks, such as Stata's .a or the word "refused", which stand where it has no number."""
        with_gaps = [column.name for column in columns if column.stored.counts[pd.isna(column.stored.table)].any()]
        in_text = {column.name: column.marks for column in columns if column.marks is not None}
        return dict(self.source.marks(with_gaps)) | in_text

    def missing_reasons(self, name: str) -> pd.Series:
        """For each row, why the cell is missing; NaN where it is not."""
        column = self.column(name)
        return summaries.missing_reasons(column, self.marks([column]).get(column.name))

    def frequencies(self, name: str) -> pd.DataFrame:
        """Each code with its label, rows and percentages, the missing codes last. Rare unlabelled values are pooled."""
        column = self.column(name)
        return summaries.frequencies(column, self.marks([column]).get(column.name))

    def describe(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """What was decided for each column and why: its kind, and which codes count as missing.

        The table's `attrs["notes"]` sums this up in a few sentences.
        """
        names = self.names if columns is None else self.select(columns)
        rows = []
        decided = []
        for batch in summaries.batches(self._columns(names)):
            marks = self.marks(batch)
            rows += [summaries.summary(column, marks.get(column.name)) for column in batch]
            decided += [(column.name, column.decisions) for column in batch]
        table = pd.DataFrame(rows)
        table.attrs["notes"] = [*self.remarks, *summaries.notes(decided)]
        return table

    def notes(self, names: Iterable[str] | None = None) -> list[str]:
        """Sentences on the guesses that shaped these columns; by default, the columns asked for so far."""
        if names is None:
            return reading_notes([self])
        return [*self.remarks, *summaries.notes((column.name, column.decisions) for column in self.scan(names))]

    def fingerprint(self) -> dict[str, str]:
        """Give each file's SHA-256 by its name. For data in memory, give one hash of the columns used so far."""
        if self.files:
            return {file.name: sha256(file) for file in self.files}
        digest = hashlib.sha256()
        for column in self._columns(sorted(self.decisions)):
            digest.update(column.name.encode())
            digest.update(column.cells.by_row(pd.util.hash_array(column.cells.table)).tobytes())
        return {self.name: digest.hexdigest()}


def reading_notes(datasets: Sequence[Dataset], apart_from: Iterable[str] = ()) -> list[str]:
    """Sentences on what was guessed about the columns asked for so far, each guess once for all the files.

    `apart_from` are names or patterns of columns, such as ids, whose use does not depend on those guesses.
    """
    skipped = list(map(wildcard, apart_from))
    remarks = dict.fromkeys(remark for data in datasets for remark in data.remarks)
    decided = [
        (name, decisions)
        for data in datasets
        for name, decisions in list(data.decisions.items())
        if decisions and not any(pattern.fullmatch(name) for pattern in skipped)
    ]
    return [*remarks, *summaries.notes(decided, most_reasons=2)]
