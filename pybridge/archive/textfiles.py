"""CSV files and spreadsheets: find the table below any titles, and hand over its cells as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from pybridge.archive.origin import Origin
from pybridge.archive.short_rows import CsvLayout, open_quotation, padded_rows, ragged
from pybridge.archive.source import MAX_TABLE_BYTES, check_shape
from pybridge.archive.tables import TextTable
from pybridge.cells import Cells
from pybridge.columns import show
from pybridge.declarations.reading import Reading
from pybridge.errors import InputError, listing, nearest, spell
from pybridge.guessing.headers import header_line
from pybridge.text import decode

_ROWS_TO_FIND_HEADER = 60
_BYTES_TO_SNIFF = 2**20
_BLOCK_BYTES = 2**26
#: In the order in which they win a tie: a comma is the likeliest to be part of a value.
_SEPARATORS = "\t;|,"
_THREE_DECIMALS = re.compile(r"-?\d+\.\d{3}")


def read_csv(origin: Origin, reading: Reading) -> TextTable:
    content = decode(_content(origin), origin.name, reading.encoding).encode()
    if b"\0" in content:
        raise InputError(f"{origin.name} is not a text table or any other format that pybridge reads. Check the file.")
    quote = "'" if re.match(rb"'[^\n]*'[,;\t]'[^\n]*'\r?\n", content) else '"'  # as LimeSurvey writes for R and SPSS
    separator = _separator(content, quote)
    first_rows = _first_records(content, separator, quote)
    line, header = _header(origin.name, first_rows)
    if reading.header is False:
        line, header = max((number for number in first_rows if number < line), default=0), _numbered(len(header))
    # The header or the rows may end in separators that the other lacks.
    named = max(place for place, title in enumerate(header, start=1) if title.strip())
    widths_below = Counter(len(record) for number, record in first_rows.items() if number > line)
    layout = CsvLayout(
        separator, quote, line, named, max(named, max(widths_below, key=widths_below.__getitem__, default=0))
    )
    remarks: list[str] = []
    if (columns := _csv_columns(origin.name, content, layout)) is None:
        content, remarks = padded_rows(origin.name, content, layout)
        columns = _csv_columns(origin.name, content, replace(layout, skipped_lines=0))
    if columns is None:
        raise open_quotation(origin.name)
    if len(columns) == len(header) + 1 and _are_row_numbers(columns[0]) and any(columns[-1].table):
        header = ["", *header]  # as R's write.table leaves it
    if any(text and text.strip() for column in columns[len(header) :] for text in column.table):
        raise ragged(origin.name, "A row", layout.width, named)
    usual_mark = "." if separator == "," else None
    table = TextTable(origin.name, header[: layout.width], columns[: len(header)], usual_mark, reading)
    table.remarks += remarks
    return table


def _numbered(columns: int) -> list[str]:
    return [f"column_{place + 1}" for place in range(columns)]


def _are_row_numbers(column: Cells) -> bool:
    return len(column) > 2 and bool(np.all(column.array() == np.arange(1, len(column) + 1).astype(str)))


def read_spreadsheet(origin: Origin, reading: Reading) -> TextTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_content(origin)))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    except CalamineError:
        raise InputError(f"{origin.name} is incomplete, protected, or not a spreadsheet. Save it again.") from None
    filled = [name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1] or list(sheets)[:1]
    if reading.sheet is None and len(filled) > 1:
        raise InputError(
            f"{origin.name} has several sheets ({listing(filled)}). Name one with {spell('reading.sheet')}.",
            option="reading.sheet",
            value=filled[0],
        )
    name = reading.sheet or filled[0]
    if name not in sheets:
        raise InputError(f"{origin.name} has no sheet {name}. {nearest(name, sheets)}", option="reading.sheet")
    rows = sheets[name].to_python()
    line, header = _header(origin.name, _first_filled(enumerate((list(map(_spell, row)) for row in rows), start=1)))
    if reading.header is False:
        line, header = line - 1, _numbered(len(header))
    columns = []
    for cells in np.array(rows[line:], dtype=object).reshape(-1, len(header)).T:
        positions, distinct = pd.factorize(cells)
        columns.append(Cells.indexed(np.array(list(map(_spell, distinct)), dtype=object), positions))
    return TextTable(origin.name, header, columns, ".", reading)


def _content(origin: Origin) -> bytes:
    if origin.size > MAX_TABLE_BYTES:
        raise InputError(f"{origin.name} is over {MAX_TABLE_BYTES // 10**9} GB. Save it as .dta, .sav or Parquet.")
    with origin.open() as stream:
        return stream.read()


def _separator(content: bytes, quote: str) -> str:
    # The sniffer is shown only the separators outside quotations, since it takes any apostrophe for a quotation mark.
    unquoted = re.sub(f"{quote}[^{quote}]*{quote}", "", content[:_BYTES_TO_SNIFF].decode(errors="ignore"))
    lines = (re.sub(f"[^{_SEPARATORS}]", "", line) for line in unquoted.splitlines()[:_ROWS_TO_FIND_HEADER])
    sample = "\n".join(filter(None, lines))
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    try:
        return sniffer.sniff(sample, _SEPARATORS).delimiter
    except csv.Error:  # one column, or rows of unequal length, which the parser will then name
        return max(_SEPARATORS[::-1], key=sample.count)


def _first_records(content: bytes, separator: str, quote: str) -> dict[int, list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8")
    records = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    return _first_filled((records.line_num, record) for record in records)


def _first_filled(numbered: Iterable[tuple[int, list[str]]]) -> dict[int, list[str]]:
    """Collect the first rows that are not empty, by their line numbers."""
    head: dict[int, list[str]] = {}
    with suppress(csv.Error):  # a cell may be longer than this reader allows
        head.update(islice((row for row in numbered if "".join(row[1]).strip()), _ROWS_TO_FIND_HEADER))
    return head


def _header(name: str, first_rows: dict[int, list[str]]) -> tuple[int, list[str]]:
    """The header's line number and its cells."""
    if not first_rows:
        raise InputError(f"{name} is empty. Download or copy it again.")
    line = header_line(first_rows)
    check_shape(name, 0, len(first_rows[line]))
    return line, first_rows[line]


def _csv_columns(name: str, content: bytes, layout: CsvLayout) -> list[Cells] | None:
    """Read the columns, or give None if the rows differ in width."""
    separator, width = layout.separator, layout.width

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        return "error" if row.text.replace(separator, "").strip() else "skip"

    names = list(map(str, range(width)))
    # The parser lets a quotation that is never closed swallow the rest of the file, and so this last row too.
    closing_row = ("\n" + separator * (width - 1) + "-\n").encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content + closing_row),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=_BLOCK_BYTES, skip_rows=layout.skipped_lines, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                quote_char=layout.quote,
                newlines_in_values=True,
                invalid_row_handler=on_other_width,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    if table[-1][-1].as_py() != "-":
        raise open_quotation(name)
    columns = (column.combine_chunks().dictionary_encode() for column in table[:-1].columns)
    return [
        Cells.indexed(np.asarray(column.dictionary, dtype=object), np.asarray(column.indices)) for column in columns
    ]


def _spell(cell: object) -> str:
    """Write a spreadsheet's cell as text. A stored 1.234 gets a fourth decimal, lest its point be a thousands mark."""
    text = show(cell)
    return text + "0" if isinstance(cell, float) and _THREE_DECIMALS.fullmatch(text) else text
