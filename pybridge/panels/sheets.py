"""Any layout as sheets: a sheet is what one file holds on one wave."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Column, Dataset
from pybridge.archive.column import one_type, plain, show, wildcard
from pybridge.archive.dates import readings
from pybridge.arrays import Array, Ints
from pybridge.errors import InputError, listing, nearest
from pybridge.panels.recipe import Recipe
from pybridge.text import natural_order

MAX_WAVES = 1_000
MAX_PERSON_WAVES = 200_000_000
_LARGEST_SINGLE_PRECISION_ID = 2**24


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

    def columns(self, reference: Sequence[str]) -> Iterator[tuple[Sheet, int, Column]]:
        """Each sheet's columns for a reference, with the wave's position, best candidate first."""
        place = {wave: position for position, wave in enumerate(self.waves)}
        found = [
            (sheet, name)
            for candidate in reference
            for sheet in self.sheets
            if sheet.wave in place and (name := self._find(sheet, candidate))
        ]
        for data in {sheet.data for sheet, _ in found}:
            data.load(name for sheet, name in found if sheet.data is data)
        return ((sheet, place[sheet.wave], sheet.data.column(name)) for sheet, name in found)

    def require(self, reference: Sequence[str], key: str) -> list[tuple[Sheet, int, Column]]:
        if found := list(self.columns(reference)):
            return found
        raise absent_column(reference, key, [sheet.data for sheet in self.sheets])

    def preload(self, references: Sequence[str]) -> None:
        """Read all that a recipe needs in one pass over each file."""
        for data in {sheet.data for sheet in self.sheets}:
            own = [sheet for sheet in self.sheets if sheet.data is data]
            data.load({name for sheet in own for candidate in references if (name := self._find(sheet, candidate))})

    def wave_of(self, name: str) -> int | None:
        """In a wide file, the position of the wave that a column's name points to."""
        if self.recipe.layout != "wide":
            return None
        before, after = next(text for text in self.recipe.status.column if "{wave}" in text).split("{wave}", 1)
        lead = re.search(r"[_.]?[A-Za-z]?$|$", before)[0] if re.search(r"[_.][A-Za-z]?$", before) else ""  # type: ignore[index]
        start, end = (rf"(?<!\d){re.escape(lead)}" if before else "^"), (r"(?!\d)" if after else "$")
        spellings = {sheet.spelling: sheet.wave for sheet in self.sheets}
        for spelling in sorted(spellings, key=len, reverse=True):
            if re.search(
                start + re.escape(spelling) + (end if spelling[-1].isdigit() or not after else ""), name, re.I
            ):
                wave = spellings[spelling]
                return self.waves.index(wave) if wave in self.waves else len(self.waves)
        return None

    def _find(self, sheet: Sheet, candidate: str) -> str | None:
        name = find_column(sheet.data, candidate.replace("{wave}", sheet.spelling))
        measured = self.wave_of(name) if name and "{wave}" not in candidate else None
        too_early = measured is not None and sheet.wave in self.waves and measured > self.waves.index(sheet.wave)
        return None if too_early else name


def find_column(data: Dataset, candidate: str) -> str | None:
    if candidate in data:
        return data.find(candidate)
    if candidate.startswith("label:"):
        matches = data.labelled(candidate.removeprefix("label:"))
        if len(matches) > 1:
            raise InputError(f"Several columns of {data.name} fit '{candidate}': {listing(matches)}. Name one of them.")
    else:
        matches = list(filter(wildcard(candidate).fullmatch, data.names)) if re.search(r"[*?]", candidate) else []
    return max(matches, key=natural_order, default=None)


def absent_column(reference: Sequence[str], key: str, files: Sequence[Dataset]) -> InputError:
    names = {name: None for data in dict.fromkeys(files) for name in data.names}
    return InputError(
        f"{listing(dict.fromkeys(data.name for data in files), 3)} has no column "
        f"{' or '.join(repr(candidate) for candidate in reference)}, which is named as {key}. "
        f"{nearest(reference[0].removeprefix('label:'), names)}"
    )


def gather(recipe: Recipe, main: list[Dataset], more: list[Dataset]) -> Sheets:
    """`main` are the files that say who took part."""
    files = [*main, *more]
    split = {"long": _split_long, "wide": _split_wide, "files": _split_file}[recipe.layout]
    for data in files:
        data.load(filter(None, (find_column(data, name) for name in (*recipe.id, *recipe.wave))))
    keys = one_type([_person_ids(data, recipe) for data in files])
    ids = pd.unique(np.concatenate(keys[: len(main)]))
    ids = np.array(sorted(ids, key=natural_order), dtype=object) if ids.dtype == object else np.sort(ids)
    index = pd.Index(ids)
    sheets = []
    for data, key in zip(files, keys, strict=True):
        people = index.get_indexer(pd.Index(key))
        for wave, spelling, rows in split(data, recipe):
            known = rows[people[rows] >= 0]
            sheets.append(Sheet(data, wave, spelling, known, people[known], data in main))
    waves = list(dict.fromkeys(sheet.wave for sheet in sheets if sheet.shows_presence))
    if len(waves) > MAX_WAVES or len(waves) * len(ids) > MAX_PERSON_WAVES:
        raise InputError(
            f"{len(ids):,} people in {len(waves):,} waves pass the limits of {MAX_WAVES:,} waves and "
            f"{MAX_PERSON_WAVES:,} person-waves. Check that the wave column is the wave, not an interview date."
        )
    if not waves:
        raise absent_column(recipe.status.column or recipe.wave, "status.column", main)
    _check_files_connect(files, keys, sheets)
    _check_no_repeats(ids, sheets)
    if ids.dtype.kind == "f" and not np.any(ids % 1):
        ids = ids.astype(np.int64)
    return Sheets(
        recipe,
        ids,
        sorted(waves, key=lambda wave: natural_order(wave) if isinstance(wave, str) else [(0, wave)]),
        sheets,
    )


