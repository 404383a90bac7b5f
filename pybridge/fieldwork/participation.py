"""Who answered and who did not, as a forecast counts it, and how far apart the waves lie."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.panels import Panel, Status
from pybridge.prediction.shocks import passing_shocks

#: An interval counts as at most this many times the first, or this fraction of it.
_WIDEST_RATIO = 6
#: A last wave after an interval this many times the usual one is expected to be short, and is no passing shock.
LONG_INTERVAL = 1.5


@dataclass(frozen=True, eq=False)
class Participation:
    """A panel's statuses as a forecast needs them. The grids are person × wave, and a wave is its position."""

    answered: Mask
    #: Missed while still a member.
    missed: Mask
    #: Still a member once the wave is over.
    stays: Mask
    #: Rested, rotated out or dropped: no forecast is held to account for them.
    excused: Mask
    #: Each person's first wave.
    joined: Ints
    #: Each person's last planned wave; infinite without rotation.
    planned_end: Floats
    #: From a wave, past or coming, and an origin, to those whom the design invites to it, as far as known by then.
    planned: Callable[[int, int], Mask]
    #: The waves whose outcome teaches nothing.
    skipped: frozenset[int]
    #: Members are removed after this many misses in a row.
    exit_after: int | None
    #: The position of a last wave that is still in the field.
    open_wave: int | None
    #: For each wave, and each coming one that has a date: the time since the wave before, in units of the first such.
    intervals: Floats

    @classmethod
    def of(cls, closed: Panel, coming_dates: Sequence[date] = ()) -> Participation:
        """Gather who took part in the panel's closed waves and in any open one.

        `coming_dates` are the first days of the waves after those.
        """
        panel = closed.with_open_wave or closed
        waves = len(panel.waves)
        stays = np.column_stack([panel.members(wave + 1) for wave in range(waves)])
        missed = np.array(panel.missed)
        excused = np.array(panel.status == Status.OUT_BY_DESIGN)
        for wave in range(1, waves):
            status, was_member = panel.status[:, wave], stays[:, wave - 1]
            # Panels stop inviting people who miss, often without saying so. That is a further miss, not a rest.
            given_up = (status == Status.NOT_INVITED) & missed[:, wave - 1] & panel.planned(wave)
            missed[:, wave] |= was_member & (given_up | np.isin(status, [Status.EXITED, Status.INELIGIBLE]))
            excused[:, wave] |= (status == Status.NOT_INVITED) & ~given_up
        starts = [panel.dates[wave][0] if wave in panel.dates else None for wave in panel.waves]
        return cls(
            answered=panel.answered,
            missed=missed,
            stays=stays,
            excused=excused,
            joined=panel.joined,
            planned_end=panel.planned_end,
            planned=cache(panel.planned),
            skipped=frozenset(panel.skipped),
            exit_after=panel.recipe.exit_after,
            open_wave=None if panel is closed else waves - 1,
            intervals=_intervals([*starts, *coming_dates]),
        )

    @property
    def waves(self) -> int:
        return int(self.answered.shape[1])

    def due(self, origin: int, wave: int) -> Mask:
        """The members after the wave `origin` whom the design invites to `wave`."""
        return np.asarray(self.stays[:, origin] & self.planned(wave, origin))

    def interval_before(self, waves: Ints | int) -> Floats:
        """Give the time before each of these waves. Beyond the last wave that has a date, the last interval goes on."""
        return np.asarray(self.intervals[np.minimum(waves, len(self.intervals) - 1)])

    def shocks(self, origin: int) -> dict[int, float]:
        """The waves up to `origin` that are taken for passing shocks, with the share that each did not reach.

        An open wave is passed over like one, and its share is NaN.
        """
        last = origin - (origin == self.open_wave)
        shocks = passing_shocks(self.answered[:, : last + 1], self.missed[:, : last + 1])
        if last and self.intervals[last] >= LONG_INTERVAL * np.median(self.intervals[:last]):
            shocks.pop(last, None)
        return shocks | dict.fromkeys(range(last + 1, origin + 1), np.nan)


def _intervals(starts: Sequence[date | None]) -> Floats:
    """Give the time before each wave. An unknown one counts as the one before it, and without dates all count as 1."""
    days = np.diff([np.nan if start is None else start.toordinal() for start in starts], prepend=np.nan)
    known = np.flatnonzero(days > 0)
    if not len(known):
        return np.ones(len(starts))
    latest = known[np.maximum(np.searchsorted(known, np.arange(len(days)), side="right") - 1, 0)]
    return np.asarray(np.clip(days[latest] / days[known[0]], 1 / _WIDEST_RATIO, _WIDEST_RATIO))
