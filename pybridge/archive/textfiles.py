"""CSV files and spreadsheets: find the table below any titles, and hand over its cells as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from pybridge.archive.origin import Origin
from pybridge.archive.source import MAX_TABLE_BYTES, check_shape
from pybridge.archive.tables import Table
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


def read_csv(origin: Origin, reading: Reading) -> Table:
    content = decode(_content(origin), origin.name, reading.encoding).encode()
    if b"\0" in content:
        raise InputError(f"{origin.name} is not a text table or any other format that pybridge reads. Check the file.")
    quote = "'" if re.match(rb"'[^\n]*'[,;\t]'[^\n]*'\r?\n", content) else '"'  # as LimeSurvey writes for R and SPSS
    separator = _separator(content, quote)
    first_rows = _first_records(content, separator, quote)
    line, header = _header(origin.name, first_rows)
    # The header or the rows may end in separators that the other lacks.
    named = max(place for place, title in enumerate(header, start=1) if title.strip())
    widths_below = Counter(len(record) for number, record in first_rows.items() if number > line)
    width = max(named, max(widths_below, key=widths_below.__getitem__, default=0))
    columns = _csv_columns(origin.name, content, separator, quote, line, width)
    if any(text and text.strip() for column in columns[len(header) :] for text in column.table):
        raise _ragged(origin.name, width, len(header))
    return Table(origin.name, header[:width], columns[: len(header)], "." if separator == "," else None)


def read_spreadsheet(origin: Origin, reading: Reading) -> Table:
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
    columns = []
    for cells in np.array(rows[line:], dtype=object).reshape(-1, len(header)).T:
        positions, distinct = pd.factorize(cells)
        columns.append(Cells.indexed(np.array(list(map(_spell, distinct)), dtype=object), positions))
    return Table(origin.name, header, columns, ".")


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
    """Line number -> cells, for the first rows that are not empty."""
    head: dict[int, list[str]] = {}
    with suppress(csv.Error):  # a cell may be longer than this reader allows
        head.update(islice((row for row in numbered if "".join(row[1]).strip()), _ROWS_TO_FIND_HEADER))
    return head


def _header(name: str, first_rows: dict[int, list[str]]) -> tuple[int, list[str]]:
    """The header's line number and its cells."""
    if not first_rows:
        raise InputError(f"{name} is empty. Export or download it again.")
    line = header_line(first_rows)
    check_shape(name, 0, len(first_rows[line]))
    return line, first_rows[line]


def _csv_columns(name: str, content: bytes, separator: str, quote: str, skipped_lines: int, width: int) -> list[Cells]:
    ragged: list[int] = []

    def on_other_width(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            return "skip"
        ragged.append(row.actual_columns)
        return "error"

    names = list(map(str, range(width)))
    # The parser lets a quotation that is never closed swallow the rest of the file, and so this last row too.
    closing_row = ("\n" + separator * (width - 1) + "-\n").encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(content + closing_row),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=_BLOCK_BYTES, skip_rows=skipped_lines, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quote, newlines_in_values=True, invalid_row_handler=on_other_width
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        raise _ragged(name, ragged[0], width) if ragged else _open_quotation(name) from None
    if table[-1][-1].as_py() != "-":
        raise _open_quotation(name)
    columns = (column.combine_chunks().dictionary_encode() for column in table[:-1].columns)
    return [
        Cells.indexed(np.asarray(column.dictionary, dtype=object), np.asarray(column.indices)) for column in columns
    ]


def _ragged(name: str, cells: int, width: int) -> InputError:
    return InputError(
        f"A row of {name} has {cells} cells where the header has {width}. The file is cut off, has a note below the "
        "table, or holds a stray separator or quotation mark. Export it again."
    )


def _open_quotation(name: str) -> InputError:
    return InputError(f"{name} has a quotation mark that is never closed. Export it again.")


def _spell(cell: object) -> str:
    """A stored 1.234 gets a fourth decimal, so that its point cannot be taken for a thousands mark."""
    text = show(cell)
    return text + "0" if isinstance(cell, float) and _THREE_DECIMALS.fullmatch(text) else text
