"""Files into sheets over one list of people, refusing those that do not fit together."""

from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.archive.column import distinct, one_type, positions_in, show
from pybridge.arrays import Array
from pybridge.errors import InputError, listing
from pybridge.panels.lookup import absent_column, find_column, key_column
from pybridge.panels.recipe import Recipe
from pybridge.panels.sheets import Sheet, Sheets
from pybridge.panels.splitting import Piece, split
from pybridge.panels.waves import ascending

MAX_WAVES = 1_000
MAX_PERSON_WAVES = 200_000_000
_LARGEST_SINGLE_PRECISION_ID = 2**24


def gather(recipe: Recipe, main: list[Dataset], more: list[Dataset]) -> Sheets:
    """`main` are the files that say who took part; `more` only add columns."""
    files = [*main, *more]
    for data in files:  # each pass over a file costs about the same, however many columns it fetches
        data.load(filter(None, (find_column(data, name) for name in recipe.references)))
    keys = one_type([_person_ids(data, recipe) for data in files])
    ids = distinct(np.concatenate(keys[: len(main)]))
    pieces = {data: split(data, recipe) for data in files}
    spellings = {piece.wave: piece.spelling for data in main for piece in pieces[data]}
    if not spellings:
        raise absent_column(recipe.status.column, "status.column", main)
    _check_size(len(ids), len(spellings))
    sheets = []
    for data, key in zip(files, keys, strict=True):
        people, everyone = positions_in(ids, key), np.arange(data.rows)
        # A wide file with no status column, such as one of demographics, speaks of every wave.
        for wave, spelling, rows in pieces[data] or [Piece(*wave, everyone) for wave in spellings.items()]:
            known = rows[people[rows] >= 0]
            sheets.append(Sheet(data, wave, spelling, known, people[known], data in main and bool(pieces[data])))
    _check_files_connect(files, keys, sheets)
    _check_no_repeats(ids, sheets)
    if ids.dtype.kind == "f" and not np.any(ids % 1):
        ids = ids.astype(np.int64)
    return Sheets(recipe, ids, ascending(list(spellings)), sheets)


def _person_ids(data: Dataset, recipe: Recipe) -> Array:
    column = key_column(data, recipe.id, "id")
    if column.variable.single_precision and np.abs(column.raw).max() > _LARGEST_SINGLE_PRECISION_ID:
        raise InputError(
            f"{column.name} is stored as a 4-byte float, which rounds ids above {_LARGEST_SINGLE_PRECISION_ID:,} so "
            "that different people's ids repeat. Use an id stored as long, double or text."
        )
    return column.raw


def _check_size(people: int, waves: int) -> None:
    if waves > MAX_WAVES or waves * people > MAX_PERSON_WAVES:
        raise InputError(
            f"{people:,} people in {waves:,} waves pass the limits of {MAX_WAVES:,} waves and "
            f"{MAX_PERSON_WAVES:,} person-waves. Check that the wave column is the wave, not an interview date."
        )


def _check_files_connect(files: list[Dataset], keys: list[Array], sheets: list[Sheet]) -> None:
    """A file that shares no person with the rest must be another cohort's, over the same waves."""
    if len(files) < 2:
        return
    own_ids = [pd.unique(key) for key in keys]
    appearances = pd.Series(np.concatenate(own_ids)).value_counts()
    for place, data in enumerate(files):
        own = {sheet.wave for sheet in sheets if sheet.data is data and sheet.shows_presence}
        beside_others = any(sheet.wave in own for sheet in sheets if sheet.data is not data and sheet.shows_presence)
        if appearances[own_ids[place]].max() == 1 and not beside_others:
            other = place - 1 if place else 1
            raise InputError(
                f"No id of {data.name} ({listing(map(show, own_ids[place][:3]))}, …) is in another file "
                f"({files[other].name} has {listing(map(show, own_ids[other][:3]))}, …). Check that id names the "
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
