"""The one Wald test that effects, arms and robustness share."""

import numpy as np
import pytest
from scipy.stats import chi2, f

from pybridge.numerics.wald import Wald

ESTIMATES = np.array([1.0, -2.0])
COVARIANCE = np.array([[1.0, 0.5], [0.5, 2.0]])
BY_HAND = (2 * 1 + 2 * 0.5 * 2 + 1 * 4) / 1.75


def test_a_known_covariance_gives_chi_squared_and_an_estimated_one_hotellings_f():
    wald = Wald.of(ESTIMATES, COVARIANCE)
    assert (wald.chi2, wald.count) == (pytest.approx(BY_HAND), 2)
    assert wald.p_value() == pytest.approx(chi2.sf(BY_HAND, 2))
    assert wald.p_value(freedom=10) == pytest.approx(f.sf(BY_HAND * 9 / 20, 2, 9))


def test_an_estimate_that_follows_from_the_others_is_no_degree_of_freedom():
    with_sum = np.array([[1, 0], [0, 1], [1, 1]])
    wald = Wald.of(with_sum @ ESTIMATES, with_sum @ COVARIANCE @ with_sum.T)
    assert (wald.chi2, wald.count) == (pytest.approx(BY_HAND), 2)


def test_the_unit_of_an_estimate_does_not_decide_whether_it_is_tested():
    units = np.diag([1e-7, 1e7])
    wald = Wald.of(units @ ESTIMATES, units @ COVARIANCE @ units)
    assert (wald.chi2, wald.count) == (pytest.approx(BY_HAND), 2)


def test_there_is_no_p_value_without_estimates_or_with_too_few_clusters():
    assert np.isnan(Wald.of(np.array([np.nan]), np.ones((1, 1))).p_value())
    assert np.isnan(Wald.of(ESTIMATES, COVARIANCE).p_value(freedom=1))
