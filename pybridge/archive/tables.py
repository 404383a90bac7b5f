"""A table of text, as CSV files and spreadsheets give it: each column gets a type."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive.column import Variable
from pybridge.archive.frames import unique_names
from pybridge.archive.kinds import MOST_TEXT_CATEGORIES, named_like_id
from pybridge.archive.numerals import Numerals, is_empty, is_mark, read_numerals
from pybridge.archive.source import Source, check_shape
from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.declarations.reading import Reading
from pybridge.errors import InputError, listing

_SPREADSHEET_CLOCK = ("1899-12-30", "D")
_NAMED_LIKE_DATE = re.compile(r"(?i:(?<![a-z])date(?![a-z])|datum)|[a-z]Date")
#: 1982 to 2064, clear of the day numbers that Stata gives to the same years.
_RECENT_SERIALS = (30_000, 60_000)
_ALL_SERIALS = (3_000, 100_000)
_MOST_STRAYS = 0.05
_OTHER_NUMERAL = re.compile(r"\(\d[\d.,]*\)|\d[\d.,]*-")  # negatives as accountants write them


@dataclass(frozen=True)
class Texts:
    """A column as its distinct texts and each row's position among them."""

    positions: Ints
    distinct: Array

    @cached_property
    def numerals(self) -> Numerals:
        return read_numerals(self.distinct)

    @property
    def decimal_marks(self) -> list[str]:
        """Those under which the most texts are numbers."""
        fitting = {mark: np.count_nonzero(~np.isnan(values)) for mark, values in self.numerals.under.items()}
        return [mark for mark, count in fitting.items() if count == max(fitting.values())]

    @cached_property
    def strays(self) -> list[str]:
        """The texts that are neither numbers nor say that there is none."""
        others = self.distinct[np.isnan(self.numerals.under[self.decimal_marks[0]])]
        return [text for text in others if not is_empty(text) and not is_mark(text)]

    @property
    def holds_quantities(self) -> bool:
        return bool(self.numerals.numeric.any()) and not self.numerals.are_codes and not self.strays

    def among(self, *texts: str) -> Mask:
        return np.asarray(pd.Index(self.distinct, dtype=object).isin(texts)[self.positions])

    def respelled(self, texts: list[str]) -> "Texts":
        places, distinct = pd.factorize(np.array(texts, dtype=object))
        return Texts(places.astype(np.int32)[self.positions], distinct)

    def take(self, rows: Mask) -> "Texts":
        positions, kept = pd.factorize(self.positions[rows])
        return Texts(positions.astype(np.int32), self.distinct[kept])


