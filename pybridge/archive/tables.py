"""A table of text, as CSV files and spreadsheets give it."""

import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pybridge.archive.source import Source, check_shape, numbered_apart
from pybridge.arrays import Mask
from pybridge.cells import Cells
from pybridge.columns import Variable
from pybridge.declarations.reading import Reading
from pybridge.errors import InputError, spell
from pybridge.guessing import headers

#: The non-breaking space, and the full-width letters and digits of East Asian keyboards
_PLAIN_CHARACTERS = {0xA0: " "} | {code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}


class TextTable(Source):
    """The table in a CSV file or a sheet, without the rows that belong to its header and without a row of totals."""

    stores_types = False

    def __init__(
        self, name: str, header: list[str], columns: list[Cells], usual_decimal_mark: str | None, reading: Reading
    ) -> None:
        self.usual_decimal_mark = usual_decimal_mark
        self.file_codes = {}
        titles = list(map(_tidy, header))
        columns = list(map(_tidied, columns))
        if reading.header is None and headers.lacks_header(titles, columns):
            raise InputError(
                f"{name} has no header, since its first row looks like data. To number the columns, "
                f"use {spell('reading.header', False)}; if that row does hold names, {spell('reading.header', True)}.",
                option="reading.header",
                value=False,
            )
        self.remarks: list[str] = []
        labels = [""] * len(titles)
        top_rows = [titles]
        if reading.header is not False and (described := headers.rows_of_labels(columns)):
            top_rows += [[column.take([row]).array()[0] or "" for column in columns] for row in range(described.value)]
            labels = top_rows[1]
            if described.value == 1 and headers.are_names(labels) and not headers.are_names(titles):
                titles, labels = labels, titles  # LimeSurvey puts the wording first
            if described.is_inferred:
                self.remarks.append(described.note(f"The second row of {name} is read as part of the header"))
        columns = _data_rows(top_rows, columns)
        if total := headers.ends_in_totals(columns):
            columns = [column.take(slice(-1)) for column in columns]
            self.remarks.append(total.note(f"The last row of {name} is left out"))

        kept = _columns_to_keep(titles, columns)
        self.names, self.shared_names = numbered_apart([titles[place] or f"column_{place + 1}" for place in kept])
        self._columns = {name: columns[place] for name, place in zip(self.names, kept, strict=True)}
        self._labels = {name: " ".join(labels[place].split()) for name, place in zip(self.names, kept, strict=True)}
        self.rows = len(columns[0])
        check_shape(name, self.rows, len(self.names))

    def variable(self, name: str) -> Variable:
        return Variable(name, self._labels[name])

    def cells(self, names: Sequence[str]) -> Iterator[Cells]:
        return (self._columns[name] for name in names)


def _tidy(text: str) -> str:
    """Give text one spelling, however a system wrote its accents, spaces and line ends."""
    if text.startswith(' "') and text.endswith('"'):  # the parser leaves the quotes on after ", "
        text = text[2:-1].replace('""', '"')
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_PLAIN_CHARACTERS)
    return text.replace("\r\n", "\n").strip()


def _tidied(column: Cells) -> Cells:
    """Tidy the texts, so that each distinct one has one slot and the empty one is None."""
    tidy = np.array([_tidy(text or "") or None for text in column.table], dtype=object)
    if len(set(tidy)) == len(tidy):
        return column.with_table(tidy)
    places, texts = pd.factorize(tidy)
    return Cells.indexed(np.append(texts, [None]), column.by_row(np.where(places < 0, len(texts), places)))


def _data_rows(top_rows: list[list[str]], columns: list[Cells]) -> list[Cells]:
    """Drop the rows that are empty or ruled off, and those of the header, which joined files repeat further down."""
    is_no_data = _rows_like([("", "-")] * len(columns), columns)
    for top_row in top_rows:
        is_no_data |= _rows_like([(text,) for text in top_row], columns)
    return [column.take(~is_no_data) for column in columns] if is_no_data.any() else columns


def _rows_like(texts_by_column: Sequence[tuple[str, ...]], columns: list[Cells]) -> Mask:
    alike = np.ones(len(columns[0]), dtype=bool)
    for texts, column in zip(texts_by_column, columns, strict=True):
        alike &= column.by_row(np.array([(text or "") in texts for text in column.table], dtype=bool))
        if not alike.any():
            break
    return alike


def _columns_to_keep(titles: list[str], columns: list[Cells]) -> list[int]:
    """Give the positions of all but the empty columns without a title, and the exact repeats that joining tables
    leaves.
    """
    kept = []
    first_with_title: dict[str, int] = {}
    for place, (title, column) in enumerate(zip(titles, columns, strict=True)):
        first = first_with_title.setdefault(title, place)
        is_repeat = title and first != place and np.array_equal(columns[first].array(), column.array())
        if not is_repeat and (title or any(column.table)):
            kept.append(place)
    return kept
