"""Candidate predictors in all their shapes, as one matrix that takes a byte or less for each row and predictor.

A column is never stored row by row. Each row holds the number of its cell, and each column is a table of one value for
each cell. One pass over the cells then serves all the shapes of a predictor.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.numerics import kernels
from pybridge.numerics.cells import MOST_VALUES, Cells, cells_of_levels, cells_of_number
from pybridge.numerics.kernels import CELLS, LANES
from pybridge.numerics.shapes import FEWEST_ROWS, Columns, Numbers, Shape, dummies, gap_flags, trends

#: A number with up to this many values may be a code, such as a district's.
_MOST_CODES = 250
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
class Predictor:
    #: One for each row; NaN in a gap. Categories are numbers too.
    values: Floats
    #: A "number" may bend, a "line" may not, and "categories" become dummies. "ordered" categories have a trend too.
    kind: Literal["number", "line", "categories", "ordered"] = "number"
    #: The distinct values in ascending order, if they are at hand. They may include some that no row has.
    levels: Floats | None = None
    #: Gives `values` again. With it, the matrix does not hold on to them.
    reload: Callable[[], Floats] | None = None
    #: For categories that are stored compactly: row i holds `values[slots[i]]`.
    slots: Ints | None = None


@dataclass(frozen=True, eq=False)
class Matrix:
    """Row × column. No row is lost to a gap: a number is at its mean there, and the gaps have a flag."""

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

    def with_parents(self, columns: Ints) -> Ints:
        """A curve is what a shape adds to the main line, so a model needs the line too."""
        curves = columns[self.shape[columns] > Shape.GAP]
        return np.union1d(columns, self.parent[curves])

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
        )

    def beside(self, other: "Matrix") -> "Matrix":
        """This matrix's columns, then the other's."""
        return Matrix(
            sources=[*self.sources, *other.sources],
            codes=np.vstack([self.codes, other.codes]),
            block=np.concatenate([self.block, other.block + len(self.codes)]),
            table=np.vstack([self.table, other.table]),
            predictor=np.concatenate([self.predictor, other.predictor + len(self.sources)]),
            shape=np.concatenate([self.shape, other.shape]),
            detail=np.concatenate([self.detail, other.detail]),
            fences=np.vstack([self.fences, other.fences]),
        )

    def take(self, columns: Sequence[int] | Ints) -> Floats:
        """Row × chosen column. Lines are made from the predictor's own values, and so are exact."""
        taken = np.empty((len(columns), self.height))
        for values, column in zip(taken, columns, strict=True):
            shape = int(self.shape[column])
            source = self.sources[self.predictor[column]]
            if source is None or shape > Shape.CLIPPED:
                self.table[column].take(self.codes[self.block[column]], out=values, mode="clip")
                continue
            values[:] = source()
            gaps = np.flatnonzero(~np.isfinite(values))
            if shape == Shape.CLIPPED:
                values.clip(*self.fences[self.predictor[column]], out=values)
            _standardise(values, gaps)
        return taken.T

    def cross(self, values: Floats) -> Floats:
        """X'V, for V of row × vector. A number with over 63 values counts with the mean of each of its cells."""
        return kernels.cells_to_columns(self.table, self.block, self._cell_sums(values))[:, : values.shape[1]]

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
        return sums.swapaxes(0, 1).reshape(self.height, -1)[:, : coefficients.shape[1]]

    def crosstab(self, predictor: int, groups: Ints, size: int) -> tuple[Floats, Floats | None]:
        """Cell × group: the rows that hold a value of the predictor. For a number, also each cell's value."""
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
        merged = np.zeros((len(values), size))
        np.add.at(merged, cell, by_cell[filled])
        return merged, values

    def moments(self, weights: Floats) -> tuple[Floats, Floats]:
        """Each column's weighted mean and variance."""
        shares = self._cell_sums(weights[:, None] / weights.sum())[0, :, :, 0][self.block]
        means = np.einsum("ij,ij->i", shares, self.table)
        squares = np.einsum("ij,ij,ij->i", shares, self.table, self.table)
        return means, np.maximum(squares - means**2, 0)

    @cached_property
    def variances(self) -> Floats:
        """Unweighted."""
        return self.moments(np.ones(self.height))[1]

    def distinct(self, order: Ints) -> Ints:
        """Of the columns in `order`, those that vary and are no copy of an earlier one, up to origin, scale and sign.

        Copies have the same correlation with any vector, and other columns all but never do with two random ones.
        """
        probes = np.random.default_rng(0).standard_normal((self.height, 2))
        order = order[self.variances[order] > 1e-12]
        products = self.cross(probes - probes.mean(axis=0))[order]
        marks = np.round(np.abs(products) / np.sqrt(self.height * self.variances[order, None]), 7)
        earliest = np.unique(marks[:, 0] + 1j * marks[:, 1], return_index=True)[1]
        return order[np.sort(earliest)]

    def _cell_sums(self, values: Floats) -> Floats:
        """Set of lanes × block × cell × lane."""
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


@dataclass(frozen=True, eq=False)
class _Piece:
    """Up to 63 cells of one predictor. One with more categories than that has several pieces."""

    predictor: int
    cells: Cells
    #: "codes" are a number's values taken as categories.
    role: Literal["number", "line", "categories", "ordered", "many categories", "codes"]
    #: For dummies, each cell's value.
    levels: Floats | None = None


