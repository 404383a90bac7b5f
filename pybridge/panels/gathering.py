"""Files into slices over one list of people, refusing those that do not fit together."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Array
from pybridge.columns import as_text, distinct, one_type, positions_in, show
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.waves import ascending
from pybridge.panels.keys import id_names, identified_rows, person_ids
from pybridge.panels.lookup import absent_column, find_column
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData, WaveSlice
from pybridge.panels.recipe import Recipe
from pybridge.panels.remedies import ErrorWithRemedies, Remedy
from pybridge.panels.splitting import WaveRows, split_into_waves
from pybridge.wording import counted

MAX_WAVES = 1_000
MAX_PERSON_WAVES = 200_000_000
#: More duplicates than this share of a wave point to a wrong id, and not to people who answered twice.
_MOST_DUPLICATED = 0.2


def gather(recipe: Recipe, main: list[Dataset], more: list[Dataset], notes: Notes) -> PanelData:
    """Cut the files into slices, one for each file and wave. `main` say who took part, and `more` only add columns."""
    files = [*main, *more]
    for data in files:  # each pass over a file costs about the same, however many columns it fetches
        data.load(filter(None, (find_column(data, name) for name in recipe.references)))
    id_of_row = dict(zip(files, one_type([person_ids(data, recipe.id) for data in files]), strict=True))
    identified = {data: identified_rows(data, id_of_row[data], recipe, notes) for data in files}
    ids = distinct(np.concatenate([id_of_row[data][identified[data]] for data in main]))
    wave_rows = split_into_waves(main, more, recipe, notes)
    spellings = {piece.wave: piece.spelling for data in main for piece in wave_rows[data]}
    if not spellings:
        raise absent_column(recipe.status.column or recipe.answers, "status.column", main)
    _check_size(len(ids), len(spellings))
    slices = []
    for data in files:
        person_of_row = positions_in(ids, id_of_row[data])
        every_wave = [
            WaveRows(wave, spelling, np.arange(data.rows))
            for wave, spelling in spellings.items()
            if not wave_rows[data]
        ]
        shows_presence = data in main and bool(wave_rows[data])
        for piece in wave_rows[data] or every_wave:
            rows = piece.rows[person_of_row[piece.rows] >= 0]
            slices.append(WaveSlice(data, piece.wave, piece.spelling, rows, person_of_row[rows], shows_presence))
    _check_files_connect({data: id_of_row[data][identified[data]] for data in files}, slices, recipe)
    if recipe.duplicates:
        slices = _without_duplicates(slices, recipe.duplicates, notes)
    _check_no_repeats(slices, recipe)
    if ids.dtype.kind == "f" and not np.any(ids % 1):
        ids = ids.astype(np.int64)
    return PanelData(recipe, ids, ascending(list(spellings)), slices)


def _without_duplicates(slices: list[WaveSlice], keep: Literal["first", "last"], notes: Notes) -> list[WaveSlice]:
    kept = []
    left_out: set[tuple[Dataset, int]] = set()
    for part in slices:
        repeats = pd.Index(part.people).duplicated(keep)
        kept.append(replace(part, rows=part.rows[~repeats], people=part.people[~repeats]))
        left_out.update((part.data, row) for row in part.rows[repeats].tolist())
    if left_out:
        notes.add(
            f"Of a person's rows for one wave the {keep} counts, which leaves out {counted(len(left_out), 'row')}."
        )
    return kept


def _check_size(people: int, waves: int) -> None:
    if waves > MAX_WAVES or waves * people > MAX_PERSON_WAVES:
        raise InputError(
            f"{people:,} people in {waves:,} waves pass the limits of {MAX_WAVES:,} waves and "
            f"{MAX_PERSON_WAVES:,} person-waves. Check that the wave column is the wave, not an interview date.",
            option="panel.wave",
        )


def _check_files_connect(id_of_row: dict[Dataset, Array], slices: list[WaveSlice], recipe: Recipe) -> None:
    """Refuse a file that shares no person with the rest, unless it is another cohort's over the same waves."""
    if len(id_of_row) < 2:
        return
    own_ids = {data: pd.unique(ids) for data, ids in id_of_row.items()}
    appearances = pd.Series(np.concatenate(list(own_ids.values()))).value_counts()
    for data, ids in own_ids.items():
        own_waves = {part.wave for part in slices if part.data is data and part.shows_presence}
        beside_others = any(part.wave in own_waves for part in slices if part.data is not data and part.shows_presence)
        if appearances[ids].max() == 1 and not beside_others:
            other = next(file for file in own_ids if file is not data)
            message = (
                f"No id of {data.name} is in another file. Its ids have {_describe_ids(ids)}, and those of "
                f"{other.name} have {_describe_ids(own_ids[other])}. Check that {spell('panel.id')} names the same "
                "column in each."
            )
            remedies = list(_remedies_for_unshared_ids(data, own_ids, slices, recipe))
            if not remedies:
                raise InputError(message, option="panel.id")
            raise ErrorWithRemedies(message, *remedies)


