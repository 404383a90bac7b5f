"""The training data of the published study's learners, prepared once for all of them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask


class Encoder:
    """Prepares predictors as in training: gaps become the mean beside a flag, and varying columns are standardised."""

    def __init__(self, x: Floats, counts: Floats) -> None:
        known = ~np.isnan(x)
        self._fill = counts @ np.where(known, x, 0) / np.maximum(counts @ known, 1)
        self._varying = np.fmax.reduce(x, axis=0) > np.fmin.reduce(x, axis=0)
        self._flagged = known.any(axis=0) & ~known.all(axis=0)
        filled = self._filled(x)
        self._mean = counts @ filled / counts.sum()
        self._spread = np.sqrt(counts @ (filled - self._mean) ** 2 / counts.sum())

    def __call__(self, x: Floats) -> Floats:
        return np.asarray((self._filled(x) - self._mean) / self._spread)

    def _filled(self, x: Floats) -> Floats:
        gaps = np.isnan(x)
        return np.hstack([np.where(gaps, self._fill, x)[:, self._varying], gaps[:, self._flagged]])


def distinct_rows(x: Floats) -> tuple[Floats, Ints]:
    """The distinct rows, in an order that the rows' own order does not affect, and each row's place among them."""
    keys = np.zeros(len(x), dtype=np.uint64)
    for column in np.ascontiguousarray(x.T):
        hashes = pd.util.hash_array(column)
        if (hashes != hashes[:1]).any():  # a constant column must not change the order
            keys = keys * np.uint64(1_000_003) + hashes
    places, distinct = pd.factorize(keys, sort=True)
    one_row_each = np.zeros(len(distinct), dtype=int)
    one_row_each[places] = np.arange(len(x))
    return x[one_row_each], places


class MergedRows(NamedTuple):
    """People with the same predictors and outcome as one row."""

    #: Row × encoded predictor.
    x: Floats
    missed: Floats
    #: The people that each row stands for.
    counts: Floats
    encode: Encoder


@dataclass(frozen=True, eq=False)
class Training:
    """The rows of one training window."""

    names: list[str]
    #: Person-wave × predictor; NaN where unknown.
    x: Floats
    missed: Mask
    seed: int

    @cached_property
    def merged(self) -> MergedRows:
        rows, places = distinct_rows(np.column_stack([self.x, self.missed]))
        counts = np.bincount(places).astype(float)
        encode = Encoder(rows[:, :-1], counts)
        return MergedRows(encode(rows[:, :-1]), rows[:, -1].astype(float), counts, encode)
