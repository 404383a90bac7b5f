"""A panel's variables as person × wave: the files' columns, and the few that are worked out."""

from dataclasses import replace

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.hazard.timing import as_known
from pybridge.panels import Panel
from pybridge.panels.grids import Measure, measure_of

MISSED = "waves_missed"


def series_of(panel: Panel, name: str) -> Measure:
    if not is_worked_out(panel, name):
        return measure_of(panel.data, panel.data.require([name], "a variable"), name, dates_as_days=True)
    if name == MISSED:
        missed = np.cumsum(panel.missed, axis=1, dtype=float)
        # The values on joining are those at the first answer, and what was missed until then is no part of them.
        missed[np.arange(len(panel.waves)) <= first_answer(panel)[:, None]] = 0
        return Measure("Earlier waves missed", missed)
    demographic = panel.demographics[name]
    return (
        replace(demographic, codes=np.arange(len(demographic.categories), dtype=float))
        if demographic.categories
        else demographic
    )


def is_worked_out(panel: Panel, name: str) -> bool:
    """The waves missed, or one of the recipe's demographics. A column of the demographic's name outranks it."""
    return name == MISSED or (name in panel.demographics and not panel.data.locate([name]))


def first_answer(panel: Panel) -> Ints:
    """For each person, that wave's position."""
    return np.asarray(panel.answered.argmax(axis=1))


def known_at(panel: Panel, grid: Floats, people: Ints, waves: Ints) -> Floats:
    """What was known of each person at the wave beside them."""
    values = grid[people, waves]
    return as_known(grid, panel.answered)[people, waves] if np.isnan(values).any() else values
