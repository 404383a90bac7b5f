"""Patterns of response that betray a wrong column, or a cohort that was not yet invited."""

from itertools import compress
from typing import Any

import numpy as np

from pybridge.arrays import Ints
from pybridge.columns import Variable, show
from pybridge.errors import InputError, spell
from pybridge.guessing.roles import may_be_person_id
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData
from pybridge.panels.recipe import ROW_NUMBER
from pybridge.panels.remedies import ErrorWithRemedies, Remedy
from pybridge.panels.status import Status, answered, has_row, invited
from pybridge.slips import FEWEST_FOR_A_PATTERN, RECODING_SLIPS
from pybridge.wording import counted

_TIMES_USUAL = 3
_FEWEST_DIARISTS = 10
_LEAST_RETENTION = 0.02


def check_is_panel(data: PanelData, status: Ints) -> None:
    """Refuse the response patterns that only a wrong id, wave or status column gives."""
    people, waves = status.shape
    is_diary = ROW_NUMBER in data.recipe.wave or may_be_person_id(Variable(data.recipe.id[0]))
    if waves > max(people, 100) and not (is_diary and people >= _FEWEST_DIARISTS):
        raise InputError(
            f"{people:,} people in {waves:,} waves make no panel. Check that id and wave are not swapped.",
            option="panel.id",
        )
    if waves < 2 or people < FEWEST_FOR_A_PATTERN:
        return
    answers = answered(status)
    again = answers[:, 1:][answers[:, :-1]]
    if len(again) >= FEWEST_FOR_A_PATTERN and again.mean() < _LEAST_RETENTION and answers.sum(axis=1).mean() < 1.1:
        raise InputError(
            f"Only {again.mean():.1%} of one wave's respondents are in the next. Check that the id is the same for a "
            "person in every wave, and that the wave column is the wave, not an interview date.",
            option="panel.id",
        )
    rows = has_row(data)
    people_in = rows.sum(axis=0)
    recurring = rows[rows.sum(axis=1) > 1].sum(axis=0)
    cut_off = (people_in >= FEWEST_FOR_A_PATTERN) & (recurring <= _LEAST_RETENTION * people_in)
    if cut_off.any():
        wave = cut_off.argmax()
        others = [show(other) for other in compress(data.waves, ~cut_off)]
        message = (
            f"{'Hardly any' if recurring[wave] else 'No'} id of wave {data.waves[wave]} is in any other wave, so its "
            f"people would count twice. Check that {spell('panel.id')} is the same for a person in every wave."
        )
        if len(others) < 2:
            raise InputError(message, option="panel.id")
        remedy = f"Or leave that wave out with {spell('panel.waves', others)}."
        raise ErrorWithRemedies(f"{message} {remedy}", Remedy("only the waves that share people", {"waves": others}))
    if not data.recipe.status.column and np.array_equal(answers, invited(status)) and rows[:, -1].all():
        held = "an answer" if data.recipe.layout == "wide" else "a row"
        raise InputError(
            f"Everyone has {held} in every wave, so nothing shows who missed one. Name the column that does with "
            f"{spell('panel.responded')}, or questions that only respondents answer with {spell('panel.answers')}.",
            option="panel.responded",
        )


def never_asked(data: PanelData, joined: Ints, notes: Notes) -> None:
    """Say so if many rows of a wide file without a status have no answer at all, as they may be nonrespondents."""
    recipe = data.recipe
    count = int(np.count_nonzero(joined == len(data.waves)))
    if recipe.layout == "wide" and not recipe.status.column and count > RECODING_SLIPS * len(joined):
        waves = ["recruitment", *(recipe.waves or map(show, data.waves))]
        notes.offer(
            f"{counted(count, 'person')} answered no wave, and count as never invited. If everyone in the file was, "
            f"put a wave in front that they all answered: {spell('panel.waves', waves)}.",
            "panel.waves",
            waves,
        )


def late_entries(status: Ints, waves: list[Any]) -> list[str]:
    """A note for each wave at which far more people than just before gave a first answer after missing all so far."""
    answers = answered(status)
    silent_so_far = ~np.logical_or.accumulate(answers, axis=1) & (status == Status.NOT_RESPONDED)
    entries = dict(enumerate((silent_so_far[:, :-1] & answers[:, 1:]).sum(axis=0), start=1))
    return [
        f"Sudden entry at wave {waves[wave]}: {entries[wave]:,} people answer for the first time "
        f"({entries[wave - 1]:,} did at wave {waves[wave - 1]}), and their earlier waves count as missed. If they are "
        f"a refreshment cohort, give its column and first wave with {spell('panel.cohorts')}."
        for wave in range(2, len(waves))
        if entries[wave] >= max(FEWEST_FOR_A_PATTERN, _TIMES_USUAL * entries[wave - 1])
    ]
