"""Weights together with their bootstrap replicates, and the draws that make the replicates."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError, spell
from pybridge.numerics.sampling import Sampling

#: The limit on people × replicates.
_MOST_DRAWS = 50_000_000


@dataclass(frozen=True, eq=False)
class WeightSet:
    """Some people's weights in the full sample and in each replicate."""

    #: (people,) The full sample's weights.
    full: Floats
    #: (people, replicates) Single precision halves the time and the memory, and its rounding is a millionth of the
    #: sampling error.
    replicates: Floats

    @classmethod
    def drawn(cls, weights: Floats, draws: Floats) -> "WeightSet":
        """Multiply the weights by each replicate's draws."""
        return cls(weights, draws * weights[:, None].astype(draws.dtype))

    @classmethod
    def zeros(cls, people: int, replicates: int) -> "WeightSet":
        return cls(np.zeros(people), np.zeros((people, replicates), dtype=np.float32))

    def __getitem__(self, rows: Ints | Mask) -> "WeightSet":
        return WeightSet(self.full[rows], self.replicates[rows])

    def __setitem__(self, rows: Ints | Mask, weights: "WeightSet") -> None:
        self.full[rows] = weights.full
        self.replicates[rows] = weights.replicates

    def copy(self) -> "WeightSet":
        return WeightSet(self.full.copy(), self.replicates.copy())

    def times(self, factors: Floats) -> "WeightSet":
        """Multiply each person's weight by the same factor in the full sample and in every replicate."""
        return WeightSet(self.full * factors, self.replicates * factors[:, None].astype(self.replicates.dtype))

    def moved_to(self, full: Floats) -> "WeightSet":
        """Take these weights for the full sample, and change each person's replicates in proportion."""
        factors = np.divide(full, self.full, out=np.zeros(len(full)), where=self.full > 0)
        return WeightSet(full, self.times(factors).replicates)

    @property
    def columns(self) -> Floats:
        """The full sample in column 0, followed by the replicates."""
        return np.column_stack([self.full, self.replicates])


def bootstrap_draws(sampling: Sampling, replicates: int, seed: int) -> Floats:
    """Draw what each replicate multiplies each person's design weight by (Rao and Wu 1988): (people, replicates)."""
    people = len(sampling.weights)
    if people * replicates > _MOST_DRAWS:
        raise InputError(
            f"{people:,} people with {replicates:,} replicates exceed the limit of {_MOST_DRAWS:,} draws. "
            f"Lower {spell('weights.replicates')}.",
            option="weights.replicates",
            value=_MOST_DRAWS // people,
        )
    draws = np.empty((people, replicates), dtype=np.float32)
    factors = sampling.bootstrap_factors(np.random.default_rng(seed))
    for replicate, drawn in enumerate(islice(factors, replicates)):
        draws[:, replicate] = drawn
    return draws


def std_errors(estimates: Floats) -> Floats:
    """Give each row's standard error from the full sample's estimate, followed by the replicates'."""
    squares = (estimates[:, 1:] - estimates[:, :1]) ** 2
    counts = np.isfinite(squares).sum(axis=1)
    return np.asarray(np.sqrt(np.nansum(squares, axis=1) / np.where(counts > 0, counts, np.nan)))
