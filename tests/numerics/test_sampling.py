"""Design variance by hand, and the bootstrap against it."""

from itertools import islice

import numpy as np
import pytest

from pybridge.numerics.sampling import Sampling

# Clusters are numbered afresh in each stratum. The last stratum has one.
STRATA = np.array([5, 5, 5, 5, 7, 7, 9, 9])
CLUSTER = np.array([1, 1, 2, 3, 1, 2, 1, 1])
SCORES = np.array([1.0, 2, -1, 4, -6, -2, 3, -1])


def test_variance_by_hand_with_a_stratum_of_one_cluster():
    sampling = Sampling.of(8, cluster=CLUSTER, strata=STRATA)
    by_hand = 3 / 2 * (1 + 9 + 4) + 2 * (4 + 4) + 2**2
    assert sampling.covariance(SCORES[:, None])[0, 0] == pytest.approx(by_hand)
    assert (sampling.units, sampling.degrees_of_freedom, sampling.lone_strata) == (6, 3, 1)


def test_replicates_have_the_variance_of_the_formula():
    sampling = Sampling.of(8, cluster=CLUSTER, strata=STRATA)
    factors = np.array(list(islice(sampling.bootstrap_factors(np.random.default_rng(0)), 8000)))
    np.testing.assert_allclose(factors.mean(axis=0), 1, atol=0.04)
    assert np.mean((factors @ SCORES) ** 2) == pytest.approx(sampling.variances(SCORES[:, None])[0], rel=0.04)
