"""A look at some of a file's columns, which stays quick however large the file is and leaves no notes."""

from collections.abc import Iterable, Sequence

from pybridge.archive import Dataset
from pybridge.columns import Column

_CELLS = 10_000_000
_FEWEST_COLUMNS = 24


def look_at(data: Dataset, names: Sequence[str]) -> list[Column]:
    return data.afresh().load(names)


def probe(data: Dataset, most: int, besides: Iterable[str] = ()) -> list[Column]:
    """The first columns, where keys tend to stand, some from all over the rest, and those `besides`; in file order."""
    affordable = min(most, max(_FEWEST_COLUMNS, _CELLS // max(data.rows, 1)))
    leading = affordable // 2
    rest = data.names[leading:]
    step = max(1, -(-len(rest) // (affordable - leading)))
    wanted = {*data.names[:leading], *rest[::step], *besides}
    return look_at(data, [name for name in data.names if name in wanted])
