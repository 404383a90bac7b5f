import numpy as np
import pytest

from pybridge.numerics.matrix import Predictor, build_matrix
from pybridge.numerics.regression import fit_linear
from pybridge.numerics.ridge import Ridge


@pytest.mark.parametrize("rows", [300, 30_000])
def test_the_search_comes_close_to_the_exact_ridge_fit_however_many_rows_there_are(rows):
    random = np.random.default_rng(0)
    scales = np.round(random.standard_normal((rows, 60)) + 0.4 * random.standard_normal((rows, 1)))
    matrix = build_matrix([Predictor(column, "line") for column in scales.T], rows)
    weights = random.uniform(0.1, 0.25, rows)
    controls = np.column_stack([np.ones(rows), random.standard_normal(rows)])
    ridge = Ridge(matrix, fit_linear(controls, np.zeros(rows), weights), np.arange(2))
    target = ridge.partialled(random.standard_normal((rows, 1)))
    priors = np.where(np.arange(60) < 50, 0.01, 0)[:, None]

    x = ridge.partialled(matrix.take(range(50)))
    exact = x @ np.linalg.solve(x.T @ (weights[:, None] * x) + 100 * np.eye(50), x.T @ (weights[:, None] * target))
    assert np.linalg.norm(ridge.fitted(ridge.slopes(target), priors)[0] - exact) < 0.05 * np.linalg.norm(exact)
