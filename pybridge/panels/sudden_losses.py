"""Whole groups that stop at once.

That is design only for a group that the user names, or for a whole recruitment cohort. A change of mode can lose any
other group for real, so there it stays dropout, and every result that touches the wave says so first.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import plain, show
from pybridge.errors import listing, spell
from pybridge.panels.catalogue import groupings
from pybridge.panels.cohorts import UNKNOWN, cohorts_of
from pybridge.panels.grids import Measure, has_code, latest
from pybridge.panels.notes import Notes, Offer
from pybridge.panels.panel_data import PanelData
from pybridge.panels.recipe import Dropped
from pybridge.panels.rotation import RotationPlan
from pybridge.panels.status import Status, answered, last_answers
from pybridge.slips import FEWEST_FOR_A_PATTERN, FEWEST_IN_A_GROUP, TIMING_SLIPS, is_absent

_LEAST_OF_COHORT = 0.2
#: With no group to point at, a loss is sudden if it passes all three of these.
_TIMES_USUAL = 3
_LEAST_EXCESS = 0.04
_STANDARD_ERRORS = 4


@dataclass(frozen=True)
class SuddenLoss:
    """A loss that may be design, though it counts as dropout."""

    #: The position of the first wave that they missed.
    wave: int
    offer: Offer


def named_groups_end(data: PanelData, joined: Ints) -> Floats:
    """For each person, the position of the wave after which the recipe drops their group; else infinity."""
    end = np.full(len(joined), np.inf)
    for group in data.recipe.dropped:
        if (wave := _last_wave(data, group)) is not None:
            members = _members(data, group, wave, joined)
            end[members] = np.minimum(end[members], wave)
    return end


def cohorts_end(data: PanelData, stated: Floats, joined: Ints, planned_end: Floats, notes: Notes) -> Floats:
    """For each person, the position of the wave after which their whole recruitment cohort stops; else infinity."""
    answers = answered(stated)
    last_answer = last_answers(answers)
    end = np.full(len(joined), np.inf)
    for cohort in cohorts_of(data, joined):
        wave = None if cohort.name == UNKNOWN else _wave_of_stop(answers, cohort.members)
        if wave is None:
            continue
        respondents = cohort.members & answers[:, wave]
        explained = (planned_end <= wave) | np.isin(stated[:, wave + 1], (Status.NOT_INVITED, Status.OUT_BY_DESIGN))
        if explained[respondents].mean() > 0.5:
            continue
        members = cohort.members.copy()
        # Those who missed the cohort's first wave seem to join later. They belong to it if they all stop with it.
        for start in range(cohort.first_wave + 1, wave + 1):
            if last_answer[joined == start].max(initial=0) <= wave:
                members |= joined == start
        end[members] = np.minimum(end[members], wave)
        notes.add(
            f"The whole cohort '{cohort.name}' stops after wave {data.waves[wave]}, at which {respondents.sum():,} of "
            "them answered. It counts as dropped by design, not as dropout. If they were invited, use "
            f"{spell('panel.status.absent', 'not_responded')}."
        )
    return end


def _wave_of_stop(answers: Mask, members: Mask) -> int | None:
    """The position of the wave after which a cohort falls silent at once while the rest of the panel goes on."""
    size = np.count_nonzero(members)
    respondents = answers[members].sum(axis=0)
    wave = int(max(np.flatnonzero(respondents > TIMING_SLIPS * size), default=0))
    if wave == answers.shape[1] - 1 or respondents[wave] < max(FEWEST_IN_A_GROUP, _LEAST_OF_COHORT * size):
        return None
    others = answers[~members].sum(axis=0)
    return wave if others[wave + 1] >= max(FEWEST_IN_A_GROUP, _LEAST_OF_COHORT * others[wave]) else None


def find_losses(data: PanelData, answers: Mask, misses: Mask, skipped: Collection[int]) -> list[SuddenLoss]:
    """Find the waves at which a whole group, or far more people than usual, fell silent for good."""
    waves = answers.shape[1]
    last_answer = last_answers(answers)
    asked = {wave: answers[:, wave - 1] & (answers[:, wave] | misses[:, wave]) for wave in range(1, waves)}
    asked = {wave: people for wave, people in asked.items() if people.any()}
    silences = _shares_still_silent(answers, asked)
    losses = {}
    for wave, people in asked.items():
        # Near the end, a pause cannot be told from a stop, so other waves are judged over as short a time.
        usual_waves = [other for other in silences if other != wave and other not in skipped]
        others = [silences[other][min(waves - wave, len(silences[other])) - 1] for other in usual_waves]
        usual = float(np.median(others)) if len(others) >= 2 else None
        losses[wave] = _Loss(wave, people, people & (last_answer < wave), usual)

    unexplained = [loss for wave, loss in losses.items() if wave not in skipped]
    ever_missed = np.asarray(misses.any(axis=1))
    found = {loss.wave: loss for loss in reversed(list(_stopped_groups(data, unexplained, ever_missed)))}
    for wave, loss in losses.items():
        if wave not in found and wave > 1 and loss.is_sudden:  # the first step is steep in every panel
            found[wave] = _unexplained(data, loss, is_skipped=wave in skipped)
    return [found[wave] for wave in sorted(found)]


def staggered_start(data: PanelData, rotation: RotationPlan, answers: Mask, joined: Ints) -> list[SuddenLoss]:
    """In a rotating panel, the waves at which the first wave's people leave much faster than later recruits do."""
    last_answer = last_answers(answers)
    losses = []
    for wave in range(1, min(rotation.waves, answers.shape[1]) if rotation.start_unknown else 0):
        first = (joined == 0) & (last_answer >= wave - 1)
        later = (joined > 0) & (joined + wave < answers.shape[1]) & (last_answer >= joined + wave - 1)
        lost = last_answer == joined + wave - 1
        if np.count_nonzero(lost & first) < FEWEST_FOR_A_PATTERN or not later.any():
            continue
        if lost[first].mean() > 1.5 * lost[later].mean() + 0.1:
            sentence = (
                "Those of the first wave leave much faster than later recruits, so some had probably begun before the "
                "files do, and their rotating out counts as dropout. Use "
                f"{spell('panel.rotation.waves', rotation.waves)}, and name the column that counts each person's waves "
                f"with {spell('panel.rotation.tenure')}, or their rotation group's with "
                f"{spell('panel.rotation.group')}."
            )
            losses.append(SuddenLoss(wave, Offer(sentence, "panel.rotation", None)))
    return losses


