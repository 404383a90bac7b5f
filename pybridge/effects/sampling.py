"""Weights, clusters and strata: how rows add up to a variance."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.archive import Column
from pybridge.arrays import Floats, Ints
from pybridge.errors import InputError

FEWEST_CLUSTERS = 10


@dataclass(frozen=True, eq=False)
class Sampling:
    #: With mean 1.
    weights: Floats
    #: Each row's cluster, numbered from 0; None if rows stand alone.
    cluster: Ints | None = None
    #: Each cluster's stratum, or each row's.
    strata: Ints | None = None
    #: Whether any of the three was given, so that only the sandwich is valid.
    complex: bool = False

    @property
    def units(self) -> int:
        return len(self.weights) if self.cluster is None else int(self.cluster.max()) + 1

    @property
    def degrees_of_freedom(self) -> int:
        return self.units - (1 if self.strata is None else int(self.strata.max()) + 1)

    def totals(self, scores: Floats) -> Floats:
        """Sums by cluster."""
        return scores if self.cluster is None else _sums(self.cluster, scores)

    def covariance(self, influence: Floats) -> Floats:
        """Of the sums of each row's influence, as in R's survey; a stratum's lone cluster deviates from zero."""
        totals = self.totals(influence)
        if self.complex:
            strata = np.zeros(len(totals), dtype=int) if self.strata is None else self.strata
            size = np.bincount(strata)[strata, None]
            totals = (totals - (size > 1) * _sums(strata, totals)[strata] / size) * np.sqrt(
                size / np.maximum(size - 1, 1)
            )
        return totals.T @ totals

    def effective_units(self, information: Floats) -> Floats:
        """How many equally informative clusters would hold each column's information."""
        shares = self.totals(information)
        return np.asarray(shares.sum(axis=0) ** 2 / np.maximum(np.square(shares).sum(axis=0), 1e-300))

    def split(self, folds: int, outcome: Floats, random: np.random.Generator) -> Ints:
        """Each row's fold: whole clusters, or else rows dealt out evenly by outcome."""
        if self.units < 2 * folds:
            raise InputError(f"{self.units} rows or clusters are too few for {folds} folds. Use fewer folds.")
        if self.cluster is not None:
            return np.asarray(random.permutation(self.units)[self.cluster] % folds)
        fold = np.empty(len(outcome), dtype=int)
        fold[np.lexsort((random.random(len(outcome)), outcome))] = np.arange(len(outcome)) % folds
        return fold


def make_sampling(
    rows: int, weights: Column | None = None, cluster: Column | None = None, strata: Column | None = None
) -> Sampling:
    stratum = None if strata is None else strata.positions()
    groups = None
    if cluster is not None:
        groups = cluster.positions()
        if stratum is not None:
            nested = stratum * len(cluster.levels) + groups
            groups = _within_strata(cluster, nested)
            stratum = stratum[np.unique(groups, return_index=True)[1]]
    scaled = np.ones(rows) if weights is None else weights.values / weights.values.mean()
    sampling = Sampling(scaled, groups, stratum, any(column is not None for column in (weights, cluster, strata)))
    if (cluster or strata) and sampling.degrees_of_freedom + 1 < FEWEST_CLUSTERS:
        raise InputError(
            f"Too few clusters: {sampling.units:,} leave {sampling.degrees_of_freedom} degrees of freedom, and "
            f"standard errors need at least {FEWEST_CLUSTERS - 1}. Name smaller clusters (with their strata, if they "
            "are numbered within strata), or keep the column as a control instead."
        )
    return sampling


def _within_strata(cluster: Column, nested: Ints) -> Ints:
    """Sampling units are numbered 1, 2 afresh in each stratum; interviewers who work in several are one cluster."""
    groups, pairs = pd.factorize(nested, sort=True)
    if len(pairs) > len(cluster.levels) and len(cluster.levels) > 2 * np.bincount(pairs // len(cluster.levels)).max():
        raise InputError(
            f"Some clusters of {cluster.name} span several strata, so the two cannot be combined. "
            "Drop the strata, which errs on the safe side."
        )
    return np.asarray(groups)


def _sums(group: Ints, values: Floats) -> Floats:
    return np.column_stack([np.bincount(group, column) for column in values.T])
