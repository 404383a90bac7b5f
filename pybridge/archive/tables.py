"""CSV files and spreadsheets: find the table among titles and empty rows, then give each column a type."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive.column import Variable, show
from pybridge.archive.frames import unique_names
from pybridge.archive.kinds import MOST_TEXT_CATEGORIES, named_like_id
from pybridge.archive.missing import is_reason
from pybridge.archive.origin import Origin
from pybridge.archive.reading import Reading
from pybridge.archive.source import MAX_TABLE_BYTES, Source, check_shape
from pybridge.arrays import Array, Ints
from pybridge.errors import InputError, listing, nearest
from pybridge.text import decode

_ROWS_TO_FIND_HEADER = 60
_CELLS_PER_BLOCK = 2_000_000
_EMPTY = {"", ".", "na", "nan", "n/a", "#n/a", "#nv", "#null!", "null", "<na>", "-"}
_TRUTH = {"true": "1", "false": "0", "wahr": "1", "falsch": "0"}
_MARK = re.compile(r"\.[a-z]|#[A-Z/0]+[!?]|[+-]?[Ii]nf(inity)?")  # Stata's .a, and failed calculations
_NOT_A_QUANTITY = re.compile(r"0\d+|\d{16,}")  # zero-padded, or too long for a float: an id
_GROUPING = str.maketrans({"\u2212": "-", "\u00a0": None, "\u202f": None, "'": None, "\u2019": None})
_NUMBER = {
    mark: re.compile(rf"[+-]?((\d+|[1-9]\d{{0,2}}([{group} ]\d{{3}})+)(\{mark}\d*)?|\{mark}\d+)([eE][+-]?\d+)?")
    for mark, group in ((".", ","), (",", "."))
}


class Table(Source):
    """Rows of text. Each column is held as its distinct texts and each row's position among them."""

    def __init__(self, name: str, records: Iterator[list[str]], reading: Reading, usual_decimal: str | None) -> None:
        self._name, self._usual_decimal = name, usual_decimal
        self._decimal: str | None = reading.decimal
        self._kinds = {column.casefold(): kind for column, kind in reading.kinds.items()}
        self.house_codes = {}
        filled = (record for record in records if any(cell.strip() for cell in record))
        head = list(islice(filled, _ROWS_TO_FIND_HEADER))
        if not head:
            raise InputError(f"{name} is empty. Export or download it again.")
        start = _header_position(head)
        header = [_tidy(cell) for cell in head[start]]
        check_shape(name, 0, len(header))
        blocks = [self._block(head[start + 1 :], header)]
        while block := list(islice(filled, max(_CELLS_PER_BLOCK // len(header), 1))):
            blocks.append(self._block(block, header))
        columns = [_joined([block[place] for block in blocks]) for place in range(len(header))]
        named = [
            (title or f"column_{place + 1}", column)
            for place, (title, column) in enumerate(zip(header, columns, strict=True))
            if title or any(column[1])
        ]
        self.names = unique_names([title for title, _ in named])
        self._columns = dict(named)
        self.rows = len(columns[0][0])

    def variable(self, name: str) -> Variable:
        return Variable(name)

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        for name in names:
            positions, texts = self._columns[name]
            numbers = self._numbers(name)
            if numbers is None:
                yield np.array([None if text.lower() in _EMPTY else text for text in texts], dtype=object)[positions]
            else:
                yield numbers[positions]

    def marks(self, names: Sequence[str]) -> dict[str, dict[int, Any]]:
        found = {}
        for name in names:
            positions, texts = self._columns[name]
            marked = [place for place, text in enumerate(texts) if _is_mark(text)]
            if marked and self._numbers(name) is not None:
                found[name] = {int(row): texts[positions[row]] for row in np.flatnonzero(np.isin(positions, marked))}
        return found

    def _block(self, records: list[list[str]], header: list[str]) -> list[tuple[Ints, Array]]:
        width = len(header)
        named = max(place + 1 for place, title in enumerate(header) if title)
        for record in records:
            if len(record) < named or any(record[width:]):
                raise InputError(
                    f"A row of {self._name} has {len(record)} cells where the header has {width}. The file is cut "
                    "off, has a note below the table, or holds its separator inside unquoted text. Export it again."
                )
        rows = [record if len(record) == width else (record + [""] * width)[:width] for record in records]
        grid = np.array([row for row in rows if row != header], dtype=object).reshape(-1, width)
        return [pd.factorize(grid[:, place]) for place in range(width)]

    def _numbers(self, name: str) -> Array | None:
        """The column's distinct texts as numbers, or None if it holds text."""
        texts = [_TRUTH.get(text.lower(), text).translate(_GROUPING) for text in self._columns[name][1]]
        marks = _decimal_marks(texts) or self._despite_strays(name, texts)
        if not marks or any(_NOT_A_QUANTITY.fullmatch(text) for text in texts):
            return None
        if len(marks) > 1 and (unclear := [text for text in texts if re.search(r"\d[.,]\d", text)]):
            marks = [self._file_decimal(name, unclear[0])]
        elif self._decimal in marks:
            marks = [self._decimal]
        plain = str.maketrans({" ": None, ".": None, ",": None} | {marks[0]: "."})
        return np.array(
            [float(text.translate(plain)) if _NUMBER[marks[0]].fullmatch(text) else np.nan for text in texts]
        )

    def _despite_strays(self, name: str, texts: list[str]) -> list[str]:
        """One typo must not quietly turn a column of numbers into text."""
        positions, kind = self._columns[name][0], self._kinds.get(name.casefold())
        numeric = np.array([any(pattern.fullmatch(text) for pattern in _NUMBER.values()) for text in texts])
        stray = ~numeric & np.array([not _is_mark(text) and text.lower() not in _EMPTY for text in texts])
        if kind == "numeric":
            return _decimal_marks([text for text, odd in zip(texts, stray, strict=True) if not odd])
        rows = np.flatnonzero(stray[positions])
        if kind is None and 0 < len(rows) <= 0.05 * numeric[positions].sum() and not named_like_id(Variable(name)):
            raise InputError(
                f"Column {name} of {self._name} holds numbers, but other text in data row {listing(rows + 1)}. Correct "
                f"it, or use --kind {name}=numeric (kinds=) to count it as missing, or another kind to keep it."
            )
        return []

    def _file_decimal(self, name: str, example: str) -> str:
        """Whether 1.234 is a thousand: the user's word, else what the other columns show."""
        if not self._decimal:
            shown = {marks[0] for _, texts in self._columns.values() if len(marks := _decimal_marks(texts)) == 1}
            usual = self._usual_decimal if self._usual_decimal and self._usual_decimal in example else None
            self._decimal = shown.pop() if len(shown) == 1 else usual
        if not self._decimal:
            raise InputError(
                f"Column {name} of {self._name} holds numbers such as {re.sub(r'[0-9]', '9', example)}, where the mark "
                'may set off decimals or thousands. Name the decimal mark: --decimal . or --decimal , (decimal=",").'
            )
        return self._decimal


def read_csv(origin: Origin, reading: Reading) -> Table:
    text = decode(_content(origin), origin.name, reading.encoding)
    if "\0" in text:
        raise InputError(f"{origin.name} is not a text table or any other format that pybridge reads. Check the file.")

    def records(separator: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)

    def regularity(separator: str) -> tuple[int, int]:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # under the wrong separator, a long line is one oversized cell
            widths.update(len(record) for record in islice(records(separator), _ROWS_TO_FIND_HEADER) if len(record) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    try:
        separator = max(",;\t|", key=regularity)
        return Table(origin.name, records(separator), reading, "." if separator == "," else None)
    except csv.Error:
        raise InputError(f"{origin.name} has a quotation mark that is never closed. Export it again.") from None


def read_spreadsheet(origin: Origin, reading: Reading) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_content(origin)))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    except CalamineError:
        raise InputError(f"{origin.name} is incomplete, protected, or not a spreadsheet. Save it again.") from None
    filled = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1] or list(sheets)[:1]
    if reading.sheet is None and len(filled) > 1:
        raise InputError(f"{origin.name} has several sheets ({listing(filled)}). Name one with --sheet (sheet=).")
    name = reading.sheet or filled[0]
    if name not in sheets:
        raise InputError(f"{origin.name} has no sheet {name}. {nearest(name, sheets)}")
    records = ([_spell(cell) for cell in row] for row in sheets[name].to_python())
    return Table(origin.name, records, reading, ".")


def _spell(cell: object) -> str:
    """A stored fraction gets an exponent, so that its point cannot be taken for a thousands mark."""
    text = show(cell)
    return text + "e0" if isinstance(cell, float) and "." in text and "e" not in text else text


def _content(origin: Origin) -> bytes:
    if origin.size > MAX_TABLE_BYTES:
        raise InputError(f"{origin.name} is over {MAX_TABLE_BYTES // 10**9} GB. Save it as .dta, .sav or Parquet.")
    with origin.open() as stream:
        return stream.read()


def _header_position(head: list[list[str]]) -> int:
    """The first row about as full as the fullest; titles above it fill a cell or two."""
    filled = [sum(bool(cell.strip()) for cell in record) for record in head]
    return next(
        row
        for row, count in enumerate(filled)
        if count > 0.67 * max(filled)
        or (count == max(filled) - 1 > 1 and not head[row][0].strip())  # unnamed row numbers
    )


def _joined(blocks: list[tuple[Ints, Array]]) -> tuple[Ints, Array]:
    places, texts = pd.factorize(np.array([_tidy(text) for _, texts in blocks for text in texts], dtype=object))
    offsets = np.cumsum([0, *(len(block[1]) for block in blocks)])
    positions = np.concatenate([places[block[0] + offset] for block, offset in zip(blocks, offsets, strict=False)])
    if len(texts) <= MOST_TEXT_CATEGORIES:  # "Online" and "online" are one category, under the commoner spelling
        usual = {text.casefold(): text for text in texts[np.argsort(np.bincount(positions), kind="stable")]}
        places, texts = pd.factorize(
            np.array(
                [usual[text.casefold()] if text.isalpha() and len(text) > 1 else text for text in texts], dtype=object
            )
        )
        positions = places[positions]
    return positions.astype(np.int32), texts


def _tidy(text: str) -> str:
    """The same text however a keyboard or system composed its accents and spaces."""
    return (text if text.isascii() else unicodedata.normalize("NFC", text).replace("\u00a0", " ")).strip()


def _is_mark(text: str) -> bool:
    return not text[-1:].isdigit() and bool(_MARK.fullmatch(text) or is_reason(text)) and text.lower() not in _EMPTY


def _decimal_marks(texts: Sequence[str] | Array) -> list[str]:
    """The decimal marks under which every text is a number, empty, or a reason for being empty."""
    marks, numbers, reasons = [".", ","], 0, 0
    for text in texts:
        fitting = [mark for mark in marks if _NUMBER[mark].fullmatch(text)]
        if fitting:
            marks, numbers = fitting, numbers + 1
        elif _is_mark(text):
            reasons += 1
        elif text.lower() not in _EMPTY:
            return []
    return marks if numbers or not reasons else []
