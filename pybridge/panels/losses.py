"""Signs that a group stopped being invited, where the files do not say so."""

from typing import Any

import numpy as np

from pybridge.arrays import Ints
from pybridge.panels.status import Status, answered

_LATER_WAVES_NEEDED = 2
_TIMES_USUAL = 3
_LEAST_EXCESS = 0.03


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
        if rate[t] > max(_TIMES_USUAL * usual, usual + _LEAST_EXCESS) and lost[t] >= 30:
            notes.append(
                f"Sudden, lasting drop at wave {waves[t]}: {lost[t]:,} of wave {waves[t - 1]}'s respondents "
                f"({rate[t]:.1%}, usually {usual:.1%}) never answer again. If they were no longer invited, name the "
                f"group under [[dropped]] in the recipe, or add the wave to skip_outcomes."
            )
    return notes
