"""Columns that know the future, recognised from their values. Every analysis uses this one screen.

No honest answer makes it certain that someone will take part. So the screen looks for groups that never miss a wave,
slips aside. One such category proves nothing about the rest of its column, which is a leak only if the evidence covers
all of it. A leak that is less than perfect cannot be seen.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.cells import Cells
from pybridge.panels import Panel
from pybridge.panels.grids import carried_forward
from pybridge.slips import EVIDENCE, RECODING_SLIPS, TIMING_SLIPS, are_slips, is_absent

# Each reason completes "because it".
HELD_BY_STAYERS = "is filled only for those who answer later"
HELD_BY_LEAVERS = "is filled only for those who leave"
TELLS_WHO = "tells who answers later"
COUNTS = "counts or dates later participation"
GIVES_AWAY = "gives the outcome away"

#: Values that never miss tell who answers if they cover this share of those who do.
_NEARLY_ALL = 0.9
#: The share of the variance that a near copy explains: for two halves, they agree in 95% of rows.
NEAR_COPY = 0.8
#: People are compared with others who have missed as many waves before, up to this number.
_MOST_EARLIER_MISSES = 3
#: More people a wave than this add nothing to the test.
_MOST_PEOPLE = 5_000
#: A number with more values than a byte holds is cut at these quantiles.
_QUANTILES = np.linspace(0, 1, 21)


@dataclass(frozen=True, eq=False)
class _BinnedColumn:
    """A column's values in the rows of some follow-ups, sorted into cells."""

    cell: Ints
    #: For each cell, its number of rows and whether it holds the gaps.
    sizes: Ints
    is_gap: Mask

    @classmethod
    def of(cls, values: Floats) -> _BinnedColumn:
        """Sort values into cells. A common value always has a cell of its own."""
        packed = Cells.of(values)
        if packed.slots is not None and len(packed.table) <= 256:
            return cls(packed.slots.astype(np.intp), packed.counts, np.isnan(packed.table))
        known = np.sort(values[np.isfinite(values)])
        points = np.unique(known[(_QUANTILES * (len(known) - 1)).astype(int)]) if len(known) else known
        edges = np.append(np.column_stack([points, np.nextafter(points, np.inf)]), np.nan)
        cell = np.searchsorted(edges, values, side="right")
        return cls(cell, np.bincount(cell, minlength=len(edges) + 1), np.arange(len(edges) + 1) == len(edges))

    @cached_property
    def holders(self) -> list[Mask]:
        """The ways to say who has a value, each as a set of cells.

        One is to have no gap. The other is not to have the commonest of many values, which may stand for none, as a
        weight of 0 does.
        """
        held = self.sizes * ~self.is_gap
        beside_commonest = held > 0
        beside_commonest[held.argmax()] = False
        has_gaps = held.sum() < len(self.cell)
        return [held > 0] * bool(has_gaps) + [beside_commonest] * bool(beside_commonest.sum() > 2)

    @property
    def is_flag(self) -> bool:
        """Whether it has two values, slips aside."""
        return bool(np.sort(self.sizes * ~self.is_gap)[:-2].sum() <= RECODING_SLIPS * len(self.cell))


@dataclass(frozen=True, eq=False)
class _Losses:
    """The people of some groups and their losses, each as outcome × wave × group.

    The two outcomes are to miss the next wave, and never to answer again. The sum over the waves is one more wave.
    """

    people: Floats
    losses: Floats
    #: The losses among as many people with the same response history.
    expected: Floats

    @property
    def never_miss(self) -> Mask:
        """Whether a group has no losses, slips aside, where so many were expected that this is no chance."""
        return is_absent(self.losses, self.expected, TIMING_SLIPS)

    @property
    def has_no_losses(self) -> Mask:
        """Whether a group has no losses, slips aside. One that expects less than a single loss does not count."""
        return np.asarray((self.expected >= 1) & are_slips(self.losses, self.expected, TIMING_SLIPS))

    def of_groups(self, groups: slice) -> _Losses:
        return _Losses(self.people[..., groups], self.losses[..., groups], self.expected[..., groups])

    def joined(self, members: Mask) -> _Losses:
        """Add up some of the groups into one."""
        return _Losses(*((each * members).sum(axis=-1, keepdims=True) for each in vars(self).values()))

    def by_own_record(self) -> _Losses:
        """At a single wave, expect no more of a group than it loses at the other waves.

        Keen people may all happen to answer one wave, and those whom a failed mailing spared answer as they always do.
        """
        people, losses, expected = (each[:, :-1] for each in vars(self).values())
        has_losses = ~are_slips(losses, expected, TIMING_SLIPS)
        people_elsewhere = (people * has_losses).sum(axis=1, keepdims=True)
        own_rate = (losses * has_losses).sum(axis=1, keepdims=True) / np.maximum(people_elsewhere, 1)
        expected = np.where(people_elsewhere > 0, np.minimum(expected, own_rate * people), expected)
        return replace(self, expected=np.concatenate([expected, self.expected[:, -1:]], axis=1))


