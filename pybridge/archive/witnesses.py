"""A file's conventions, as its first columns show them. Which columns an analysis asks for makes no difference."""

from collections.abc import Iterator
from functools import cached_property

import pandas as pd

from pybridge.archive.decoding import decode_column
from pybridge.archive.source import Source
from pybridge.cells import Cells
from pybridge.guessing.conventions import Conventions
from pybridge.guessing.texts import decimal_marks_shown

_MOST_COLUMNS = 2_000
_MOST_CELLS = 50_000_000
_FEWEST_ANSWERS = 3


def conventions_of(source: Source, decimal_mark: str | None) -> Conventions:
    """`decimal_mark` is the one that the user named."""
    witnesses = _Witnesses(source, decimal_mark)
    return Conventions(
        may_hide_codes=source.house_codes is not None,
        stores_types=source.stores_types,
        house_codes=source.house_codes or {},
        plain_codes=witnesses.plain_codes,
        decimal_mark=witnesses.decimal_mark,
        usual_decimal_mark=source.usual_decimal_mark,
    )


class _Witnesses:
    def __init__(self, source: Source, named_mark: str | None) -> None:
        self._source = source
        self._named_mark = named_mark

    def plain_codes(self) -> frozenset[float]:
        return self._plain_codes

    def decimal_mark(self) -> str | None:
        return self._named_mark or self._shown_mark

    def _columns(self) -> Iterator[tuple[str, Cells]]:
        names = self._source.names[: min(_MOST_COLUMNS, _MOST_CELLS // max(self._source.rows, 1))]
        for name, cells in zip(names, self._source.cells(names), strict=True):
            yield name, cells if isinstance(cells, Cells) else Cells.of(cells)

    @cached_property
    def _plain_codes(self) -> frozenset[float]:
        """The negative codes that each column shows to be missing by itself, as -1 does beside ages."""
        by_itself = Conventions(may_hide_codes=True)
        columns = (decode_column(self._source.variable(name), cells, by_itself) for name, cells in self._columns())
        return frozenset(
            code
            for column in columns
            if column.is_number and len(column.levels) >= _FEWEST_ANSWERS
            for code in column.missing
            if code < 0
        )

    @cached_property
    def _shown_mark(self) -> str | None:
        texts = (cells.table[pd.notna(cells.table)] for _, cells in self._columns() if cells.table.dtype == object)
        shown = {marks[0] for marks in map(decimal_marks_shown, texts) if len(marks) == 1}
        return shown.pop() if len(shown) == 1 else None
