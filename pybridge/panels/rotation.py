"""Rotating panels, which ask each person a planned number of times. Tenure counts a person's waves from 1."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError, listing, spell
from pybridge.panels.catalogue import groupings
from pybridge.panels.grids import Measure, first_known_values, measure
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData
from pybridge.panels.recipe import Rotation
from pybridge.panels.status import last_answers
from pybridge.slips import TIMING_SLIPS
from pybridge.wording import counted

_LEAST_COHORTS = 3
_LEAST_RESPONDENTS = 5
#: Response is high at a cohort's last wave if it is this share of the wave before, and this share of the cohort.
_OF_WAVE_BEFORE = 0.5
_OF_COHORT = 0.2
_LEAST_IN_GROUP = 10


@dataclass(frozen=True, eq=False)
class RotationPlan:
    """A panel's rotation, and where each person stands in it."""

    #: How many waves a person stays, rests included.
    waves: int
    #: The tenures at which nobody is invited.
    rests: list[int]
    #: For each person, the position of the wave at which their tenure is 1. It may lie before the files' first wave.
    first_wave: Floats
    #: Whether the first wave's people may have begun earlier, with no column to say when.
    start_unknown: bool

    @property
    def last_wave(self) -> Floats:
        return np.asarray(self.first_wave + self.waves - 1)

    def resting(self, waves: int) -> Mask:
        """Person × wave: whether the rotation rests the person."""
        return np.isin(np.arange(waves) - self.first_wave[:, None] + 1, self.rests)


def rotation_plan(data: PanelData, answers: Mask, joined: Ints, may_infer: bool, notes: Notes) -> RotationPlan | None:
    """Give the recipe's rotation, or else the one that the answers show."""
    rotation = data.recipe.rotation
    if rotation is None and may_infer and (rotation := _recognised(answers, joined)):
        rests = f", with a rest at waves {listing(rotation.rests, 12)} of their stay" if rotation.rests else ""
        notes.add(
            f"The panel rotates people out after {rotation.waves} waves{rests}: at least {_LEAST_COHORTS} entry "
            "cohorts stop there, after high response. Rotating out counts as no dropout. "
            f"If the panel does not rotate, use {spell('panel.rotation', 0)}."
        )
    if not rotation or not rotation.waves:
        return None
    first_wave = _named_start(data, rotation, answers, joined)
    if first_wave is None:
        first_wave = _start_from_any_column(data, rotation.waves, answers, joined, notes)
    if first_wave is None:
        return RotationPlan(rotation.waves, rotation.rests, joined.astype(float), start_unknown=True)
    return RotationPlan(rotation.waves, rotation.rests, first_wave, start_unknown=False)


def _recognised(answers: Mask, joined: Ints) -> Rotation | None:
    """Recognise a rotation: several entry cohorts answer well up to one tenure, and nobody answers after it."""
    waves = answers.shape[1]
    by_tenure = np.zeros(waves)
    reached = np.zeros(waves)
    stops: Counter[int] = Counter()
    for start in np.unique(joined[joined < waves]):
        size = np.count_nonzero(joined == start)
        respondents = answers[joined == start, start:].sum(axis=0)
        by_tenure[: len(respondents)] += respondents
        reached[: len(respondents)] += size
        fielded = np.flatnonzero(respondents > TIMING_SLIPS * size)
        if len(fielded) < 2 or fielded[-1] == len(respondents) - 1:
            continue
        before, last = respondents[fielded[-2:]]
        if last >= max(_LEAST_RESPONDENTS, _OF_WAVE_BEFORE * before, _OF_COHORT * size):
            stops[int(fielded[-1]) + 1] += 1
    response = by_tenure / np.maximum(reached, 1)
    for tenure in sorted(stops):
        if stops[tenure] >= _LEAST_COHORTS and response[tenure:].max() <= TIMING_SLIPS:
            return Rotation(waves=tenure, rests=(np.flatnonzero(response[:tenure] <= TIMING_SLIPS) + 1).tolist())
    return None


