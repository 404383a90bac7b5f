"""The shapes in which a predictor may enter a model, each as a table of one value for each of its cells.

All predictors are treated at once, in arrays of predictor × cell.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.binning import BinnedPredictor
from pybridge.numerics.distributions import normal_quantile
from pybridge.numerics.kernels import CELLS

#: A value needs this many rows for a dummy of its own.
FEWEST_ROWS = 10
#: Values further than this many interquartile ranges beyond a quartile are clipped: Tukey's "far out".
_FENCE = 3
#: A number whose correlation with its normal scores is lower than this is skewed.
_SKEWED = 0.97
#: No range of values holds this share of the rows unless most of them have one value, such as an income of 0.
_HEAP = 0.08
_STEPS = np.arange(1, 9) / 9


class Shape(IntEnum):
    LINE = 0
    #: The line with far values pulled in to the fences.
    CLIPPED = 1
    #: A category's dummy, one of a full set.
    LEVEL = 2
    #: The one dummy of a predictor with two groups.
    EITHER = 3
    GAP = 4
    SQUARE = 5
    CUBE = 6
    #: The normal score of the rank, which is the logarithm of a log-normal number.
    SCORE = 7
    SCORE_SQUARE = 8
    #: A dummy for the rows above a quantile.
    STEP = 9
    #: A dummy for one value of a number.
    VALUE = 10
    #: Dummies for the values beyond the fences, which may be codes and no amounts.
    FAR_LOW = 11
    FAR_HIGH = 12
    #: A line over ordered categories. A steady rise is spread too thinly over their dummies for a lasso to see it.
    TREND = 13


@dataclass(frozen=True, eq=False)
class ShapeColumns:
    """Columns of one shape."""

    shape: Shape
    #: Each column's position among the binned predictors that it was made from.
    owner: Ints
    #: Column × cell.
    table: Floats
    #: LEVEL, EITHER and VALUE: the value that the dummy marks. STEP: the share of rows above it.
    detail: Floats | float = np.nan


def dummies(cells: Sequence[BinnedPredictor], levels: Sequence[Floats], full_set: bool) -> Iterator[ShapeColumns]:
    """Give every category a dummy, so that a lasso's choice does not depend on which comes first.

    Two groups without gaps get one dummy, for the rarer, unless `full_set` says otherwise.
    """
    counts = _counts_of_values(cells)
    filled = counts > 0
    complete = np.array([each.width == each.size and not full_set for each in cells], dtype=bool)
    two_groups = (filled.sum(axis=1) == 2) & complete
    constant = (filled.sum(axis=1) == 1) & complete

    def of(shape: Shape, owner: Ints, cell: Ints) -> ShapeColumns:
        marked = np.array([levels[place][at] for place, at in zip(owner, cell, strict=True)])
        return ShapeColumns(shape, owner, np.eye(CELLS)[cell], marked)

    yield of(Shape.LEVEL, *np.nonzero(filled & ~(two_groups | constant)[:, None]))
    yield of(Shape.EITHER, np.flatnonzero(two_groups), np.where(filled, counts, np.inf)[two_groups].argmin(axis=1))


def trends(cells: Sequence[BinnedPredictor]) -> Iterator[ShapeColumns]:
    """Make a line and a square over the positions of ordered categories."""
    positions = [replace(each, sums=each.counts * np.arange(CELLS)) for each in cells]
    return NumberShapes(positions, curved=np.ones(len(cells), dtype=bool)).trends()


def gap_flags(cells: Sequence[BinnedPredictor]) -> ShapeColumns:
    """Make a dummy for the missing values of each predictor that has some."""
    owner = [place for place, each in enumerate(cells) if 0 < each.counts[each.size] < len(each.codes)]
    return ShapeColumns(Shape.GAP, np.array(owner, dtype=int), np.eye(CELLS)[[cells[place].size for place in owner]])


class NumberShapes:
    """The shapes of numbers. Each has mean 0 and variance 1, and is 0 in a gap."""

    def __init__(self, cells: Sequence[BinnedPredictor], curved: Mask) -> None:
        self._rows = len(cells[0].codes)
        self._counts = _counts_of_values(cells)
        self._filled = self._counts > 0
        self._shares = self._counts / np.maximum(self._counts.sum(axis=1, keepdims=True), 1)
        self._at_or_below = np.cumsum(self._shares, axis=1)
        self._exact = np.array([each.exact for each in cells])
        self._distinct = self._filled.sum(axis=1)
        #: Each cell's mean value.
        self._values = np.array([each.sums for each in cells]) / np.maximum(self._counts, 1)
        self._varies = self._scale(self._centred(_at_most_one(self._values))) > 1e-13
        self._curved = curved & self._varies & (self._distinct > 2)
        #: Each number's lower and upper fence.
        self.fences = self._fences()
        self._far_low = self._filled & (self._values < self.fences[:, :1])
        self._far_high = self._filled & (self._values > self.fences[:, 1:])
        self._is_clipped = self._curved & (self._far_low | self._far_high).any(axis=1)
        clipped = np.clip(self._values, self.fences[:, :1], self.fences[:, 1:])
        #: The line that the curves bend: clipped if there are far values.
        self._main = self._standardised(np.where(self._is_clipped[:, None], clipped, self._values))

    def columns(self) -> Iterator[ShapeColumns]:
        yield ShapeColumns(Shape.LINE, np.flatnonzero(self._varies), self._standardised(self._values)[self._varies])
        yield ShapeColumns(Shape.CLIPPED, np.flatnonzero(self._is_clipped), self._main[self._is_clipped])
        yield self._curve(Shape.SQUARE, self._main**2, self._distinct > 2)
        yield self._curve(Shape.CUBE, self._main**2 * self._main, self._distinct > 7)

        middle_rank = np.where(self._filled, self._at_or_below - self._shares / 2, 0.5)
        ranks, place = np.unique(middle_rank, return_inverse=True)  # numbers without ties all have the same ranks
        score = self._standardised(normal_quantile(ranks)[place])
        correlation = np.sum(self._counts * score * self._main, axis=1) / self._rows
        skewed = ((correlation < _SKEWED) | self._is_clipped) & (self._distinct > 7)
        yield self._curve(Shape.SCORE, score, skewed)
        yield self._curve(Shape.SCORE_SQUARE, score**2, skewed)

        for shape, far in ((Shape.FAR_LOW, self._far_low), (Shape.FAR_HIGH, self._far_high)):
            yield self._curve(shape, far * 1.0, np.sum(self._counts * far, axis=1) >= FEWEST_ROWS)
        yield self._steps()
        yield self._values_as_categories()

    def trends(self) -> Iterator[ShapeColumns]:
        yield ShapeColumns(Shape.TREND, np.flatnonzero(self._curved), self._main[self._curved])
        yield self._curve(Shape.SQUARE, self._main**2, self._distinct > 4)

    def _steps(self) -> ShapeColumns:
        """Step functions, which rise at the boundary between cells that is nearest to each ninth of the rows."""
        boundaries = np.where(self._filled, self._at_or_below, np.inf)
        chosen = np.zeros(self._counts.shape, dtype=bool)
        for share in _STEPS:
            chosen[np.arange(len(chosen)), np.abs(boundaries - share).argmin(axis=1)] = True
        chosen &= (self._at_or_below < 1 - 1e-9) & (self._curved & (self._distinct > 7))[:, None]
        owner, cell = np.nonzero(chosen)
        above = (np.arange(CELLS) > cell[:, None]) * 1.0
        return self._beyond_line(Shape.STEP, owner, above, 1 - self._at_or_below[owner, cell])

    def _values_as_categories(self) -> ShapeColumns:
        """Make a dummy for each common value of a short scale, and for each heap of a finely valued number."""
        one_value = self._exact[:, None] | (self._shares > _HEAP)
        wanted = self._curved & (self._distinct > 3)  # of three values, the square says all that the line does not
        owner, cell = np.nonzero(one_value & (self._counts >= FEWEST_ROWS) & wanted[:, None])
        shown = np.where(self._exact[owner], self._values[owner, cell], np.nan)
        return self._beyond_line(Shape.VALUE, owner, np.eye(CELLS)[cell], shown)

    def _curve(self, shape: Shape, table: Floats, wanted: Mask) -> ShapeColumns:
        owner = np.flatnonzero(wanted & self._curved)
        return self._beyond_line(shape, owner, table[owner], np.full(len(owner), np.nan))

    def _beyond_line(self, shape: Shape, owner: Ints, table: Floats, detail: Floats) -> ShapeColumns:
        """Take the main line's part out of each shape, so that a lasso chooses one only on evidence of a bend."""
        table = self._centred(table, owner)
        main = self._main[owner]
        slope = np.einsum("ij,ij,ij->i", self._counts[owner], table, main) / self._rows
        table -= slope[:, None] * main
        scale = self._scale(table, owner)
        adds = scale > 1e-6
        return ShapeColumns(shape, owner[adds], table[adds] / scale[adds, None], detail[adds])

    def _fences(self) -> Floats:
        """Find Tukey's fences. Where most rows share one value, quantiles further out stand in for the quartiles."""
        fences = np.tile([-np.inf, np.inf], (len(self._values), 1))
        for tail in (0.005, 0.02, 0.1, 0.25):
            low = self._quantile(tail - 1e-9)
            high = self._quantile(1 - tail + 1e-9)
            reach = _FENCE * (high - low)
            fences[reach > 0] = np.column_stack([low - reach, high + reach])[reach > 0]
        return fences

    def _quantile(self, share: float) -> Floats:
        return np.asarray(self._values[np.arange(len(self._values)), (self._at_or_below >= share).argmax(axis=1)])

    def _standardised(self, table: Floats) -> Floats:
        centred = self._centred(_at_most_one(table))
        return centred / np.maximum(self._scale(centred), 1e-300)[:, None]

    def _centred(self, table: Floats, owner: Ints | slice = slice(None)) -> Floats:
        means = np.einsum("ij,ij->i", self._shares[owner], table)
        return np.asarray((table - means[:, None]) * self._filled[owner])

    def _scale(self, centred: Floats, owner: Ints | slice = slice(None)) -> Floats:
        return np.asarray(np.sqrt(np.einsum("ij,ij,ij->i", self._counts[owner], centred, centred) / self._rows))


def _at_most_one(table: Floats) -> Floats:
    """Divide each row by its largest absolute value, so that its squares neither overflow nor vanish."""
    return np.asarray(table / np.maximum(np.abs(table).max(axis=1, keepdims=True), 1e-300))


def _counts_of_values(cells: Sequence[BinnedPredictor]) -> Floats:
    """Predictor × cell: the number of rows, with 0 in the cell of the gaps."""
    counts = np.array([each.counts for each in cells]).reshape(-1, CELLS)
    counts[np.arange(len(cells)), np.array([each.size for each in cells], dtype=int)] = 0
    return counts
