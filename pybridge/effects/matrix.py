"""The candidate controls as a matrix: numbers stored densely, dummies as lists of rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from pybridge.archive import Column
from pybridge.arrays import Floats, Ints, Mask
from pybridge.effects import kernels
from pybridge.errors import InputError

MOST_CELLS = 500_000_000
_CELLS_PER_BLOCK = 100_000


class Candidate(NamedTuple):
    variable: str
    #: "either" is one dummy for a variable with two groups, where "level" is one of a full set.
    role: Literal["number", "level", "either", "missing", "product"]
    detail: str = ""

    @property
    def name(self) -> str:
        return {
            "level": f"{self.variable}={self.detail}",
            "missing": f"{self.variable} missing",
            "product": self.detail,
        }.get(self.role, self.variable)


@dataclass(frozen=True, eq=False)
class Matrix:
    candidates: list[Candidate]
    #: Column × row, standardised. These columns come first.
    numbers: Floats
    starts: Ints
    rows: Ints

    @property
    def height(self) -> int:
        return int(self.numbers.shape[1])

    def __len__(self) -> int:
        return len(self.candidates)

    @cached_property
    def counts(self) -> Ints:
        """Each dummy's number of ones; 0 for numbers."""
        return np.concatenate([np.zeros(len(self.numbers), dtype=int), np.diff(self.starts)])

    def cross(self, values: Floats) -> Floats:
        """X'V."""
        sums = kernels.sum_rows(self.starts, self.rows, np.ascontiguousarray(values))
        return np.vstack([self.numbers @ values, sums])

    def centred_squares(self, means: Floats, weights: Floats) -> Floats:
        """Σ (x − mean)²·weight, for each column x and each column of weights, in the weights' precision."""
        weights = np.ascontiguousarray(weights)
        blocks = [kernels.squares_about(self.numbers[part], means[part], weights) @ weights for part in self._blocks()]
        sums, share = kernels.sum_rows(self.starts, self.rows, weights), means[len(self.numbers) :, None]
        total = weights.sum(axis=0, dtype=float)
        return np.vstack([*blocks, np.maximum((1 - 2 * share) * sums + share**2 * total, 0)])

    def take(self, columns: Sequence[int] | Ints) -> Floats:
        """Row × chosen column."""
        taken, dense = np.zeros((len(columns), self.height)), len(self.numbers)
        for place, column in enumerate(columns):
            if column < dense:
                taken[place] = self.numbers[column]
            else:
                taken[place, self.rows[self.starts[column - dense] : self.starts[column - dense + 1]]] = 1
        return taken.T

    def with_products(self, pairs: list[tuple[int, int]]) -> Matrix:
        """Products of centred columns, which do not depend on where a scale starts or which way a dummy points."""
        _check_size(len(self.numbers) + len(pairs), self.height)
        dense = len(self.numbers)
        used = sorted({column for pair in pairs for column in pair})
        centred = {column: values - values.mean() for column, values in zip(used, self.take(used).T, strict=True)}
        numbers = np.empty((dense + len(pairs), self.height))
        numbers[:dense] = self.numbers
        products = []
        for place, (first, second) in enumerate(pairs):
            numbers[dense + place] = centred[first] * centred[second]
            _standardise(numbers[dense + place])
            one, other = self.candidates[first], self.candidates[second]
            products.append(
                Candidate(one.variable, "product", f"{one.name}²" if first == second else f"{one.name} × {other.name}")
            )
        return Matrix([*self.candidates[:dense], *products, *self.candidates[dense:]], numbers, self.starts, self.rows)

    def _blocks(self) -> Iterator[slice]:
        step = max(_CELLS_PER_BLOCK // self.height, 8)
        return (slice(start, min(start + step, len(self.numbers))) for start in range(0, len(self.numbers), step))


def build_matrix(columns: Sequence[Column], rows: Ints | slice, height: int) -> Matrix:
    """A missing number becomes the mean beside a flag; a missing category is a category. No row is lost.

    Every category gets a dummy, so that the selection does not depend on which one a file lists first.
    """
    numeric = [column for column in columns if column.is_scale]
    _check_size(len(numeric), height)
    numbers = np.empty((len(numeric), height))
    named: list[Candidate] = []
    members: list[Ints] = []
    for values, column in zip(numbers, numeric, strict=True):
        values[:] = column.values[rows]
        if len(empty := _standardise(values)):
            named.append(Candidate(column.name, "missing"))
            members.append(empty)
    for column in columns:
        if not column.is_scale:
            for candidate, group in _dummies(column, rows):
                named.append(candidate)
                members.append(group)
    starts = np.cumsum([0, *map(len, members)])
    candidates = [Candidate(column.name, "number") for column in numeric] + named
    return Matrix(candidates, numbers, starts, np.concatenate([np.empty(0, dtype=np.int32), *members]))


def stored_columns(column: Column) -> Iterator[tuple[str, Floats]]:
    """A control as R users hand it to hdm: numbers as they are, and dummies for all categories but the first."""
    known = column.present & np.isfinite(column.values) if column.is_number else column.present
    if column.kind == "numeric":
        yield column.name, np.where(known, column.values, column.values[known].mean() if known.any() else 0)
    else:
        positions = column.positions()
        for place, label in enumerate(column.variable.labels_of(column.levels.tolist())[1:], start=1):
            yield (
                Candidate(column.name, "level" if len(column.levels) > 2 else "either", label).name,
                (positions == place) * 1.0,
            )
    if not known.all():
        yield Candidate(column.name, "missing").name, ~known * 1.0


def _dummies(column: Column, rows: Ints | slice) -> list[tuple[Candidate, Ints]]:
    values = (column.values if column.is_number else column.positions())[rows]
    codes = column.levels if column.is_number else range(len(column.levels))
    sizes = [np.count_nonzero(values == code) for code in codes]
    filled = [place for place, size in enumerate(sizes) if size]
    complete = sum(sizes) == len(values)
    if len(filled) < 1 + complete:
        return []
    if len(filled) == 2 and complete:
        rarer = min(filled, key=lambda place: sizes[place])
        return [(Candidate(column.name, "either"), _row_numbers(values == codes[rarer]))]
    labels = column.variable.labels_of(column.levels.tolist())
    dummies = [(Candidate(column.name, "level", labels[at]), _row_numbers(values == codes[at])) for at in filled]
    if not complete:
        dummies.append((Candidate(column.name, "missing"), _row_numbers(~column.present[rows])))
    return dummies


def _row_numbers(group: Mask) -> Ints:
    return group.nonzero()[0].astype(np.int32)


def _standardise(values: Floats) -> Ints:
    """In place, with missing cells at the mean; returns their rows."""
    empty = _row_numbers(~np.isfinite(values))
    if len(empty) == len(values):
        values[:] = 0
        return empty[:0]
    values[empty] = 0
    mean = values.sum() / (len(values) - len(empty))
    values -= mean
    values[empty] = 0
    spread = np.sqrt(values @ values / len(values))
    values *= 1 / spread if spread > 1e-13 * abs(mean) else 0
    return empty


def _check_size(columns: int, height: int) -> None:
    if columns * height > MOST_CELLS:
        raise InputError(
            f"The controls make {columns:,} numeric columns of {height:,} rows, over the limit of {MOST_CELLS:,} "
            "cells. Name fewer controls, or fewer under pairs."
        )
