"""The logit in each of its forms, against statsmodels and against a general optimiser."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize

from pybridge.numerics.regression import Prior, expit, fit_linear, fit_logit, logit_loss


@pytest.fixture
def sample():
    random = np.random.default_rng(0)
    columns = sm.add_constant(random.standard_normal((300, 4)))
    outcome = (random.random(300) < expit(columns @ [-1, 1, -0.5, 0, 0.3])) * 1.0
    return columns, outcome, random.uniform(0.3, 2, 300)


def test_weights_and_offset_match_statsmodels(sample):
    columns, outcome, weights = sample
    offset = np.linspace(-1, 1, 300)
    theirs = sm.GLM(outcome, columns, sm.families.Binomial(), offset=offset, var_weights=weights).fit(tol=1e-13)
    ours = fit_logit(columns, outcome, weights, offset=offset)
    np.testing.assert_allclose(ours.coefficients, theirs.params, atol=1e-9)
    np.testing.assert_allclose(np.linalg.inv(ours.hessian), theirs.cov_params(), rtol=1e-5)
    linear = sm.WLS(outcome - offset, columns, weights).fit()
    np.testing.assert_allclose(fit_linear(columns, outcome, weights, offset=offset).coefficients, linear.params)


def test_a_prior_gives_the_posterior_mode_for_shares(sample):
    columns, outcome, weights = sample
    shares = 0.8 * outcome + 0.05
    prior = Prior(np.arange(5.0) - 2, 8 * np.eye(5) + 3)

    def cost(beta):
        distance = beta - prior.mean
        return weights @ logit_loss(columns @ beta, shares) + distance @ prior.precision @ distance / 2

    fit = fit_logit(columns, shares, weights, prior=prior)
    np.testing.assert_allclose(fit.coefficients, optimize.minimize(cost, np.zeros(5), tol=1e-9).x, atol=1e-5)
    assert fit.hessian[0, 0] == pytest.approx(fit.information.sum() + 11)


def test_firths_logit_maximises_the_likelihood_under_jeffreys_prior(sample):
    columns, outcome = sample[0][:60], sample[1][:60]
    model = sm.Logit(outcome, columns)
    best = optimize.minimize(
        lambda beta: -model.loglike(beta) - np.linalg.slogdet(-model.hessian(beta))[1] / 2, np.zeros(5)
    )
    np.testing.assert_allclose(fit_logit(columns, outcome, np.ones(60), firth=True).coefficients, best.x, atol=1e-5)


@pytest.mark.parametrize("start", [-80, 80])
def test_the_logit_recovers_from_a_start_that_mispredicts_a_small_category(sample, start):
    columns = np.column_stack([sample[0][:, :2], np.arange(300) < 20])
    fit = fit_logit(columns, sample[1], np.ones(300), start=np.array([0.0, 0, start]))
    np.testing.assert_allclose(fit.coefficients, sm.Logit(sample[1], columns).fit(disp=0).params, atol=1e-8)


def test_separated_and_aliased_columns_are_not_estimable_and_the_rest_stand(sample):
    columns, outcome, _ = sample
    certain = (outcome == 0) & (np.arange(300) < 40)
    fit = fit_logit(np.column_stack([columns, certain, columns[:, 4]]), outcome, np.ones(300))
    assert fit.separated.tolist() == certain.tolist()
    assert fit.estimable(np.eye(7)).tolist() == [True] * 4 + [False] * 3
    rest = sm.Logit(outcome[~certain], columns[~certain]).fit(disp=0)
    np.testing.assert_allclose(fit.coefficients[:4], rest.params[:4], atol=1e-6)
