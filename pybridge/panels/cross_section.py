"""One wave of a panel as a table for the effects analysis."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pybridge.archive.source import Source
from pybridge.arrays import Array
from pybridge.columns import Column, Variable, blank, one_type, wildcard
from pybridge.errors import InputError, listing
from pybridge.panels.lookup import find_column, in_step
from pybridge.panels.panel_data import PanelData, WaveSlice

if TYPE_CHECKING:
    from pybridge.panels.panel import Panel


class CrossSection(Source):
    blanked = True
    precedes_outcome = True

    def __init__(self, panel: Panel, position: int) -> None:
        self.panel = panel
        self.recipe = panel.recipe
        self.position = position
        self.wave = panel.waves[position]
        following = position + 1
        if following == len(panel.waves) or following in panel.skipped:
            raise InputError(
                f"The wave after {self.wave} has no outcome in this panel. Choose an earlier wave.",
                option="effects.at_wave",
            )
        #: Each row's position in the panel's ids.
        self.people = np.flatnonzero(
            panel.answered[:, position] & panel.at_risk[:, following] & ~panel.leaving[:, position]
        )
        self._made = _made_columns(panel, self.people, following)
        self._holders, later = _known_columns(panel.data, position, taken=self._made)
        self.names = [*self._made, *self._holders]
        self.rows = len(self.people)
        self.title = panel.files[0].source.title
        self.warnings = panel.warnings([following])
        self.notes = [note for note in panel.notes if note not in panel.warnings()]
        if later:
            self.notes.append(
                f"Left out, since their names or their gaps point to a wave after {self.wave}: {listing(later)}."
            )

    def variable(self, name: str) -> Variable:
        if name in self._made:
            return self._made[name][0]
        data = self._holders[name][0].data
        named_kinds = {data.find(key): kind for key, kind in data.reading.kinds.items() if key in data}
        variable = data.variable(name)
        kind = named_kinds.get(data.find(name)) or variable.kind
        return replace(variable, name=name, declared_missing=(), clock=None, kind=kind)

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        places = [[(part.data, part.data.find(name)) for part in self._holders.get(name, ())] for name in names]
        for name, columns in zip(names, in_step(places), strict=True):
            yield self._made[name][1] if name in self._made else self._joined(self._holders[name], columns)

    def _joined(self, parts: list[WaveSlice], columns: list[Column]) -> Array:
        """One column's cells for this table's people; where several files hold a person, the first counts."""
        pieces = one_type([column.take(part.rows).values for part, column in zip(parts, columns, strict=True)])
        cells = blank(pieces[0], len(self.panel.ids))
        for part, piece in reversed(list(zip(parts, pieces, strict=True))):
            cells[part.people] = piece
        return np.asarray(cells[self.people])


def _made_columns(panel: Panel, people: Array, following: int) -> dict[str, tuple[Variable, Array]]:
    ids = panel.ids[people]
    missed = panel.missed[people]
    columns = [
        (Variable("id", "Person id", kind="identifier"), ids if ids.dtype == object else ids.astype(float)),
        (
            Variable("dropout", f"Missed wave {panel.waves[following]}", {0: "responded", 1: "missed"}),
            missed[:, following].astype(float),
        ),
        (
            Variable("waves_missed", "Earlier waves missed", kind="numeric"),
            missed[:, :following].sum(axis=1, dtype=float),
        ),
    ]
    return {variable.name: (variable, cells) for variable, cells in columns}


def _known_columns(data: PanelData, wave: int, taken: Iterable[str]) -> tuple[dict[str, list[WaveSlice]], list[str]]:
    """Column -> the slices that hold it, for all that is known at a wave apart from the keys. And the later columns."""
    recipe = data.recipe
    made = {name.casefold() for name in taken}
    future = list(map(wildcard, recipe.future))
    holders: dict[str, list[WaveSlice]] = defaultdict(list)
    spelled: dict[str, str] = {}
    later = []
    for part in _slices_up_to(data, wave):
        keys = {find_column(part.data, name) for name in (*recipe.id_columns, *recipe.wave)}
        names = [name for name in part.data.names if name not in keys and name.casefold() not in made]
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
