"""One wave of a panel as a table for the effects analysis."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from pybridge.archive import Variable
from pybridge.archive.column import blank, one_type, wildcard
from pybridge.archive.source import Source
from pybridge.arrays import Array, Ints, Mask
from pybridge.errors import InputError
from pybridge.panels.lookup import find_column
from pybridge.panels.sheets import Sheet, Sheets
from pybridge.panels.status import Status, answered, invited


class CrossSection(Source):
    blanked = True
    precedes_outcome = True

    def __init__(self, sheets: Sheets, wave: int, people: Ints, made: list[tuple[Variable, Array]]) -> None:
        self.recipe, self.wave = sheets.recipe, sheets.waves[wave]
        self._people, self._everyone = people, len(sheets.ids)
        self._made = {variable.name: (variable, cells) for variable, cells in made}
        self._holders = _known_columns(sheets, wave, taken=self._made)
        self.names, self.rows = [*self._made, *self._holders], len(people)
        self.title = sheets.sheets[0].data.source.title

    def variable(self, name: str) -> Variable:
        if name in self._made:
            return self._made[name][0]
        data = self._holders[name][0].data
        kind = {data.find(key): kind for key, kind in data.reading.kinds.items() if key in data}.get(data.find(name))
        variable = data.variable(name)
        return replace(variable, name=name, declared_missing=(), clock=None, kind=kind or variable.kind)

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        for data in {sheet.data for name in names for sheet in self._holders.get(name, ())}:
            data.load(name for name in names if name in self._holders and name in data)
        for name in names:
            if name in self._made:
                yield self._made[name][1]
                continue
            pieces = one_type([sheet.data.column(name).values[sheet.rows] for sheet in self._holders[name]])
            cells = blank(pieces[0], self._everyone)
            for sheet, piece in reversed(list(zip(self._holders[name], pieces, strict=True))):
                cells[sheet.people] = piece
            yield cells[self._people]


def cross_section(sheets: Sheets, status: Ints, leaving: Mask, wave: int, skipped: set[int]) -> CrossSection:
    if wave + 1 == len(sheets.waves) or wave + 1 in skipped:
        raise InputError(f"The wave after {sheets.waves[wave]} has no outcome in this panel. Choose an earlier wave.")
    people = np.flatnonzero(answered(status[:, wave]) & invited(status[:, wave + 1]) & ~leaving[:, wave])
    missed = status[people] == Status.NOT_RESPONDED
    ids = sheets.ids[people]
    outcome = Variable("dropout", f"Missed wave {sheets.waves[wave + 1]}", {0: "responded", 1: "missed"})
    made = [
        (Variable("id", "Person id", kind="identifier"), ids if ids.dtype == object else ids.astype(float)),
        (outcome, missed[:, wave + 1].astype(float)),
        (Variable("waves_missed", "Earlier waves missed", kind="numeric"), missed[:, :wave].sum(axis=1, dtype=float)),
    ]
    return CrossSection(sheets, wave, people, made)


def _known_columns(sheets: Sheets, wave: int, taken: Iterable[str]) -> dict[str, list[Sheet]]:
    """Column -> the sheets that hold it, for all that is known at a wave, apart from the keys."""
    recipe, made = sheets.recipe, {name.casefold() for name in taken}
    future = list(map(wildcard, recipe.future))
    holders: dict[str, list[Sheet]] = {}
    spelled: dict[str, str] = {}
    for sheet in _sheets_up_to(sheets, wave):
        keys = {find_column(sheet.data, name) for name in (*recipe.id, *recipe.wave)}
        for name in sheet.data.names:
            later = (sheets.wave_of(name) or 0) > wave or any(pattern.fullmatch(name) for pattern in future)
            if not later and name not in keys and name.casefold() not in made:
                holders.setdefault(spelled.setdefault(name.casefold(), name), []).append(sheet)
    return holders


def _sheets_up_to(sheets: Sheets, wave: int) -> list[Sheet]:
    """The wave's own sheets; of a wide panel, also the files that hold only earlier waves."""
    first = 0 if sheets.recipe.layout == "wide" else wave
    within = sheets.waves[first : wave + 1]
    return list({sheet.data: sheet for sheet in sheets.sheets if sheet.wave in within}.values())
