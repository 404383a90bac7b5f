"""Which waves a file holds, and in which rows, for each layout."""

import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pybridge.archive import Dataset
from pybridge.archive.column import plain, show, wildcard
from pybridge.archive.dates import readings
from pybridge.arrays import Ints
from pybridge.errors import InputError
from pybridge.panels.lookup import key_column
from pybridge.panels.recipe import Recipe
from pybridge.panels.waves import wave_value

#: The first that fits a file's name gives its wave: "w3" or "Welle 3b", a year and month, the last number.
_WAVE_IN_FILE_NAME = (
    r"(?<![a-z])(?:wave|welle|round|w)[-_ ]?(\d+(?:[a-z](?![a-z\d]))?)",
    r"(?<!\d)((?:19|20)\d\d(?:[-_ ]?q[1-4]|[-_]\d\d(?:[-_]\d\d)?))(?!\d)",
    r"(\d+)\D*$",
)
_VERSION = re.compile(r"(?<=\d)[-_ ]v\d[-.\d]*$| \(\d+\)$", re.IGNORECASE)


class Piece(NamedTuple):
    wave: Any
    #: The wave as a wide file's column names spell it.
    spelling: str
    rows: Ints


def split(data: Dataset, recipe: Recipe) -> list[Piece]:
    if recipe.layout == "long":
        return _by_wave_column(data, recipe)
    spellings = _in_column_names(data, recipe) if recipe.layout == "wide" else [_in_file_name(data, recipe)]
    rows = np.arange(data.rows)
    return [Piece(wave_value(spelling), spelling, rows) for spelling in spellings]


def _by_wave_column(data: Dataset, recipe: Recipe) -> list[Piece]:
    column = key_column(data, recipe.wave, "wave")
    if column.levels.dtype == object and len(readings(column.levels)) > 1:
        raise InputError(
            f"The dates in {column.name}, such as {column.levels[0]}, can be read as day/month or as month/day. "
            "Write them as 2024-12-31."
        )
    positions = column.positions()
    groups = np.split(np.argsort(positions, kind="stable"), np.cumsum(np.bincount(positions))[:-1])
    return [Piece(plain(wave), show(wave), rows) for wave, rows in zip(column.levels, groups, strict=True)]


def _in_column_names(data: Dataset, recipe: Recipe) -> list[str]:
    # Waves that the recipe leaves out are found too, so that their columns are known to be theirs.
    wave = recipe.wave_pattern or "|".join([*map(re.escape, recipe.waves), r"\d+"])
    spellings: dict[str, None] = {}
    for template in (*recipe.status.column, *(name for name in recipe.covariates if "*" not in name)):
        if "{wave}" in template:
            before, after = (wildcard(part).pattern for part in template.split("{wave}", 1))
            name = re.compile(f"{before}(?P<wave>{wave}){after}", re.IGNORECASE)
            spellings |= {found["wave"].lower(): None for found in map(name.fullmatch, data.names) if found}
    return list(spellings)


def _in_file_name(data: Dataset, recipe: Recipe) -> str:
    stem = Path(data.name).stem
    if recipe.wave_pattern:
        found = _searched(recipe.wave_pattern, [stem])
    else:
        found = [wave for pattern in _WAVE_IN_FILE_NAME for wave in _searched(pattern, [_VERSION.sub("", stem)])]
    if not found and recipe.wave_in_columns:
        found = [wave for wave, _ in Counter(_searched(recipe.wave_in_columns, data.names)).most_common(1)]
    if not found:
        raise InputError(
            f"The name of {data.name} does not say which wave it holds. Put the wave's number in its name, set "
            "wave_pattern, or leave the file out with files in the recipe."
        )
    return found[0]


def _searched(pattern: str, names: list[str]) -> list[str]:
    """The pattern's last group, or its whole match, in each name that it fits."""
    matches = (re.search(pattern, name, re.IGNORECASE) for name in names)
    return [match[match.lastindex or 0] for match in matches if match]
