"""Each person's status at each wave. A wave's status follows from that wave and earlier ones, never from later ones."""

from enum import IntEnum

import numpy as np

from pybridge.archive import Column
from pybridge.archive.column import distinct, show
from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError
from pybridge.panels.codes import classify
from pybridge.panels.cohorts import cohort_waves
from pybridge.panels.grids import carried_forward, fill, has_code, translate
from pybridge.panels.recipe import Dropped
from pybridge.panels.sheets import Sheets


class Status(IntEnum):
    NOT_RECRUITED = 0
    RESPONDED = 1
    PARTIAL = 2
    NOT_RESPONDED = 3
    NOT_INVITED = 4
    EXITED = 5
    INELIGIBLE = 6


def answered(status: Ints | Floats) -> Mask:
    return np.asarray((status == Status.RESPONDED) | (status == Status.PARTIAL))


def invited(status: Ints) -> Mask:
    return np.asarray((status >= Status.RESPONDED) & (status <= Status.NOT_RESPONDED))


def recorded(sheets: Sheets) -> Floats:
    """The status that the files state, and NaN where they have no row or an empty cell."""
    codes = sheets.recipe.status
    if not codes.column:
        grid = np.full((len(sheets.ids), len(sheets.waves)), np.nan, order="F")
        for sheet in sheets.sheets:
            if sheet.shows_presence and sheet.wave in sheets.waves:
                grid[sheet.people, sheets.waves.index(sheet.wave)] = Status.RESPONDED
        return grid

    def statuses(column: Column) -> Floats:
        # Where any answer at all shows a response, a missing code is no answer.
        cells = column.values if "*" in codes.responded else column.raw
        assigned = classify(column, distinct(cells), codes.groups, "status", sheets.recipe.check_labels)
        return translate(cells, {code: Status[group.upper()] for code, group in assigned.items()})

    grid = fill(sheets, sheets.require(codes.column, "status.column"), statuses)
    # Only the last waves may be empty, as those that are yet to be fielded are.
    known = ~np.isnan(grid).all(axis=0)
    if not known.all() and known[known.argmin() :].any():
        raise InputError(
            f"Wave {sheets.waves[known.argmin()]} has no status in '{codes.column[0]}' for anyone. Fill it in, add "
            "that wave's column to status.column, or list the waves to use under waves in the recipe."
        )
    return grid


def follow(sheets: Sheets, stated: Floats) -> tuple[Ints, Mask]:
    """Walk through the waves, filling in absences and applying cohort starts, dropped groups and the exit rule.

    Returns the status, and who is out of the panel after each wave.
    """
    recipe, people = sheets.recipe, len(sheets.ids)
    status = np.zeros(stated.shape, dtype=np.int8, order="F")
    leaving = np.zeros(stated.shape, dtype=bool, order="F")
    outside, starting = cohort_waves(sheets)
    first_invited, misses = np.full(people, -1), np.zeros(people, dtype=int)
    gone = np.zeros(people, dtype=np.int8)  # the status that follows from an exit
    for wave in range(stated.shape[1]):
        now = np.nan_to_num(stated[:, wave], nan=Status.NOT_RECRUITED).astype(np.int8)
        now[outside[:, wave]] = Status.NOT_RECRUITED
        first_invited[(first_invited < 0) & (invited(now) | starting[:, wave])] = wave
        now[now == Status.NOT_RECRUITED] = Status[recipe.status.absent.upper()]
        now = np.where((gone > 0) & ~answered(now), np.maximum(now, gone), now)  # only an answer brings someone back
        now[first_invited < 0] = Status.NOT_RECRUITED
        status[:, wave] = now
        misses = np.where(answered(now), 0, misses + (now == Status.NOT_RESPONDED))
        gone = np.where(now >= Status.EXITED, now, 0).astype(np.int8)
        if recipe.exit_after:
            gone[(gone == 0) & (misses >= recipe.exit_after)] = Status.EXITED
        for group in recipe.dropped:
            if _last_wave(sheets, group) == wave:
                gone[_members(sheets, group, wave, first_invited)] = Status.INELIGIBLE
        leaving[:, wave] = gone > 0
    return status, leaving


def _last_wave(sheets: Sheets, group: Dropped) -> int | None:
    # A built-in recipe may name a wave that the user has not downloaded.
    if group.joined and not set(group.joined) & set(map(show, sheets.waves)):
        return None
    if group.after.isdecimal() and all(isinstance(wave, int) and wave < int(group.after) for wave in sheets.waves):
        return None
    return sheets.position(group.after, "dropped.after")


def _members(sheets: Sheets, group: Dropped, wave: int, first_invited: Ints) -> Mask:
    if group.joined:
        # Everyone is new at the first wave at hand, so it marks no group.
        return np.isin(first_invited, [at for at, name in enumerate(sheets.waves) if at and show(name) in group.joined])
    return np.asarray(carried_forward(has_code(sheets, group.column, group.codes, "dropped"))[:, wave] == 1)
