"""What is remembered of each variable but the response history, brought up to date one wave at a time."""

import numpy as np

from pybridge.arrays import Floats, Ints, Mask

#: The weight that a person's usual rank gives to the latest one.
_WEIGHT_OF_LATEST = 0.3
#: Features are kept in single precision.
_LARGEST = 1e30


def centred_rank(values: Floats) -> Floats:
    """Mid-ranks from −1 to 1, which are free of units, inflation and outliers. NaN stays NaN."""
    known = ~np.isnan(values)
    ranks = np.full(len(values), np.nan)
    ranks[known] = _ranks(values[known])
    return ranks


def _ranks(values: Floats) -> Floats:
    """`centred_rank` where all values are known. The points of a scale are counted, which is faster than sorting."""
    if not len(values):
        return values
    lowest = values.min()
    if values.max() - lowest < len(values):
        steps = values - lowest
        slots = steps.astype(np.intp)
        if (slots == steps).all():
            return np.asarray(_mid_ranks(np.bincount(slots)).take(slots))
    order = values.argsort()
    ordered = values.take(order)
    is_boundary = np.ones(len(values) + 1, dtype=bool)
    is_boundary[1:-1] = ordered[1:] != ordered[:-1]
    boundaries = is_boundary.nonzero()[0]
    counts = boundaries[1:] - boundaries[:-1]
    ranks = np.empty(len(values))
    ranks[order] = _mid_ranks(counts).repeat(counts)
    return ranks


def _median(values: Floats) -> float:
    """Give the median, at a fifth of numpy's cost on a few thousand values."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def rank_of_category(places: Floats) -> Floats:
    """`centred_rank` for positions among a few categories, which need no sorting; 0 for NaN."""
    slots = np.fmax(places + 1, 0).astype(np.intp)  # the unknown come first
    return np.asarray(np.append(0, _mid_ranks(np.bincount(slots)[1:]))[slots])


def _mid_ranks(counts: Ints) -> Floats:
    """Give the mid-ranks of values in ascending order, each held by `counts` people."""
    up_to = counts.cumsum()
    return np.asarray((2 * up_to - counts) / np.maximum(up_to[-1:], 1) - 1)


class LatestValue:
    """Each person's latest known value."""

    def __init__(self, grid: Floats) -> None:
        #: Person × wave.
        self.grid = grid
        self.latest = np.full(len(grid), np.nan, dtype=np.float32)
        #: The position of the latest wave in which anybody had a value.
        self.last_asked: int | None = None

    def record(self, wave: int, people: Mask) -> None:
        values = self.grid[:, wave].astype(float)
        known = (people & np.isfinite(values)).nonzero()[0]
        if len(known):
            self.last_asked = wave
            self._note(known, np.minimum(np.maximum(values[known], -_LARGEST), _LARGEST))

    def _note(self, known: Ints, values: Floats) -> None:
        self.latest[known] = values


class RunningNumber(LatestValue):
    """A number's latest value, and how it compares with other people's and the person's own past.

    All is 0 until known.
    """

    def __init__(self, grid: Floats) -> None:
        super().__init__(grid)
        people = len(grid)
        #: The rank of the latest value within its wave.
        self.rank = np.zeros(people, dtype=np.float32)
        #: A mean of the person's ranks in which older ones fade.
        self.usual = np.zeros(people, dtype=np.float32)
        #: The rank of the latest departure from the person's own mean.
        self.change = np.zeros(people, dtype=np.float32)
        #: The mean square of those ranks.
        self.volatility = np.zeros(people, dtype=np.float32)
        self._times_known = np.zeros(people, dtype=np.float32)
        self._latest_net = np.zeros(people)
        self._mean_net = np.zeros(people)

    def _note(self, known: Ints, values: Floats) -> None:
        super()._note(known, values)
        times = self._times_known[known] + 1
        self._times_known[known] = times
        rank = _ranks(values)
        self.rank[known] = rank

        is_repeated = times > 1
        if not is_repeated.any():
            self.usual[known] = rank
            self._latest_net[known] = self._mean_net[known] = values
            return
        usual = self.usual[known]
        self.usual[known] = np.where(is_repeated, usual + _WEIGHT_OF_LATEST * (rank - usual), rank)

        # Net of what everybody has moved by, as age does. A number that stays put or moves in step has no change.
        net = values - _median((values - self._latest_net[known])[is_repeated])
        mean_net = self._mean_net[known]
        departure = net - mean_net
        self._latest_net[known] = net
        self._mean_net[known] = mean_net + departure / times
        again = known[is_repeated]
        change = _ranks(departure[is_repeated].round(6))
        self.change[again] = change
        volatility = self.volatility[again]
        self.volatility[again] = volatility + (change**2 - volatility) / times[is_repeated]
