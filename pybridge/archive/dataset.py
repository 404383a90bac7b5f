"""A table whose metadata is at hand and whose columns are read when first asked for."""

from __future__ import annotations

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive.column import Column, Variable, show, wildcard
from pybridge.archive.decisions import decide
from pybridge.archive.origin import Origin, sha256
from pybridge.archive.source import MAX_LOADED_CELLS, Source
from pybridge.declarations.reading import Reading
from pybridge.errors import InputError, listing, nearest

_CELLS_PER_BATCH = 20_000_000


class Dataset:
    def __init__(self, name: str, source: Source, reading: Reading | None = None, files: Sequence[Origin] = ()) -> None:
        self.name, self.source, self.reading, self.files = name, source, reading or Reading(), tuple(files)
        self.names, self.rows = source.names, source.rows
        #: Where the data was opened from, if from disk.
        self.path: str | None = None
        self._exact = set(self.names)
        self._loaded: dict[str, Column] = {}
        self._kinds = {self.find(name): kind for name, kind in self.reading.kinds.items() if name in self}
        self._missing = {self.find(name): codes for name, codes in self.reading.missing.items() if name in self}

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

    def find(self, name: str) -> str:
        """The file's own spelling of a column name."""
        if name not in self:
            raise InputError(f"{self.name} has no column '{name}'. {nearest(name, self.names)}")
        return name if name in self._exact else self._by_lower_case[name.casefold()][0]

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
        self._loaded |= self._read([name for name in dict.fromkeys(names) if name not in self._loaded])
        return [self._loaded[name] for name in names]

    def _read(self, names: list[str]) -> dict[str, Column]:
        source, columns = self.source, {}
        for name, raw in zip(names, source.cells(names), strict=True):
            missing = self._missing.get(name, [] if source.blanked else None)
            columns[name] = decide(source.variable(name), raw, source.house_codes, self._kinds.get(name), missing)
        return columns

    def to_frame(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """The given columns (names or patterns), with their original codes and NaN where missing."""
        loaded = self.load(self.names if columns is None else self.select(columns))
        return pd.DataFrame({column.name: column.values for column in loaded})

    @property
    def frame(self) -> pd.DataFrame:
        return self.to_frame()

    @property
    def codebook(self) -> pd.DataFrame:
        """Names, labels and value labels. Reads no values."""
        return self._codebook.copy()

    @cached_property
    def _codebook(self) -> pd.DataFrame:
        spelled: dict[tuple[Any, ...], str] = {}  # thousands of columns share a few label sets

        def row(variable: Variable) -> tuple[str, str, str]:
            pairs = tuple(variable.value_labels.items())
            if pairs not in spelled:
                spelled[pairs] = "; ".join(f"{show(code)} = {variable.label_of(code)}" for code, _ in pairs)
            return variable.name, variable.label, spelled[pairs]

        rows = [row(self.source.variable(name)) for name in self.names]
        return pd.DataFrame(rows, columns=["name", "label", "value_labels"])

    def search(self, words: str) -> pd.DataFrame:
        """The codebook's rows that hold every word in the name, the label or a value label."""
        book = self._codebook
        text = (book["name"] + " " + book["label"] + " " + book["value_labels"]).str.lower()
        hits = np.ones(len(book), dtype=bool)
        for word in words.lower().split():
            hits &= text.str.contains(word, regex=False).to_numpy(dtype=bool)
        return book[hits]

    def missing_reasons(self, name: str) -> pd.Series:
        """For each row, why the cell is missing; NaN where it is not."""
        column = self.column(name)
        reasons = pd.Series(column.raw).map(dict(column.missing)).astype(object)
        for row, mark in self.source.marks([column.name]).get(column.name, {}).items():
            reasons.iloc[row] = column.variable.label_of(mark)
        return reasons.where(column.present | reasons.notna(), "empty").rename(column.name)

    def describe(self, columns: Iterable[str] | None = None) -> pd.DataFrame:
        """What was decided for each column: its kind, and which codes count as missing and why."""
        names = self.names if columns is None else self.select(columns)
        step = max(1, _CELLS_PER_BATCH // max(self.rows, 1))
        rows = []
        for start in range(0, len(names), step):
            batch = names[start : start + step]
            loaded = self._loaded | self._read([name for name in batch if name not in self._loaded])
            marks = self.source.marks([name for name in batch if not loaded[name].present.all()])
            rows += [_summary(loaded[name], Counter(marks.get(name, {}).values())) for name in batch]
        return pd.DataFrame(rows)

    def fingerprint(self) -> dict[str, str]:
        """File name -> SHA-256; for data in memory, one hash of the columns used so far."""
        if self.files:
            return {file.name: sha256(file) for file in self.files}
        digest = hashlib.sha256()
        for name in sorted(self._loaded):
            digest.update(name.encode() + pd.util.hash_array(self._loaded[name].values).tobytes())
        return {self.name: digest.hexdigest()}


def _summary(column: Column, marks: Counter[str]) -> dict[str, Any]:
    valid = int(column.present.sum())
    counts = Counter(column.raw[~column.present].tolist() if column.missing else ())
    reasons = [f"{show(code)} {reason} ({counts[code]})" for code, reason in column.missing.items()]
    reasons += [
        f"{show(mark)} {column.variable.value_labels.get(mark, '')}".strip() + f" ({count})"
        for mark, count in sorted(marks.items(), key=str)
    ]
    notes = []
    if column.kind == "categorical":
        codes = column.levels.tolist()
        labels = Counter(map(column.variable.label_of, codes))
        if shared := [show(code) for code in codes if labels[column.variable.label_of(code)] > 1]:
            notes.append(f"codes {listing(shared)} share a label and are kept apart")
    if column.is_number and valid and column.levels[0] < 0 and len(column.levels) <= 25:
        notes.append("negative values are answers")
    return {
        "name": column.name,
        "label": column.variable.label,
        "kind": column.kind,
        "valid": valid,
        "missing": len(column.values) - valid,
        "distinct": len(column.levels),
        "mean": column.values[column.present].mean()
        if column.kind == "numeric" and column.is_number and valid
        else np.nan,
        "missing_codes": "; ".join(reasons),
        "note": "; ".join(notes),
    }
