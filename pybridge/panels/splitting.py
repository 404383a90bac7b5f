"""Which waves a file holds, and in which rows, for each layout."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Array, Ints
from pybridge.columns import plain, show, wildcard
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.dates import date_readings
from pybridge.guessing.guess import Guess
from pybridge.guessing.wave_files import (
    NAMES_MARK_WAVES,
    varying_parts,
    waves_by_dates,
    waves_by_people,
    waves_of_files,
)
from pybridge.guessing.wave_names import WAVE
from pybridge.guessing.waves import MONTH_NAME, ascending, in_time_order, wave_value, without_arms
from pybridge.panels.keys import numbers_within, person_ids, wave_column
from pybridge.panels.lookup import absent_column
from pybridge.panels.notes import Notes
from pybridge.panels.probing import MOST_SEARCHED
from pybridge.panels.recipe import ROW_NUMBER, Recipe
from pybridge.panels.remedies import ErrorWithRemedies, Remedy, day_or_month_first, wave_order_remedies
from pybridge.slips import FEWEST_FOR_A_PATTERN, TIMING_SLIPS

#: What {wave} may stand for in a status column's name; the first that fits two columns is taken.
_WAVE_IN_STATUS_NAME = (r"\d+", "[a-z]", MONTH_NAME, "[a-z]{2}", "[a-z][a-z0-9]*")
_MANY_WAVES = 12


class WaveRows(NamedTuple):
    """The rows of a file that belong to one wave."""

    wave: Any
    #: The wave as a wide file's column names spell it.
    spelling: str
    rows: Ints


def split_into_waves(
    main: list[Dataset], more: list[Dataset], recipe: Recipe, notes: Notes
) -> dict[Dataset, list[WaveRows]]:
    """Split each file into its waves. A file with none, such as one of demographics, speaks of every wave."""
    if recipe.layout == "long":
        return {data: _by_wave_column(data, recipe, notes, optional=data in more) for data in (*main, *more)}
    if recipe.layout == "wide":
        spellings = _in_column_names([*main, *more], recipe)
    else:
        spellings = _in_file_names(main, more, recipe, notes)
    return {
        data: [WaveRows(wave_value(spelling), spelling, np.arange(data.rows)) for spelling in spelled]
        for data, spelled in spellings.items()
    }


def _by_wave_column(data: Dataset, recipe: Recipe, notes: Notes, optional: bool) -> list[WaveRows]:
    """Split a long file by its wave column, or by the order of each person's rows."""
    column = wave_column(data, recipe.wave)
    if column is None and optional:
        return []
    people = pd.factorize(person_ids(data, recipe.id))[0]
    if column is None:
        if ROW_NUMBER not in recipe.wave:
            raise absent_column(recipe.wave, "wave", [data])
        rows = np.flatnonzero(people >= 0)
        time = wave_column(data, recipe.sort_by)
        if recipe.sort_by and time is None:
            raise absent_column(recipe.sort_by, "sort_by", [data])
        numbers = numbers_within(people, time)[rows]
        return _rows_by_wave(list(range(1, numbers.max() + 2)), numbers, rows)
    waves = [plain(wave) for wave in column.levels]
    rows = np.flatnonzero((people >= 0) & column.present)
    wave_of_row = column.positions()[rows]
    people = people[rows]
    if len(waves) > _MANY_WAVES and not recipe.waves:
        _check_waves_are_shared(column.name, wave_of_row, people)
    if column.levels.dtype == object:
        if len(date_readings(column.levels)) > 1:
            raise day_or_month_first(column.name)
        if not set(recipe.waves) & set(waves) and (shared := without_arms(waves, wave_of_row, people)):
            merged, names = pd.factorize(pd.Series(shared.value))
            conclusion = f"The {len(waves)} values of {column.name} count as {len(names)} waves"
            notes.add(shared.note(conclusion, f"To keep them apart, list them with {spell('panel.waves')}."))
            waves = names.tolist()
            wave_of_row = merged[wave_of_row]
    return _rows_by_wave(waves, wave_of_row, rows)


