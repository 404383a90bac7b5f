"""Patterns of response that betray a wrong column, or a group that was not invited where the files do not say so."""

from typing import Any

import numpy as np

from pybridge.arrays import Ints
from pybridge.errors import InputError
from pybridge.panels.recipe import Recipe
from pybridge.panels.status import Status, answered, invited

_LATER_WAVES_NEEDED = 2
_TIMES_USUAL = 3
_LEAST_EXCESS = 0.03
_LEAST_PEOPLE = 30
_LEAST_RETENTION = 0.02


def check_is_panel(status: Ints, recipe: Recipe) -> None:
    """Refuse the response patterns that only a wrong id, wave or status column gives."""
    people, waves = status.shape
    if waves > max(people, 100):
        raise InputError(f"{people:,} people in {waves:,} waves make no panel. Check that id and wave are not swapped.")
    if waves < 2 or people < _LEAST_PEOPLE:
        return
    again = answered(status[:, 1:])[answered(status[:, :-1]) & invited(status[:, 1:])]
    if len(again) >= _LEAST_PEOPLE and again.mean() < _LEAST_RETENTION:
        raise InputError(
            f"Only {again.mean():.1%} of one wave's respondents are in the next. Check that id is the same for a "
            "person in every wave, and that the wave column is the wave, not an interview date."
        )
    if not recipe.status.column and np.all(answered(status) | (status == Status.NOT_RECRUITED)):
        raise InputError(
            "Everyone has a row in every wave, so the rows do not show who missed one. Name the column that does with "
            '--responded COLUMN (responded=), or a question that every respondent answers with --responded "COLUMN=*".'
        )


def late_entries(status: Ints, waves: list[Any]) -> list[str]:
    """A note for each wave at which far more people than just before gave a first answer after missing all so far."""
    answers = answered(status)
    silent_so_far = ~np.logical_or.accumulate(answers, axis=1) & (status == Status.NOT_RESPONDED)
    first = dict(enumerate((silent_so_far[:, :-1] & answers[:, 1:]).sum(axis=0), start=1))
    return [
        f"Sudden entry at wave {waves[t]}: {first[t]:,} people answer for the first time ({first[t - 1]:,} did at wave "
        f"{waves[t - 1]}), and their earlier waves count as missed. If they are a refreshment cohort, give its first "
        "wave under [cohorts] in the recipe, or delete its earlier rows."
        for t in range(2, len(waves))
        if first[t] >= max(_LEAST_PEOPLE, _TIMES_USUAL * first[t - 1])
    ]


def sudden_losses(status: Ints, waves: list[Any], explained: set[int]) -> list[str]:
    """A note for each wave at which far more of the last wave's respondents than usual fell silent for good."""
    answers = answered(status)
    answers_later = np.logical_or.accumulate(answers[:, ::-1], axis=1)[:, ::-1]
    checked = range(1, len(waves) - _LATER_WAVES_NEEDED)
    lost = {
        t: int((answers[:, t - 1] & ~answers_later[:, t] & (status[:, t] == Status.NOT_RESPONDED)).sum())
        for t in checked
    }
    rate = {t: lost[t] / answers[:, t - 1].sum() for t in checked}
    notes = []
    for t in checked:
        if t == 1 or t in explained or len(checked) < 3:  # the first step is steep in every panel
            continue
        usual = float(np.median([rate[other] for other in checked if other != t]))
        if rate[t] > max(_TIMES_USUAL * usual, usual + _LEAST_EXCESS) and lost[t] >= _LEAST_PEOPLE:
            notes.append(
                f"Sudden, lasting drop at wave {waves[t]}: {lost[t]:,} of wave {waves[t - 1]}'s respondents "
                f"({rate[t]:.1%}, usually {usual:.1%}) never answer again. If they were no longer invited, name the "
                f"group under [[dropped]] in the recipe, or add the wave to skip_outcomes."
            )
    return notes
