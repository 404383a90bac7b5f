"""One wave of a panel as a table for the effects analysis."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pybridge.archive.source import Source
from pybridge.arrays import Array, Ints
from pybridge.columns import Column, Variable, blank, one_type, wildcard
from pybridge.errors import listing
from pybridge.panels.lookup import find_column, scan_together
from pybridge.panels.panel_data import PanelData, WaveSlice


class WaveTable(Source):
    """What was known of some people at a wave, after some columns of the table's own."""

    blanked = True
    precedes_outcome = True

    def __init__(self, data: PanelData, position: int, people: Ints, own: Sequence[tuple[Variable, Array]]) -> None:
        self.recipe = data.recipe
        self.position = position
        self.wave = data.waves[position]
        #: Each row's position in the panel's ids.
        self.people = people
        self._all_people = len(data.ids)
        self._own = {variable.name: (variable, cells) for variable, cells in own}
        self._holders, later = _known_columns(data, position, taken=self._own)
        self.names = [*self._own, *self._holders]
        self.rows = len(people)
        self.title = data.files[0].source.title
        left_out = f"Left out, since their names or their gaps point to a wave after {self.wave}: {listing(later)}."
        self.notes = [left_out] if later else []

    def variable(self, name: str) -> Variable:
        if name in self._own:
            return self._own[name][0]
        data = self._holders[name][0].data
        named_kinds = {data.find(key): kind for key, kind in data.reading.kinds.items() if key in data}
        variable = data.variable(name)
        kind = named_kinds.get(data.find(name)) or variable.kind
        return replace(variable, name=name, declared_missing=(), clock=None, kind=kind)

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        places = [[(part.data, part.data.find(name)) for part in self._holders.get(name, ())] for name in names]
        for name, columns in zip(names, scan_together(places), strict=True):
            yield self._own[name][1] if name in self._own else self._joined(self._holders[name], columns)

    def _joined(self, parts: list[WaveSlice], columns: list[Column]) -> Array:
        """One column's cells for this table's people; where several files hold a person, the first counts."""
        pieces = one_type([column.take(part.rows).values for part, column in zip(parts, columns, strict=True)])
        cells = blank(pieces[0], self._all_people)
        for part, piece in reversed(list(zip(parts, pieces, strict=True))):
            cells[part.people] = piece
        return np.asarray(cells[self.people])


def _known_columns(data: PanelData, wave: int, taken: Iterable[str]) -> tuple[dict[str, list[WaveSlice]], list[str]]:
    """Find the slices that hold each column known at a wave, apart from the keys. Also lists the later columns."""
    recipe = data.recipe
    taken_names = {name.casefold() for name in taken}
    future = list(map(wildcard, recipe.future))
    holders: dict[str, list[WaveSlice]] = defaultdict(list)
    spelled: dict[str, str] = {}
    later = []
    for part in _slices_up_to(data, wave):
        keys = {find_column(part.data, name) for name in (*recipe.id_columns, *recipe.wave)}
        names = [name for name in part.data.names if name not in keys and name.casefold() not in taken_names]
        names = [name for name in names if not any(pattern.fullmatch(name) for pattern in future)]
        first_waves = data.first_waves(part, names)
        for name in names:
            if first_waves[name] > wave:
                later.append(name)
            else:
                holders[spelled.setdefault(name.casefold(), name)].append(part)
    return dict(holders), later


def _slices_up_to(data: PanelData, wave: int) -> list[WaveSlice]:
    """The wave's own slices; of a wide panel, also the files that hold only earlier waves."""
    first = 0 if data.recipe.layout == "wide" else wave
    within = data.waves[first : wave + 1]
    return list({part.data: part for part in data.slices if part.wave in within}.values())
