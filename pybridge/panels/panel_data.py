"""A panel's files, whatever their layout, as slices: a slice is what one file holds on one wave."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pybridge.archive import Dataset
from pybridge.arrays import Array, Ints, Mask
from pybridge.columns import Column, show, wildcard
from pybridge.errors import InputError, nearest
from pybridge.guessing.guess import Guess
from pybridge.guessing.wave_names import MARKED_WAVE, WAVE, WaveInName, unmarked, wave_by_gaps, waves_in_names
from pybridge.guessing.waves import wave_value
from pybridge.panels.lookup import absent_column, find_column
from pybridge.panels.recipe import Recipe


@dataclass(frozen=True, eq=False)
class WaveSlice:
    """What one file holds on one wave."""

    data: Dataset
    wave: Any
    #: The wave as a wide file's column names spell it.
    spelling: str
    #: The file's rows for this wave, and for each of them the person's position in the panel's ids.
    rows: Ints
    people: Ints
    #: Whether a row here says that the person was in this wave. It does not in files that only add columns.
    shows_presence: bool


#: A column in one slice, with the position of the slice's wave.
SliceColumn = tuple[WaveSlice, int, Column]


@dataclass(frozen=True, eq=False)
class PanelData:
    """A panel's files with its people and waves. It finds what a recipe's column stands for at each wave."""

    recipe: Recipe
    ids: Array
    waves: list[Any]
    slices: list[WaveSlice]
    #: Wave × person, among those who had joined before: who answered, and who did not. None until that is settled.
    participation: tuple[Mask, Mask] | None = field(default=None, repr=False)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ids), len(self.waves)

    @cached_property
    def files(self) -> list[Dataset]:
        return list(dict.fromkeys(part.data for part in self.slices))

    @cached_property
    def names(self) -> list[str]:
        """The columns of all files."""
        return list(dict.fromkeys(name for data in self.files for name in data.names))

    @cached_property
    def positions(self) -> dict[Any, int]:
        """Wave -> its position, for the waves in use."""
        return {wave: position for position, wave in enumerate(self.waves)}

    def position(self, wave: object, key: str) -> int:
        """Give the position of a wave that the user names under `key`."""
        names = [show(known).casefold() for known in self.waves]
        spelled = show(wave).casefold()
        if spelled not in names:
            spelled = show(wave_value(spelled))  # "01" is wave 1
        if spelled not in names:
            raise InputError(
                f"The panel has no wave {show(wave)} ({key}). {nearest(show(wave), names)}",
                option=None if key == "wave" else f"panel.{key.partition('.')[0]}",
            )
        return names.index(spelled)

    def locate(self, reference: Sequence[str]) -> list[tuple[WaveSlice, str]]:
        """The name that a reference stands for in each slice, best candidate first. Reads no values."""
        in_use = [part for part in self.slices if part.wave in self.positions]
        return [(part, name) for candidate in reference for part in in_use if (name := self._find(part, candidate))]

    def columns(self, reference: Sequence[str]) -> Iterator[SliceColumn]:
        """Each slice's columns for a reference, best candidate first."""
        self.preload(reference)
        return ((part, self.positions[part.wave], part.data.column(name)) for part, name in self.locate(reference))

    def require(self, reference: Sequence[str], key: str) -> list[SliceColumn]:
        """The columns of a reference that the user gave under `key`. They must exist, and read in one way only."""
        if held := list(self.columns(reference)):
            for _, _, column in held:
                column.check()
            return held
        raise absent_column(reference, key, self.files)

    def preload(self, references: Sequence[str]) -> None:
        """Read many columns in one pass over each file."""
        located = self.locate(references)
        for data in self.files:
            data.load(dict.fromkeys(name for part, name in located if part.data is data))

    def wave_of(self, name: str) -> int | None:
        """In a wide file, the position of the first wave at which a column is known, if its name tells."""
        if name not in self.waves_in_names:
            return None
        wave = self.waves_in_names[name].value.wave
        if wave in self.positions:
            return self.positions[wave]
        is_earlier = (isinstance(wave, int) and isinstance(other, int) and wave < other for other in self.waves)
        return next((position for position, earlier in enumerate(is_earlier) if earlier), len(self.waves))

    def first_known(self, part: WaveSlice, column: Column) -> int:
        """The position of the first wave at which a column may be used: by its name, or else by its empty cells.

        Only a file that serves several waves with the same rows can hold a later wave's answers.
        """
        if part.data not in self._serving_several_waves:
            return 0
        by_name = self.wave_of(column.name)
        return (self._wave_by_gaps(part, column) or 0) if by_name is None else by_name

    def first_waves(self, part: WaveSlice, names: Sequence[str]) -> dict[str, int]:
        """Give `first_known` for many of a file's columns. Only those whose names do not tell their wave are read."""
        waves = {name: self.wave_of(name) or 0 for name in names}
        if part.data in self._serving_several_waves:
            untold = [name for name in names if name not in self.waves_in_names]
            waves |= {column.name: self.first_known(part, column) for column in part.data.afresh().scan(untold)}
        return waves

    def template_of(self, name: str) -> str:
        """A column's name with {wave} in place of its wave, if it holds one."""
        if self.recipe.layout == "files":
            return self._templates_in_files.get(name, name)
        guess = self.waves_in_names.get(name)
        return guess.value.template if guess and guess.value.wave in self._all_waves else name

    @cached_property
    def waves_in_names(self) -> dict[str, Guess[WaveInName]]:
        """In a wide file, the wave that each column's name or the recipe gives it."""
        if self.recipe.layout != "wide":
            return {}
        spellings = {part.spelling for part in self.slices}
        if template := self.recipe.wave_template:
            found = waves_in_names(self.names, template, spellings, self._wave_of_gaps)
            found |= self._named_by_templates()
            found |= self._unmarked_first_wave(template, found)
        else:  # the file does not number its waves, so a bare number in a name is an item's
            found = waves_in_names(filter(MARKED_WAVE.search, self.names), f"w{WAVE}", spellings)
        for name, wave in self._listed_waves.items():
            if name not in found or found[name].value.wave != wave:
                found[name] = Guess(WaveInName(wave, name), "the recipe says so", "user")
        return found

    def _named_by_templates(self) -> dict[str, Guess[WaveInName]]:
        """The columns that the recipe's `answers` stand for."""
        templates = [template for template in self.recipe.answers if WAVE in template and "*" not in template]
        return {
            name: Guess(WaveInName(part.wave, template), "the recipe says so", "user")
            for template in templates
            for part in self.slices
            if (name := find_column(part.data, template.replace(WAVE, part.spelling)))
        }

    def _unmarked_first_wave(self, template: str, found: dict[str, Guess[WaveInName]]) -> dict[str, Guess[WaveInName]]:
        """Find a first wave's columns that have no suffix: mood beside mood_2 opens the series mood_{wave}."""
        first = next(part for part in self.slices if part.wave == self.waves[0])
        if not self.recipe.waves or find_column(first.data, template.replace(WAVE, first.spelling)):
            return {}
        spelled = {name.casefold(): name for name in self.names}
        complete = {guess.value.template for guess in found.values() if guess.value.wave == first.wave}
        reason = "it is the name of a later wave's column without the wave"
        return {
            spelled[name.casefold()]: Guess(WaveInName(first.wave, series), reason, "wording")
            for series in dict.fromkeys(guess.value.template for guess in found.values())
            for name in unmarked(series)
            if name.casefold() in spelled and series not in complete
        }

    @cached_property
    def _listed_waves(self) -> dict[str, int | str]:
        """Name -> its wave, for the columns that the recipe gives to one."""
        listed: dict[str, int | str] = {}
        for wave, patterns in self.recipe.wave_columns.items():
            for pattern in patterns:
                if not (names := list(filter(wildcard(pattern).fullmatch, self.names))):
                    raise absent_column([pattern], "wave_columns", self.files)
                listed |= dict.fromkeys(names, wave_value(wave))
        return listed

    @cached_property
    def _serving_several_waves(self) -> set[Dataset]:
        """The files with one row a person whose columns may come from any wave: wide files and profiles."""
        rows_used = Counter[Dataset]()
        for part in self.slices:
            rows_used[part.data] += len(part.rows)
        return {data for data in self.files if self.recipe.layout == "wide" or rows_used[data] > data.rows}

    @cached_property
    def _templates_in_files(self) -> dict[str, str]:
        """Each name's template, where most waves' files repeat a name with their own wave in it: QE13001, QE14001."""
        templates = {}
        for part in self.slices:
            for name in part.data.names if part.shows_presence else ():
                before, spelling, after = name.partition(part.spelling)
                if spelling:
                    templates[name] = before + WAVE + after
        files_with = Counter(name for data in self.files for name in data.names)
        templates = {name: template for name, template in templates.items() if files_with[name] == 1}
        members = Counter(templates.values())
        return {name: template for name, template in templates.items() if 2 * members[template] > len(self._all_waves)}

    @cached_property
    def _all_waves(self) -> set[Any]:
        return {part.wave for part in self.slices}

    @cached_property
    def _series(self) -> dict[tuple[str, Any], str]:
        """Template and wave -> name, which finds inc18 as inc{wave} at wave 2018."""
        in_names = {name: guess.value for name, guess in self.waves_in_names.items()}
        return {(found.template.casefold(), found.wave): name for name, found in in_names.items()}

    def _wave_of_gaps(self, name: str) -> object:
        part = next(part for part in self.slices if name in part.data)
        position = self._wave_by_gaps(part, part.data.afresh().column(name)) if self.participation else None
        return None if position is None else self.waves[position]

    def _wave_by_gaps(self, part: WaveSlice, column: Column) -> int | None:
        if not self.participation or column.valid == len(column):
            return None
        answered, silent = (grid[: len(self.waves)].take(part.people, axis=1) for grid in self.participation)
        return wave_by_gaps(column.present[part.rows], answered, silent)

    def _find(self, part: WaveSlice, candidate: str) -> str | None:
        """The column that a candidate stands for in a slice. It is None if that is absent, or from a later wave."""
        name = find_column(part.data, candidate.replace(WAVE, part.spelling))
        if WAVE in candidate:
            in_series = name or self._series.get((candidate.casefold(), part.wave))
            return in_series if in_series and in_series in part.data else None
        if name in self._listed_waves and candidate in self.recipe.status.column:
            return name if self._listed_waves[name] == part.wave else None
        measured = self.wave_of(name) if name else None
        return None if measured is not None and measured > self.positions[part.wave] else name
