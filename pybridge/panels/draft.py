"""A first recipe for files that pybridge has not seen, for the user to check. What is in doubt is left out."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from pybridge.archive import Dataset, Reading, Upload, read_files
from pybridge.archive.origin import name_of
from pybridge.columns import Column, Variable, plain
from pybridge.errors import InputError, spell
from pybridge.guessing import demographics
from pybridge.guessing.roles import may_be_person_id, named_like_wave, named_like_year
from pybridge.guessing.status_words import named_like_status
from pybridge.guessing.wave_names import series_in, stem
from pybridge.guessing.waves import is_year, own_periods, wave_value
from pybridge.panels.codes import plain_statuses
from pybridge.panels.recipe import CATEGORIES, Concept, keys_for_responded
from pybridge.panels.sources import recognise

#: Template -> spelling of the wave -> name.
_Series = dict[str, dict[str, str]]
_MOST_CANDIDATES = 5
#: The search for a column of dates reads no more than this.
_CELLS_SEARCHED = 10_000_000


def draft_recipe(
    location: Path | Upload, reading: Reading, id: str | None, wave: str | None, responded: str | None
) -> dict[str, Any]:
    """A recipe's keys, guessed from names, labels and values. The user's `id`, `wave` and `responded` are kept."""
    files = read_files(location, reading)
    if not id and (known := recognise([data.name for data in files])):
        return {"based_on": known}
    given = keys_for_responded(responded) if responded else {}
    if not wave and "layout" not in given:
        wave = _wave_column(files)
    data = _typical(files, wave)
    series = {} if wave else series_in(data.names)
    status_series = [template for template in series if named_like_status(stem(template))]
    is_wide = "layout" in given or (not wave and (len(files) == 1 or bool(status_series)))
    series = series if is_wide else {}

    recipe: dict[str, Any] = {"name": Path(name_of(location)).stem, "id": id or _person_column(data, wave)}
    recipe |= {"layout": "long", "wave": wave} if wave else {"layout": "wide" if is_wide else "files"}
    recipe |= given
    if status := _status(files, series, given.get("status"), status_series if is_wide else data.names):
        recipe["status"] = status
    elif is_wide:
        raise InputError(
            f"{data.name} has no column that looks like a wave, and no status column for each wave. Name the wave "
            f"column with {spell('panel.wave')}, or the status columns of a wide file, as in "
            f"{spell('panel.responded', 'resp_{wave}')}.",
            option="panel.wave",
        )
    waves = [wave_value(spelling) for spelling in series.get(status.get("column", ""), ())]
    dated = bool(waves and own_periods(waves))
    if wave and wave in data:
        dated = bool(own_periods([plain(level) for level in data.column(wave).levels]))
        if not dated and (fieldwork := _fieldwork(data, wave)):
            recipe["fieldwork"] = fieldwork
            dated = True
    return recipe | {
        "demographics": _demographics([data, *(file for file in files if recipe["id"] in file)], series, dated)
    }


def _typical(files: list[Dataset], wave: str | None) -> Dataset:
    """The file that shares most columns with the others, and so is a wave's rather than a profile or a stray."""
    holders = pd.Series([name for data in files for name in data.names]).value_counts().to_dict()
    return max(files, key=lambda data: (bool(wave and wave in data), sum(holders[name] - 1 for name in data.names)))


def _variables(data: Dataset) -> Iterator[Variable]:
    return (data.variable(name) for name in data.names)


def _wave_column(files: list[Dataset]) -> str | None:
    """The likeliest column named like a wave that varies within a long file, or from one file to the next."""
    data = _typical(files, None)
    ranked = sorted((rank, variable.name) for variable in _variables(data) if (rank := named_like_wave(variable)))
    first_id = next((variable.name for variable in _variables(data) if may_be_person_id(variable)), None)
    # In one wave's file, a column called date is the interview's.
    holds_one_wave = len(files) > 1 and first_id is not None and len(data.column(first_id).levels) == data.rows
    for column in data.load(name for _, name in ranked):
        if len(column.levels) == 1:
            values_by_file = {tuple(file.column(column.name).levels) for file in files if column.name in file}
            if len(values_by_file) > 1:
                return column.name
        elif column.valid == data.rows and not holds_one_wave:
            return column.name
    return None


