"""Any layout as sheets: a sheet is what one file holds on one wave."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pybridge.archive import Column, Dataset
from pybridge.archive.column import show
from pybridge.arrays import Array, Ints
from pybridge.errors import InputError, nearest
from pybridge.panels.lookup import absent_column, find_column
from pybridge.panels.recipe import Recipe
from pybridge.panels.waves import wave_value
from pybridge.panels.wide_names import waves_in_names


@dataclass(frozen=True, eq=False)
class Sheet:
    data: Dataset
    wave: Any
    #: The wave as a wide file's column names spell it.
    spelling: str
    rows: Ints
    people: Ints
    #: False in files that only add columns.
    shows_presence: bool


@dataclass(frozen=True, eq=False)
class Sheets:
    recipe: Recipe
    ids: Array
    waves: list[Any]
    sheets: list[Sheet]

    @cached_property
    def files(self) -> list[Dataset]:
        return list(dict.fromkeys(sheet.data for sheet in self.sheets))

    @cached_property
    def names(self) -> list[str]:
        """The columns of all files."""
        return list(dict.fromkeys(name for data in self.files for name in data.names))

    def position(self, wave: object, key: str) -> int:
        """Of a wave that the user names under `key`."""
        names = [show(known).casefold() for known in self.waves]
        if show(wave).casefold() not in names:
            raise InputError(f"The panel has no wave {show(wave)} ({key}). {nearest(show(wave), names)}")
        return names.index(show(wave).casefold())

    def columns(self, reference: Sequence[str]) -> Iterator[tuple[Sheet, int, Column]]:
        """Each sheet's columns for a reference, with the wave's position, best candidate first."""
        found = self._loaded(reference)
        return ((sheet, self._positions[sheet.wave], sheet.data.column(name)) for sheet, name in found)

    def require(self, reference: Sequence[str], key: str) -> list[tuple[Sheet, int, Column]]:
        if found := list(self.columns(reference)):
            return found
        raise absent_column(reference, key, self.files)

    def preload(self, references: Sequence[str]) -> None:
        """Read many columns in one pass over each file."""
        self._loaded(references)

    def wave_of(self, name: str) -> int | None:
        """In a wide file, the position of the first wave at which a column is known, if its name tells."""
        if name not in self._waves_in_names:
            return None
        wave = wave_value(self._waves_in_names[name][1])
        if wave in self._positions:
            return self._positions[wave]
        is_earlier = (isinstance(wave, int) and isinstance(other, int) and wave < other for other in self.waves)
        return next((position for position, earlier in enumerate(is_earlier) if earlier), len(self.waves))

    def template_of(self, name: str) -> str:
        """A wide file's column with {wave} in place of its wave; any other name as it is."""
        found = self._waves_in_names.get(name)
        if not found or found[1].lower() not in self._spellings:
            return name
        return name[: found.start(1)] + "{wave}" + name[found.end(1) :]

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {wave: position for position, wave in enumerate(self.waves)}

    @cached_property
    def _spellings(self) -> set[str]:
        return {sheet.spelling for sheet in self.sheets}

    @cached_property
    def _waves_in_names(self) -> dict[str, re.Match[str]]:
        if self.recipe.layout != "wide":
            return {}
        template = next(name for name in self.recipe.status.column if "{wave}" in name)
        return waves_in_names(self.names, template, self._spellings)

    def _loaded(self, candidates: Sequence[str]) -> list[tuple[Sheet, str]]:
        used = [sheet for sheet in self.sheets if sheet.wave in self._positions]
        found = [(sheet, name) for wanted in candidates for sheet in used if (name := self._find(sheet, wanted))]
        for data in self.files:
            data.load(dict.fromkeys(name for sheet, name in found if sheet.data is data))
        return found

    def _find(self, sheet: Sheet, candidate: str) -> str | None:
        name = find_column(sheet.data, candidate.replace("{wave}", sheet.spelling))
        measured = self.wave_of(name) if name and "{wave}" not in candidate else None
        return None if measured is not None and measured > self._positions[sheet.wave] else name
