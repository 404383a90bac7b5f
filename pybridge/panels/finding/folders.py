"""The readings of a folder or zip: one table with others beside it, or a file for each wave."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.columns import as_text, wildcard
from pybridge.errors import listing
from pybridge.guessing.gaps import answers_among, are_empty_together, fewest_columns
from pybridge.guessing.linking import Link, could_be_ids, link
from pybridge.guessing.long_files import household_and_line
from pybridge.guessing.roles import may_be_person_id, named_like_wave
from pybridge.guessing.wave_files import waves_of_files
from pybridge.options import as_list
from pybridge.panels.finding.layout import Layout, UserKeys, hinted_probe
from pybridge.panels.finding.long import named_status
from pybridge.panels.finding.table import table_layouts
from pybridge.panels.keys import id_names, person_ids
from pybridge.panels.probing import FEWEST_SEARCHED, look_at
from pybridge.panels.recipe import ROW_NUMBER
from pybridge.slips import RECODING_SLIPS

_MOST_TABLES_TRIED = 3


def folder_layouts(files: list[Dataset], given: UserKeys) -> list[Layout]:
    """List the layouts of several files, likeliest first."""
    typical = _typical(files, given)
    if given.layout in ("long", "wide"):
        return [_beside(layout, typical, files, given) for layout in table_layouts(typical, given)]
    by_name = waves_of_files([Path(data.name).stem for data in files])
    named_waves = [data for data in files if by_name and Path(data.name).stem in by_name.value]
    by_files = _file_a_wave(files, typical, given, named_waves)
    if by_files and (named_waves or given.layout or given.recipe.waves or given.recipe.wave_pattern):
        return by_files
    whole = [_beside(layout, typical, files, given) for layout in table_layouts(typical, given)]
    if named_waves and not any(layout.rests_on_time for layout in whole):
        whole = [layout.in_doubt() for layout in whole]
    if by_files and not any(layout.is_certain for layout in whole):
        return by_files
    if any(layout.is_certain and layout.keys.get("id") != ROW_NUMBER for layout in whole):
        return whole
    largest = sorted(files, key=_cells, reverse=True)[:_MOST_TABLES_TRIED]
    alone = [_alone(data).and_also(layout) for data in largest for layout in table_layouts(data, given)[:1]]
    return alone if len(alone) == 1 and not named_waves else [layout.in_doubt() for layout in alone]


def _cells(data: Dataset) -> int:
    return data.rows * len(data.names)


def _typical(files: list[Dataset], given: UserKeys) -> Dataset:
    """A file with the named columns that shares most with the others, and so is a wave's; else the largest."""
    largest = max(data.rows for data in files)
    sizeable = [data for data in files if 20 * data.rows >= largest]  # unlike codebooks, which share their columns
    holders = Counter(name for data in sizeable for name in data.names)
    template = given.recipe.wave_template
    named = [*given.recipe.wave, *([template.replace("{wave}", "*")] if template else [])]

    def rank(data: Dataset) -> tuple[bool, bool, int, int]:
        has_named = any(wildcard(pattern).fullmatch(name) for pattern in named for name in data.names)
        has_wave = any(named_like_wave(data.variable(name)) for name in data.names)
        return has_named, has_wave, sum(holders[name] > 1 for name in data.names) // 3, _cells(data)

    return max(sizeable, key=rank)


def _alone(data: Dataset) -> Layout:
    return Layout({"files": [data.name]}, (f"{data.name} alone",))


def _beside(layout: Layout, typical: Dataset, files: list[Dataset], given: UserKeys) -> Layout:
    """Extend one table's layout to its folder.

    Other long files that ask the same people other questions add columns.
    """
    if layout.keys.get("id") == ROW_NUMBER:
        return _alone(typical).and_also(layout)
    if given.id or "more_files" in given.keys or layout.keys.get("layout") != "long":
        return layout
    keys = {layout.keys["id"], *(given.recipe.wave or [layout.keys["wave"]])}
    with_keys = [data for data in files if data is not typical and all(key in data for key in keys)]
    modules = [data.name for data in with_keys if not set(data.names) & set(typical.names) - keys]
    return layout.and_also(Layout({"more_files": modules})) if modules else layout


def _file_a_wave(files: list[Dataset], typical: Dataset, given: UserKeys, named_waves: list[Dataset]) -> list[Layout]:
    """Give the layout in which each file is a wave, if the files share people.

    `named_waves` have a wave in their name.
    """
    reference = given.id
    with_id = [data for data in files if id_names(data, reference) is not None]
    person = Layout({})
    if (len(with_id) < 2 or not set(named_waves) <= set(with_id)) and (found := _link(files, given)):
        id = _reference(found, [data for data in files if data.name in found.ids])
        named = f"{listing(dict.fromkeys(found.ids.values()), 3)} as the person"
        person = Layout({"id": id}, (named,), is_certain=found.is_certain or bool(given.id))
        reference = as_list(id)
        with_id = [data for data in files if id_names(data, reference) is not None]
    if not given.id and (key := _id_of_several_columns(named_waves, reference)):
        person = Layout({"id": key}, (f"{key} as the person",), is_certain=False)
        reference = [key]
        with_id = [data for data in files if id_names(data, reference) is not None]
    if len(with_id) < 2:
        return []
    if strangers := _strangers([data for data in with_id if data not in named_waves], with_id, reference):
        with_id = [data for data in with_id if data not in strangers]
        note = f"Left out, since they share no people with the others: {listing(data.name for data in strangers)}."
        person = person.and_also(Layout({"files": [data.name for data in with_id]}, notes=(note,)))
    wave = None if given.layout or (named_waves and not given.trusts_names) else _wave_of_each_file(with_id)
    if wave:
        waves = Layout({"layout": "long", "wave": wave}, (f"{wave} as the wave",))
    else:
        waves = Layout({"layout": "files"}, () if given.id and not person.found else ("a file for each wave",))
    return [person.and_also(waves).and_also(_status(with_id, reference, typical, given))]


