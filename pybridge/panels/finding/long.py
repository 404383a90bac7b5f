"""The readings of a table with a row for each person and wave."""

from dataclasses import replace

import numpy as np

from pybridge.archive import Dataset
from pybridge.arrays import Ints
from pybridge.columns import Column
from pybridge.errors import spell
from pybridge.guessing.gaps import fewest_columns, status_columns
from pybridge.guessing.long_files import (
    EmptyRows,
    LongKeys,
    RowKey,
    could_be_roster,
    empty_rows,
    long_keys,
    person_without_wave,
    time_stamp,
)
from pybridge.guessing.roles import named_like_wave
from pybridge.guessing.status_words import named_like_status, status_of_label
from pybridge.panels.finding.layout import (
    Layout,
    UserKeys,
    best_named_status,
    by_status,
    hinted_probe,
    plain_table,
    status_table,
)
from pybridge.panels.keys import id_names, numbers_within, wave_column
from pybridge.panels.lookup import find_column
from pybridge.panels.probing import FEWEST_SEARCHED, look_at
from pybridge.panels.recipe import ROW_NUMBER
from pybridge.slips import RECODING_SLIPS
from pybridge.wording import counted

#: This many columns must be empty together before a row that is there counts as a miss.
_LEAST_ANSWERS = 3
_MISSES_ARE_HIDDEN = (
    "Each person's rows are numbered from 1, so a wave that somebody skipped shows only as an earlier end."
)
_EVERY_ROW = Layout({"status": {"column": []}}, ("every row as a response",), is_certain=False)


def long_layouts(data: Dataset, given: UserKeys) -> list[Layout]:
    """List the readings of a table as a long file.

    One whose wave is named like one, or holds years or dates, is certain even beside a wide reading.
    """
    person = _named_key(data, id_names(data, given.id))
    wave = _named_key(data, [name for one in given.recipe.wave if (name := find_column(data, one))][:1])
    counts_rows = ROW_NUMBER in given.recipe.wave and not wave
    if (given.id and not person) or (given.recipe.wave and not wave and not counts_rows):
        return []
    if person and wave:
        readings = [LongKeys(person, wave, is_named=True)]
    elif counts_rows:
        readings = _without_wave(data, person, given)
    else:
        readings = long_keys(hinted_probe(data), person, wave)
    if readings and not given.recipe.wave and _are_own_times(readings[0]):
        readings = [*_without_wave(data, readings[0].person, given), *readings]
    layouts = [layout for keys in readings for layout in _with_status(data, keys, given)]
    return layouts if len(readings) == 1 else [layout.in_doubt() for layout in layouts]


def diary_layouts(data: Dataset, given: UserKeys) -> list[Layout]:
    """List the readings of last resort, in which each person's rows are their waves."""
    readings = _without_wave(data, _named_key(data, id_names(data, given.id)), given)
    return [layout.in_doubt() for keys in readings for layout in _with_status(data, keys, given)]


def named_wave(data: Dataset) -> str | None:
    """The column that is named most like a wave, to say what is wrong with a file that has no sound reading."""
    ranked = sorted((rank, name) for name in data.names if (rank := named_like_wave(data.variable(name))))
    return next((column.name for column in look_at(data, [name for _, name in ranked]) if len(column.levels) > 1), None)


def named_status(files: list[Dataset], names: list[str]) -> list[Layout]:
    """The column that is named like a status and whose codes are plain, if there is one."""
    tables = []
    for name in filter(named_like_status, names):
        tables.append(plain_table(name, [look_at(data, [name])[0] for data in files if name in data]))
    if not (table := best_named_status(tables)):
        return []
    # A 1 in a column called status or response may as well be an event, or a response to treatment.
    variable = next(data.variable(table["column"]) for data in files if table["column"] in data)
    is_worded = any(status_of_label(variable.label_of(code)) for code in table["responded"])
    return [by_status(table, is_certain=is_worded or table["column"].casefold() not in ("status", "response"))]


def _are_own_times(keys: LongKeys) -> bool:
    """Whether the column holds each person's own days of visit, which few people share."""
    return bool(keys.wave and 5 * np.median(keys.wave.sizes) < min(keys.person.count, 100))


def _named_key(data: Dataset, names: list[str] | None) -> RowKey | None:
    return RowKey.of(*look_at(data, names)) if names and data.rows else None


def _without_wave(data: Dataset, person: RowKey | None, given: UserKeys) -> list[LongKeys]:
    person = person or person_without_wave(hinted_probe(data))
    if not person or not person.recurs:
        return []
    time = (
        wave_column(data, given.recipe.sort_by) if "sort_by" in given.keys else time_stamp(hinted_probe(data), person)
    )
    return [LongKeys(person, None, time=time)]


