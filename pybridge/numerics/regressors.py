"""A regression's matrix X: stored columns, followed by dummies that are never stored.

A hazard model has a dummy for each wave. Held as one code a row, 200 waves cost no more time or memory than two.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.algebra import side_by_side, solve, weighted_gram

_COLUMNS_AT_ONCE = 32


@dataclass(frozen=True, eq=False)
class FixedEffects:
    """The dummies of a few categorical variables, such as the wave. They are numbered through, and called levels."""

    #: For each variable, the number of the dummy that is 1 in each row, or `count` if none is.
    codes: list[Ints] = field(default_factory=list)
    count: int = 0

    def sums(self, values: Floats) -> Floats:
        """For each dummy, the sum of `values` over its rows."""
        sums = np.zeros(self.count + 1)
        for codes in self.codes:
            sums += np.bincount(codes, values, self.count + 1)
        return sums[:-1]

    def add_to(self, values: Floats, coefficients: Floats) -> None:
        """Add the coefficients of each row's dummies to its value, in place."""
        for codes in self.codes:
            values += np.append(coefficients, 0).take(codes)

    def gram(self, weights: Floats) -> Floats:
        """Dummy × dummy: the weight of the rows that have both."""
        size = self.count + 1
        gram = np.zeros(size * size)
        for one in self.codes:
            for other in self.codes:
                gram += np.bincount(one * size + other, weights, size * size)
        return gram.reshape(size, size)[:-1, :-1]


NO_FIXED_EFFECTS = FixedEffects()


@dataclass(frozen=True, eq=False)
class Regressors:
    """The columns of a regression. Coefficients are in the order of the stored columns, and then of the levels."""

    #: Row × column.
    columns: Floats
    levels: FixedEffects = NO_FIXED_EFFECTS

    @property
    def stored(self) -> int:
        return int(self.columns.shape[1])

    @property
    def width(self) -> int:
        return self.stored + self.levels.count

    def rows(self, wanted: Mask) -> "Regressors":
        codes = [codes[wanted] for codes in self.levels.codes]
        return Regressors(self.columns[wanted], replace(self.levels, codes=codes))

    def beside(self, *more: Floats) -> "Regressors":
        """These regressors with further stored columns."""
        return replace(self, columns=side_by_side(self.columns, *more))

    def without(self, places: Ints | slice) -> "Regressors":
        """These regressors without some of the stored columns."""
        return replace(self, columns=np.delete(self.columns, places, axis=1))

    def times(self, coefficients: Floats) -> Floats:
        """Xβ, for one vector of coefficients or for coefficient × vector."""
        vectors = np.atleast_2d(coefficients.T)
        products = _product(vectors[:, : self.stored], self.columns.T)
        if self.levels.count:
            for product, vector in zip(products, vectors, strict=True):
                self.levels.add_to(product, vector[self.stored :])
        return np.asarray(products.T if coefficients.ndim == 2 else products[0])

    def cross(self, values: Floats) -> Floats:
        """X'v, for one vector of values or for row × vector."""
        vectors = np.atleast_2d(values.T)
        products = _product(vectors, self.columns)
        if self.levels.count:
            of_levels = np.reshape([self.levels.sums(vector) for vector in vectors], (-1, self.levels.count))
            products = np.hstack([products, of_levels])
        return np.asarray(products.T if values.ndim == 2 else products[0])

    def gram(self, weights: Floats) -> Floats:
        """X'WX."""
        among_stored = weighted_gram(self.columns, weights)
        if not self.levels.count:
            return among_stored
        between = np.array([self.levels.sums(weights * column) for column in self.columns.T])
        return np.block([[among_stored, between], [between.T, self.levels.gram(weights)]])

    def bordered(self, known: Floats, weights: Floats, more: int) -> Floats:
        """Complete X'WX, of which the part without the last `more` stored columns is `known`."""
        new = np.arange(self.stored - more, self.stored)
        old = np.delete(np.arange(self.width), new)
        gram = np.empty((self.width, self.width))
        gram[np.ix_(old, old)] = known
        gram[:, new] = self.cross(weights[:, None] * self.columns[:, new])
        gram[new] = gram[:, new].T
        return gram

    def quadratic_forms(self, matrix: Floats) -> Floats:
        """x'Mx for each row x, and a symmetric M."""
        stored = self.stored
        # Each pair of columns is taken once and counted twice.
        triangle = np.triu(matrix[:stored, :stored]) + np.triu(matrix[:stored, :stored], 1)
        forms = np.zeros(len(self.columns))
        for start in range(0, stored, _COLUMNS_AT_ONCE):
            part = slice(start, start + _COLUMNS_AT_ONCE)
            forms += np.einsum("ji,ji->i", triangle[part, start:] @ self.columns.T[start:], self.columns.T[part])
        padded = np.pad(matrix, (0, 1))
        for codes in self.levels.codes:
            for place, column in enumerate(self.columns.T):
                forms += 2 * column * padded[place, stored:].take(codes)
            for other in self.levels.codes:
                forms += padded[stored + codes, stored + other]
        return forms

    def with_own_cluster(self, matrix: Floats, scores: Floats, cluster: Ints) -> Floats:
        """x'M Σ x·score for each row x, where the sum is over the rows of its cluster."""
        clusters = int(cluster.max()) + 1
        totals = np.zeros((self.width + 1, clusters))  # the last is for the rows that have no dummy
        for place, column in enumerate(self.columns.T):
            totals[place] = np.bincount(cluster, column * scores)
        for codes in self.levels.codes:
            np.add.at(totals, (self.stored + codes, cluster), scores)
        products = np.pad(matrix, (0, 1)) @ totals
        values = np.zeros(len(scores))
        for place, column in enumerate(self.columns.T):
            values += column * products[place].take(cluster)
        for codes in self.levels.codes:
            values += products[self.stored + codes, cluster]
        return values


class Centring:
    """Takes the weighted mean off a vector, and with levels its least-squares fit on them."""

    def __init__(self, weights: Floats, levels: FixedEffects) -> None:
        self._weights = weights
        self._constants = Regressors(np.ones((len(weights), 1)), levels)
        self._inverse = solve(self._constants.gram(weights), np.eye(self._constants.width))

    def apply(self, vectors: Floats) -> None:
        """Centre each of the vectors (vector × row) in place."""
        constants = self._constants
        if not constants.levels.count:
            vectors -= (vectors @ self._weights * self._inverse[0, 0])[:, None]
            return
        for vector in vectors:
            size = np.abs(vector).max()
            vector -= constants.times(self._inverse @ constants.cross(self._weights * vector))
            if np.abs(vector).max() < 1e-9 * size:  # rounding must not pass for variation within the levels
                vector[:] = 0


def _product(vectors: Floats, matrix: Floats) -> Floats:
    """Multiply vectors by a matrix. For two vectors, BLAS takes half as long if it gets them one by one."""
    return np.array([vector @ matrix for vector in vectors]) if len(vectors) == 2 else vectors @ matrix
