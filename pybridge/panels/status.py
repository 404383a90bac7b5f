"""The statuses that a person can have at a wave, and those that the files state."""

from enum import IntEnum
from itertools import compress

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column, distinct, show
from pybridge.errors import spell
from pybridge.panels.codes import check_against_labels, status_of_codes
from pybridge.panels.covariates import references_of
from pybridge.panels.grids import empty_grid, fill, translate
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData, SliceColumn
from pybridge.panels.remedies import ErrorWithRemedies, Remedy


class Status(IntEnum):
    NOT_RECRUITED = 0
    RESPONDED = 1
    PARTIAL = 2
    NOT_RESPONDED = 3
    #: Still in the panel, but not asked this time.
    NOT_INVITED = 4
    #: A leaver: out of the panel but not of the population, and so a dropout for whom weights stand in.
    EXITED = 5
    #: Out of the population, as by death.
    INELIGIBLE = 6
    #: Rotated out, or in a group that the panel stopped inviting.
    OUT_BY_DESIGN = 7


def answered(status: Ints | Floats) -> Mask:
    return np.asarray((status == Status.RESPONDED) | (status == Status.PARTIAL))


def invited(status: Ints | Floats) -> Mask:
    return np.asarray((status >= Status.RESPONDED) & (status <= Status.NOT_RESPONDED))


def missed(status: Ints) -> Mask:
    """Person × wave: nonresponse, and the wave at which a person leaves who had answered their last invitation."""
    misses = np.asarray(status == Status.NOT_RESPONDED)
    in_good_standing = np.zeros(len(status), dtype=bool)
    for wave, now in enumerate(status.T):
        misses[:, wave] |= in_good_standing & (now == Status.EXITED)
        in_good_standing = answered(now) | (in_good_standing & (now == Status.NOT_INVITED))
    return misses


def last_answers(answers: Mask) -> Ints:
    """Each person's last wave with an answer, and -1 for those who gave none."""
    return np.where(answers.any(axis=1), answers.shape[1] - 1 - answers[:, ::-1].argmax(axis=1), -1)


def has_row(data: PanelData) -> Mask:
    """Person × wave: whether a file that says who took part has a row."""
    rows = np.zeros(data.shape, dtype=bool, order="F")
    for part in data.slices:
        if part.shows_presence and part.wave in data.positions:
            rows[part.people, data.positions[part.wave]] = True
    return rows


def recorded(data: PanelData, notes: Notes) -> Floats:
    """Person × wave: the status that the files state, and NaN where they have no row or an empty cell."""
    recipe = data.recipe
    if not recipe.status.column:
        return _by_answers(data, notes)
    grid = _by_status_column(data)
    unstated = np.asarray(np.isnan(grid).all(axis=0))
    if recipe.layout == "wide":  # a first wave seldom has a status column
        lacking = ~np.isin(np.arange(len(data.waves)), [wave for _, wave, _ in data.columns(recipe.status.column)])
        if lacking.any():
            grid[:, lacking] = _by_answers(data, notes if lacking[0] else Notes())[:, lacking]
            unstated = np.asarray(np.isnan(grid).all(axis=0))
    # Only the last waves may be empty, as those that are yet to be fielded are.
    if unstated.any() and not unstated[unstated.argmax() :].all():
        fielded = [show(wave) for wave in compress(data.waves, ~unstated)]
        raise ErrorWithRemedies(
            f"Wave {data.waves[unstated.argmax()]} has no status in '{recipe.status.column[0]}' for anyone. Add that "
            f"wave's column to {spell('panel.status.column')}, or leave it out with {spell('panel.waves', fielded)}.",
            Remedy("only the waves that have a status", {"waves": fielded}),
        )
    return grid


def _by_status_column(data: PanelData) -> Floats:
    codes = data.recipe.status

    def statuses(column: Column) -> Floats:
        # Where any answer at all shows a response, a missing code is no answer.
        cells = column.values if "*" in codes.responded else column.raw
        assigned = status_of_codes(column, distinct(cells), codes)
        if data.recipe.check_labels:
            check_against_labels(column, assigned, "status")
        return translate(cells, {code: Status[group.upper()] for code, group in assigned.items()})

    return fill(data, data.require(codes.column, "status.column"), statuses)


def _by_answers(data: PanelData, notes: Notes) -> Floats:
    """Take a row with an answer for a response, or any row where the recipe names no answers."""
    rows = has_row(data)
    grid = empty_grid(data)
    is_wide = data.recipe.layout == "wide"
    if not data.recipe.answers and not is_wide:
        grid[rows] = Status.RESPONDED
        return grid
    # Where everyone has a row for every wave, an empty one shows no invitation.
    if not rows.all():
        grid[rows] = Status.NOT_RESPONDED
    asked = set()
    for part, wave, column in _answers(data):
        grid[part.people[column.present[part.rows]], wave] = Status.RESPONDED
        asked.add(wave)
    for wave in set(range(1 if is_wide else len(data.waves))) - asked:
        notes.add(f"No column says who responded at wave {data.waves[wave]}, so every row counts as a response there.")
        grid[rows[:, wave], wave] = Status.RESPONDED
    return grid


def _answers(data: PanelData) -> list[SliceColumn]:
    """The columns whose values show a response, each at the wave at which it was asked."""
    recipe = data.recipe
    listed = [pattern for patterns in recipe.wave_columns.values() for pattern in patterns]
    references = references_of(data, recipe.answers or listed, "answers")
    held = data.columns([name for reference in references for name in reference])
    if recipe.layout != "wide":
        return list(held)
    return [(part, wave, column) for part, wave, column in held if (data.wave_of(column.name) or 0) == wave]
