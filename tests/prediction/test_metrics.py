"""The metrics are scikit-learn's, and their errors DeLong's."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import metrics

from pybridge.prediction.metrics import Ranking, WaveOutcome


def test_metrics_equal_scikit_learns():
    random = np.random.default_rng(0)
    risk = random.random(1000)
    missed, tied = random.random(1000) < risk, np.round(risk, 1)
    found = WaveOutcome(missed, risk < 2, 0.1).metrics(tied)
    assert found["auroc"] == pytest.approx(metrics.roc_auc_score(missed, tied), abs=1e-12)
    assert found["pr_auc"] == pytest.approx(metrics.average_precision_score(missed, tied), abs=1e-12)
    assert found["brier"] == pytest.approx(metrics.brier_score_loss(missed, tied), abs=1e-12)
    found, flagged = WaveOutcome(missed, risk < 2, 0.1).metrics(risk), risk > np.quantile(risk, 0.9)
    assert (found["precision"], found["recall"]) == pytest.approx(
        (metrics.precision_score(missed, flagged), metrics.recall_score(missed, flagged))
    )
    assert WaveOutcome(missed, risk < 2, 0.1).metrics(np.zeros(1000))["precision"] == pytest.approx(missed.mean())
    bootstrap = [Ranking.of(tied[rows], missed[rows]).auroc for rows in random.integers(0, 1000, (500, 1000))]
    assert np.linalg.norm(Ranking.of(tied, missed).influence(missed)) == pytest.approx(np.std(bootstrap), rel=0.1)


def test_the_interval_and_the_paired_test_are_delongs():
    random = np.random.default_rng(0)
    signal = random.standard_normal(300)
    missed = signal + random.logistic(size=300) > 1
    risks = np.round([signal + 0.7 * random.standard_normal(300), signal], 1)
    # DeLong, DeLong and Clarke-Pearson (1988), from all pairs of a miss and an answer.
    wins = (np.sign(risks[:, missed, None] - risks[:, None, ~missed]) + 1) / 2
    aurocs = wins.mean(axis=(1, 2))
    covariance = np.cov(wins.mean(axis=2)) / missed.sum() + np.cov(wins.mean(axis=1)) / (~missed).sum()
    gap_error = np.sqrt([1, -1] @ covariance @ [1, -1])

    respondents = np.arange(300) % 3 > 0
    figures = WaveOutcome(missed, respondents, 0.1, recommended_risk=risks[1]).metrics(risks[0])
    margin = 1.959964 * np.sqrt(covariance[0, 0])
    assert (figures["auroc_low"], figures["auroc_high"]) == pytest.approx((aurocs[0] - margin, aurocs[0] + margin))
    assert figures["vs_recommended"] == pytest.approx(aurocs[0] - aurocs[1])
    assert figures["p_vs_recommended"] == pytest.approx(2 * norm.sf(abs(aurocs[0] - aurocs[1]) / gap_error))
    among_respondents = metrics.roc_auc_score(missed[respondents], risks[0][respondents])
    assert figures["auroc_respondents"] == pytest.approx(among_respondents)