@dataclass(frozen=True, eq=False)
class _Loss:
    """The lasting dropout at one wave."""

    wave: int
    #: The wave before's respondents who were asked again, and those of them who never answer again.
    asked: Mask
    lost: Mask
    #: The share lost at other waves; None if there are too few of those.
    usual: float | None

    @property
    def share(self) -> float:
        return float(self.lost.sum() / self.asked.sum())

    @property
    def could_hold_group(self) -> bool:
        expected = (self.usual or 0) * self.asked.sum()
        return bool(self.lost.sum() - expected >= max(FEWEST_IN_A_GROUP / 2, _STANDARD_ERRORS * np.sqrt(expected)))

    @property
    def is_sudden(self) -> bool:
        if self.usual is None or self.lost.sum() < FEWEST_FOR_A_PATTERN:
            return False
        return self.share > max(_TIMES_USUAL * self.usual, self.usual + _LEAST_EXCESS)


def _shares_still_silent(answers: Mask, asked: dict[int, Mask]) -> dict[int, Floats]:
    """For each wave, the share of those asked who gave no answer in it, in it and the next, and so on."""
    return {
        wave: 1 - np.logical_or.accumulate(answers[people, wave:], axis=1).mean(axis=0)
        for wave, people in asked.items()
    }


def _stopped_groups(data: PanelData, losses: list[_Loss], ever_missed: Mask) -> Iterator[SuddenLoss]:
    """Search the columns for groups that stop together, if some wave lost more people than chance allows."""
    suspect = [loss for loss in losses if loss.could_hold_group]
    for name, found in groupings(data, before=suspect[-1].wave) if suspect else ():
        if any(_stopped_codes(found, loss, ever_missed) for loss in suspect):
            codes_at = {loss.wave: codes for loss in losses if (codes := _stopped_codes(found, loss, ever_missed))}
            offer = _offer_to_drop(data, name, codes_at)
            yield from (SuddenLoss(wave, offer) for wave in codes_at)


