"""Candidate predictors in all their shapes, as one matrix that takes a byte or less for each row and predictor.

A column is never stored row by row. Each row holds the number of its cell, and each column is a table of one value for
each cell. One pass over the cells then serves all the shapes of a predictor.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.numerics import kernels
from pybridge.numerics.kernels import CELLS, LANES
from pybridge.numerics.predictors import Predictor as Predictor
from pybridge.numerics.predictors import PredictorPart, columns_of, pack, parts_of
from pybridge.numerics.regressors import FixedEffects
from pybridge.numerics.shapes import Shape

#: Vectors are copied into lanes for the kernels. Those of a tall matrix go a few at a time, to save memory.
_ROWS_COPIED_AT_ONCE = 250_000
_NAMES = {
    Shape.LINE: "{name}",
    Shape.CLIPPED: "{name} (clipped)",
    Shape.LEVEL: "{name}={detail:.12g}",
    Shape.EITHER: "{name}",
    Shape.GAP: "{name} missing",
    Shape.SQUARE: "{name}²",
    Shape.CUBE: "{name}³",
    Shape.SCORE: "{name} (rank)",
    Shape.SCORE_SQUARE: "{name} (rank)²",
    Shape.STEP: "{name} in its top {detail:.0%}",
    Shape.VALUE: "{name}={detail:.12g}",
    Shape.TREND: "{name} (trend)",
    Shape.FAR_LOW: "{name} far below the rest",
    Shape.FAR_HIGH: "{name} far above the rest",
}


@dataclass(frozen=True, eq=False)
class Matrix:
    """The candidate columns, as row × column. No row is lost to a gap: a number is at its mean there, with a flag."""

    #: For each predictor, what gives its values if its cells are ranges; None if the cells say all.
    sources: list[Callable[[], Floats] | None]
    #: Block × row: the row's cell. Predictors with few cells share a block, whose cells are their combinations.
    codes: Array
    #: Each column's block.
    block: Ints
    #: Column × cell: the column's values.
    table: Floats
    #: Each column's predictor, and its Shape.
    predictor: Ints
    shape: Ints
    #: For LEVEL, EITHER and VALUE, the value that the dummy marks; for STEP, the share of rows above it.
    detail: Floats
    #: Predictor × 2: the fences of a clipped line.
    fences: Floats
    #: Each column's unweighted variance.
    variances: Floats
    #: For each column, a number that only its copies share, whatever their origin, scale and sign.
    fingerprints: Array

    def __len__(self) -> int:
        return len(self.table)

    @property
    def height(self) -> int:
        return int(self.codes.shape[1])

    @cached_property
    def parent(self) -> Ints:
        """For each further shape of a number, the column of its main line; for other columns, themselves.

        The main line is the clipped one if there are far values.
        """
        main_line = np.full(len(self.sources), -1)
        for shape in (Shape.LINE, Shape.CLIPPED, Shape.TREND):
            main_line[self.predictor[self.shape == shape]] = np.flatnonzero(self.shape == shape)
        is_own = np.isin(self.shape, [Shape.LEVEL, Shape.EITHER, Shape.GAP])
        return np.where(is_own, np.arange(len(self)), main_line[self.predictor])

    @cached_property
    def is_plain(self) -> Mask:
        """The columns of an ordinary regression: main lines, the dummies of categories, and flags for gaps."""
        return np.asarray(self.parent == np.arange(len(self)))

    def describe(self, column: int, name: str) -> str:
        """A column's name, from its predictor's. Dummies of categories are named by their code."""
        return (
            _NAMES[Shape(self.shape[column])].format(name=name, detail=self.detail[column]).replace("=nan", " heaped")
        )

    def subset(self, columns: Ints) -> "Matrix":
        return replace(
            self,
            block=self.block[columns],
            table=self.table[columns],
            predictor=self.predictor[columns],
            shape=self.shape[columns],
            detail=self.detail[columns],
            variances=self.variances[columns],
            fingerprints=self.fingerprints[columns],
        )

    def beside(self, other: "Matrix") -> "Matrix":
        """Join this matrix's columns and then the other's into one matrix."""
        return Matrix(
            sources=[*self.sources, *other.sources],
            codes=np.vstack([self.codes, other.codes]),
            block=np.concatenate([self.block, other.block + len(self.codes)]),
            table=np.vstack([self.table, other.table]),
            predictor=np.concatenate([self.predictor, other.predictor + len(self.sources)]),
            shape=np.concatenate([self.shape, other.shape]),
            detail=np.concatenate([self.detail, other.detail]),
            fences=np.vstack([self.fences, other.fences]),
            variances=np.concatenate([self.variances, other.variances]),
            fingerprints=np.concatenate([self.fingerprints, other.fingerprints]),
        )

    def take(self, columns: Sequence[int] | Ints, out: Floats | None = None) -> Floats:
        """Write out some columns, as row × column. Lines are made from the predictor's own values, and so are exact."""
        taken = np.empty((len(columns), self.height)) if out is None else out.T
        for values, column in zip(taken, columns, strict=True):
            shape = int(self.shape[column])
            source = self.sources[self.predictor[column]]
            if source is None or shape > Shape.CLIPPED:
                self.table[column].take(self.codes[self.block[column]], out=values, mode="clip")
                continue
            values[:] = source()
            fences = self.fences[self.predictor[column]] if shape == Shape.CLIPPED else (-np.inf, np.inf)
            kernels.standardise(values, *fences)
        return taken.T

    def as_levels(self, dummies: Ints) -> FixedEffects:
        """Pack columns that are the dummies of categories into one code a row for each of their predictors."""
        all_codes = []
        for predictor in np.unique(self.predictor[dummies]):
            own = np.flatnonzero(self.predictor[dummies] == predictor)
            codes = np.full(self.height, len(dummies))
            for block in np.unique(self.block[dummies[own]]):
                places = own[self.block[dummies[own]] == block]
                codes += ((places - len(dummies)) @ self.table[dummies[places]]).astype(int).take(self.codes[block])
            all_codes.append(codes)
        return FixedEffects(all_codes, len(dummies))

    def cross(self, values: Floats) -> Floats:
        """X'V, for V of row × vector. A number with over 63 values counts with the mean of each of its cells."""
        at_once = LANES * max(_ROWS_COPIED_AT_ONCE // self.height, 1)
        parts = (values[:, start : start + at_once] for start in range(0, values.shape[1], at_once))
        sums = np.concatenate([self._cell_sums(part) for part in parts])
        return kernels.cells_to_columns(self.table, self.block, sums)[:, : values.shape[1]]

    def times(self, coefficients: Floats) -> Floats:
        """XB, for B of column × vector, with numbers as in `cross`."""
        by_cell = kernels.columns_to_cells(self.table, self.block, len(self.codes), np.ascontiguousarray(coefficients))
        by_cell = np.ascontiguousarray(by_cell.swapaxes(2, 3))
        sums = kernels.aligned_zeros(len(by_cell), self.height, LANES)
        kernels.in_parallel(
            lambda first, last: kernels.add_to_rows(self.codes, by_cell, sums, first, last),
            self.height,
            len(sums) * self.codes.size,
        )
        return sums.swapaxes(1, 2).reshape(-1, self.height)[: coefficients.shape[1]].T

    def crosstab(self, predictor: int, groups: Ints, size: int) -> tuple[Floats, Floats | None]:
        """Count a predictor's rows by cell and group, leaving out its gaps.

        For a number, also give each cell's value.
        """
        columns = np.arange(*np.searchsorted(self.predictor, [predictor, predictor + 1]))
        shapes = self.shape[columns]

        def counts(column: int) -> Floats:
            pairs = self.codes[self.block[column]].astype(np.intp) * size + groups
            return np.bincount(pairs, minlength=CELLS * size).reshape(CELLS, size) * 1.0

        if Shape.LINE not in shapes:
            dummies = columns[(shapes == Shape.LEVEL) | (shapes == Shape.EITHER)]
            by_block = {
                self.block[column]: counts(column) for column in dummies[np.diff(self.block[dummies], prepend=-1) != 0]
            }
            rows = [self.table[column] @ by_block[self.block[column]] for column in dummies]
            if Shape.EITHER in shapes:
                rows.append(np.bincount(groups, minlength=size) - rows[0])
            return np.reshape(rows, (-1, size)), None
        by_cell = counts(columns[0])
        filled = (by_cell.sum(axis=1) > 0) & (self.table[columns[shapes == Shape.GAP]].sum(axis=0) == 0)
        values, cell = np.unique(self.table[columns[0], filled], return_inverse=True)
        return (cell == np.arange(len(values))[:, None]) @ by_cell[filled], values

    def means_and_variances(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each column's weighted mean and variance."""
        shares = self._cell_sums(weights[:, None] / weights.sum())[0, :, :, 0].copy().take(self.block, axis=0)
        shares *= self.table
        means = shares.sum(axis=1)
        squares = np.einsum("ij,ij->i", shares, self.table)
        return means, np.maximum(squares - means**2, 0)

    def distinct(self, order: Ints) -> Ints:
        """Keep those of the columns in `order` that vary and are no copy of an earlier one."""
        order = order[self.variances[order] > 1e-12]
        earliest = np.unique(self.fingerprints[order], return_index=True)[1]
        return order[np.sort(earliest)]

    def _cell_sums(self, values: Floats) -> Floats:
        """The sum of each vector within each cell, as set of lanes × block × cell × lane."""
        in_lanes = kernels.aligned_zeros(-(-values.shape[1] // LANES), self.height, LANES)
        for vector in range(values.shape[1]):
            in_lanes[vector // LANES, :, vector % LANES] = values[:, vector]
        sums = kernels.aligned_zeros(len(in_lanes), len(self.codes), CELLS, LANES)
        kernels.in_parallel(
            lambda first, last: kernels.add_to_cells(self.codes, in_lanes, sums, first, last),
            len(self.codes),
            len(in_lanes) * self.codes.size,
        )
        return sums


def build_matrix(predictors: Iterable[Predictor], rows: int) -> Matrix:
    """Make every shape of every predictor. Columns follow the order of the predictors, which are visited once."""
    parts: list[PredictorPart] = []
    sources: list[Callable[[], Floats] | None] = []
    for place, predictor in enumerate(predictors):
        own = list(parts_of(place, predictor))
        parts += own
        sources.append(None if own[0].cells.exact else predictor.reload or partial(np.asarray, predictor.values))
    groups, fences = columns_of(parts)
    predictor_of = np.array([part.predictor for part in parts], dtype=int)
    first_parts = np.searchsorted(predictor_of, np.arange(len(sources)))

    owner = np.concatenate([columns.owner for columns in groups])
    shape = np.concatenate([np.full(len(columns.owner), columns.shape) for columns in groups])
    detail = np.concatenate([np.broadcast_to(columns.detail, len(columns.owner)) for columns in groups])
    order = np.argsort(owner, kind="stable")
    owner = owner[order]
    codes, block, own_cell = pack([part.cells for part in parts], rows)
    table = kernels.rearranged(np.concatenate([columns.table for columns in groups]), order, own_cell, owner)
    matrix = Matrix(
        sources=sources,
        codes=codes,
        block=block[owner],
        table=table,
        predictor=predictor_of[owner],
        shape=shape[order],
        detail=detail[order],
        fences=fences[first_parts],
        variances=np.empty(0),
        fingerprints=np.empty(0),
    )
    variances = matrix.means_and_variances(np.ones(rows))[1]
    return replace(matrix, variances=variances, fingerprints=fingerprints(matrix.cross, rows, variances))


def fingerprints(cross: Callable[[Floats], Floats], rows: int, variances: Floats) -> Array:
    """Give each column a complex number that only its copies share. `cross` maps V (row × vector) to X'V.

    Copies have the same correlation with any vector, and other columns all but never do with two random ones.
    """
    probes = np.random.default_rng(0).standard_normal((rows, 2))
    products = cross(probes - probes.mean(axis=0))
    correlations = np.round(np.abs(products) / np.sqrt(rows * np.maximum(variances, 1e-300))[:, None], 7)
    return np.asarray(correlations[:, 0] + 1j * correlations[:, 1])
