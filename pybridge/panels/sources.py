"""Which of a folder's files say who took part, which only add columns, and which are no part of the panel."""

import re
from pathlib import Path

import pandas as pd

from pybridge.archive import Data, Dataset, Upload, as_dataset, read_files
from pybridge.archive.origin import name_of, origins
from pybridge.columns import wildcard
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.wave_files import waves_of_files
from pybridge.panels.keys import id_names
from pybridge.panels.lookup import find_column
from pybridge.panels.notes import Notes
from pybridge.panels.recipe import BUILT_IN, Recipe, built_in


def recognise(file_names: list[str]) -> str | None:
    """The built-in recipe whose files these are."""
    return next((key for key in BUILT_IN if any(_named(name, built_in(key)["files"]) for name in file_names)), None)


def named_files(recipe: Recipe, data: Data | None) -> list[Dataset]:
    """The files that the recipe names, read as it says. `data` stands in for its path."""
    if isinstance(data, pd.DataFrame):
        data = without_index(data)
    if isinstance(data, pd.DataFrame | Dataset):
        return [as_dataset(data, recipe.reading)]
    if data is None and not recipe.path:
        raise InputError(f"The recipe does not say where the data is. Use {spell('panel.path')}.", option="panel.path")
    location = data if isinstance(data, Upload) else Path(data or recipe.path)
    names = [origin.name for origin in origins(location)]
    if len(names) == 1:
        return read_files(location, recipe.reading)
    if not any(_says_who_took_part(name, recipe) for name in names):
        raise InputError(
            f"No file in {name_of(location)} is named like {listing(recipe.files)}; it holds {listing(names)}. "
            f"Correct {spell('panel.files')}.",
            option="panel.files",
        )
    return read_files(location, recipe.reading, lambda name: _named(name, [*recipe.files, *recipe.more_files]))


def without_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The id and the wave may be a data frame's index."""
    return frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])


def open_files(recipe: Recipe, data: Data | list[Dataset] | None, notes: Notes) -> tuple[list[Dataset], list[Dataset]]:
    """The files that say who took part, and those that only add columns."""
    files = data if isinstance(data, list) else named_files(recipe, data)
    if len(files) == 1:
        return files, []
    main = [file for file in files if _says_who_took_part(file.name, recipe)]
    more = [file for file in files if file not in main]
    if recipe.files != ["*"]:
        return main, more
    main, profiles = _without_others(main, recipe, notes)
    return main, more + profiles


def _without_others(files: list[Dataset], recipe: Recipe, notes: Notes) -> tuple[list[Dataset], list[Dataset]]:
    """Set apart the files with no wave: profiles, whose columns are joined, and strays, which have no person id."""
    waveless = _without_wave(files, recipe)
    with_wave = [data for data in files if data not in waveless]
    if not with_wave:
        return files, []
    asked_in_waves = {name.casefold() for data in with_wave for name in data.names}
    strays = [data for data in waveless if id_names(data, recipe.id) is None]
    # A file that asks what the waves ask may be a wave itself, so it stays, and the user is asked.
    profiles = [
        data
        for data in waveless
        if data not in strays
        and 2 * (sum(name.casefold() in asked_in_waves for name in data.names) - 1) < len(data.names) - 1
    ]
    if strays:
        notes.add(f"Left out, having no wave and no person id: {listing(data.name for data in strays)}.")
    if profiles:
        notes.add(
            f"{listing(data.name for data in profiles)} names no wave and asks other questions than the waves do, so "
            f"it only adds columns. To leave it out, list the waves' files with {spell('panel.files')}."
        )
    return [data for data in files if data not in strays and data not in profiles], profiles


def _without_wave(files: list[Dataset], recipe: Recipe) -> list[Dataset]:
    if recipe.layout == "long":
        return [data for data in files if not any(find_column(data, name) for name in recipe.wave)]
    if recipe.layout == "wide":
        return [data for data in files if id_names(data, recipe.id) is None]
    stems = {data: Path(data.name).stem for data in files}
    if recipe.wave_pattern:
        fits = re.compile(recipe.wave_pattern, re.IGNORECASE).search
        return [data for data in files if not fits(stems[data]) and not recipe.wave_in_columns]
    guess = waves_of_files(list(stems.values()))
    if not guess:
        return [data for data in files if id_names(data, recipe.id) is None]
    listed = {wave.casefold() for wave in recipe.waves}
    return [data for data in files if stems[data] not in guess.value and stems[data].casefold() not in listed]


def _says_who_took_part(file_name: str, recipe: Recipe) -> bool:
    return _named(file_name, recipe.files) and not _named(file_name, recipe.more_files)


def _named(file_name: str, patterns: list[str]) -> bool:
    return any(wildcard(pattern).fullmatch(name) for pattern in patterns for name in (file_name, Path(file_name).stem))
