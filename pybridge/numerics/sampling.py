"""Weights, clusters and strata: how rows add up to a variance.

A stratum of one cluster has one rule, in formulas and in replicates alike. Its cluster is compared with the mean of all
scores, which is 0, as under survey.lonely.psu = "adjust" in R's survey package.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.errors import InputError
from pybridge.numerics.groups import crossed, group_totals, renumbered


@dataclass(frozen=True, eq=False)
class Sampling:
    """A sample design. Its units are the clusters, or the rows if there are no clusters."""

    #: Each row's weight, with mean 1.
    weights: Floats
    #: Each row's cluster, numbered from 0 without gaps; None if rows stand alone.
    cluster: Ints | None = None
    #: Each unit's stratum, numbered from 0 without gaps.
    strata: Ints | None = None
    #: Whether there are weights, clusters or strata, so that only the design-based variance is valid.
    complex: bool = False

    @classmethod
    def of(
        cls, rows: int, weights: Floats | None = None, cluster: Ints | None = None, strata: Ints | None = None
    ) -> Self:
        """Describe a design from each row's weight, cluster and stratum, under any numbering.

        Clusters nest in strata.
        """
        is_complex = not (weights is None and cluster is None and strata is None)
        if strata is not None:
            strata = renumbered(strata)
        if cluster is not None:
            cluster = renumbered(cluster)
        if cluster is not None and strata is not None:
            cluster = crossed(strata, cluster)
            strata = strata[np.unique(cluster, return_index=True)[1]]
        return cls(np.ones(rows) if weights is None else weights / weights.mean(), cluster, strata, is_complex)

    @cached_property
    def units(self) -> int:
        return len(self.weights) if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def degrees_of_freedom(self) -> int:
        return self.units - len(self._stratum_sizes)

    @property
    def lone_strata(self) -> int:
        """How many strata hold a single unit."""
        return int(np.count_nonzero(self._stratum_sizes == 1))

    @cached_property
    def _stratum(self) -> Ints:
        return np.zeros(self.units, dtype=int) if self.strata is None else self.strata

    @cached_property
    def _stratum_sizes(self) -> Ints:
        return np.bincount(self._stratum)

    def totals(self, scores: Floats) -> Floats:
        """Add up the scores (row × column) in each unit."""
        return scores if self.cluster is None else group_totals(self.cluster, scores)

    def deviations(self, influence: Floats) -> Floats:
        """Unit × estimate: √(n/(n − 1))·(the unit's total − its stratum's mean), for a stratum of n units."""
        totals = self.totals(influence)
        if not self.complex:
            return totals
        size = self._stratum_sizes[:, None]
        means = np.where(size > 1, group_totals(self._stratum, totals) / size, 0)
        correction = np.sqrt(size / np.maximum(size - 1, 1))
        return np.asarray((totals - means[self._stratum]) * correction[self._stratum])

    def covariance(self, influence: Floats) -> Floats:
        """The covariance of estimates whose errors are the column sums of `influence` (row × estimate, weighted)."""
        deviations = self.deviations(influence)
        return deviations.T @ deviations

    def variances(self, influence: Floats) -> Floats:
        """The diagonal of `covariance`."""
        deviations = self.deviations(influence)
        return np.asarray(np.einsum("ij,ij->j", deviations, deviations))

    def effective_units(self, information: Floats) -> Floats:
        """How many equally informative units would hold each column's information: (Σ a)² / Σ a²."""
        shares = self.totals(information)
        return np.asarray(shares.sum(axis=0) ** 2 / np.maximum(np.square(shares).sum(axis=0), 1e-300))

    def bootstrap_factors(self, random: np.random.Generator) -> Iterator[Floats]:
        """Yield, for one replicate after another, the factors of the rows' weights in Rao and Wu's bootstrap.

        A stratum of n units draws n − 1 of them, each counting n/(n − 1). A lone unit counts 0 or 2, whose variance
        of 1 is what `covariance` gives it.
        """
        size = self._stratum_sizes[self._stratum]
        by_stratum = np.argsort(self._stratum, kind="stable")
        starts = np.cumsum(self._stratum_sizes) - self._stratum_sizes
        stratum_of_draw = np.repeat(np.arange(len(starts)), self._stratum_sizes - 1)
        while True:
            drawn = by_stratum[starts[stratum_of_draw] + random.integers(self._stratum_sizes[stratum_of_draw])]
            factors = np.bincount(drawn, minlength=self.units) * size / np.maximum(size - 1, 1)
            factors[size == 1] = 2 * random.integers(2, size=self.lone_strata)
            yield factors if self.cluster is None else factors[self.cluster]

    def split(self, folds: int, outcome: Floats, random: np.random.Generator) -> Ints:
        """Assign each row to a fold.

        Clusters stay whole, and without clusters the folds are stratified by the outcome.
        """
        if self.units < 2 * folds:
            raise InputError(f"{self.units} rows or clusters are too few for {folds} folds. Use fewer folds.")
        if self.cluster is not None:
            return np.asarray(random.permutation(self.units)[self.cluster] % folds)
        fold = np.empty(len(outcome), dtype=int)
        fold[np.lexsort((random.random(len(outcome)), outcome))] = np.arange(len(outcome)) % folds
        return fold