def _rows_by_wave(waves: list[Any], wave_of_row: Ints, rows: Ints) -> list[WaveRows]:
    """Collect the `rows` of each wave that has any, in the order in which the waves first appear."""
    ends = np.cumsum(np.bincount(wave_of_row, minlength=len(waves)))
    rows_by_wave = np.split(rows[np.argsort(wave_of_row, kind="stable")], ends[:-1])
    pieces = [WaveRows(wave, show(wave), own) for wave, own in zip(waves, rows_by_wave, strict=True) if len(own)]
    return sorted(pieces, key=lambda piece: piece.rows[0])


def _check_waves_are_shared(name: str, wave_of_row: Ints, person_of_row: Ints) -> None:
    """Refuse a wave column that holds people's own values, before a later message could quote one as a wave."""
    people = pd.Series(person_of_row).groupby(wave_of_row)
    held_by_one = people.min() == people.max()
    if held_by_one.mean() > 0.5 and person_of_row.max() >= _MANY_WAVES:
        raise InputError(
            f"{name} has {len(held_by_one):,} values, and most belong to one person each. Check that "
            f"{spell('panel.wave')} names the wave, not an interview date or an answer.",
            option="panel.wave",
        )


def _in_column_names(files: list[Dataset], recipe: Recipe) -> dict[Dataset, list[str]]:
    """Find the waves of each wide file, as its column names spell them."""
    keys = (*recipe.status.column, *recipe.answers)
    templates = [name for name in (*keys, *recipe.covariates) if WAVE in name and ("*" not in name or name in keys)]
    # Waves that the recipe leaves out are found too, so that their columns are known to be theirs.
    patterns = ["|".join([*map(re.escape, recipe.waves), pattern]) for pattern in _WAVE_IN_STATUS_NAME]
    readings = []
    for pattern in [recipe.wave_pattern] if recipe.wave_pattern else patterns:
        spellings = {data: _spellings(data, templates, pattern) for data in files}
        readings.append(_with_unmarked_waves(spellings, recipe))
        if sum(map(len, readings[-1].values())) > 1:
            return readings[-1]
    return readings[0]


def _with_unmarked_waves(spellings: dict[Dataset, list[str]], recipe: Recipe) -> dict[Dataset, list[str]]:
    """Add the waves that no name holds: those whose columns the recipe lists, and a first wave without a suffix."""
    found = {wave_value(spelling) for own in spellings.values() for spelling in own}
    unmarked = [
        wave for wave in dict.fromkeys([*recipe.waves[:1], *recipe.wave_columns]) if wave_value(wave) not in found
    ]
    if not found and not recipe.wave_columns:
        return spellings
    holders = [data for data, own in spellings.items() if own] or list(spellings)[:1]
    return {data: [*unmarked, *own] if data is holders[0] else own for data, own in spellings.items()}


def _spellings(data: Dataset, templates: list[str], wave_pattern: str) -> list[str]:
    spellings: dict[str, None] = {}
    for template in templates:
        before, after = (wildcard(part).pattern for part in template.split(WAVE, 1))
        name = re.compile(f"{before}(?P<wave>{wave_pattern}){after}", re.IGNORECASE)
        spellings |= {found["wave"].lower(): None for found in map(name.fullmatch, data.names) if found}
    return list(spellings)


def _in_file_names(main: list[Dataset], more: list[Dataset], recipe: Recipe, notes: Notes) -> dict[Dataset, list[str]]:
    """Find the wave of each file of a folder, from its name or else from its columns' names."""
    stems = {data: Path(data.name).stem for data in (*main, *more)}
    if recipe.wave_pattern:
        waves = {stem: wave for stem in stems.values() for wave in _searched(recipe.wave_pattern, [stem])}
    else:
        waves = _guessed_waves({stems[data]: data for data in main}, recipe, notes)
        with_more = waves_of_files(list(stems.values())) if more else None
        if with_more and waves.items() <= with_more.value.items():
            waves |= {stem: wave for stem, wave in with_more.value.items() if wave in waves.values()}
    spellings = {}
    for data, stem in stems.items():
        spellings[data] = [waves[stem]] if stem in waves else []
        if not spellings[data] and recipe.wave_in_columns:
            spellings[data] = [
                wave for wave, _ in Counter(_searched(recipe.wave_in_columns, data.names)).most_common(1)
            ]
        if not spellings[data] and data in main:
            in_time = list(map(show, ascending(list({wave_value(wave) for wave in waves.values()}))))
            raise ErrorWithRemedies(
                f"The name of {data.name} does not say which wave it holds. List it among the waves, in order, with "
                f"{spell('panel.waves')}, or use {spell('panel.wave_pattern')}. If it only adds columns, list it "
                f"under {spell('panel.more_files')}.",
                *wave_order_remedies([stem, *in_time], [*in_time, stem]),
                Remedy(f"{data.name} only adding columns", {"more_files": [*recipe.more_files, data.name]}),
            )
    return spellings