def _id_of_several_columns(waves: list[Dataset], reference: list[str]) -> str | None:
    """Find a household and line number that all waves' files have, if no single column tells their rows apart."""
    if len(waves) < 2 or not waves[0].rows:
        return None
    first = waves[0]
    id_columns = id_names(first, reference)
    if id_columns and len(_people(first, reference)) >= (1 - RECODING_SLIPS) * first.rows:
        return None
    in_all = [column for column in hinted_probe(first) if all(column.name in data for data in waves)]
    key = household_and_line(in_all)
    # An id that a few people used twice is not mended by adding a column to another one.
    extends_id = key and (not id_columns or key.columns[0].name in id_columns)
    return key.name if key and extends_id and not may_be_person_id(key.columns[0].variable) else None


def _people(data: Dataset, reference: list[str]) -> set[str]:
    return set(as_text(pd.unique(person_ids(data, reference)))) - {None}


def _link(files: list[Dataset], given: UserKeys) -> Link | None:
    """Find the id columns that join the files. A file that has the id which the user named is joined by that one."""
    named = {data: id_names(data, given.id) for data in files}
    if given.id and not any(named.values()):
        return None
    columns = {
        data: look_at(data, named[data] or []) or hinted_probe(data, 2 * FEWEST_SEARCHED) for data in files if data.rows
    }
    return link({data.name: could_be_ids(own) for data, own in columns.items()})


def _reference(found: Link, files: list[Dataset]) -> str | list[str]:
    """The id's one name, a pattern that finds it in every file, or else all its names."""
    names = list(dict.fromkeys(found.ids.values()))
    if len(set(map(str.casefold, names))) == 1:
        return names[0]
    pattern = re.sub(r"\d+", "*", names[0])
    is_exact = all(list(filter(wildcard(pattern).fullmatch, data.names)) == [found.ids[data.name]] for data in files)
    return pattern if is_exact else names


def _strangers(doubtful: list[Dataset], files: list[Dataset], reference: list[str]) -> list[Dataset]:
    """The tables that have a column of the id's name and share no people, as a list of regions may.

    One that asks the waves' questions is a wave whose ids are at fault, and is refused as such.
    """
    holders = Counter(name for data in files for name in data.names)
    doubtful = [data for data in doubtful if 2 * sum(holders[name] > 1 for name in data.names) <= len(data.names)]
    if not doubtful:
        return []
    people = {data: _people(data, reference) for data in files if data.rows}
    appearances = Counter(person for own in people.values() for person in own)
    strangers = [data for data in doubtful if all(appearances[person] == 1 for person in people.get(data, ()))]
    return strangers if len(files) - len(strangers) > 1 else []


def _wave_of_each_file(files: list[Dataset]) -> str | None:
    """A column named like a wave that has one value in each file, and not the same in all."""
    ranked = sorted((rank, name) for name in files[0].names if (rank := named_like_wave(files[0].variable(name))))
    for _, name in ranked:
        values = [tuple(look_at(data, [name])[0].levels) for data in files if name in data]
        if all(len(own) == 1 for own in values) and len(set(values)) > 1:
            return name
    return None


def _status(files: list[Dataset], reference: list[str], typical: Dataset, given: UserKeys) -> Layout:
    """Find what says who responded. Where every wave's file lists everybody, a column or the empty answers must."""
    if given.settles_status or given.status_column:
        return Layout({})
    are_as_long = len({data.rows for data in files}) == 1 and files[0].rows > 0
    lists_everybody = are_as_long and _people(files[0], reference) == _people(files[-1], reference)
    if (given.trusts_names or lists_everybody) and (by_name := named_status(files, typical.names)):
        return by_name[0]
    answers = dict.fromkeys(name for data in files for name in _answers(data)) if lists_everybody else {}
    return Layout({"answers": list(answers)}, ("a row without answers as a miss",)) if answers else Layout({})


def _answers(data: Dataset) -> list[str]:
    """A few columns that show who answered, if most of a file's columns are empty together."""
    columns = hinted_probe(data)
    filled = np.column_stack([column.present for column in columns])
    core = answers_among(filled)
    if 2 * len(core) < len(columns) - 1 or not len(core) or not are_empty_together(filled[:, core]):
        return []
    return [columns[core[position]].name for position in fewest_columns(filled[:, core])]