def _with_status(data: Dataset, keys: LongKeys, given: UserKeys) -> list[Layout]:
    placed = Layout({"layout": "long"}, rests_on_time=keys.is_named)
    if not given.id:
        placed = placed.and_also(Layout({"id": keys.person.name}, (f"{keys.person.name} as the person",)))
    if not given.recipe.wave:
        wave = f"{keys.wave.name} as the wave" if keys.wave else "each person's rows as the waves"
        placed = placed.and_also(Layout({"wave": keys.wave.name if keys.wave else ROW_NUMBER}, (wave,)))
    if keys.time and "sort_by" not in given.keys:
        placed = placed.and_also(Layout({"sort_by": keys.time.name}, (f"{keys.time.name} as their order",)))
    is_unnamed = not (given.id or given.recipe.wave or keys.is_named)
    if is_unnamed and (len(keys.person.columns) > 1 or could_be_roster(keys, hinted_probe(data))):
        placed = placed.in_doubt()
    return [placed.and_also(status) for status in _statuses(data, keys, given)]


def _statuses(data: Dataset, keys: LongKeys, given: UserKeys) -> list[Layout]:
    """Find what says who responded: a column that tells when the answers are empty, the answers, or having a row."""
    named = given.status_column and find_column(data, given.status_column)
    if given.settles_status or (given.status_column and not named):
        return [Layout({})]
    if named and plain_table(named, look_at(data, [named])):
        return [Layout({})]
    if not named and "responded" in data and not given.trusts_names:
        return [Layout({})]
    wave_of_row = keys.wave.columns[0].positions() if keys.wave else numbers_within(keys.person.of_row, keys.time)
    is_full_grid = data.rows >= keys.person.count * (wave_of_row.max() + 1)
    empty = empty_rows(_other_columns(data, keys, given), keys.person, wave_of_row)
    if named:
        statuses = status_columns(look_at(data, [named]), empty.has_answer) if empty else []
        table = status_table(named, statuses) if statuses else None
        return [
            Layout({"status": table}, (f"the codes of {named} by when the answers are empty",)) if table else Layout({})
        ]
    may_trust_name = given.trusts_names or not given.recipe.wave or is_full_grid
    by_name = named_status([data], data.names) if may_trust_name or empty else []
    if by_name and empty and empty.status:
        return [replace(by_name[0], is_certain=True)]
    if by_name and may_trust_name:
        return by_name if by_name[0].is_certain else [*by_name, _EVERY_ROW]
    if not empty:
        return [Layout({}, notes=() if keys.wave else (_MISSES_ARE_HIDDEN,))]
    found = _by_values(empty)
    is_worded = empty.status is not None and empty.status.is_worded
    if is_worded or (is_full_grid and empty.hold_nothing_else) or _are_plainly_misses(empty, keys.person, wave_of_row):
        return found
    if is_full_grid:
        return [layout.in_doubt() for layout in found]
    if len(empty.answers) < _LEAST_ANSWERS and not empty.status:
        return [Layout({})]
    if keys.wave is None:
        return [*found, _EVERY_ROW]
    return [Layout({}, notes=(_rows_count_as_responses(empty),))]


def _other_columns(data: Dataset, keys: LongKeys, given: UserKeys) -> list[Column]:
    columns = hinted_probe(data, 2 * FEWEST_SEARCHED) if given.id and given.recipe.wave else hinted_probe(data)
    taken = {column.name for key in (keys.person, keys.wave) if key for column in key.columns}
    return [column for column in columns if column.name not in taken and column.valid]


def _by_values(empty: EmptyRows) -> list[Layout]:
    by_answers = Layout({"answers": _questions_showing_answers(empty)}, ("a row without answers as a miss",))
    table = empty.status and status_table(empty.status.column.name, [empty.status])
    if not table or not empty.status:
        return [by_answers]
    if empty.status.disagreement <= RECODING_SLIPS or empty.status.is_worded:
        return [by_status(table)]
    return [by_status(table, is_certain=False), by_answers.in_doubt()]


def _questions_showing_answers(empty: EmptyRows) -> list[str]:
    filled = np.column_stack([column.present for column in empty.answers])
    return [empty.answers[position].name for position in fewest_columns(filled)]


def _are_plainly_misses(empty: EmptyRows, person: RowKey, wave_of_row: Ints) -> bool:
    """Whether the empty rows are misses.

    People join by answering, while a filtered block is empty at their first wave too.
    """
    in_time = np.lexsort((wave_of_row, person.of_row))
    first_rows = in_time[np.unique(person.of_row[in_time], return_index=True)[1]]
    starts_with_answers = (~empty.has_answer[first_rows]).mean() <= 0.1 * (~empty.has_answer).mean()
    is_enough = empty.status is not None or len(empty.answers) >= _LEAST_ANSWERS
    return bool(empty.hold_nothing_else and is_enough and starts_with_answers)


def _rows_count_as_responses(empty: EmptyRows) -> str:
    status = empty.status
    option = (
        spell("panel.responded", status.column.name)
        if status
        else spell("panel.answers", _questions_showing_answers(empty))
    )
    rows = counted(int(np.count_nonzero(~empty.has_answer)), "row")
    return (
        f"Every row counts as a response, though {counted(len(empty.answers), 'column')} are empty together in {rows}. "
        f"If those rows are misses, use {option}."
    )
