"""The two things that place a row in a panel: its person and, in a long file, its wave."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Array, Ints, Mask
from pybridge.columns import Column, as_text
from pybridge.errors import InputError, listing, spell
from pybridge.panels.lookup import absent_column, find_column
from pybridge.panels.notes import Notes
from pybridge.panels.recipe import ROW_NUMBER, Recipe
from pybridge.panels.remedies import ErrorWithRemedies, Remedy
from pybridge.wording import counted

_LARGEST_SINGLE_PRECISION_ID = 2**24
#: More rows without an id or a wave than this share are left out only if the user says so.
_MOST_UNIDENTIFIED = 0.05


def id_names(data: Dataset, reference: Sequence[str]) -> list[str] | None:
    """The columns that make up a file's person id: none for the row number, and None if the file lacks them."""
    for candidate in reference:
        if name := find_column(data, candidate):
            return [name]
        if candidate == ROW_NUMBER:
            return []
        parts = [name for part in candidate.split("+") if (name := find_column(data, part.strip()))]
        if len(parts) == candidate.count("+") + 1:
            return parts
    return None


def person_ids(data: Dataset, reference: Sequence[str]) -> Array:
    """Each row's id, empty where the row has none. An id of several columns is their values joined by "+"."""
    names = id_names(data, reference)
    if names is None:
        absent = [part for candidate in reference for part in candidate.split("+") if not find_column(data, part)]
        raise absent_column(absent, "id", [data])
    if not data.rows:
        raise InputError(f"{data.name} has a header and no rows. Check that it is the right file.")
    if not names:
        return np.arange(1.0, data.rows + 1)
    parts = [_exact_ids(column) for column in data.load(names)]
    if len(parts) == 1:
        return parts[0]
    is_whole = ~np.any([pd.isna(part) for part in parts], axis=0)
    ids = np.full(data.rows, None, dtype=object)
    ids[is_whole] = reduce(lambda left, right: left + "+" + right, (as_text(part[is_whole]) for part in parts))
    return ids


def wave_column(data: Dataset, reference: Sequence[str]) -> Column | None:
    """The column by which a long file places its rows in time, if it has that."""
    name = next(filter(None, (find_column(data, candidate) for candidate in reference)), None)
    return data.column(name).check() if name else None


def numbers_within(person_of_row: Ints, time: Column | None) -> Ints:
    """Each row's place among its person's rows, from 0: by a column of times, or else as they stand in the file."""
    order = pd.Series(np.arange(len(person_of_row)) if time is None else time.positions())
    places = order.where(order >= 0).groupby(person_of_row).rank(method="first", na_option="bottom")
    return np.asarray(places - 1, dtype=int)


def identified_rows(data: Dataset, ids: Array, recipe: Recipe, notes: Notes) -> Mask:
    """The rows that have an id and, in a long file, a wave. The others are left out, if they are few."""
    empty = {recipe.id[0]: pd.isna(ids)}
    if recipe.layout == "long" and (wave := wave_column(data, recipe.wave)):
        empty[wave.name] = ~wave.present
    unidentified = np.logical_or.reduce(list(empty.values()))
    if not unidentified.any():
        return np.asarray(~unidentified)
    lacking = " or ".join(name for name, rows in empty.items() if rows.any())
    found = (
        f"{lacking} is empty in {counted(int(unidentified.sum()), 'row')} of {data.name} "
        f"(rows {listing(np.flatnonzero(unidentified) + 1)})."
    )
    if unidentified.all():
        raise InputError(f"{found} Name another column.", option="panel.id")
    if unidentified.mean() > _MOST_UNIDENTIFIED and not recipe.drop_unidentified:
        raise ErrorWithRemedies(
            f"{found} Name another column, or leave those rows out with {spell('panel.drop_unidentified', True)}.",
            Remedy("those rows left out", {"drop_unidentified": True}),
        )
    notes.add(f"{found} Such rows are left out.")
    return np.asarray(~unidentified)


def _exact_ids(column: Column) -> Array:
    ids = column.raw
    if column.variable.single_precision and np.fmax.reduce(np.abs(ids)) > _LARGEST_SINGLE_PRECISION_ID:
        raise InputError(
            f"{column.name} is stored as a 4-byte float, which rounds ids above {_LARGEST_SINGLE_PRECISION_ID:,} so "
            "that different people's ids repeat. Use an id stored as long, double or text.",
            option="panel.id",
        )
    return ids