def _person_column(data: Dataset, wave: str | None) -> str:
    """Among the columns named like ids, the one that tells rows of a wave apart and recurs most across waves."""
    named = [variable.name for variable in _variables(data) if may_be_person_id(variable)]
    columns = [column for column in data.load(named) if column.present.all()]
    waves = data.column(wave).positions() if wave else 0
    repeats = {
        column: pd.DataFrame({"id": column.positions(), "wave": waves}).duplicated().mean() for column in columns
    }
    # A few duplicate rows are a fault of the file, which is reported later. Many mean that it is no person's id.
    if not (fitting := [column for column in columns if repeats[column] < 0.05]):
        raise InputError(
            f"No column of {data.name} looks like a person id. Name it with {spell('panel.id')}.", option="panel.id"
        )
    return min(fitting, key=lambda column: (repeats[column] > 0, len(column.levels))).name


def _status(files: list[Dataset], series: _Series, given: dict[str, Any] | None, names: list[str]) -> dict[str, Any]:
    """The status table for the column that the user gave, or else for the likeliest; empty if there is none."""
    if given and "responded" in given:
        return given
    tables = []
    for reference in [given["column"]] if given else [name for name in names if named_like_status(stem(name))]:
        members = list(series[reference].values()) if reference in series else [reference]
        columns = [column for data in files for column in data.load(name for name in members if name in data)]
        codes = plain_statuses(columns)
        if given or codes["responded"] or stem(reference).lower() != "status":  # it may be a marital status
            understood = sum(map(len, codes.values()))
            is_whole = understood >= max((len(column.levels) for column in columns), default=0)
            tables.append((is_whole, understood if is_whole else 0, {"column": reference, **codes}))
    # A column that tells deaths and exits from other misses is better than a flag.
    return max(tables, key=lambda table: table[:2])[2] if tables else {}


def _fieldwork(data: Dataset, wave: str) -> dict[str, str]:
    """The column of dates, or else of years, that moves on with the waves."""
    wave_of_row = data.column(wave).positions()
    names = [name for name in data.names[: _CELLS_SEARCHED // data.rows] if name != wave]
    found: dict[str, str] = {}
    for column in data.afresh().scan(names):
        is_date = column.kind == "date"
        if not is_date and not (named_like_year(column.variable) and all(map(is_year, column.levels))):
            continue
        by_wave = pd.Series(column.values).groupby(wave_of_row)
        firsts = by_wave.min()
        if firsts.notna().all() and firsts.is_monotonic_increasing and firsts.iloc[-1] > firsts.iloc[0]:
            if is_date and firsts.nunique() - 1 > 0.9 * (len(firsts) - 1):
                return {"start": column.name}
            if not is_date:
                found = found or {"year": column.name}
    return found


def _demographics(files: list[Dataset], series: _Series, dated: bool) -> dict[str, dict[str, Any]]:
    # A series stands under its template, and is judged by all its members.
    template_of = {name: template for template, members in series.items() for name in members.values()}
    variables = {
        template_of.get(variable.name, variable.name): variable
        for data in reversed(files)
        for variable in _variables(data)
    }
    candidates = demographics.candidates(replace(variable, name=name) for name, variable in variables.items())

    def first_mapping(concept: str) -> dict[str, Any] | None:
        for reference in candidates.get(concept, [])[:_MOST_CANDIDATES]:
            members = list(series[reference].values()) if reference in series else [reference]
            columns = [data.column(name) for data in dict.fromkeys(files) for name in members if name in data]
            if mapping := _mapping(concept, reference, [column for column in columns if column.valid]):
                return mapping
        return None

    mappings = {concept: first_mapping(concept) for concept in get_args(Concept)}
    if not mappings["age"] and dated and (born := first_mapping("birth_year")):
        mappings["age"] = born | {"birth_year": True}
    return {concept: mapping for concept, mapping in mappings.items() if mapping}


def _mapping(concept: str, reference: str, columns: list[Column]) -> dict[str, Any] | None:
    if not columns:
        return None
    if concept not in CATEGORIES:
        fits = all(demographics.holds_amounts(concept, column) for column in columns)
        return {"column": reference} if fits else None
    category_of: dict[Any, str] = {}
    for column in columns:
        guess = demographics.category_codes(concept, column, stem(reference))
        pairs = [(code, category) for category, codes in guess.value.items() for code in codes] if guess else []
        if not pairs or any(category_of.setdefault(code, category) != category for code, category in pairs):
            return None
    categories = dict.fromkeys(category_of.values())
    codes = {category: [code for code, own in category_of.items() if own == category] for category in categories}
    return {"column": reference, "codes": codes}
