"""A look at some of a file's columns, which stays quick however large the file is and leaves no notes."""

from collections.abc import Iterable, Sequence

from pybridge.archive import Dataset
from pybridge.columns import Column

#: A search reads no more than this, so that opening a panel stays quick.
CELLS_SEARCHED = 10_000_000
FEWEST_SEARCHED = 24
MOST_SEARCHED = 200


def look_at(data: Dataset, names: Sequence[str]) -> list[Column]:
    """Read some columns without noting how they were read."""
    return data.afresh().load(names)


def probe(data: Dataset, most: int = MOST_SEARCHED, besides: Iterable[str] = ()) -> list[Column]:
    """Read some of the columns in file order: the first, where keys tend to stand, some later ones, and `besides`."""
    affordable = min(most, max(FEWEST_SEARCHED, CELLS_SEARCHED // max(data.rows, 1)))
    leading = affordable // 2
    rest = data.names[leading:]
    step = max(1, -(-len(rest) // (affordable - leading)))
    wanted = {*data.names[:leading], *rest[::step], *besides}
    return look_at(data, [name for name in data.names if name in wanted])