def _guessed_waves(files: dict[str, Dataset], recipe: Recipe, notes: Notes) -> dict[str, str]:
    """Guess each file's wave where the recipe has no pattern for it. Files go by their names without the suffix."""
    stems = list(files)
    parts = varying_parts(stems)
    named = {wave.casefold() for wave in (*recipe.waves, *recipe.dates)}
    for spelled in (parts, dict(zip(stems, stems, strict=True))):
        if named and named <= {part.casefold() for part in spelled.values()}:
            return spelled
    guess = waves_of_files(stems)
    if not named and (not guess or guess.reason != NAMES_MARK_WAVES):
        guess = _checked_against_contents(guess, files, recipe)
    if guess:
        examples = [f"{stem} is wave {wave_value(wave)}" for stem, wave in guess.value.items()]
        notes.add(guess.note(listing(examples, 3), f"If that is wrong, use {spell('panel.wave_pattern')}."))
        return {stem: stem for stem in stems if stem.casefold() in named} | guess.value
    if recipe.wave_in_columns:
        return {}
    largest_first = [parts[stem] for stem in sorted(stems, key=lambda stem: -files[stem].rows)]
    by_name = list(parts.values())
    starts_large = files[stems[0]].rows >= (1 - TIMING_SLIPS) * max(data.rows for data in files.values())
    raise ErrorWithRemedies(
        f"The names of the files do not tell the order of the waves. List {listing(by_name, 12)} in order with "
        f"{spell('panel.waves')}, or use {spell('panel.wave_pattern')}.",
        *(wave_order_remedies(by_name, largest_first) if starts_large else wave_order_remedies(largest_first, by_name)),
    )


def _checked_against_contents(
    by_name: Guess[dict[str, str]] | None, files: dict[str, Dataset], recipe: Recipe
) -> Guess[dict[str, str]] | None:
    """Check the waves in the files' names against their dates and people, which outrank the names.

    A date or number in a name may be that of its download.
    """
    waves = {stem: wave_value(wave) for stem, wave in by_name.value.items()} if by_name else {}
    in_time = in_time_order(list(dict.fromkeys(waves.values()))) or []
    name_order = sorted(waves, key=lambda stem: in_time.index(waves[stem])) if in_time else []
    if len(set(waves.values())) < len(waves):  # several files a wave
        return by_name
    if by_dates := waves_by_dates(_shared_dates(files)):
        return by_name if name_order == list(by_dates.value) else by_dates
    people = {stem: set(map(show, pd.unique(person_ids(files[stem], recipe.id)))) for stem in name_order or files}
    if not by_name:
        return waves_by_people(people)
    # A wave that holds everybody is the first.
    everybody = len(set().union(*people.values()))
    shares = [len(people[stem]) / everybody for stem in name_order]
    return None if shares and everybody >= FEWEST_FOR_A_PATTERN and shares[0] < 0.9 and max(shares) > 0.98 else by_name


def _shared_dates(files: dict[str, Dataset]) -> dict[str, dict[str, Array]]:
    """Column -> file -> its dates, for the date columns that all files have among their first columns."""
    first, *others = files.values()
    shared = [name for name in first.names[:MOST_SEARCHED] if all(name in data for data in others)]
    names = [column.name for column in first.afresh().scan(shared) if column.kind == "date"]
    dates: dict[str, dict[str, Array]] = {name: {} for name in names}
    for stem, data in files.items():
        for name, column in zip(names, data.afresh().scan(names), strict=True):
            if column.kind == "date" and column.valid:
                dates[name][stem] = column.values[column.present]
    return {name: by_file for name, by_file in dates.items() if len(by_file) == len(files)}


def _searched(pattern: str, names: list[str]) -> list[str]:
    """The pattern's last group, or its whole match, in each name that it fits."""
    matches = (re.search(pattern, name, re.IGNORECASE) for name in names)
    return [match[match.lastindex or 0] for match in matches if match]
