"""Who was invited to each wave, where the files do not say.

The panel's design is read from the whole file: when cohorts began, whether it rotates, which groups it dropped, and
whether it records misses. Given the design, a person's status at a wave follows from that wave and earlier ones.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import spell
from pybridge.guessing.guess import Guess
from pybridge.guessing.waves import Period
from pybridge.panels import sudden_losses
from pybridge.panels.age_limit import ageing_out
from pybridge.panels.cohorts import cohort_starts
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData
from pybridge.panels.rotation import RotationPlan, rotation_plan
from pybridge.panels.status import Status, answered, has_row, invited, last_answers
from pybridge.slips import FEWEST_IN_A_GROUP, TIMING_SLIPS
from pybridge.wording import counted

_LEAST_GAPS = 10


@dataclass(frozen=True, eq=False)
class Invitations:
    """Each person's status at each wave, and how long the design keeps them."""

    #: Person × wave.
    status: Ints
    #: Person × wave: out of the panel once this wave is over.
    leaving: Mask
    #: For each person, the position of the last wave that the design plans for them; infinite if there is none.
    planned_end: Floats
    #: The last wave that the rotation alone plans for each person.
    rotation_end: Floats
    rotation: RotationPlan | None


def infer_invitations(data: PanelData, stated: Floats, dated: dict[Any, Period], notes: Notes) -> Invitations:
    """Complete the statuses. `stated` is person × wave, and NaN where the files give none."""
    recipe = data.recipe
    outside, starting = cohort_starts(data)
    stated = np.where(outside, np.nan, stated)
    asked = invited(stated) | starting
    joined = np.where(asked.any(axis=1), asked.argmax(axis=1), len(data.waves))

    # A wave that is still in the field says nothing of who has stopped.
    closed = slice(0, len(data.waves) - recipe.open_wave)
    answers = answered(stated[:, closed])
    may_infer = recipe.status.absent != "not_responded"
    rotation = rotation_plan(data, answers, joined, may_infer, notes)
    rotation_end = rotation.last_wave if rotation else np.full(len(joined), np.inf)
    if rotation:
        unexplained = np.isnan(stated) | (stated == Status.NOT_RESPONDED)
        stated[rotation.resting(len(data.waves)) & unexplained] = Status.NOT_INVITED
    group_end = sudden_losses.named_groups_end(data, joined)
    if ageing := ageing_out(data, dated, answers, notes):
        stated[ageing.too_old & ~answered(stated)] = Status.INELIGIBLE
        group_end = np.minimum(group_end, ageing.last_wave)
    # A user who says that the panel does not rotate has said that its cohorts' ends are no design.
    if may_infer and (rotation or not recipe.rotation):
        planned = np.minimum(rotation_end, group_end)
        group_end = np.minimum(group_end, sudden_losses.cohorts_end(data, stated[:, closed], joined, planned, notes))

    planned_end = np.minimum(rotation_end, group_end)
    absent = _absences(data, stated, closed, planned_end)
    status, leaving = _statuses_by_wave(stated, absent.value, joined, planned_end, rotation_end, recipe.exit_after)
    if recipe.status.column:
        _note_absences(status[:, closed], np.isnan(stated[:, closed]), absent, notes)
    return Invitations(status, leaving, planned_end, rotation_end, rotation)


def _absences(data: PanelData, stated: Floats, closed: slice, planned_end: Floats) -> Guess[Ints]:
    """Person × wave: the status that no row or an empty cell stands for."""
    codes = data.recipe.status
    absent = np.full(data.shape, Status[(codes.absent or "not_responded").upper()], dtype=np.int8)
    guess = Guess(absent, "the recipe says so", "user")
    states_misses = bool(codes.column or data.recipe.answers)
    if states_misses and not codes.absent and (reason := _why_misses_are_recorded(stated[:, closed], planned_end)):
        # An empty status straight after an answer is still a miss. After a miss, it ends the invitations.
        after_no_answer = np.zeros(data.shape, dtype=bool)
        after_no_answer[:, 1:] = ~answered(stated[:, :-1])
        absent[after_no_answer | ~has_row(data)] = Status.EXITED
        guess = Guess(absent, reason)
    if data.recipe.open_wave or (guess.is_inferred and _looks_unfinished(stated, planned_end)):
        absent[absent[:, -1] == Status.EXITED, -1] = Status.NOT_RESPONDED
    return guess


