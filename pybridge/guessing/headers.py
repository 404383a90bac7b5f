"""Where the table in a CSV file or a spreadsheet starts, and which of its rows are no data."""

import re
from collections.abc import Sequence

import numpy as np

from pybridge.cells import Cells
from pybridge.guessing.guess import Guess
from pybridge.guessing.numerals import is_empty, is_mark, read_numerals

_NAME = re.compile(r"[A-Za-z_][\w.\[\]#]*")
_ROWS_TO_JUDGE = 200


def header_line(first_rows: dict[int, list[str]]) -> int:
    """Find the header's line: the first row about as full as the fullest, since titles above it fill only a cell or
    two.
    """
    cells = {line: [cell for cell in row if cell.strip()] for line, row in first_rows.items()}
    # A later row that starts with a number is data, even if a remark beside it makes it the fullest.
    lines = [line for line in first_rows if line == min(first_rows) or not cells[line][0].strip().isdecimal()]
    fullest = max(len(cells[line]) for line in lines)

    def lacks_only_row_numbers(line: int) -> bool:
        return len(cells[line]) == fullest - 1 > 1 and not first_rows[line][0].strip()

    return next(line for line in lines if len(cells[line]) > 0.67 * fullest or lacks_only_row_numbers(line))


def lacks_header(titles: Sequence[str], columns: Sequence[Cells]) -> bool:
    """Whether the first row is data: numbers head all columns of numbers, and they are neither years nor a count."""
    numbers = read_numerals(np.array(titles, dtype=object)).either
    is_number = ~np.isnan(numbers)
    numbers = numbers[is_number]
    if not len(numbers) or np.all((numbers >= 1900) & (numbers <= 2100)):
        return False
    if len(numbers) > 1 and np.all(np.diff(numbers) == 1):
        return False
    worded = (column for title, column, number in zip(titles, columns, is_number, strict=True) if title and not number)
    return not any(_holds_numbers(column, 0) for column in worded)


def rows_of_labels(columns: Sequence[Cells]) -> Guess[int] | None:
    """How many rows below the header describe the columns, as in the exports of Qualtrics, SoSci and LimeSurvey."""
    if len(columns[0]) >= 2 and all(_cell(column, 1).startswith('{"ImportId"') for column in columns):
        return Guess(2, "the row below it holds Qualtrics' import ids", "file")
    if len(columns[0]) < 3:
        return None
    first_row = [_cell(column, 0) for column in columns]
    if read_numerals(np.array(first_row, dtype=object)).numeric.any():
        return None
    worded = [
        column for text, column in zip(first_row, columns, strict=True) if not is_empty(text) and not is_mark(text)
    ]
    if len(worded) < max(2, 0.8 * len(columns)) or any(
        column.take(slice(1, None)).tally().get(_cell(column, 0)) for column in worded
    ):
        return None
    if not any(_holds_numbers(column, 1) for column in worded):
        return None
    return Guess(1, "it holds words that recur nowhere below, even above columns of numbers")


def ends_in_totals(columns: Sequence[Cells]) -> Guess[bool] | None:
    """Whether the last row is a spreadsheet's sum: a word that no other row has, beside the sums of columns."""
    rows = len(columns[0])
    if rows < 4:
        return None
    filled = [column for column in columns if _cell(column, -1)]
    if not filled or filled[0].tally()[_cell(filled[0], -1)] > 1:
        return None
    last_row = read_numerals(np.array([_cell(column, -1) for column in filled], dtype=object))
    if last_row.numeric[0] or not last_row.numeric.any():
        return None
    sums = [_is_sum(column) for column, numeric in zip(filled, last_row.numeric, strict=True) if numeric]
    return Guess(True, "it holds the sums of the rows above") if np.mean(sums) >= 0.5 else None


def _is_sum(column: Cells) -> bool:
    """Whether the last cell is the sum of those above it, of which there are several."""
    texts = np.array([text or "" for text in column.table], dtype=object)
    for by_slot in read_numerals(texts).under.values():
        numbers = column.by_row(by_slot)
        above = np.nan_to_num(numbers[:-1])
        if np.count_nonzero(above) > 2 and numbers[-1] != 0 and np.isclose(above.sum(), numbers[-1], rtol=1e-4):
            return True
    return False


def are_names(texts: Sequence[str]) -> bool:
    """Whether a row holds short names such as G01Q02[SQ001], as opposed to the wording of questions."""
    return len(set(texts)) == len(texts) and all(map(_NAME.fullmatch, texts))


def _cell(column: Cells, row: int) -> str:
    return str(column.table[row if column.slots is None else column.slots[row]] or "")


def _holds_numbers(column: Cells, start: int) -> bool:
    texts = column.take(slice(start, start + _ROWS_TO_JUDGE)).table
    filled = np.array([text for text in texts if text and not is_empty(text)], dtype=object)
    return bool(len(filled) and read_numerals(filled).numeric.all())
