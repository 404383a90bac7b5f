"""CSV files whose rows differ in width. Some programs leave out trailing empty cells; any other cause is a fault."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pybridge.arrays import Mask
from pybridge.errors import InputError
from pybridge.guessing.numerals import is_empty, is_mark, read_numerals
from pybridge.slips import RECODING_SLIPS
from pybridge.wording import counted


@dataclass(frozen=True)
class CsvLayout:
    """How a CSV file is written, and where its rows begin."""

    separator: str
    quote: str
    #: The lines of the titles and the header.
    skipped_lines: int
    #: The header's cells up to its last name, and the cells of a full row, which may end in empty ones.
    named: int
    width: int


@dataclass(frozen=True)
class _Row:
    line: int
    cells: int
    #: The first cell, and whether the last one is empty.
    start: str
    ends_empty: bool


def padded_rows(name: str, content: bytes, layout: CsvLayout) -> tuple[bytes, list[str]]:
    """Fill the rows below the header up to one width. Also gives sentences on what was done."""
    padded = io.StringIO()
    writer = csv.writer(padded, delimiter=layout.separator, quotechar=layout.quote)
    rows = []
    ends = [0]
    for line, record in _records(name, content, layout):
        if len(record) > layout.width:
            raise ragged(name, f"Line {line:,}", len(record), layout.named)
        rows.append(_Row(line, len(record), record[0].strip(), not record[-1].strip()))
        writer.writerow(record + [""] * (layout.width - len(record)))
        ends.append(padded.tell())

    remarks = []
    if notes := _notes_below(rows):
        rows = rows[:-notes]
        remarks.append(f"The text below the table in {name} is left out, because it fills only the first column.")
    if short := [row for row in rows if row.cells < layout.named]:
        if fault := _faulty(short, rows, is_closed=bool(notes) or content.endswith((b"\n", b"\r"))):
            raise ragged(name, f"Line {fault.line:,}", fault.cells, layout.named)
        remarks.append(
            f"In {counted(len(short), 'row')} of {name} the last cells are taken as empty, because the file leaves "
            "such cells out."
        )
    return padded.getvalue()[: ends[len(rows)]].encode(), remarks


def _records(name: str, content: bytes, layout: CsvLayout) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with its line number."""
    # A quotation that is never closed swallows the rest of the file, and so the last line that is added here.
    lines = islice(io.StringIO(content.decode() + "\n-", newline=""), layout.skipped_lines, None)
    reader = csv.reader(lines, delimiter=layout.separator, quotechar=layout.quote)
    previous: tuple[int, list[str]] = (0, [])
    try:
        for record in reader:
            if "".join(previous[1]).strip():
                yield previous
            previous = (layout.skipped_lines + reader.line_num, record)
    except csv.Error:  # a cell of over 130,000 characters
        raise open_quotation(name) from None
    if previous[1] != ["-"]:
        raise open_quotation(name)


def _notes_below(rows: list[_Row]) -> int:
    """How many of the last rows are phrases in one cell, below a table whose first column has none."""
    notes = 0
    while notes < len(rows) and rows[-1 - notes].cells == 1 and " " in rows[-1 - notes].start:
        notes += 1
    above = rows[: len(rows) - notes]
    return notes if above and not any(" " in row.start for row in above) else 0


def _faulty(short: list[_Row], rows: list[_Row], is_closed: bool) -> _Row | None:
    """The first short row that a habit of leaving out empty cells does not explain.

    `is_closed` says whether the last row has its line end.
    """
    widths = Counter(row.cells for row in rows)
    last = rows[-1]
    if last == short[-1] and (len(short) == 1 or (widths[last.cells] == 1 and not is_closed)):
        return last  # the file is cut off
    if len(widths) == 1:
        return short[0]  # the header is too wide, so that names and cells may not line up
    are_stray = len(short) <= max(2, RECODING_SLIPS * len(rows))
    if are_stray and (any(row.ends_empty for row in rows) or len(short) <= 2):
        return short[0]
    # A line end within a cell that is not quoted starts the next row with the rest of that text.
    widest = max(widths)
    if _are_numbers(list({row.start for row in rows if row.cells == widest})).all():
        fits = _are_numbers([row.start for row in short])
        return None if fits.all() else short[int(fits.argmin())]
    return None


def _are_numbers(texts: list[str]) -> Mask:
    are_gaps = np.array([is_empty(text) or is_mark(text) for text in texts])
    return np.asarray(read_numerals(np.array(texts, dtype=object)).numeric | are_gaps)


def ragged(name: str, where: str, cells: int, named: int) -> InputError:
    cause = (
        "A cell holds a separator without being in quotation marks, as a number with a decimal comma may. Quote it."
        if cells > named
        else "The file is cut off there, or a line end or a lost separator has broken the row. Download or copy the "
        "file again, or mend that line."
    )
    return InputError(f"{where} of {name} has {counted(cells, 'cell')} where the header has {named:,}. {cause}")


def open_quotation(name: str) -> InputError:
    return InputError(
        f"{name} has a quotation mark that is never closed. If the file is cut off, download or copy it again; "
        "otherwise close the quotation."
    )
