"""Columns that know the future, recognised from their values. Every analysis uses this one screen.

No honest answer makes it certain that someone will take part. So the screen looks for groups that never miss a wave,
slips aside. One such category proves nothing about the rest of its column, which is a leak only if the evidence covers
all of it. A leak that is less than perfect cannot be seen.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.cells import Cells
from pybridge.features.slips import RECODING_SLIPS, TIMING_SLIPS, are_slips, is_absent
from pybridge.panels import Panel
from pybridge.panels.grids import carried_forward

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
class _Counts:
    """For each of some groups, along the last axis."""

    people: Floats
    losses: Floats
    #: The losses among as many people with the same response history.
    expected: Floats

    @property
    def is_certain(self) -> Mask:
        return is_absent(self.losses, self.expected, TIMING_SLIPS)

    @property
    def stayers(self) -> Floats:
        return np.asarray(self.people - self.losses)

    def joined(self, members: Mask) -> _Counts:
        """Some of the groups as one."""
        return _Counts(*((each * members).sum(axis=-1, keepdims=True) for each in vars(self).values()))

    def wave_by_wave_and_pooled(self) -> _Counts:
        """From outcome × wave × group, with the sum over the waves as one more wave.

        At a single wave, no more is expected of a group than it loses at the other waves. Keen people may all happen to
        answer one wave, and those whom a failed mailing spared answer no better than usual.
        """
        has_losses = ~are_slips(self.losses, self.expected, TIMING_SLIPS)
        people = (self.people * has_losses).sum(axis=1, keepdims=True)
        own_rate = (self.losses * has_losses).sum(axis=1, keepdims=True) / np.maximum(people, 1)
        expected = np.where(people > 0, np.minimum(self.expected, own_rate * self.people), self.expected)
        by_wave = (self.people, self.losses, expected)
        pooled = (each.sum(axis=1, keepdims=True) for each in vars(self).values())
        return _Counts(*(np.concatenate(pair, axis=1) for pair in zip(by_wave, pooled, strict=True)))


@dataclass(frozen=True, eq=False)
class Transitions:
    """A row is a person at a wave, followed to the next."""

    person: Ints
    wave: Ints
    #: The number of waves missed before.
    history: Ints
    #: 0 for those who answer the next wave, 1 for those who miss it and return, 2 for those who never answer again.
    fate: Ints

    def reason(self, values: Floats, most_slips: float = 1) -> str | None:
        """Why the rows' values give their fate away as a whole column; None if they do not.

        One value of two may do so for only half of the stayers, if its losses are under `most_slips` of those expected.
        """
        cells, unknown = _cells(values)
        by_wave = self._counts(cells, len(unknown))
        sizes = np.bincount(cells, minlength=len(unknown))
        held = ~unknown & (sizes > 0)
        for holders in _holders(sizes, unknown):
            if by_wave.joined(holders).wave_by_wave_and_pooled().is_certain.any():
                return HELD_BY_STAYERS

        counts = by_wave.wave_by_wave_and_pooled()
        # Many cells in which less than one loss is expected would have none by chance.
        without_losses = (counts.expected >= 1) & are_slips(counts.losses, counts.expected, TIMING_SLIPS)
        loyal = counts.joined(without_losses)
        stayers = counts.stayers.sum(axis=-1, keepdims=True)
        tells_all = loyal.stayers >= _NEARLY_ALL * stayers
        is_flag = np.sort(sizes[held])[:-2].sum() <= RECODING_SLIPS * len(cells)
        tells_half = is_flag & (loyal.stayers >= stayers / 2) & (loyal.losses <= most_slips * loyal.expected)
        return TELLS_WHO if (loyal.is_certain & (tells_all | tells_half)).any() else None

    def certain_rows(self, cells: Ints) -> Mask:
        """The rows of the waves after which some value never misses."""
        counts = self._counts(cells, cells.max() + 1).wave_by_wave_and_pooled()
        is_certain = np.asarray(counts.is_certain.any(axis=(0, 2)))
        return np.asarray(is_certain[self.wave] | is_certain[-1])

    def _counts(self, cells: Ints, size: int) -> _Counts:
        """Outcome × wave × cell. The outcomes are to miss the next wave, and never to answer again."""
        waves, kinds, _ = self._table.shape
        rows = np.bincount(self._kind + cells * (waves * kinds), minlength=size * waves * kinds)
        sums = np.moveaxis(rows.reshape(size, waves, kinds).swapaxes(0, 1) @ self._table, 2, 0)
        return _Counts(sums[[0, 0]], sums[1:3], sums[3:])

    @cached_property
    def _kind(self) -> Ints:
        """Rows of one wave, history and fate are alike, so a column only has to count them."""
        return np.asarray((self.wave * (_MOST_EARLIER_MISSES + 1) + self.history) * 3 + self.fate)

    @cached_property
    def _table(self) -> Floats:
        """Wave × kind of row × 5: a 1, the two outcomes, and their rates among those with the same history."""
        shape = (self.wave.max() + 1, _MOST_EARLIER_MISSES + 1, 3)
        rows = np.bincount(self._kind, minlength=np.prod(shape)).reshape(shape)
        outcomes = np.array([[0.0, 0], [1, 0], [1, 1]])
        rates = rows @ outcomes / np.maximum(rows.sum(axis=2, keepdims=True), 1)
        table = np.ones((*shape, 5))
        table[..., 1:3] = outcomes
        table[..., 3:] = rates[:, :, None]
        return table.reshape(shape[0], -1, 5)


class PanelScreen:
    """The screen for a panel's columns, each a grid of person × wave."""

    def __init__(self, panel: Panel) -> None:
        self._panel = panel
        self._answers_to_come = np.cumsum(panel.answered[:, ::-1], axis=1)[:, ::-1]
        self._respondents = self._transitions(panel.answered)
        self._not_yet_heard = self._transitions(panel.invited & (np.cumsum(panel.answered, axis=1) == 0))

    def reason(self, grid: Floats) -> str | None:
        """Why the column knows the future; None if it does not."""
        rows = self._respondents
        if not len(rows.person) or not rows.fate.any():
            return None
        if _is_recorded_once(grid):
            grid = carried_forward(grid)
        values = grid[rows.person, rows.wave]
        if reason := rows.reason(values):
            return reason
        if self._counts_participation(values):
            return COUNTS
        return HELD_BY_LEAVERS if self._is_held_by_leavers(grid, values) else None

    def comes_with_first_answer(self, grid: Floats) -> bool:
        """Whether it tells who of the silent so far will answer, as a copy of their first answer does."""
        rows = self._not_yet_heard
        values = grid[rows.person, rows.wave]
        return bool(rows.fate.any() and np.isfinite(values).any() and rows.reason(values))

    def _transitions(self, exposed: Mask) -> Transitions:
        panel = self._panel
        followed = exposed[:, :-1] & panel.at_risk[:, 1:]
        followed[:, [wave - 1 for wave in panel.skipped if wave]] = False
        every = 1 + followed.sum(axis=0).max(initial=0) // _MOST_PEOPLE
        followed[np.arange(len(followed)) % every > 0] = False
        wave, person = np.nonzero(followed.T)
        history = np.minimum(np.cumsum(panel.missed, axis=1)[person, wave], _MOST_EARLIER_MISSES)
        misses_next = ~panel.answered[person, wave + 1]
        return Transitions(person, wave, history, misses_next * (1 + (self._answers_to_come[person, wave + 1] == 0)))

    def _counts_participation(self, values: Floats) -> bool:
        """Whether some value never misses, and the others follow the record of participation too."""
        cells, _ = _cells(values)
        is_taken = self._respondents.certain_rows(cells)
        if not is_taken.any():
            return False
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
        return max(explained(fact * 1.0, cells[is_taken], cohort) for fact in record) > NEAR_COPY

    def _is_held_by_leavers(self, grid: Floats, values: Floats) -> bool:
        """Whether a fixed value marks only people who leave, as a year of death or a reason for leaving does.

        A value that changes may do so honestly, since its holder may just have said that they will stop.
        """
        rows = self._respondents
        cells, unknown = _cells(values)
        for holders in _holders(np.bincount(cells, minlength=len(unknown)), unknown):
            holds = holders[cells]
            if holds.mean() < 0.5 and (self._all_leave(holds) or self._earliest_stop(holds, values)):
                changes = np.fmin.reduce(grid, axis=1) < np.fmax.reduce(grid, axis=1)
                return bool(changes[rows.person[holds]].mean() <= TIMING_SLIPS + RECODING_SLIPS * grid.shape[1])
        return False

    def _all_leave(self, holds: Mask) -> bool:
        people = np.unique(self._respondents.person[holds])
        stays = self._stays_to_the_end
        return bool(is_absent(stays[people].sum(), len(people) * stays[self._respondents.person].mean(), TIMING_SLIPS))

    def _earliest_stop(self, holds: Mask, values: Floats) -> bool:
        """Whether, wave after wave, the holders of the lowest value stop. Later dates may lie past the panel's end."""
        wave = self._respondents.wave[holds]
        lowest = np.full(len(self._panel.waves), np.inf)
        np.minimum.at(lowest, wave, values[holds])
        is_due = values[holds] == lowest[wave]
        answers = self._respondents.fate == 0
        is_moving = len(np.unique(values[holds][is_due])) > 1
        return bool(is_moving and is_absent(answers[holds][is_due].sum(), is_due.sum() * answers.mean(), TIMING_SLIPS))

    @cached_property
    def _stays_to_the_end(self) -> Mask:
        """For each person, whether they answered the last wave that had an outcome for them."""
        panel = self._panel
        last = len(panel.waves) - 1 - panel.at_risk[:, ::-1].argmax(axis=1)
        return np.asarray(panel.answered[np.arange(len(last)), last])