@dataclass(frozen=True, eq=False)
class FollowUps:
    """People at a wave who are followed to the next, with a row for each person and wave."""

    person: Ints
    wave: Ints
    #: The number of waves missed before.
    history: Ints
    #: 0 for those who answer the next wave, 1 for those who miss it and return, 2 for those who never answer again.
    fate: Ints

    def judge(self, values: _BinnedColumn, most_slips: float = 1) -> tuple[str | None, Mask]:
        """Test whether a column gives the rows' fate away.

        Gives the reason if the whole column does, and marks the waves after which the holders of some value never miss.
        Of two values, one that covers only half of the stayers is enough, if its losses are under `most_slips` of those
        expected.
        """
        counts = self._counts(values)
        at_no_wave = np.zeros(counts.people.shape[1] - 1, dtype=bool)
        if (counts.has_no_losses * counts.expected).sum(axis=-1).max() < EVIDENCE:  # as with most columns
            return None, at_no_wave
        counts = counts.by_own_record()
        cells = counts.of_groups(slice(len(values.sizes)))
        if counts.of_groups(slice(len(values.sizes), None)).never_miss.any():
            return HELD_BY_STAYERS, at_no_wave

        without_losses = cells.joined(cells.has_no_losses)
        coverage = (without_losses.people - without_losses.losses) / np.maximum(
            (cells.people - cells.losses).sum(-1, keepdims=True), 1
        )
        tells_half = (
            values.is_flag & (coverage >= 0.5) & (without_losses.losses <= most_slips * without_losses.expected)
        )
        if (without_losses.never_miss & ((coverage >= _NEARLY_ALL) | tells_half)).any():
            return TELLS_WHO, at_no_wave
        never_miss = np.asarray(cells.never_miss.any(axis=(0, 2)))
        return None, never_miss[:-1] | never_miss[-1]

    def _counts(self, values: _BinnedColumn) -> _Losses:
        """Count the people and their losses in each cell, and then in each set of holders."""
        waves, kinds, _ = self._contributions.shape
        size = len(values.sizes)
        counted = np.bincount(self._row_type + values.cell * (waves * kinds), minlength=size * waves * kinds)
        by_cell = counted.reshape(size, -1)
        rows = np.vstack([by_cell, *(members @ by_cell for members in values.holders)]).reshape(-1, waves, kinds)
        sums = (rows.swapaxes(0, 1) @ self._contributions).transpose(2, 0, 1)
        sums = np.concatenate([sums, sums.sum(axis=1, keepdims=True)], axis=1)
        return _Losses(sums[:2], sums[2:4], sums[4:])

    @cached_property
    def _row_type(self) -> Ints:
        """Number each row's combination of wave, history and fate.

        Such rows are alike, so a column need only count them.
        """
        return np.asarray((self.wave * (_MOST_EARLIER_MISSES + 1) + self.history) * 3 + self.fate)

    @cached_property
    def _contributions(self) -> Floats:
        """Wave × kind of row × 6: what a row adds to the people, losses and expected losses of both outcomes."""
        shape = (self.wave.max() + 1, _MOST_EARLIER_MISSES + 1, 3)
        rows = np.bincount(self._row_type, minlength=np.prod(shape)).reshape(shape)
        losses = np.array([[0.0, 0], [1, 0], [1, 1]])
        rates = rows @ losses / np.maximum(rows.sum(axis=2, keepdims=True), 1)
        table = np.ones((*shape, 6))
        table[..., 2:4] = losses
        table[..., 4:] = rates[:, :, None]
        return table.reshape(shape[0], -1, 6)