def _key_column(data: Dataset, reference: Sequence[str], key: str) -> Column:
    name = next(filter(None, (find_column(data, candidate) for candidate in reference)), None)
    if name is None:
        raise absent_column(reference, key, [data])
    column = data.column(name)
    if not data.rows:
        raise InputError(f"{data.name} has no rows. Export it again.")
    if empty := np.flatnonzero(pd.isna(column.raw if key == "id" else column.values)).tolist():
        raise InputError(
            f"{name} is empty in {len(empty):,} rows of {data.name} (rows {listing(row + 1 for row in empty)}). "
            "Fill it in or delete those rows."
        )
    return column


def _person_ids(data: Dataset, recipe: Recipe) -> Array:
    column = _key_column(data, recipe.id, "id")
    if column.variable.single_precision and np.abs(column.raw).max() > _LARGEST_SINGLE_PRECISION_ID:
        raise InputError(
            f"{column.name} is stored as a 4-byte float, which rounds ids above {_LARGEST_SINGLE_PRECISION_ID:,} so "
            "that different people's ids repeat. Use an id stored as long, double or text."
        )
    return column.raw


def _split_long(data: Dataset, recipe: Recipe) -> Iterator[tuple[Any, str, Ints]]:
    column = _key_column(data, recipe.wave, "wave")
    if column.levels.dtype == object and len(readings(column.levels)) > 1:
        raise InputError(
            f"The dates in {column.name}, such as {column.levels[0]}, can be read as day/month or as month/day. "
            "Write them as 2024-12-31."
        )
    positions = column.positions()
    groups = np.split(np.argsort(positions, kind="stable"), np.cumsum(np.bincount(positions))[:-1])
    return ((plain(wave), show(wave), rows) for wave, rows in zip(column.levels, groups, strict=True))


def _split_wide(data: Dataset, recipe: Recipe) -> Iterator[tuple[Any, str, Ints]]:
    spellings: dict[str, None] = {}
    for template in (*recipe.status.column, *recipe.covariates):
        if "{wave}" in template:
            before, after = (wildcard(part).pattern for part in template.split("{wave}", 1))
            wave = recipe.wave_pattern or "|".join(map(re.escape, recipe.waves)) or r"\d+"
            name = re.compile(f"{before}(?P<wave>{wave}){after}", re.IGNORECASE)
            spellings |= {found["wave"].lower(): None for found in map(name.fullmatch, data.names) if found}
    return ((_wave_value(spelling), spelling, np.arange(data.rows)) for spelling in spellings)


def _split_file(data: Dataset, recipe: Recipe) -> Iterator[tuple[Any, str, Ints]]:
    found = re.search(recipe.wave_pattern or r"(\d+)\D*$", Path(data.name).stem, re.IGNORECASE)
    spelling = found[found.lastindex or 0] if found else None
    if spelling is None and recipe.wave_in_columns:
        matches = (re.search(recipe.wave_in_columns, name, re.IGNORECASE) for name in data.names)
        votes = Counter(match[match.lastindex or 0] for match in matches if match)
        spelling = max(votes, key=votes.__getitem__, default=None)
    if spelling is None:
        raise InputError(
            f"The name of {data.name} does not say which wave it holds. Put the wave's number in its name, set "
            "wave_pattern, or leave the file out with files in the recipe."
        )
    yield _wave_value(spelling), spelling, np.arange(data.rows)


def _wave_value(spelling: str) -> int | str:
    return int(spelling) if spelling.isdecimal() else spelling.lower()


def _check_files_connect(files: list[Dataset], keys: list[Array], sheets: list[Sheet]) -> None:
    """A file that shares no person with the rest must be another cohort's, over the same waves."""
    if len(files) < 2:
        return
    distinct = [pd.unique(key) for key in keys]
    appearances = pd.Series(np.concatenate(distinct)).value_counts()
    for place, data in enumerate(files):
        own = {sheet.wave for sheet in sheets if sheet.data is data and sheet.shows_presence}
        beside_others = any(sheet.wave in own for sheet in sheets if sheet.data is not data and sheet.shows_presence)
        if appearances[distinct[place]].max() == 1 and not beside_others:
            other = place - 1 if place else 1
            raise InputError(
                f"No id of {data.name} ({listing(map(show, distinct[place][:3]))}, …) is in another file "
                f"({files[other].name} has {listing(map(show, distinct[other][:3]))}, …). Check that id names the "
                "same column in each, written the same way, leading zeros included."
            )


def _check_no_repeats(ids: Array, sheets: list[Sheet]) -> None:
    groups: dict[tuple[Any, Dataset | None], list[Sheet]] = {}
    for sheet in sheets:
        groups.setdefault((sheet.wave, None if sheet.shows_presence else sheet.data), []).append(sheet)
    for (wave, _), group in groups.items():
        repeated = np.flatnonzero(np.bincount(np.concatenate([sheet.people for sheet in group])) > 1)
        if len(repeated):
            raise InputError(
                f"{len(repeated):,} ids have duplicate rows for wave {wave} in {listing(s.data.name for s in group)}, "
                f"such as {listing(map(show, ids[repeated[:3]]))}. Keep one row for each person and wave, and check "
                "that id names the person, not the household."
            )
