import numpy as np
import pytest

from pybridge.numerics.calibration import EXACT, calibrate, crossed, rake


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    x = np.column_stack([np.ones(800), random.standard_normal((800, 3))])
    return random.uniform(0.5, 1.5, 800), x, np.array([800, 200, -100, 0.0])


def test_weights_are_an_exponential_tilt_that_meets_the_totals_up_to_the_ridge(problem):
    start, x, totals = problem
    ridge = np.array([EXACT, 400, 0.001, 5])
    weights = calibrate(start, x, totals, ridge).weights
    beta = np.linalg.lstsq(x, np.log(weights / start))[0]
    np.testing.assert_allclose(weights, start * np.exp(x @ beta))
    np.testing.assert_allclose(weights @ x + ridge * beta, totals, atol=0.02)


def test_the_others_make_up_for_capped_weights(problem):
    start, x, totals = problem
    weights = calibrate(start, x, totals, np.full(4, EXACT), caps=1.5 * start).weights
    assert (weights / start).max() == pytest.approx(1.5)
    np.testing.assert_allclose(weights @ x, totals, atol=0.05)


def test_repeating_comes_close_to_calibrating_afresh(problem):
    start, x, totals = problem
    ridge = np.array([EXACT, 400, 1, 1])
    calibration = calibrate(start, x, totals, ridge)
    draws = np.random.default_rng(1).poisson(1, (800, 5)) + 1e-9
    replicates = draws * calibration.weights[:, None]
    afresh = np.column_stack([calibrate(start * drawn, x, totals, ridge).weights for drawn in draws.T])
    before = np.abs(replicates - afresh).mean()
    calibration.repeat(replicates, x, (totals - calibration.shortfall)[:, None] - x.T @ replicates, steps=3)
    assert np.abs(replicates - afresh).mean() < 0.07 * before


def test_raking_keeps_the_odds_ratio_and_reports_what_it_cannot_meet():
    rows, columns = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    shares = [np.array([[0.3, 0.3], [0.7, 0.7]]), np.array([[0.6, 0.6], [0.4, 0.4]])]
    weights, misses = rake(np.array([[4.0, 1], [1, 0], [2, 0], [3, 1]]), [rows, columns], shares)
    table = weights[:, 0].reshape(2, 2)
    np.testing.assert_allclose([table.sum(axis=1), table.sum(axis=0)], [[3, 7], [6, 4]])
    assert table[0, 0] * table[1, 1] / (table[0, 1] * table[1, 0]) == pytest.approx(6)
    np.testing.assert_allclose(misses, [0, 0.3], atol=1e-9)


def test_combinations_are_numbered_in_order():
    assert crossed(np.array([[1, 0], [0, 5], [1, 0], [0, 2]])).tolist() == [2, 1, 2, 0]
