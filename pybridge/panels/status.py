"""The statuses that a person can have at a wave, and those that the files state."""

from enum import IntEnum

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column, distinct
from pybridge.errors import InputError, spell
from pybridge.panels.codes import check_against_labels, status_of_codes
from pybridge.panels.grids import empty_grid, fill, translate
from pybridge.panels.panel_data import PanelData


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


def recorded(data: PanelData) -> Floats:
    """Person × wave: the status that the files state, and NaN where they have no row or an empty cell."""
    codes = data.recipe.status
    if not codes.column:
        grid = empty_grid(data)
        grid[has_row(data)] = Status.RESPONDED
        return grid

    def statuses(column: Column) -> Floats:
        # Where any answer at all shows a response, a missing code is no answer.
        cells = column.values if "*" in codes.responded else column.raw
        assigned = status_of_codes(column, distinct(cells), codes)
        if data.recipe.check_labels:
            check_against_labels(column, assigned, "status")
        return translate(cells, {code: Status[group.upper()] for code, group in assigned.items()})

    grid = fill(data, data.require(codes.column, "status.column"), statuses)
    # Only the last waves may be empty, as those that are yet to be fielded are.
    known = np.asarray(~np.isnan(grid).all(axis=0))
    if not known.all() and known[known.argmin() :].any():
        raise InputError(
            f"Wave {data.waves[known.argmin()]} has no status in '{codes.column[0]}' for anyone. Fill it in, add "
            f"that wave's column to {spell('panel.status.column')}, or list the waves to use with "
            f"{spell('panel.waves')}.",
            option="panel.waves",
        )
    return grid