class Table(Source):
    def __init__(
        self, name: str, header: list[str], columns: list[Texts], reading: Reading, usual_decimal: str | None
    ) -> None:
        self._name, self._decimal, self._usual_decimal = name, reading.decimal, usual_decimal
        self._kinds = {column.casefold(): kind for column, kind in reading.kinds.items()}
        self.house_codes = {}
        header = list(map(_tidy, header))
        columns = _data_rows(header, [column.respelled(list(map(_tidy, column.distinct))) for column in columns])
        named = [
            (title or f"column_{place}", column)
            for place, (title, column) in enumerate(zip(header, columns, strict=True), start=1)
            if title or any(column.distinct)
        ]
        self.names = unique_names([title for title, _ in named])
        self._columns = dict(named)
        self.rows = len(columns[0].positions)
        check_shape(name, self.rows, len(self.names))

    def variable(self, name: str) -> Variable:
        return Variable(name, clock=_SPREADSHEET_CLOCK if self._holds_serials(name) else None)

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        for name in names:
            column, numbers = self._columns[name], self._numbers(name)
            if numbers is not None:
                yield numbers[column.positions]
                continue
            column = column if named_like_id(Variable(name)) else _one_spelling(column)
            yield np.array([None if is_empty(text) else text for text in column.distinct], object)[column.positions]

    def marks(self, names: Sequence[str]) -> dict[str, dict[int, Any]]:
        found = {}
        for name in names:
            column = self._columns[name]
            if self._numbers(name) is not None:
                rows = np.flatnonzero(column.among(*filter(is_mark, column.distinct[~column.numerals.numeric])))
                found[name] = {int(row): column.distinct[column.positions[row]] for row in rows}
        return found

    def _numbers(self, name: str) -> Floats | None:
        """The column's distinct texts as numbers, or None if it holds text."""
        column, kind = self._columns[name], self._kinds.get(name.casefold())
        numerals = column.numerals
        if not numerals.numeric.any():
            return numerals.under["."] if all(map(is_empty, column.distinct)) else None
        if numerals.are_codes and kind != "numeric":
            return None
        marks, strays = column.decimal_marks, column.strays
        if strays and kind != "numeric":
            if kind is None and not named_like_id(Variable(name)):
                self._refuse_typos(name)
            return None
        if len(marks) == 1:
            return numerals.under[marks[0]]
        unclear = column.distinct[np.abs(numerals.under["."] - numerals.under[","]) > 0]
        return numerals.under[self._file_decimal(name, unclear[0]) if len(unclear) else "."]

    def _refuse_typos(self, name: str) -> None:
        """A few typos, or a second way to write numbers, must not quietly turn a column of numbers into text."""
        column = self._columns[name]
        rows, numeric = np.flatnonzero(column.among(*column.strays)), column.numerals.numeric
        numerals = set(column.distinct[numeric])
        if all(text in numerals or _OTHER_NUMERAL.fullmatch(text) for text in column.strays):
            fault = "written in another way than the rest"
        elif len(rows) <= _MOST_STRAYS * numeric[column.positions].sum():
            fault = "other text"
        else:
            return
        raise InputError(
            f"Column {name} of {self._name} holds numbers, but {fault} in data row {listing(rows + 1)}. Correct it, "
            f"or use --kind {name}=numeric (kinds=) to count it as missing, or another kind to keep it."
        )

    def _file_decimal(self, name: str, example: str) -> str:
        """Whether 1.234 is a thousand: the user's word, else what the other columns show."""
        if mark := self._decimal or self._shown_decimal:
            return mark
        if self._usual_decimal and self._usual_decimal in example:
            return self._usual_decimal
        raise InputError(
            f"Column {name} of {self._name} holds numbers such as {re.sub(r'[0-9]', '9', example)}, where the mark "
            'may set off decimals or thousands. Name the decimal mark: --decimal . or --decimal , (decimal=",").'
        )

    @cached_property
    def _shown_decimal(self) -> str | None:
        numeric = (column for column in self._columns.values() if column.holds_quantities)
        shown = {marks[0] for column in numeric if len(marks := column.decimal_marks) == 1}
        return shown.pop() if len(shown) == 1 else None

    def _holds_serials(self, name: str) -> bool:
        """A spreadsheet's date is a count of days, and shows as one once the cell has lost its format."""
        kind = self._kinds.get(name.casefold())
        may_be_dates = kind == "date" if kind else _NAMED_LIKE_DATE.search(name)
        if not may_be_dates or not self._columns[name].holds_quantities:
            return False
        numbers = np.concatenate(list(self._columns[name].numerals.under.values()))
        days = numbers[numbers >= 0]
        low, high = _ALL_SERIALS if kind else _RECENT_SERIALS
        return len(days) > 0 and bool(low <= days.min() and days.max() <= high)


def _tidy(text: str) -> str:
    """The same text however a system wrote its accents, spaces and line ends."""
    if text.startswith(' "') and text.endswith('"'):  # the parser leaves the quotes on after ", "
        text = text[2:-1].replace('""', '"')
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\u00a0", " ")
    return text.replace("\r\n", "\n").strip()


def _data_rows(header: list[str], columns: list[Texts]) -> list[Texts]:
    """Without the rows that are empty or ruled off, and the repeats of the header that joining files leaves."""
    empty, repeated = np.ones((2, len(columns[0].positions)), dtype=bool)
    for title, column in zip(header, columns, strict=True):
        empty &= column.among("", "-")
        repeated &= column.among(title)
        if not (empty | repeated).any():
            return columns
    return [column.take(~(empty | repeated)) for column in columns]


def _one_spelling(column: Texts) -> Texts:
    """Words that differ in letter case alone are one category, under the commonest spelling."""
    if len(column.distinct) > MOST_TEXT_CATEGORIES:
        return column
    rarest_first = column.distinct[np.argsort(np.bincount(column.positions), kind="stable")]
    usual = {text.casefold(): text for text in rarest_first}
    return column.respelled([usual[text.casefold()] if len(text) > 1 else text for text in column.distinct])
