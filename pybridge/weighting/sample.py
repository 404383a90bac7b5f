"""Whom the weights of one wave stand for, and how far each of them got."""

from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import cohort_numbers
from pybridge.panels import Panel, Status, status


@dataclass(frozen=True, eq=False)
class EligibleSample:
    """The eligible people of positive design weight. Every array has an entry for each of them."""

    wave: int
    #: Their positions in the panel.
    people: Ints
    design_weights: Floats
    #: The last wave up to this one whose answer counts, or -1.
    last_answer: Ints
    #: Each one's cohort, numbered from 0. A cohort keeps its design total, as newcomers have had no time to leave.
    cohort: Ints
    #: Whether only an unbroken run of answers counts.
    is_longitudinal: bool

    @classmethod
    def of(cls, panel: Panel, wave: int, design_weights: Floats, unbroken_from: Ints | int | None) -> "EligibleSample":
        last_answer = last_answers(panel, wave, unbroken_from)
        people = stood_for(panel, wave, unbroken_from) & (design_weights > 0)
        cohort = merge_small_groups(cohort_numbers(panel)[people], last_answer[people] == wave, FEWEST_TO_ESTIMATE)
        is_longitudinal = unbroken_from is not None
        return cls(wave, np.flatnonzero(people), design_weights[people], last_answer[people], cohort, is_longitudinal)

    @property
    def responded(self) -> Mask:
        return np.asarray(self.last_answer == self.wave)

    @property
    def is_intact(self) -> Mask:
        """Say for each person whether their cohort has lost nobody."""
        return np.asarray((np.bincount(self.cohort, ~self.responded) == 0)[self.cohort])


def stood_for(panel: Panel, wave: int, unbroken_from: Ints | int | None) -> Mask:
    """Say who is eligible at the wave and, for a run of waves that starts at the same one for all, at its start."""
    start = unbroken_from if isinstance(unbroken_from, int) else wave
    return np.asarray(panel.eligible[:, [start, wave]].all(axis=1))


def respondents(panel: Panel, wave: int, since: int | None) -> Ints:
    """Give the positions in the panel of those who answered, whatever their design weights."""
    return np.flatnonzero(stood_for(panel, wave, since) & (last_answers(panel, wave, since) == wave))


def last_answers(panel: Panel, wave: int, unbroken_from: Ints | int | None) -> Ints:
    """Find each person's last answered wave up to this one, or -1.

    From the wave `unbroken_from` on, which may differ by person, the answers after a miss do not count.
    """
    counted = panel.answered[:, : wave + 1]
    if unbroken_from is not None:
        required = np.arange(wave + 1) >= np.reshape(unbroken_from, (-1, 1))
        missed = required & ~counted & (panel.status[:, : wave + 1] != Status.NOT_INVITED)
        counted = counted & ~np.logical_or.accumulate(missed, axis=1)
    return status.last_answers(counted)


def merge_small_groups(groups: Ints, responded: Mask, fewest: int) -> Ints:
    """Join successive groups until each has this many respondents. A small remainder joins the last."""
    new_numbers = []
    number = 0
    size = 0
    for count in np.bincount(groups, responded):
        new_numbers.append(number)
        size += count
        if size >= fewest:
            number += 1
            size = 0
    return np.asarray(np.minimum(np.array(new_numbers, dtype=int), max(number - 1, 0))[groups])