def _remedies_for_unshared_ids(
    data: Dataset, own_ids: dict[Dataset, Array], slices: list[WaveSlice], recipe: Recipe
) -> Iterator[Remedy]:
    """Offer to read ids as numbers if they differ only by leading zeros, or else to leave the file out."""
    texts = [as_text(ids) for ids in own_ids.values()]
    if all(text.isdecimal() for own in texts for text in own) and any(text[0] == "0" for own in texts for text in own):
        numeric = {name: "numeric" for file in own_ids for name in id_names(file, recipe.id) or ()}
        if not numeric.keys() <= recipe.reading.kinds.keys():
            yield Remedy("the ids read as numbers", {"reading": {"kinds": recipe.reading.kinds | numeric}})
    waves = list(dict.fromkeys(part.data.name for part in slices if part.shows_presence))
    if data.name in waves and len(waves) > 2:
        yield Remedy(f"{data.name} left out", {"files": [name for name in waves if name != data.name]})


def _check_no_repeats(slices: list[WaveSlice], recipe: Recipe) -> None:
    together: dict[tuple[Any, Dataset | None], list[WaveSlice]] = defaultdict(list)
    for part in slices:
        together[part.wave, None if part.shows_presence else part.data].append(part)
    for (wave, _), parts in together.items():
        repeated = np.flatnonzero(np.bincount(np.concatenate([part.people for part in parts])) > 1)
        if not len(repeated):
            continue
        names = listing(part.data.name for part in parts)
        if recipe.layout == "files" and len(parts) > 1:
            raise InputError(
                f"{names} all read as wave {wave}, and hold the same people. Set {spell('panel.wave_pattern')} to the "
                f"part of their names that is the wave, or list those that only add columns under "
                f"{spell('panel.more_files')}.",
                option="panel.wave_pattern",
            )
        rows_in = {part.data.name: part.rows[part.people == repeated[0]] + 1 for part in parts}
        places = [f"rows {listing(rows)} of {name}" for name, rows in rows_in.items() if len(rows)]
        message = (
            f"Wave {wave} has duplicate rows for {counted(len(repeated), 'id')}; the first is in "
            f"{' and '.join(places)}. Check that {spell('panel.id')} names the person, not the household."
        )
        if len(parts) > 1 or len(np.unique(parts[0].people)) < (1 - _MOST_DUPLICATED) * len(parts[0].rows):
            raise InputError(message, option="panel.id")
        remedies = [
            Remedy(f"each person's {which} row in a wave", {"duplicates": which}) for which in ("first", "last")
        ]
        raise ErrorWithRemedies(
            f"{message} If it does, say which row counts with {spell('panel.duplicates')}.", *remedies
        )


def _describe_ids(ids: Array) -> str:
    """Say how ids are written. None is quoted, since even digits may be a telephone or insurance number."""
    texts = [show(one) for one in ids]
    shortest = min(map(len, texts))
    longest = max(map(len, texts))
    length = f"{shortest} to {longest}" if shortest < longest else f"{longest}"
    unit = "digit" if all(text.isdecimal() for text in texts) else "character"
    is_padded = any(text.startswith("0") and len(text) > 1 for text in texts)
    return f"{length} {unit}" + "s" * (longest > 1) + " with leading zeros" * is_padded