def build_matrix(predictors: Iterable[Predictor], rows: int) -> Matrix:
    """Columns are in the order of their predictors, which are visited once."""
    pieces: list[_Piece] = []
    sources: list[Callable[[], Floats] | None] = []
    for place, predictor in enumerate(predictors):
        own = list(_pieces(place, predictor))
        pieces += own
        sources.append(None if own[0].cells.exact else predictor.reload or partial(np.asarray, predictor.values))
    fences = np.tile([-np.inf, np.inf], (len(sources), 1))
    predictor_of = np.array([piece.predictor for piece in pieces], dtype=int)
    roles = np.array([piece.role for piece in pieces], dtype=object)

    def cells_at(places: Ints) -> list[Cells]:
        return [pieces[place].cells for place in places]

    groups: list[Columns] = []
    if len(numeric := np.flatnonzero((roles == "number") | (roles == "line"))):
        numbers = Numbers(cells_at(numeric), curved=roles[numeric] == "number")
        fences[predictor_of[numeric]] = numbers.fences
        groups += [replace(columns, owner=numeric[columns.owner]) for columns in numbers.columns()]
    for role in ("categories", "ordered", "many categories", "codes"):
        places = np.flatnonzero(roles == role)
        for columns in dummies(cells_at(places), full_set=role in ("many categories", "codes")):
            owner = places[columns.owner]
            values = [pieces[piece].levels[cell] for piece, cell in zip(owner, columns.detail, strict=True)]  # type: ignore[index, arg-type]
            groups.append(
                Columns(Shape.VALUE if role == "codes" else columns.shape, owner, columns.table, np.array(values))
            )
    if len(ordered := np.flatnonzero(roles == "ordered")):
        groups += [replace(columns, owner=ordered[columns.owner]) for columns in trends(cells_at(ordered))]
    places = np.flatnonzero((roles != "many categories") & (roles != "codes"))
    flags = gap_flags(cells_at(places))
    groups.append(replace(flags, owner=places[flags.owner]))

    owner = np.concatenate([columns.owner for columns in groups])
    shape = np.concatenate([np.full(len(columns.owner), columns.shape) for columns in groups])
    detail = np.concatenate([np.broadcast_to(columns.detail, len(columns.owner)) for columns in groups])
    order = np.argsort(owner, kind="stable")
    owner = owner[order]
    codes, block, own_cell = _pack([piece.cells for piece in pieces], rows)
    table = kernels.rearranged(np.concatenate([columns.table for columns in groups]), order, own_cell, owner)
    return Matrix(sources, codes, block[owner], table, predictor_of[owner], shape[order], detail[order], fences)


def _pieces(place: int, predictor: Predictor) -> Iterator[_Piece]:
    values = predictor.values
    levels = predictor.levels
    if predictor.kind in ("number", "line"):
        cells = cells_of_number(values, levels)
        yield _Piece(place, cells, predictor.kind)
        if predictor.kind == "number" and not cells.exact and _may_be_code(values, levels):
            levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            if len(levels) <= _MOST_CODES:
                yield from _in_parts(place, values, levels[counts >= FEWEST_ROWS], "codes")
        return
    if levels is None:
        levels = np.unique(values[np.isfinite(values)])
    if len(levels) <= MOST_VALUES:
        yield _Piece(place, cells_of_levels(values, levels, predictor.slots), predictor.kind, levels)
    else:
        values = values if predictor.slots is None else values[predictor.slots]
        yield from _in_parts(place, values, levels, "many categories")
        yield _Piece(place, cells_of_levels(values * 0, np.zeros(1)), "line")  # a constant, for the flag of its gaps


def _may_be_code(values: Floats, levels: Floats | None) -> bool:
    """The first rows alone show most numbers to have too many values."""
    return len(np.unique(values[:400]) if levels is None else levels) <= _MOST_CODES


def _in_parts(
    place: int, values: Floats, levels: Floats, role: Literal["many categories", "codes"]
) -> Iterator[_Piece]:
    for start in range(0, len(levels), MOST_VALUES):
        part = levels[start : start + MOST_VALUES]
        yield _Piece(place, cells_of_levels(np.where(np.isin(values, part), values, np.nan), part), role, part)


def _pack(cells: list[Cells], rows: int) -> tuple[Array, Ints, Ints]:
    """Let pieces with few cells share a block, as the digits of one number.

    Returns block × row codes, each piece's block, and piece × block cell: the piece's own cell.
    """
    widths = np.array([each.width for each in cells], dtype=int)
    block = np.zeros(len(cells), dtype=int)
    digit = np.ones(len(cells), dtype=int)
    blocks = 0
    used = CELLS + 1
    for piece in np.argsort(widths, kind="stable").tolist():
        if used * widths[piece] > CELLS:
            blocks += 1
            used = 1
        block[piece] = blocks - 1
        digit[piece] = used
        used *= widths[piece]
    codes = np.zeros((blocks, rows), dtype=np.uint8)
    for each, place, factor in zip(cells, block.tolist(), digit.tolist(), strict=True):
        codes[place] += each.codes * np.uint8(factor)
    return codes, block, np.arange(CELLS) // digit[:, None] % widths[:, None]


def _standardise(values: Floats, gaps: Ints) -> None:
    """In place, with the gaps at the mean."""
    values[gaps] = 0
    values /= max(values.max(), -values.min())  # so that the squares cannot overflow
    values -= values.sum() / (len(values) - len(gaps))
    values[gaps] = 0
    values *= 1 / np.sqrt(values @ values / len(values))
