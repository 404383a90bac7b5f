"""Several files as one table, row below row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive.dataset import Dataset
from pybridge.archive.source import Source
from pybridge.arrays import Array
from pybridge.cells import Cells
from pybridge.columns import Column, ReadingGuess, Variable, blank, one_type
from pybridge.declarations.reading import Reading
from pybridge.errors import InputError

FILE_COLUMN = "source_file"
_RECODED = ReadingGuess(
    "Codes are changed to those of the first file", "the files give the same labels different codes"
)


class Stack(Source):
    """Several files, one below the other. Each decides its own missing codes, since a code's meaning may differ."""

    blanked = True

    def __init__(self, parts: list[Dataset]) -> None:
        self._parts = parts
        spelled: dict[str, str] = {}
        for name in (*(name for part in parts for name in part.names), FILE_COLUMN):
            spelled.setdefault(name.casefold(), name)
        self.names = list(spelled.values())
        self.rows = sum(part.rows for part in parts)
        self.title = parts[0].source.title
        self.remarks = list(dict.fromkeys(remark for part in parts for remark in part.remarks))
        self.shared_names = {name: apart for part in parts for name, apart in part.source.shared_names.items()}
        self._decisions: dict[str, tuple[ReadingGuess, ...]] = {}
        self._doubts: dict[str, InputError] = {}

    def under(self, reading: Reading) -> Source:
        return Stack([part.reread(reading) for part in self._parts])

    def variable(self, name: str) -> Variable:
        found = [part.variable(name) for part in self._parts if name in part]
        if not found:
            return Variable(name, "File that the row came from", kind="categorical")
        labels: dict[Any, str] = {}
        for variable in found:
            labels = labels | {code: label for code, label in variable.value_labels.items() if code not in labels}
        return replace(found[0], name=name, value_labels=labels, declared_missing=(), clock=None)

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        streams = {part: part.scan([name for name in names if name in part]) for part in self._parts}
        for name in names:
            columns = {part: next(streams[part]) for part in self._parts if name in part}
            if not columns:
                yield np.concatenate([np.full(part.rows, part.name, dtype=object) for part in self._parts])
                continue
            self._decisions[name] = tuple(decision for column in columns.values() for decision in column.decisions)
            if doubts := [column.doubt for column in columns.values() if column.doubt]:
                self._doubts[name] = doubts[0]
            # A file in which the column is empty says nothing about its type.
            filled = {part: column for part, column in columns.items() if column.valid} or columns
            pieces = dict(zip(filled, one_type(self._in_common_codes(name, filled)), strict=True))
            example = next(iter(pieces.values()))
            yield np.concatenate([pieces.get(part, blank(example, part.rows)) for part in self._parts])

    def _in_common_codes(self, name: str, columns: dict[Dataset, Column]) -> list[Array]:
        """Give each file's values in the first file's codes.

        Where a label has moved to another code, its values follow it.
        """
        common = self.variable(name)
        labels = common.labels_of(common.value_labels)
        code_of = {label.casefold(): code for label, code in zip(labels, common.value_labels, strict=True)}
        values = []
        for part, column in columns.items():
            held = column.levels.tolist()
            labelled = [code for code in column.variable.value_labels if code not in column.missing]
            own_labels = zip(labelled, column.variable.labels_of(labelled), strict=True)
            new_codes = {code: code_of[label.casefold()] for code, label in own_labels if label.casefold() in code_of}
            if all(new_codes.get(code, code) == code for code in held):
                values.append(column.values)
            elif all(code in new_codes and type(new_codes[code]) is not str for code in held) and column.is_number:
                table = np.array([new_codes.get(code, np.nan) for code in column.cells.table.tolist()], dtype=float)
                values.append(column.cells.by_row(table))
                self._decisions[name] += (_RECODED,)
            else:
                values.append(column.values)
                self._doubts[name] = InputError(
                    f"The labels of {name} belong to other codes in {part.name} than in the files before it. "
                    "Code it the same way in all."
                )
        return values

    def annotated(self, column: Column) -> Column:
        column = replace(
            column, decisions=tuple(dict.fromkeys(self._decisions.get(column.name, ()) + column.decisions))
        )
        if doubt := self._doubts.get(column.name):
            left_out = ReadingGuess("Values are not used", "the files do not agree on how to read them")
            return replace(column, doubt=doubt, kind="text", decisions=(*column.decisions, left_out))
        return column

    def marks(self, names: Sequence[str]) -> Iterator[tuple[str, Cells]]:
        """Each file's missing codes, which are blank here, and its own marks."""
        held = {part: part.load(name for name in names if name in part) for part in self._parts}
        marks = {part: part.marks(columns) for part, columns in held.items()}
        for name in names:
            pieces = []
            for part in self._parts:
                piece = np.full(part.rows, None, dtype=object)
                if name in part:
                    column = part.column(name)
                    codes = [code if code in column.missing else None for code in column.stored.table.tolist()]
                    piece = column.stored.by_row(np.array(codes, dtype=object))
                    if column.name in marks[part]:
                        piece = np.where(pd.isna(piece), marks[part][column.name].array(), piece)
                pieces.append(piece)
            yield name, Cells.of(np.concatenate(pieces))
