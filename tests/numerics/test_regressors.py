"""Levels that are held as codes give what their dummies give."""

import numpy as np
import pytest

from pybridge.numerics.matrix import Predictor, build_matrix
from pybridge.numerics.regression import expit, fit_logit
from pybridge.numerics.regressors import Regressors
from pybridge.numerics.selection import Selector

ROWS = 4000


@pytest.fixture(scope="module")
def made():
    """A matrix with 70 waves, 4 cohorts and 20 numbers; the dummies' columns; and an outcome."""
    random = np.random.default_rng(0)
    wave, cohort = random.integers(70, size=ROWS) * 1.0, random.integers(4, size=ROWS) * 1.0
    numbers = random.standard_normal((20, ROWS)) + np.sin(wave)
    predictors = [Predictor(wave, "categories"), Predictor(cohort, "categories")]
    matrix = build_matrix(predictors + [Predictor(values, "line") for values in numbers], ROWS)
    outcome = (random.random(ROWS) < expit(0.5 * numbers[0] - 0.4 * numbers[1] - np.sin(wave))) * 1.0
    return matrix, np.flatnonzero(matrix.predictor < 2)[1:], outcome


def test_every_product_is_that_of_the_stored_matrix(made):
    matrix, dummies, _ = made
    random = np.random.default_rng(1)
    x = Regressors(random.standard_normal((ROWS, 3)), matrix.as_levels(dummies))
    stored = np.column_stack([x.columns, matrix.take(dummies)])
    weights, beta = random.random(ROWS), random.standard_normal((x.width, 2))
    square = beta @ beta.T
    cluster = np.arange(ROWS) % 50
    totals = np.array([stored[cluster == each].T @ weights[cluster == each] for each in range(50)])
    np.testing.assert_allclose(x.times(beta), stored @ beta)
    np.testing.assert_allclose(x.cross(weights), stored.T @ weights)
    np.testing.assert_allclose(x.gram(weights), stored.T @ (weights[:, None] * stored), atol=1e-9)
    np.testing.assert_allclose(x.quadratic_forms(square), np.sum(stored @ square * stored, axis=1))
    own = np.sum(stored @ square * totals[cluster], axis=1)
    np.testing.assert_allclose(x.with_own_cluster(square, weights, cluster), own)


@pytest.mark.parametrize("folds", [None, np.arange(ROWS) % 3])
def test_the_lassos_and_the_logit_do_not_depend_on_how_levels_are_held(made, folds):
    matrix, dummies, outcome = made
    numbers = np.flatnonzero(matrix.predictor >= 2)
    weights = np.linspace(0.5, 1.5, ROWS)
    target = matrix.take(numbers[3:5]).sum(axis=1, keepdims=True) + outcome[:, None]
    selectors = (
        Selector(matrix, numbers, dummies, folds=folds),
        Selector(matrix, numbers, folds=folds, levels=matrix.as_levels(dummies)),
    )
    (chosen, stored), (chosen_too, coded) = (each.for_outcome(outcome, weights) for each in selectors)
    assert chosen.tolist() == chosen_too.tolist()
    np.testing.assert_allclose(coded.index, stored.index, atol=1e-7)
    one, other = (each.for_targets(target, weights)[0].tolist() for each in selectors)
    assert one == other
    assert set(numbers[3:5]) <= set(one)
    firth = [
        fit_logit(fit.columns, outcome, weights, firth=True, levels=fit.regressors.levels) for fit in (stored, coded)
    ]
    np.testing.assert_allclose(firth[0].index, firth[1].index, atol=1e-5)
