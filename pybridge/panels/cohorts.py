"""When each person's cohort was first invited."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from pybridge.archive.column import distinct, show
from pybridge.arrays import Mask
from pybridge.panels.grids import columns_of, fill, has_code, level_numbers
from pybridge.panels.recipe import Cohorts
from pybridge.panels.sheets import Sheets

_NAMED_LIKE_COHORT = re.compile(r"(\w*_)?(cohort|kohorte|p?sample|samptype|stichprobe|refresh[a-z]*)", re.IGNORECASE)
#: That so many were invited and none answered is no chance.
_LEAST_SILENT = 20
_MOST_COHORTS = 100


def cohort_waves(sheets: Sheets) -> tuple[Mask, Mask]:
    """Person × wave: where the recipe's cohorts were not yet in the panel, and where they were first invited."""
    outside, starting = np.zeros((2, len(sheets.ids), len(sheets.waves)), dtype=bool)
    if cohorts := sheets.recipe.cohorts:
        for code, wave in cohorts.first_wave.items():
            first = sheets.position(wave, "cohorts.first_wave")
            members = has_code(sheets, cohorts.column, [code], "cohorts") == 1
            outside[members.any(axis=1), :first] = True
            # Not those whom only a later row reveals: each miss added for them would foretell a response.
            starting[members[:, : first + 1].any(axis=1), first] = True
        if cohorts.only:
            outside[~(has_code(sheets, cohorts.column, cohorts.only, "cohorts") == 1).any(axis=1)] = True
    return outside, starting & ~outside


def late_cohorts(sheets: Sheets, answers: Mask, misses: Mask) -> Cohorts | None:
    """The cohorts in which nobody answered the first waves. Their misses there are a full grid's padding."""
    if misses[:, 0].sum() < _LEAST_SILENT:
        return None
    for name in filter(_NAMED_LIKE_COHORT.fullmatch, sheets.names):
        late = {}
        for code, members in _groups(sheets, name):
            if misses[members, 0].sum() >= _LEAST_SILENT and (first := answers[members].any(axis=0).argmax()):
                late[show(code)] = show(sheets.waves[first])
        if late:
            return Cohorts(column=[name], first_wave=late)
    return None


def _groups(sheets: Sheets, name: str) -> Iterator[tuple[Any, Mask]]:
    """Each code with its people, if the column sorts people into a few groups for good."""
    found = list(sheets.columns([name]))
    columns = columns_of(found)
    if len({column.values.dtype for column in columns}) != 1:
        return
    codes = distinct(np.concatenate([column.levels for column in columns]))
    grid = fill(sheets, found, partial(level_numbers, codes))
    group = np.fmax.reduce(grid, axis=1)
    if len(codes) <= _MOST_COHORTS and not (grid < group[:, None]).any():
        yield from ((code, group == place) for place, code in enumerate(codes))
