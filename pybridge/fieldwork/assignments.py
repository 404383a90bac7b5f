"""Reading who was assigned to which arm, and matching them to the panel."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Array, Floats, Ints
from pybridge.columns import show
from pybridge.errors import InputError, listing, nearest, spell
from pybridge.features.known import last_known
from pybridge.fieldwork.contacts import HELD_OUT
from pybridge.guessing.arms import is_control_label
from pybridge.numerics.arms import MOST_ARMS
from pybridge.panels import Panel
from pybridge.wording import counted, quoted

#: A saved CSV file puts an apostrophe before text that a spreadsheet would run as a formula.
_DEFUSED = re.compile(r"^'(?=\s*[=@+-])")
_OTHER_COLUMNS = {"wave", "after_wave", "stratum", "block", "risk", "cost"}
#: An arm that is called so says nothing without its column.
_BARE_VALUE = re.compile(r"yes|true|-?[\d.]+", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Assignment:
    """Who was given which arm, and at which wave."""

    #: A row for each person in an experiment: person and wave (positions in the panel), arm, stratum, risk and cost
    #: (NaN if not given), and dated, which is whether the arm is known to have been given at that wave and no earlier.
    rows: pd.DataFrame
    #: The table's further columns, for the same rows.
    others: pd.DataFrame
    #: The label of the column of arms.
    label: str
    #: Sentences on what had to be assumed.
    notes: tuple[str, ...]

    def title(self, arm: str) -> str:
        """What a sentence calls a treated arm. One that is only "Yes" or a number goes by its column's label."""
        if not _BARE_VALUE.fullmatch(arm):
            return quoted(arm)
        return quoted(self.label if self.rows["arm"].nunique() == 2 else f"{self.label}: {arm}")


def read_assignment(panel: Panel, data: Dataset, arm_column: str | None, wave: str | None) -> Assignment:
    """Read an assignment from a table of ids and arms."""
    id_columns = _id_columns(panel, data)
    arm_column = _arm_column(data, id_columns, arm_column)
    arms = _texts(data, arm_column, labelled=True)
    rows = np.flatnonzero(arms != "")
    if not len(rows):
        raise InputError(f"{data.name} assigns nobody to an arm.", option="evaluate.assignment")
    waves = _stated_waves(panel, data, rows, wave)
    dated = waves is not None
    if waves is None:
        waves = np.full(len(rows), _last_wave(panel))
    rows = rows[waves >= 0]
    stratum_column = _first_present(data, ["stratum"])
    table = pd.DataFrame(
        {
            "person": _people(panel, data, id_columns, rows),
            "wave": waves[waves >= 0],
            "arm": arms[rows],
            "stratum": _texts(data, stratum_column)[rows] if stratum_column else "",
            "risk": _numbers(data, "risk", rows, most=1),
            "cost": _numbers(data, "cost", rows, most=np.inf),
            "dated": dated,
        }
    )
    by_person = table.groupby("person")
    is_fixed = by_person["arm"].nunique().eq(1).all() and by_person["wave"].nunique().gt(1).mean() > 0.5
    if is_fixed and table["arm"].nunique() > 1:
        raise InputError(
            f"{data.name} gives each person the same arm at several waves, so it is one experiment. Say at which wave "
            f"the arms were given, with {spell('evaluate.wave')}.",
            option="evaluate.wave",
        )
    taken = {name.casefold() for name in (*id_columns, arm_column, *panel.recipe.wave, "wave", "after_wave", "cost")}
    further = data.scan(name for name in data.names if name.casefold() not in taken)
    others = pd.DataFrame({column.name: column.raw[rows] for column in further}, index=table.index)
    notes = () if dated else (_undated_note(panel, f"The assignment ({data.name})"),)
    return Assignment(table, others, data.column(arm_column).title, notes)


def assignment_in_panel(panel: Panel, column: str, wave: str | None) -> Assignment:
    """Read an assignment from a column of the panel: each person's latest value by the wave."""
    position = _last_wave(panel) if wave is None else _position(panel, wave)
    measure = panel.measure(column)
    values = last_known(measure.grid, np.arange(len(panel.ids)), position)
    recruited = panel.joined <= position
    people = np.flatnonzero(recruited & ~np.isnan(values))
    if not len(people):
        raise InputError(f"{column} is empty at wave {show(panel.waves[position])}.", option="evaluate.arm")
    silent = recruited & ~panel.answered[:, position]
    if silent.any() and np.isnan(values[silent]).all():
        raise InputError(
            f"{column} is filled only for those who answered wave {show(panel.waves[position])}. An evaluation needs "
            f"the arms of those who did not: give a table of ids and arms as {spell('evaluate.assignment')}.",
            option="evaluate.assignment",
        )
    places, codes = pd.factorize(values[people], sort=True)
    names = np.array([measure.categories[int(code)] if measure.categories else show(code) for code in codes], object)
    columns = {"person": people, "wave": position, "arm": names[places], "stratum": "", "risk": np.nan, "cost": np.nan}
    dated = wave is not None or bool(np.isnan(measure.grid[:, :position]).all())
    rows = pd.DataFrame(columns).assign(dated=dated)
    notes = () if dated else (_undated_note(panel, f"The column {column}"),)
    return Assignment(rows, pd.DataFrame(index=rows.index), measure.label, notes)


