"""The matrix of cells equals the matrix of rows, and its shapes span what they should."""

import numpy as np
import pandas as pd
import pytest

from pybridge.numerics.matrix import Predictor, build_matrix
from pybridge.numerics.shapes import Shape

ROWS = 3000


@pytest.fixture
def random():
    return np.random.default_rng(0)


def mixed(random):
    gappy = np.where(random.random(ROWS) < 0.2, np.nan, 1)
    return [
        Predictor(random.standard_normal(ROWS) * gappy),
        Predictor(random.integers(0, 150, ROWS) * gappy, "categories"),
        Predictor(random.integers(1, 6, ROWS) * 1.0),
        Predictor(np.full(ROWS, np.nan)),
        Predictor(np.full(ROWS, 0.1)),
        *(Predictor(random.integers(0, size, ROWS) * 1.0, "categories") for size in (2, 2, 3, 2, 5, 1)),
    ]


@pytest.mark.parametrize("threads", ["1", "2"])
def test_products_with_the_cells_equal_products_with_the_rows(random, threads, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    monkeypatch.setattr("pybridge.numerics.kernels._WORTH_A_THREAD", 1)
    matrix = build_matrix(mixed(random), ROWS)
    x = matrix.take(range(len(matrix)))
    vectors = random.standard_normal((ROWS, 6))
    np.testing.assert_allclose(matrix.cross(vectors)[1:], x.T[1:] @ vectors, atol=1e-9)
    np.testing.assert_allclose(matrix.cross(vectors)[0], x.T[0] @ vectors, atol=0.12 * np.sqrt(ROWS))
    coefficients = random.standard_normal((len(matrix), 5))
    coefficients[0] = 0
    np.testing.assert_allclose(matrix.times(coefficients), x @ coefficients, atol=1e-9)


@pytest.mark.parametrize("place", [1, 2, 7])
def test_a_crosstab_counts_the_rows_with_a_value(random, place):
    predictors = mixed(random)
    groups = random.integers(0, 3, ROWS)
    counts = build_matrix(predictors, ROWS).crosstab(place, groups, 3)[0]
    np.testing.assert_array_equal(counts, pd.crosstab(predictors[place].values, groups))


def test_lines_are_exact_and_every_category_has_a_dummy(random):
    predictors = mixed(random)
    matrix = build_matrix(predictors, ROWS)
    filled = np.nan_to_num(predictors[0].values, nan=np.nanmean(predictors[0].values))
    np.testing.assert_allclose(matrix.take([0])[:, 0], (filled - filled.mean()) / filled.std(), atol=1e-12)
    dummies = np.flatnonzero(matrix.predictor == 1)
    wanted = np.column_stack([predictors[1].values[:, None] == np.arange(150), np.isnan(predictors[1].values)])
    np.testing.assert_array_equal(matrix.take(dummies), wanted)
    assert np.bincount(matrix.predictor, minlength=11)[3:].tolist() == [0, 0, 1, 1, 3, 1, 5, 0]


@pytest.mark.parametrize(
    ("stored", "acts"),
    [
        (lambda z: np.where(np.arange(ROWS) < 1, 999999, z), lambda z: z),
        (lambda z: np.where(np.arange(ROWS) < 300, -99, z), lambda z: z * (np.arange(ROWS) >= 300)),
        (lambda z: np.exp(2 * z), lambda z: z),
        (lambda z: z, lambda z: z**2),
        (lambda z: np.round(4 * z), lambda z: np.sin(40 * np.round(4 * z)) * (np.abs(z) < 2)),
    ],
    ids=["one wild value", "an undeclared code", "skewed", "a U", "codes"],
)
def test_the_shapes_span_what_a_line_misses(random, stored, acts):
    z = random.standard_normal(ROWS)
    matrix = build_matrix([Predictor(stored(z))], ROWS)

    def unexplained(columns):
        x = np.column_stack([np.ones(ROWS), matrix.take(columns)])
        return np.var(acts(z) - x @ np.linalg.lstsq(x, acts(z))[0]) / np.var(acts(z))

    assert unexplained([0]) > 0.5
    assert unexplained(range(len(matrix))) < 0.02


def test_a_reversed_and_rescaled_copy_adds_no_column(random):
    values = np.round(np.exp(random.standard_normal(ROWS)), 2)
    matrix = build_matrix([Predictor(values), Predictor(7 - 3 * values)], ROWS)
    assert set(matrix.predictor[matrix.distinct(np.arange(len(matrix)))]) == {0}
    assert set(matrix.shape[matrix.parent]) == {Shape.CLIPPED}
