"""The comparison of arms, against statsmodels and scipy, and by simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.stats import chi2_contingency

from pybridge.numerics.arms import Trial


def test_one_block_gives_lins_estimate_with_hc2_errors():
    random = np.random.default_rng(0)
    arm = np.arange(200) % 2
    x = random.normal(size=200)
    y = x * (1 + arm) + random.normal(size=200)
    centred = x - x.mean()
    reference = sm.OLS(y, np.column_stack([np.ones(200), arm, centred, arm * centred])).fit(cov_type="HC2")
    comparison = Trial.of(arm).compare(y, x)
    assert comparison.estimates[0] == pytest.approx(reference.params[1])
    assert comparison.std_errors[0] == pytest.approx(reference.bse[1])
    assert comparison.joint_p_value == pytest.approx(comparison.p_values[0])


def test_blocks_with_unequal_chances_are_averaged_by_their_weight():
    random = np.random.default_rng(1)
    block = random.integers(3, size=900)
    arm = (random.random(900) < np.array([0.3, 0.6, 0.9])[block]) * random.integers(1, 3, size=900)
    weights = random.uniform(1, 3, 900)
    y = block + (arm == 2) * block + random.normal(size=900)

    def mean(rows):
        return np.average(y[rows], weights=weights[rows])

    differences = [
        [mean((block == b) & (arm == a)) - mean((block == b) & (arm == 0)) for b in range(3)] for a in (1, 2)
    ]
    expected = np.average(differences, axis=1, weights=np.bincount(block, weights))
    assert Trial.of(arm, block, weights=weights).compare(y).estimates == pytest.approx(expected)


def test_matched_pairs_of_clusters_get_the_paired_error():
    random = np.random.default_rng(2)
    cluster = np.arange(400) // 20
    y = random.normal(size=20)[cluster] + random.normal(size=400)
    trial, role = Trial.of(cluster % 2, cluster=cluster).with_strata(cluster // 2)
    differences = np.diff(y.reshape(10, 2, 20).mean(axis=2))
    comparison = trial.compare(y)
    assert role == "blocks"
    assert comparison.std_errors[0] == pytest.approx(differences.std(ddof=1) / np.sqrt(10))
    assert comparison.degrees_of_freedom[0] == pytest.approx(9)


def test_rows_without_an_outcome_are_left_out_and_an_arm_without_any_has_no_estimate():
    arm = np.arange(90) % 3
    y = np.where(arm == 2, np.nan, np.random.default_rng(3).normal(size=90))
    comparison = Trial.of(arm).compare(y)
    assert comparison.estimates[0] == pytest.approx(y[arm == 1].mean() - y[arm == 0].mean())
    assert np.isnan(comparison.estimates[1])


def test_the_tests_keep_their_level_with_clusters_rare_categories_and_unequal_arms():
    random = np.random.default_rng(4)
    cluster = np.arange(900) // 6
    block = cluster % 2
    p_values = []
    for _ in range(200):
        arm = np.where(random.random(150) < np.tile([0.3, 0.6], 75), random.integers(1, 3, 150), 0)[cluster]
        shared = block + random.normal(size=150)[cluster]
        covariates = np.column_stack([shared + random.normal(size=900), random.random(900) < 0.01])
        trial = Trial.of(arm, block, cluster)
        p_values.append(
            [
                trial.compare(covariates[:, 0]).joint_p_value,
                trial.balance_p_value(covariates),
                trial.equal_chances_p_value(cluster % 5),
            ]
        )
    rejected = (np.array(p_values) < 0.1).mean(axis=0)
    assert ((rejected > 0.04) & (rejected < 0.16)).all(), rejected


def test_balance_finds_the_covariate_that_goes_with_the_arm():
    random = np.random.default_rng(5)
    arm = np.arange(2000) % 2
    covariates = random.normal(size=(2000, 3)) * [1, 10, 0] + np.outer(arm, [0, 3, 0])
    covariates[:50, 0] = np.nan
    balance = Trial.of(arm).balance(covariates)
    assert balance.means[1, 1] == pytest.approx(covariates[arm == 1, 1].mean())
    assert balance.differences[0, :2] == pytest.approx([0, 0.3], abs=0.1)
    assert balance.p_values[0] > 0.01
    assert max(balance.p_values[1], balance.joint_p_value) < 1e-6
    assert np.isnan(balance.p_values[2])


def test_the_test_of_equal_chances_is_pearsons():
    random = np.random.default_rng(6)
    arm, group = random.integers(3, size=5000), random.integers(4, size=5000)
    table = np.bincount(group * 3 + arm).reshape(4, 3)
    assert Trial.of(arm).equal_chances_p_value(group) == pytest.approx(chi2_contingency(table).pvalue, rel=0.01)


def test_strata_that_were_assigned_whole_become_clusters_despite_slips():
    strata = np.arange(1200) // 30
    arm = strata % 2
    arm[::200] = 1 - arm[::200]
    trial, role = Trial.of(arm).with_strata(strata)
    assert (role, trial.sampling.units) == ("clusters", 40)
    assert Trial.of(np.random.default_rng(7).permutation(arm)).with_strata(np.arange(1200) // 2)[1] == "unused"
