"""What is remembered of each variable but the response history, brought up to date one wave at a time."""

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Mask

#: The weight that a person's usual rank gives to the latest one.
_NEWS = 0.3
#: Features are kept in single precision.
_LARGEST = 1e30


def centred_rank(values: Floats) -> Floats:
    """From −1 to 1: free of units, inflation and outliers."""
    ranks = pd.Series(values).rank().to_numpy()
    return np.asarray((2 * ranks - 1) / max(int(np.sum(~np.isnan(values))), 1) - 1)


class Track:
    """Each person's latest known value."""

    def __init__(self, grid: Floats) -> None:
        self.grid = grid
        self.latest = np.full(len(grid), np.nan)

    def record(self, wave: int, people: Mask) -> None:
        known = people & np.isfinite(self.grid[:, wave])
        self._note(known, np.clip(self.grid[known, wave], -_LARGEST, _LARGEST))

    def _note(self, known: Mask, values: Floats) -> None:
        self.latest[known] = values


class NumberTrack(Track):
    """Also how a number compares with other people's and with the person's own past. All is 0 until known."""

    def __init__(self, grid: Floats) -> None:
        super().__init__(grid)
        #: The latest rank within its wave, and a fading mean of such ranks.
        self.rank, self.usual = np.zeros((2, len(grid)))
        #: The rank of the latest departure from the person's own mean, and the mean square of such ranks.
        self.change, self.unrest = np.zeros((2, len(grid)))
        self._times, self._net, self._own_mean = np.zeros((3, len(grid)))

    def _note(self, known: Mask, values: Floats) -> None:
        super()._note(known, values)
        seen = self._times[known] > 0
        self.rank[known] = centred_rank(values)
        self.usual[known] += np.where(seen, _NEWS, 1) * (self.rank[known] - self.usual[known])
        # Less what everybody has moved by, as age does. A number that stays put or moves in step has no change at all.
        net = values - (np.median((values - self._net[known])[seen]) if seen.any() else 0)
        departure = net - self._own_mean[known]
        self._net[known] = net
        self._times[known] += 1
        self._own_mean[known] += departure / self._times[known]
        again = np.flatnonzero(known)[seen]
        self.change[again] = centred_rank(np.round(departure[seen], 6))
        self.unrest[again] += (self.change[again] ** 2 - self.unrest[again]) / self._times[again]