def _stopped_codes(found: Measure, loss: _Loss, ever_missed: Mask) -> list[Any]:
    """List the codes whose holders all stop at this wave, unless the column merely records who left."""
    groups = latest(found.grid, loss.wave - 1)
    known = loss.asked & ~np.isnan(groups)
    values, group_of = np.unique(groups[known], return_inverse=True)
    sizes = np.bincount(group_of)
    lost = np.bincount(group_of, loss.lost[known])
    stopped = values[(sizes >= FEWEST_IN_A_GROUP) & (lost >= (1 - TIMING_SLIPS) * sizes)]
    rest = loss.asked & ~np.isin(groups, stopped)
    # A column that leaves no loss among the rest, such as a count of waves, merely records who left.
    if not rest.any() or not 0 < loss.lost[rest].mean() < 0.5:
        return []
    # So does one with a code whose holders miss no wave at all, such as a count of missing answers.
    missing = np.bincount(group_of, ever_missed[known])
    if is_absent(missing, sizes * ever_missed[rest].mean(), TIMING_SLIPS).any():
        return []
    return [plain(value if found.codes is None else found.codes[int(value)]) for value in stopped]


def _offer_to_drop(data: PanelData, name: str, codes_at: dict[int, list[Any]]) -> Offer:
    groups = [{"column": name, "codes": codes, "after": show(data.waves[wave - 1])} for wave, codes in codes_at.items()]
    all_codes = sorted({code for codes in codes_at.values() for code in codes})
    dropped = [*data.recipe.given().get("dropped", []), *groups]
    sentence = (
        f"Sudden, lasting drop at wave {listing(data.waves[wave] for wave in codes_at)}: the respondents with {name} "
        f"{listing(all_codes)} all stop together, and count as dropouts. If they were no longer invited, use "
        f"{spell('panel.dropped', dropped)}."
    )
    return Offer(sentence, "panel.dropped", dropped)


def _unexplained(data: PanelData, loss: _Loss, is_skipped: bool) -> SuddenLoss:
    before = show(data.waves[loss.wave - 1])
    wave = show(data.waves[loss.wave])
    counted = f"{loss.lost.sum():,} of wave {before}'s respondents ({loss.share:.1%}, usually {loss.usual:.1%})"
    if is_skipped:
        sentence = (
            f"Wave {wave} is left out of predictions and effects, but weights and rates count as dropouts "
            f"{counted}, who never answer again. If they were no longer invited, name their group with "
            f"{spell('panel.dropped')}."
        )
        return SuddenLoss(loss.wave, Offer(sentence, "panel.dropped", None))
    skipped = [*data.recipe.skip_outcomes, wave]
    remedy = (
        f"If they were no longer invited, name their group with {spell('panel.dropped')}. To leave the wave out of "
        f"predictions and effects, use {spell('panel.skip_outcomes', skipped)}."
    )
    if loss.wave == len(data.waves) - 1 and not data.recipe.open_wave:
        sentence = (
            f"Sudden drop at the last wave, {wave}: {counted} have not answered. If it is still in the field, use "
            f"{spell('panel.open_wave', True)}. {remedy}"
        )
        return SuddenLoss(loss.wave, Offer(sentence, "panel.open_wave", True))
    sentence = f"Sudden, lasting drop at wave {wave}: {counted} never answer again, and count as dropouts. {remedy}"
    return SuddenLoss(loss.wave, Offer(sentence, "panel.skip_outcomes", skipped))


def _last_wave(data: PanelData, group: Dropped) -> int | None:
    # A built-in recipe may name a wave that the user has not downloaded.
    at_hand = set(map(show, data.waves))
    if (group.optional and group.after not in at_hand) or (group.joined and not at_hand.intersection(group.joined)):
        return None
    if group.after.isdecimal() and all(isinstance(wave, int) and wave < int(group.after) for wave in data.waves):
        return None
    return data.position(group.after, "dropped.after")


def _members(data: PanelData, group: Dropped, wave: int, joined: Ints) -> Mask:
    if group.joined:
        # Everyone is new at the first wave at hand, so it marks no group.
        starts = [position for position, name in enumerate(data.waves) if position and show(name) in group.joined]
        return np.asarray(np.isin(joined, starts) & (joined <= wave))
    return np.asarray(latest(has_code(data, group.column, group.codes, "dropped", group.optional), wave) == 1)