def arm_with_code(panel: Panel, column: str, code: str) -> str:
    """Give the label of the arm that has this code, since users know a column's categories by their codes too."""
    measure = panel.measure(column)
    if measure.categories is None or measure.codes is None or code in measure.categories:
        return code
    return dict(zip(map(show, measure.codes), measure.categories, strict=True)).get(code, code)


def pooled(assignments: Sequence[Assignment]) -> Assignment:
    """Join several assignments into one. The strata are numbered anew, so that no two experiments share one."""
    parts = [each.rows.assign(source=number) for number, each in enumerate(assignments)]
    table = pd.concat(parts, ignore_index=True).drop_duplicates(["person", "wave", "arm"])
    if in_two_arms := table.duplicated(["person", "wave"]).sum():
        raise InputError(
            f"Two arms at the same wave are given for {counted(in_two_arms, 'person')}. Give each person one "
            "arm a wave; if the tables are from different waves, give each a column wave.",
            option="evaluate.assignment",
        )
    if table["arm"].nunique() > MOST_ARMS + 1:
        raise InputError(
            f"The assignment has {table['arm'].nunique():,} arms, and the limit is {MOST_ARMS}. Merge some, or name "
            f"another column with {spell('evaluate.arm')}.",
            option="evaluate.arm",
        )
    table["stratum"] = table.groupby(["wave", "source", "stratum"], sort=False).ngroup()
    others = pd.concat([each.others for each in assignments], ignore_index=True).loc[table.index]
    notes = tuple(note for each in assignments for note in each.notes)
    rows = table.drop(columns="source").reset_index(drop=True)
    return Assignment(rows, others.reset_index(drop=True), assignments[0].label, notes)


def held_out_arm(arms: Sequence[str], named: str | None) -> str:
    """The arm that the others are compared with."""
    if named is not None:
        if named not in arms:
            raise InputError(f"No arm is called {named}. {nearest(named, arms)}", option="evaluate.held_out")
        fitting = [named]
    else:
        fitting = [HELD_OUT] if HELD_OUT in arms else list(filter(is_control_label, arms))
    if len(arms) < 2:
        raise InputError(
            f"Everybody in the assignment is in one arm, so there is nobody to compare with. Give the whole list "
            f"(risk.csv, not contacts.csv). A list made without {spell('score.holdout')} cannot be evaluated.",
            option="evaluate.assignment",
        )
    if len(fitting) != 1:
        raise InputError(
            f"Which of the arms {listing(arms)} was held out? Name it with {spell('evaluate.held_out')}. If this is "
            "contacts.csv, give risk.csv instead, which also lists the held out.",
            option="evaluate.held_out",
        )
    return fitting[0]


def _first_present(data: Dataset, names: Sequence[str]) -> str | None:
    spelled = {name.casefold(): name for name in data.names}
    return next((spelled[name.casefold()] for name in names if name.casefold() in spelled), None)


def _id_columns(panel: Panel, data: Dataset) -> list[str]:
    """The column or columns that make the panel's own id, or else the one called id."""
    for candidate in (*panel.recipe.id, "id"):
        for parts in ([candidate], candidate.split("+")):
            found = [name for part in parts if (name := _first_present(data, [part.strip()]))]
            if len(found) == len(parts):
                return found
    raise InputError(
        f"{data.name} has no column of ids. Call it id, or as in the panel. Its columns: {listing(data.names)}.",
        option="evaluate.assignment",
    )


def _arm_column(data: Dataset, id_columns: list[str], named: str | None) -> str:
    if named:
        return data.find(named)
    if usual := _first_present(data, ["arm", "action"]):
        return usual
    if {"risk", "rank", "reasons"} <= set(data.names):
        raise InputError(
            f"This list assigns nobody: it was made without {spell('score.budget')} and {spell('score.holdout')}.",
            option="evaluate.assignment",
        )
    others = [name for name in data.names if name not in id_columns and name.casefold() not in _OTHER_COLUMNS]
    if len(others) != 1:
        raise InputError(
            f"Which column of {data.name} holds the arm? Name it with {spell('evaluate.arm')}.", option="evaluate.arm"
        )
    return others[0]