def _looks_unfinished(stated: Floats, planned_end: Floats) -> bool:
    """Whether far more respondents lack a status at the last wave than before, as while it is in the field."""
    expected = answered(stated[:, :-1]) & (np.arange(1, stated.shape[1]) <= planned_end[:, None])
    ending = (expected & np.isnan(stated[:, 1:])).sum(axis=0)
    shares = ending / np.maximum(expected.sum(axis=0), 1)
    return len(shares) > 1 and ending[-1] >= FEWEST_IN_A_GROUP and shares[-1] > 2 * shares[:-1].max() + 0.05


def _why_misses_are_recorded(stated: Floats, planned_end: Floats) -> str | None:
    """Say in a clause what shows that a file has a status for every invitation, or give None if nothing does."""
    answers = answered(stated)
    has_status = ~np.isnan(stated)
    waves = np.arange(stated.shape[1])
    last_answer = last_answers(answers)
    gaps = np.logical_or.accumulate(answers, axis=1) & ~answers & (waves < last_answer[:, None])
    if gaps.any() and has_status[gaps].mean() < 1 - TIMING_SLIPS:
        return None
    if np.count_nonzero(stated[gaps] == Status.NOT_RESPONDED) >= _LEAST_GAPS:
        return "the gaps between people's answers are recorded as misses"
    # Where hardly anybody returns, the wave after each last answer is all there is to go by.
    after_last_answer = (waves == last_answer[:, None] + 1) & (waves > 0) & (waves <= planned_end[:, None])
    if after_last_answer.any() and (stated[after_last_answer] == Status.NOT_RESPONDED).mean() > 0.5:
        return "the wave after most people's last answer is recorded as a miss"
    return None


def _statuses_by_wave(
    stated: Floats, absent: Ints, joined: Ints, planned_end: Floats, rotation_end: Floats, exit_after: int | None
) -> tuple[Ints, Mask]:
    """Walk through the waves. Returns the status, and who is out after each wave."""
    people, waves = stated.shape
    status = np.zeros(stated.shape, dtype=np.int8, order="F")
    leaving = np.zeros(stated.shape, dtype=bool, order="F")
    misses_in_a_row = np.zeros(people, dtype=int)
    lasting = np.zeros(people, dtype=np.int8)  # the status that follows from an exit, and 0 for members
    presumed_gone = np.zeros(people, dtype=bool)  # out only because their rows or statuses ended
    for wave in range(waves):
        unstated = np.isnan(stated[:, wave])
        now = np.where(unstated, absent[:, wave], stated[:, wave]).astype(np.int8)
        answers = answered(now)
        # Any recorded invitation disproves a presumed exit. After a stated exit, only an answer brings someone back.
        now[presumed_gone & ~invited(stated[:, wave]) & (now < Status.EXITED)] = Status.EXITED
        now = np.where(answers, now, np.maximum(now, lasting))
        # Whoever answers after their group was dropped has been kept on.
        planned_end = np.where(answers & (wave > planned_end), rotation_end, planned_end)
        now[(wave > planned_end) & ~answers & (now != Status.INELIGIBLE)] = Status.OUT_BY_DESIGN
        now[wave < joined] = Status.NOT_RECRUITED
        status[:, wave] = now

        misses_in_a_row = np.where(answers, 0, misses_in_a_row + (now == Status.NOT_RESPONDED))
        presumed_gone = (now == Status.EXITED) & (stated[:, wave] != Status.EXITED) & (lasting == 0)
        lasting = np.where((now >= Status.EXITED) & ~presumed_gone, now, 0).astype(np.int8)
        if exit_after:
            lasting[(lasting == 0) & (misses_in_a_row >= exit_after)] = Status.EXITED
        leaving[:, wave] = (lasting > 0) | presumed_gone | ((wave >= planned_end) & (wave >= joined))
    return status, leaving


def _note_absences(status: Ints, unstated: Mask, absent: Guess[Ints], notes: Notes) -> None:
    remedy = (
        f"To decide otherwise, use {spell('panel.status.absent')} (not_responded, not_invited or exited), or name a "
        f"fuller status column with {spell('panel.responded')}."
    )
    misses = np.count_nonzero(unstated & (status == Status.NOT_RESPONDED))
    ended_here = unstated & (status == Status.EXITED) & (absent.value[:, : status.shape[1]] == Status.EXITED)
    ended = np.count_nonzero(ended_here.any(axis=1))
    as_misses = f"No row or no status counts as nonresponse ({counted(misses, 'person-wave')}). " if misses else ""
    if ended and absent.is_inferred:
        conclusion = f"People whose rows or statuses end count as having left the panel ({ended:,})"
        notes.add(absent.note(conclusion, as_misses + remedy))
    elif misses:
        notes.add(as_misses + remedy)