def gives_outcome_away(values: Floats, outcome: Floats) -> bool:
    """The screen for a plain table's column. Either value of the yes/no outcome may be the one that means staying.

    Real predictors come close in one direction: of those who missed the last wave, 99% may miss the next.
    """
    zeros = np.zeros(len(outcome), dtype=int)
    return any(
        Transitions(zeros, zeros, zeros, 2 * (outcome == lost)).reason(values, most_slips=RECODING_SLIPS)
        for lost in (0, 1)
    )


def explained(values: Floats, groups: Ints, within: Ints | None = None) -> float:
    """The adjusted R² of the values on the groups; with `within`, the share of what those classes leave unexplained."""
    classes = np.zeros(len(values), dtype=int) if within is None else within
    total = _residual_variance(values, classes)
    return 1 - _residual_variance(values, classes * (groups.max() + 1) + groups) / total if total > 1e-12 else 0.0


def _residual_variance(values: Floats, groups: Ints) -> float:
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    residuals = values - (np.bincount(group, values) / sizes)[group]
    return float(residuals @ residuals / (len(values) - len(sizes))) if len(values) > len(sizes) else np.inf


def _cells(values: Floats) -> tuple[Ints, Mask]:
    """Each row's cell, and for each cell whether it holds the gaps. A common value has a cell of its own."""
    packed = Cells.of(values)
    if packed.slots is not None and len(packed.table) <= 256:
        return packed.slots.astype(np.intp), np.isnan(packed.table)
    known = np.sort(values[np.isfinite(values)])
    points = np.unique(known[(_QUANTILES * (len(known) - 1)).astype(int)]) if len(known) else known
    edges = np.append(np.column_stack([points, np.nextafter(points, np.inf)]), np.nan)
    return np.searchsorted(edges, values, side="right"), np.arange(len(edges) + 1) == len(edges)


def _holders(sizes: Ints, unknown: Mask) -> list[Mask]:
    """The cells of those who have a value. The commonest of many values may stand for none, as a weight of 0 does."""
    held = ~unknown & (sizes > 0)
    beside_commonest = held & (np.arange(len(sizes)) != np.argmax(sizes * held))
    return [held] * bool(sizes[unknown].any()) + [beside_commonest] * bool(beside_commonest.sum() > 2)


def _is_recorded_once(grid: Floats) -> bool:
    records = np.count_nonzero(np.isfinite(grid), axis=1)
    return bool(np.count_nonzero(records > 1) <= TIMING_SLIPS * np.count_nonzero(records))