def _texts(data: Dataset, name: str, labelled: bool = False) -> Array:
    """Read cells as text and as stored, since an id of 999 or an arm called "none" is no missing value."""
    column = data.column(name)
    places, cells = pd.factorize(column.raw)
    texts = column.variable.labels_of(cells) if labelled else map(show, cells)
    return np.array([*(_DEFUSED.sub("", text).strip() for text in texts), ""], dtype=object)[places]


def _numbers(data: Dataset, name: str, rows: Ints, most: float) -> Floats:
    if (present := _first_present(data, [name])) is None:
        return np.full(len(rows), np.nan)
    cells = data.column(present).raw[rows]
    if cells.dtype.kind != "f" or (cells < 0).any() or (cells > most).any() or np.isinf(cells).any():
        wanted = "probabilities from 0 to 1" if most == 1 else "numbers that are not negative"
        raise InputError(
            f"The column {present} of {data.name} must hold {wanted}. Correct or remove it.",
            option="evaluate.assignment",
        )
    return np.asarray(cells)


def _people(panel: Panel, data: Dataset, id_columns: list[str], rows: Ints) -> Ints:
    ids = map("+".join, zip(*(_texts(data, name)[rows] for name in id_columns), strict=True))
    known = [show(each) for each in panel.ids]
    positions = {text: position for position, text in enumerate(known)}
    # A spreadsheet drops leading zeros, which is harmless as long as the ids stay distinct.
    unpadded = {text.lstrip("0"): position for position, text in enumerate(known)}
    if len(unpadded) < len(known):
        unpadded = {}
    people = np.array([positions.get(text, unpadded.get(text.lstrip("0"), -1)) if text else -1 for text in ids], int)
    if (lacking := people < 0).any():
        raise InputError(
            f"{lacking.sum():,} of the {len(rows):,} ids in {data.name} are not in {panel.name}, the first in row "
            f"{rows[lacking][0] + 1:,}. Check that the list is this panel's, and that the file keeps everybody.",
            option="evaluate.assignment",
        )
    return people


def _stated_waves(panel: Panel, data: Dataset, rows: Ints, named: str | None) -> Ints | None:
    """The position of each row's wave, or None if nothing states it; -1 for a row of another than the named wave."""
    if own := _first_present(data, ["wave", *panel.recipe.wave[:1]]):
        places, waves = pd.factorize(_texts(data, own)[rows])
        if named is None:
            return np.array([_position(panel, wave) for wave in waves])[places]
        position = _position(panel, named)
        is_named = np.array([wave.casefold() == named.casefold() for wave in waves])[places]
        if is_named.any():
            return np.where(is_named, position, -1)
        if len(waves) > 1:
            raise InputError(f"{data.name} has no row of wave {named}.", option="evaluate.wave")
    if named is not None:
        return np.full(len(rows), _position(panel, named))
    if before := _first_present(data, ["after_wave"]):
        places, waves = pd.factorize(_texts(data, before)[rows])
        return np.array([_position(panel, wave, after=True) for wave in waves])[places]
    return None


def _last_wave(panel: Panel) -> int:
    if panel.with_open_wave:
        raise _not_in(panel, f"Wave {show(panel.with_open_wave.waves[-1])}")
    return len(panel.waves) - 1


def _undated_note(panel: Panel, source: str) -> str:
    return (
        f"{source} names no wave, so the effects are those on the last, {show(panel.waves[-1])}. They are not adjusted "
        "for earlier response, which the arms may have changed. For more precise ones, name the wave at which the arms "
        f"were first given with {spell('evaluate.wave')}."
    )


def _position(panel: Panel, wave: str, after: bool = False) -> int:
    names = [show(known).casefold() for known in (panel.with_open_wave or panel).waves]
    if wave.casefold() not in names:
        raise InputError(
            f"{panel.name} has no wave {wave or '(empty)'}; its last is {names[-1]}. If that wave is not yet in, "
            "evaluate once it is.",
            option="evaluate.wave",
        )
    position = names.index(wave.casefold()) + after
    if position >= len(panel.waves):
        raise _not_in(panel, f"The wave after {wave}, which this list was made for," if after else f"Wave {wave}")
    return position


def _not_in(panel: Panel, subject: str) -> InputError:
    return InputError(
        f"{subject} is not yet in: the last closed wave of {panel.name} is {show(panel.waves[-1])}. Evaluate once its "
        "fieldwork has ended and the panel's file holds it.",
        option="evaluate.assignment",
    )