def _named_start(data: PanelData, rotation: Rotation, answers: Mask, joined: Ints) -> Floats | None:
    if rotation.tenure:
        start = _start_by_tenure(measure(data, rotation.tenure, "rotation.tenure"), rotation.waves, joined)
        if start is None:
            raise InputError(
                f"{rotation.tenure[0]} does not count each person's waves from 1 to {rotation.waves}. "
                f"Correct the column or the number of waves in {spell('panel.rotation')}.",
                option="panel.rotation",
            )
        return start
    if rotation.group:
        groups = first_known_values(measure(data, rotation.group, "rotation.group").grid)
        return _start_by_group(groups, rotation.waves, answers, joined)[0]
    return None


def _start_from_any_column(data: PanelData, planned: int, answers: Mask, joined: Ints, notes: Notes) -> Floats | None:
    """Search for a column that counts waves or marks rotation groups, as a stay may begin before its first row."""
    for name, found in groupings(data):
        start = _start_by_tenure(found, planned, joined)
        behaviour = "counts each person's waves"
        if start is not None and np.ptp(start[~np.isnan(found.grid).all(axis=1)]) == 0:
            continue  # it counts the panel's waves, the same for everyone
        if start is None and not (np.fmax.reduce(found.grid, axis=1) > np.fmin.reduce(found.grid, axis=1)).any():
            by_group, leave_together = _start_by_group(first_known_values(found.grid), planned, answers, joined)
            start = by_group if leave_together else None
            behaviour = "marks groups that rotate out together"
        # A column that moves nobody, such as the wave of each first row, must not hide a later one that does.
        if start is not None and (earlier := np.count_nonzero(start < joined)):
            people = counted(earlier, "person")
            notes.add(f"{name} {behaviour}; by it, the stay of {people} ends sooner than their rows suggest.")
            return start
    return None


def _start_by_tenure(found: Measure, planned: int, joined: Ints) -> Floats | None:
    """Give each person's start, or None unless the column rises by 1 a wave up to the planned number."""
    tenure = found.numbers
    known = ~np.isnan(tenure)
    if not known.any() or tenure[known].min() < 1 or tenure[known].max() > planned:
        return None
    starts = np.arange(tenure.shape[1]) - tenure + 1
    earliest = np.fmin.reduce(starts, axis=1)
    repeated = known.sum(axis=1) > 1
    if not repeated.any() or np.mean(np.fmax.reduce(starts, axis=1)[repeated] > earliest[repeated]) > TIMING_SLIPS:
        return None
    return np.where(np.isnan(earliest), joined, earliest)


def _start_by_group(groups: Floats, planned: int, answers: Mask, joined: Ints) -> tuple[Floats, bool]:
    """Each person's first wave, counted back from the wave at which their group leaves; and whether all groups do.

    A group's code may pass to the group that replaces it, as in EU-SILC, so one code can leave several times.
    """
    last_wave = answers.shape[1] - 1
    last_answer = last_answers(answers)
    end = joined + planned - 1.0
    stay_is_over = end < last_wave
    on_time = np.zeros(len(joined), dtype=bool)
    for code in np.unique(groups[~np.isnan(groups)]):
        members = groups == code
        respondents = answers[members].sum(axis=0)
        staying = (answers[members] & (last_answer[members, None] > np.arange(last_wave + 1))).sum(axis=0)
        leaves = np.flatnonzero((respondents >= _LEAST_IN_GROUP) & (staying <= TIMING_SLIPS * respondents))
        leaves = np.append(leaves[leaves < last_wave], np.inf)
        next_leave = leaves[np.searchsorted(leaves, joined[members])]
        on_time[members] = next_leave <= end[members]
        end[members] = np.minimum(end[members], next_leave)
    judged = stay_is_over & ~np.isnan(groups)
    tolerated = TIMING_SLIPS * np.count_nonzero(judged & on_time)
    leave_together = np.count_nonzero(judged & ~on_time) <= tolerated
    # A column that leaves no dropout at all, such as each person's last wave, merely records who left when.
    has_dropouts = np.count_nonzero(judged & on_time & (last_answer < end)) > tolerated
    return end - planned + 1, bool(leave_together and has_dropouts)
