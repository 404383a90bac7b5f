"""Updating wave by wave gives the posterior of all waves at once."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import expit

from pybridge.prediction import recommended, relevance
from pybridge.prediction.features import COVARIATES, HISTORY, Feature, Snapshot
from pybridge.prediction.recommended import LevelShift, Posterior


def test_two_updates_give_the_joint_posterior_mode(monkeypatch):
    monkeypatch.setattr(recommended, "_LEVEL_DRIFT", 1e-12)
    monkeypatch.setattr(recommended, "_DRIFT", 0)
    random = np.random.default_rng(0)
    x = random.standard_normal((2, 4000, 2))
    missed = random.random((2, 4000)) < expit([[-1.0], [-1.5]] + x @ [0.5, 0.4])
    features = [Feature("common", "Common", HISTORY), Feature("own", "Own", COVARIATES, column="own")]
    everyone = np.ones(4000, dtype=bool)
    posterior = Posterior({"common": 0.2})
    for wave, own_sd in enumerate((0.3, 0.03)):
        known = Snapshot(np.arange(4000), features, x[wave], everyone, missed[wave], everyone)
        posterior = posterior.after(known, everyone, {"own": own_sd}, LevelShift(0, 1))

    def cost(theta):
        """Level, common, own, and each wave's δ. Only the latest prior of the panel's own column counts."""
        log_odds = theta[0] + x @ theta[1:3] + theta[3:, None]
        prior = ((theta - [0, 0.2, 0, 0, 0]) / [2, 0.3, 0.03, 0.2, 0.2]) ** 2
        return (np.logaddexp(0, log_odds) - missed * log_odds).sum() + prior.sum() / 2

    assert list(posterior.coefficients) == ["common", "level", "own"]
    fitted = [posterior.coefficients[name] for name in ("level", "common", "own")]
    assert fitted == pytest.approx(minimize(cost, np.zeros(5)).x[:3], abs=0.01)


def test_a_column_in_the_model_keeps_its_evidence():
    random = np.random.default_rng(0)
    x = random.standard_normal((20000, 1))
    risk = expit(-1 + 0.5 * x[:, 0])
    missed = random.random(20000) < risk
    evidence = relevance.updated({}, [("x", x, np.array([0.5]))], missed, risk)["x"]
    assert evidence.score[0] / evidence.information[0, 0] == pytest.approx(0.5, abs=0.04)
