"""The column that a recipe's reference stands for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from pybridge.archive import Dataset
from pybridge.columns import Column, wildcard
from pybridge.errors import InputError, listing, nearest
from pybridge.text import natural_order

#: A file, and a column's name in it.
Place = tuple[Dataset, str]


def find_column(data: Dataset, candidate: str) -> str | None:
    """Find the column that a name, a pattern or "label:..." stands for.

    Of several that fit a pattern, the last counts.
    """
    if candidate in data:
        return data.find(candidate)
    if candidate.startswith("label:"):
        matches = data.labelled(candidate.removeprefix("label:"))
        if len(matches) > 1:
            raise InputError(f"Several columns of {data.name} fit '{candidate}': {listing(matches)}. Name one of them.")
    else:
        matches = list(filter(wildcard(candidate).fullmatch, data.names)) if re.search(r"[*?]", candidate) else []
    return max(matches, key=natural_order, default=None)


def scan_together(
    wanted: Sequence[Sequence[Place]], scan: Callable[[Dataset, list[str]], Iterator[Column]] = Dataset.scan
) -> Iterator[list[Column]]:
    """Yield the columns at each list of places in turn.

    Each file is scanned once, and no column is kept past its use.
    """
    uses = Counter(place for places in wanted for place in places)
    names_in: dict[Dataset, list[str]] = defaultdict(list)
    for data, name in uses:
        names_in[data].append(name)
    streams = {data: scan(data, names) for data, names in names_in.items()}
    held: dict[Place, Column] = {}
    for places in wanted:
        for place in places:
            if place not in held:
                held[place] = next(streams[place[0]])
        yield [held[place] for place in places]
        uses.subtract(places)
        held = {place: column for place, column in held.items() if uses[place]}


def absent_column(reference: Sequence[str], key: str, files: Sequence[Dataset]) -> InputError:
    names = {name: None for data in dict.fromkeys(files) for name in data.names}
    return InputError(
        f"{listing(dict.fromkeys(data.name for data in files), 3)} has no column "
        f"{' or '.join(repr(candidate) for candidate in reference)}, which is named as {key}. "
        f"{nearest(reference[0].removeprefix('label:'), names)}",
        option=f"panel.{key.partition('.')[0]}" if " " not in key else None,
    )
