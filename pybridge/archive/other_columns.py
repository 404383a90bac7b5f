"""A file's conventions, as its first columns show them. Which columns an analysis asks for makes no difference."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from pybridge.archive.decoding import decode_column
from pybridge.archive.source import Source
from pybridge.cells import Cells
from pybridge.declarations.reading import Reading
from pybridge.guessing.conventions import Conventions
from pybridge.guessing.high_codes import digits_apart
from pybridge.guessing.tally import SLIP_SHARE, Tally
from pybridge.guessing.texts import decimal_marks_shown

_MOST_COLUMNS = 2_000
_MOST_CELLS = 50_000_000
_FEWEST_ANSWERS = 3
#: So many columns, and so large a share of the short scales, show a convention. Counts have a gap now and then.
_FEWEST_COLUMNS = 3
_LEAST_SHARE_WITH_DIGITS = 0.1


def conventions_of(source: Source, reading: Reading) -> Conventions:
    others = _OtherColumns(source)
    return Conventions(
        may_hide_codes=source.house_codes is not None,
        stores_types=source.stores_types,
        house_codes=source.house_codes or {},
        plain_codes=others.plain_codes,
        digit_codes=others.digit_codes,
        decimal_mark=others.decimal_mark,
        named_decimal_mark=reading.decimal,
        day_first=reading.day_first,
        usual_decimal_mark=source.usual_decimal_mark,
    )


@dataclass
class _Uses:
    #: Missing code -> the number of columns that have it, and of cells.
    columns: Counter[float] = field(default_factory=Counter)
    cells: Counter[float] = field(default_factory=Counter)
    #: 7, 8 or 9 -> the number of columns in which it lies apart, out of the `short_scales`.
    digits: Counter[float] = field(default_factory=Counter)
    short_scales: int = 0


class _OtherColumns:
    def __init__(self, source: Source) -> None:
        self._source = source

    def decimal_mark(self) -> str | None:
        return self._shown_mark

    def _columns(self) -> Iterator[tuple[str, Cells]]:
        names = self._source.names[: min(_MOST_COLUMNS, _MOST_CELLS // max(self._source.rows, 1))]
        for name, cells in zip(names, self._source.cells(names), strict=True):
            yield name, cells if isinstance(cells, Cells) else Cells.of(cells)

    @cached_property
    def _uses(self) -> _Uses:
        """How the columns of numbers use codes, each judged by itself."""
        uses = _Uses()
        by_itself = Conventions(may_hide_codes=True)
        for name, cells in self._columns():
            column = decode_column(self._source.variable(name), cells, by_itself)
            if not column.is_number or not len(column.levels):
                continue
            if len(column.levels) >= _FEWEST_ANSWERS:
                for code in column.missing:
                    uses.columns[code] += 1
                    uses.cells[code] += int(column.stored.counts[column.stored.table == code].sum())
            if len(column.levels) <= 10 + SLIP_SHARE * column.valid and (tally := Tally.of(column.cells)).top <= 9:
                uses.short_scales += 1
                uses.digits.update(digits_apart(column.variable.value_labels, tally))
        return uses

    def plain_codes(self) -> frozenset[float]:
        """The codes that columns show to be missing by themselves, as -1 beside ages, in more than stray cells."""
        stray = max(1, SLIP_SHARE * self._source.rows)
        uses = self._uses
        return frozenset(
            code for code, columns in uses.columns.items() if uses.cells[code] > stray or columns >= _FEWEST_COLUMNS
        )

    def digit_codes(self) -> frozenset[float]:
        needed = max(_FEWEST_COLUMNS, _LEAST_SHARE_WITH_DIGITS * self._uses.short_scales)
        return frozenset(digit for digit, columns in self._uses.digits.items() if columns >= needed)

    @cached_property
    def _shown_mark(self) -> str | None:
        texts = (cells for _, cells in self._columns() if cells.table.dtype == object)
        by_column = (decimal_marks_shown(cells.table[cells.filled()], cells.counts[cells.filled()]) for cells in texts)
        shown = {marks[0] for marks in by_column if len(marks) == 1}
        return shown.pop() if len(shown) == 1 else None