class PanelScreen:
    """The screen for a panel's columns, each a grid of person × wave."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._answers_to_come = np.cumsum(panel.answered[:, ::-1], axis=1)[:, ::-1]
        self._respondents = self._transitions(panel.answered)
        self._not_yet_heard = self._transitions(panel.invited & (np.cumsum(panel.answered, axis=1) == 0))
        last_outcome = len(panel.waves) - 1 - panel.at_risk[:, ::-1].argmax(axis=1)
        #: For each of the respondents' rows, whether the person answered the last wave that had an outcome for them.
        self._stays = panel.answered[self._respondents.person, last_outcome[self._respondents.person]]

    def reason(self, grid: Floats) -> str | None:
        """Say why a column knows the future, or give None if it does not."""
        rows = self._respondents
        if not rows.fate.any():
            return None
        if _is_recorded_once(grid):
            grid = carried_forward(grid)
        numbers = grid[rows.person, rows.wave]
        values = _BinnedColumn.of(numbers)
        reason, never_miss = rows.judge(values)
        if reason:
            return reason
        if never_miss.any() and self._counts_participation(values.cell, never_miss[rows.wave]):
            return COUNTS
        few_holders = (cells for cells in values.holders if 2 * (values.sizes @ cells) < len(numbers))
        marks_leavers = any(self._marks_leavers(grid, numbers, cells[values.cell]) for cells in few_holders)
        return HELD_BY_LEAVERS if marks_leavers else None

    def comes_with_first_answer(self, grid: Floats) -> bool:
        """Whether a column tells which of those silent so far will answer, as a copy of their first answer does."""
        rows = self._not_yet_heard
        numbers = grid[rows.person, rows.wave]
        return bool(np.isfinite(numbers).any() and rows.judge(_BinnedColumn.of(numbers))[0])

    def _transitions(self, exposed: Mask) -> FollowUps:
        panel = self._panel
        followed = exposed[:, :-1] & panel.at_risk[:, 1:]
        followed[:, [wave - 1 for wave in panel.skipped if wave]] = False
        every = 1 + followed.sum(axis=0).max(initial=0) // _MOST_PEOPLE
        followed[np.arange(len(followed)) % every > 0] = False
        wave, person = np.nonzero(followed.T)
        history = np.minimum(np.cumsum(panel.missed, axis=1)[person, wave], _MOST_EARLIER_MISSES)
        misses_next = ~panel.answered[person, wave + 1]
        return FollowUps(person, wave, history, misses_next * (1 + (self._answers_to_come[person, wave + 1] == 0)))

    def _counts_participation(self, cell: Ints, is_taken: Mask) -> bool:
        """Whether, in these rows, all the values follow the record of participation."""
        panel = self._panel
        person = self._respondents.person[is_taken]
        wave = self._respondents.wave[is_taken]
        misses = panel.missed.sum(axis=1)[person]
        record = [
            self._answers_to_come[person, 0],
            self._answers_to_come[person, wave + 1],
            np.count_nonzero(self._answers_to_come, axis=1)[person],  # the last wave answered
            misses / panel.at_risk.sum(axis=1)[person],
            misses == 0,
            self._respondents.fate[is_taken] > 0,
        ]
        # Within a wave and a cohort, since the date of joining honestly limits the number of answers.
        cohort = wave * len(panel.waves) + panel.joined[person]
        return max(adjusted_r2(fact * 1.0, cell[is_taken], cohort) for fact in record) > NEAR_COPY

    def _marks_leavers(self, grid: Floats, numbers: Floats, holds: Mask) -> bool:
        """Whether a fixed value that a minority holds marks those who leave, as a year of death or a reason does.

        A value that changes may do so honestly, since its holder may just have said that they will stop.
        """
        rows = np.flatnonzero(holds)
        if len(rows) < EVIDENCE or not (self._all_leave(rows) or self._earliest_stop(rows, numbers[rows])):
            return False
        own = grid[self._respondents.person[rows]]
        changes = np.fmin.reduce(own, axis=1) < np.fmax.reduce(own, axis=1)
        return bool(changes.mean() <= TIMING_SLIPS + RECODING_SLIPS * grid.shape[1])

    def _all_leave(self, rows: Ints) -> bool:
        if 2 * self._stays[rows].mean() > self._stays.mean():
            return False
        once_each = rows[np.unique(self._respondents.person[rows], return_index=True)[1]]
        return bool(is_absent(self._stays[once_each].sum(), len(once_each) * self._stays.mean(), TIMING_SLIPS))

    def _earliest_stop(self, rows: Ints, numbers: Floats) -> bool:
        """Whether, wave after wave, the holders of the lowest value stop. Later dates may lie past the panel's end."""
        wave = self._respondents.wave[rows]
        lowest = np.full(len(self._panel.waves), np.inf)
        np.minimum.at(lowest, wave, numbers)
        due = rows[numbers == lowest[wave]]
        if lowest[wave[0]] == lowest[wave[-1]]:
            return False
        answers = self._respondents.fate == 0
        return bool(is_absent(answers[due].sum(), len(due) * answers.mean(), TIMING_SLIPS))


def gives_outcome_away(values: Floats, outcome: Floats) -> bool:
    """Whether a plain table's column gives a yes/no outcome away. Either value may be the one that means staying.

    Real predictors come close in one direction: of those who missed the last wave, 99% may miss the next.
    """
    zeros = np.zeros(len(outcome), dtype=int)
    either_way = (FollowUps(zeros, zeros, zeros, 2 * (outcome == lost)) for lost in (0, 1))
    return any(rows.judge(_BinnedColumn.of(values), most_slips=RECODING_SLIPS)[0] for rows in either_way)


def adjusted_r2(values: Floats, groups: Ints, within: Ints | None = None) -> float:
    """The adjusted R² of the values on the groups; with `within`, the share of what those classes leave unexplained."""
    classes = np.zeros(len(values), dtype=int) if within is None else within
    total = _residual_variance(values, classes)
    return 1 - _residual_variance(values, classes * (groups.max() + 1) + groups) / total if total > 1e-12 else 0.0


def _residual_variance(values: Floats, groups: Ints) -> float:
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    residuals = values - (np.bincount(group, values) / sizes)[group]
    return float(residuals @ residuals / (len(values) - len(sizes))) if len(values) > len(sizes) else np.inf


def _is_recorded_once(grid: Floats) -> bool:
    records = np.isfinite(grid) @ np.ones(grid.shape[1], dtype=np.float32)
    return bool(np.count_nonzero(records > 1) <= TIMING_SLIPS * np.count_nonzero(records))
