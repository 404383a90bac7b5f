"""A file's conventions, as its first columns show them. Which columns an analysis asks for makes no difference."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate

from pybridge.archive.decoding import decode_column
from pybridge.archive.source import Source
from pybridge.cells import Cells
from pybridge.columns import Variable
from pybridge.declarations.reading import Reading
from pybridge.guessing.conventions import LOWEST_HIGH_CODE, Conventions
from pybridge.guessing.high_codes import digits_apart
from pybridge.guessing.missing import judge_codes
from pybridge.guessing.tally import Tally
from pybridge.guessing.texts import decimal_marks_shown
from pybridge.slips import RECODING_SLIPS

_MOST_COLUMNS = 2_000
_MOST_CELLS = 50_000_000
_BY_ITSELF = Conventions(may_hide_codes=True)
_FEWEST_ANSWERS = 3
#: A convention needs this many columns, and this share of the short scales, since counts have a gap now and then.
_FEWEST_COLUMNS = 3
_LEAST_SHARE_WITH_DIGITS = 0.1


def conventions_of(source: Source, reading: Reading) -> Conventions:
    others = _OtherColumns(source)
    return Conventions(
        may_hide_codes=source.file_codes is not None,
        stores_types=source.stores_types,
        file_codes=source.file_codes or {},
        is_plain_code=others.is_plain_code,
        is_digit_code=others.is_digit_code,
        decimal_mark=others.decimal_mark,
        named_decimal_mark=reading.decimal,
        day_first=reading.day_first,
        usual_decimal_mark=source.usual_decimal_mark,
    )


class _OtherColumns:
    """What a file's first columns show of its missing codes and its decimal mark. They are read on demand."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._plain_codes: dict[float, bool] = {}

    def decimal_mark(self) -> str | None:
        return self._shown_mark

    def _columns(self) -> Iterator[tuple[str, Cells]]:
        names = self._source.names[: min(_MOST_COLUMNS, _MOST_CELLS // max(self._source.rows, 1))]
        for name, cells in zip(names, self._source.cells(names), strict=True):
            yield name, cells if isinstance(cells, Cells) else Cells.of(cells)

    @cached_property
    def _numbers(self) -> list[tuple[Variable, Cells]]:
        """The columns of numbers, with all their codes."""
        numbers = []
        for name, cells in self._columns():
            variable = self._source.variable(name)
            if cells.table.dtype == object and not self._source.stores_types:
                cells = decode_column(variable, cells, _BY_ITSELF, user_missing=[]).cells
            if cells.table.dtype.kind == "f" and not variable.clock:
                numbers.append((variable, cells))
        return numbers

    def is_plain_code(self, number: float) -> bool:
        """Whether columns show a number to be a code by themselves, as -1 beside ages, in more than stray cells."""
        if number not in self._plain_codes:
            stray = max(1, RECODING_SLIPS * self._source.rows)
            totals = enumerate(accumulate(self._rows_as_a_code(number)), start=1)
            self._plain_codes[number] = any(rows > stray or columns >= _FEWEST_COLUMNS for columns, rows in totals)
        return self._plain_codes[number]

    def _rows_as_a_code(self, number: float) -> Iterator[int]:
        """Yield the number's count of rows in each column that shows it to be a missing code."""
        for variable, cells in self._numbers:
            if rows := int(cells.counts[cells.table == number].sum()):
                tally = Tally.of(cells)
                missing = [code for code, verdict in judge_codes(variable, tally, _BY_ITSELF).items() if verdict.value]
                if number in missing and len(tally) - len(missing) >= _FEWEST_ANSWERS:
                    yield rows

    def is_digit_code(self, digit: float) -> bool:
        return digit in self._digit_codes

    @cached_property
    def _digit_codes(self) -> set[float]:
        by_column = []
        for variable, cells in self._numbers:
            tally = Tally.of(cells)
            single_digits = tally.where((tally.values >= 0) & (tally.values < LOWEST_HIGH_CODE))
            if len(single_digits) and single_digits.top <= 9:
                by_column.append(digits_apart(variable.value_labels, single_digits))
        needed = max(_FEWEST_COLUMNS, _LEAST_SHARE_WITH_DIGITS * len(by_column))
        uses = Counter(digit for digits in by_column for digit in digits)
        return {digit for digit, columns in uses.items() if columns >= needed}

    @cached_property
    def _shown_mark(self) -> str | None:
        texts = (cells for _, cells in self._columns() if cells.table.dtype == object)
        by_column = (decimal_marks_shown(cells.table[cells.filled()], cells.counts[cells.filled()]) for cells in texts)
        shown = {marks[0] for marks in by_column if len(marks) == 1}
        return shown.pop() if len(shown) == 1 else None
