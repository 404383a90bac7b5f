import numpy as np
import pytest

from pybridge.numerics import newton
from pybridge.numerics.calibration import EXACT, calibrate, propensities, rake, recalibrate
from pybridge.numerics.groups import crossed
from pybridge.numerics.regression import Prior, expit, fit_logit


@pytest.fixture
def problem():
    random = np.random.default_rng(0)
    x = np.column_stack([np.ones(800), random.standard_normal((800, 3))])
    return random.uniform(0.5, 1.5, 800), x, np.array([800, 200, -100, 0.0])


def test_weights_are_an_exponential_tilt_that_meets_the_totals_up_to_the_ridge(problem):
    start, x, totals = problem
    ridge = np.array([EXACT, 400, 0.001, 5])
    weights = calibrate(start, x, totals, ridge)[0]
    beta = np.linalg.lstsq(x, np.log(weights / start))[0]
    np.testing.assert_allclose(weights, start * np.exp(x @ beta))
    np.testing.assert_allclose(weights @ x + ridge * beta, totals, atol=0.02)


def test_the_others_make_up_for_capped_weights(problem):
    start, x, totals = problem
    weights = calibrate(start, x, totals, np.full(4, EXACT), caps=1.5 * start)[0]
    assert (weights / start).max() == pytest.approx(1.5)
    np.testing.assert_allclose(weights @ x, totals, atol=0.05)


def test_a_neighbours_solution_with_columns_withheld_leads_to_the_weights_without_them(problem):
    start, x, totals = problem
    ridge = np.array([EXACT, 400, 1, 1])
    withheld = np.array([False, True, False, False])
    warm = calibrate(start[::-1], x, totals * [1, 2, -3, 1], ridge)[1].keeping(~withheld)
    afresh = calibrate(start, x[:, ~withheld], totals[~withheld], ridge[~withheld])[0]
    np.testing.assert_allclose(
        calibrate(start, x[:, ~withheld], totals[~withheld], ridge[~withheld], warm=warm)[0], afresh, rtol=1e-4
    )


def test_a_search_that_follows_one_with_totals_out_of_reach_still_meets_its_own():
    random = np.random.default_rng(1)
    x = np.column_stack([np.ones(20_000), random.normal(size=(20_000, 30))]).astype(np.float32)
    start = np.exp(x[:, 1] - 0.5).astype(float)
    totals = start @ x
    ridge = np.append(EXACT, np.ones(30))
    far_out = calibrate(start, x, totals, ridge, caps=np.full(20_000, 1.5))[1]
    assert np.abs(far_out.coefficients).max() > 100
    np.testing.assert_allclose(calibrate(start, x, totals, ridge, warm=far_out)[0], start, rtol=1e-3)


def test_propensities_are_those_of_the_logit(problem):
    weights, x, _ = problem
    stays = np.random.default_rng(1).random(800) < expit(x @ [1, 2, -1, 0])
    ridge = np.array([EXACT, 1, 30, 1])
    expected = expit(fit_logit(x, stays * 1.0, weights, prior=Prior.ridge(ridge)).index)
    np.testing.assert_allclose(propensities(x, stays, weights, ridge, None)[0], expected, atol=1e-3)


@pytest.mark.parametrize("skew", [0, 1.2])
def test_replicates_come_close_to_being_calibrated_afresh_even_with_a_few_huge_weights(skew):
    random = np.random.default_rng(1)
    x = np.column_stack([np.ones(800), random.random((800, 40)) < 0.1])
    start = random.lognormal(-(skew**2) / 2, skew, 800)
    ridge = np.append(EXACT, np.full(40, 5))
    totals = x.sum(axis=0)
    weights, warm = calibrate(start, x, totals, ridge)
    draws = random.poisson(1, (800, 30))
    replicates = draws * weights[:, None]
    afresh = np.column_stack([calibrate(start * drawn, x, totals, ridge)[0] for drawn in draws.T])
    before = np.linalg.norm(x.T @ (replicates - afresh))
    recalibrate(replicates, x, (weights @ x)[:, None] - x.T @ replicates, ridge, warm.inverse)
    assert np.linalg.norm(x.T @ (replicates - afresh)) < 0.07 * before


def test_raking_keeps_the_odds_ratio_and_reports_what_it_cannot_meet():
    rows, columns = np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])
    shares = [np.array([[0.3, 0.3], [0.7, 0.7]]), np.array([[0.6, 0.6], [0.4, 0.4]])]
    weights, misses = rake(np.array([[4.0, 1], [1, 0], [2, 0], [3, 1]]), [rows, columns], shares)
    table = weights[:, 0].reshape(2, 2)
    np.testing.assert_allclose([table.sum(axis=1), table.sum(axis=0)], [[3, 7], [6, 4]])
    assert table[0, 0] * table[1, 1] / (table[0, 1] * table[1, 0]) == pytest.approx(6)
    np.testing.assert_allclose(misses, [0, 0.3], atol=1e-9)


def test_combinations_are_numbered_in_order():
    assert crossed(np.array([1, 0, 1, 0]), np.array([0, 5, 0, 2])).tolist() == [2, 1, 2, 0]


def test_a_search_that_runs_out_of_steps_raises(problem, monkeypatch):
    monkeypatch.setattr(newton, "_MOST_STEPS", 2)
    with pytest.raises(newton.ConvergenceError):
        calibrate(*problem, np.full(4, EXACT))
