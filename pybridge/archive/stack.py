"""Several files as one table, row below row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pybridge.archive.column import Variable, blank, one_type
from pybridge.archive.dataset import Dataset
from pybridge.archive.source import Source
from pybridge.arrays import Array

FILE_COLUMN = "source_file"


class Stack(Source):
    """Each file decides its own missing codes, since the same code may differ in meaning between files."""

    blanked = True

    def __init__(self, parts: list[Dataset]) -> None:
        self._parts = parts
        spelled: dict[str, str] = {}
        for name in (*(name for part in parts for name in part.names), FILE_COLUMN):
            spelled.setdefault(name.casefold(), name)
        self.names = list(spelled.values())
        self.rows = sum(part.rows for part in parts)
        self.title = parts[0].source.title

    def variable(self, name: str) -> Variable:
        found = [part.variable(name) for part in self._parts if name in part]
        if not found:
            return Variable(name, "File that the row came from", kind="categorical")
        labels = {code: label for variable in found for code, label in variable.value_labels.items()}
        return replace(found[0], name=name, value_labels=labels, declared_missing=(), clock=None)

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        for part in self._parts:
            part.load(name for name in names if name in part)
        for name in names:
            holders = [part for part in self._parts if name in part]
            if not holders:
                yield np.concatenate([np.full(part.rows, part.name, dtype=object) for part in self._parts])
                continue
            pieces = dict(zip(holders, one_type([part.column(name).values for part in holders]), strict=True))
            yield np.concatenate([pieces.get(part, blank(pieces[holders[0]], part.rows)) for part in self._parts])

    def marks(self, names: Sequence[str]) -> dict[str, dict[int, Any]]:
        found: dict[str, dict[int, Any]] = {}
        offset = 0
        for part in self._parts:
            spelled = {part.find(name): name for name in names if name in part}
            marks = part.source.marks(list(spelled))
            for column in part.load(spelled):
                coded = {int(row): column.raw[row] for row in np.flatnonzero(~column.present)}
                coded = {row: code for row, code in coded.items() if code in column.missing}
                rows = coded | marks.get(column.name, {})
                found.setdefault(spelled[column.name], {}).update({offset + row: mark for row, mark in rows.items()})
            offset += part.rows
        return found
