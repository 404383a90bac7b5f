"""The lassos meet their optimality conditions, and their penalties follow the design."""

import numpy as np

from pybridge.numerics.lasso import LinearLassos, LogitLasso
from pybridge.numerics.matrix import Predictor, build_matrix
from pybridge.numerics.penalty import PlugInPenalty
from pybridge.numerics.regression import expit
from pybridge.numerics.regressors import Regressors
from pybridge.numerics.selection import Selector


def lines(x):
    return build_matrix([Predictor(column, "line") for column in x.T], len(x))


def test_both_lassos_meet_their_optimality_conditions():
    random = np.random.default_rng(0)
    matrix = lines(random.standard_normal((1500, 40)) + random.standard_normal((1500, 1)))
    x = matrix.take(range(40))
    y = (random.random(1500) < expit(x[:, :6] @ [1, -1, 0.5, 0.3, -0.3, 0.2])) * 1.0
    weights = np.linspace(0.5, 1.5, 1500)
    penalty = np.linspace(12, 30, 40)

    def check(slope, beta):
        assert 2 < np.count_nonzero(beta) < len(beta)
        assert np.all(np.abs(slope) <= penalty + 1e-4)
        np.testing.assert_allclose(slope[beta != 0], (penalty * np.sign(beta))[beta != 0], atol=1e-4)

    logit = LogitLasso(matrix, Regressors(np.ones((1500, 1))), np.zeros(1), y, weights)
    logit.fit(penalty)
    check(x.T @ (weights * (y - expit(logit.index))), logit.coefficients(np.arange(40))[1:])
    linear = LinearLassos(matrix, np.empty(0, dtype=int), y[:, None], weights)
    only = np.array([0])
    linear.fit(penalty[:, None], only)
    check(
        x.T @ (weights * linear.residuals(y[:, None], only)[:, 0]), np.bincount(linear.working, linear.beta[:, 0], 40)
    )


def test_the_penalty_is_the_larger_of_the_clustered_and_the_homoskedastic_deviation():
    random = np.random.default_rng(1)
    cluster = np.arange(600) // 6
    x = np.column_stack([random.integers(0, 9, 100)[cluster], np.arange(600) % 6]) * 1.0
    scores = random.standard_normal(100)[cluster] + random.standard_normal(600)
    matrix = lines(x)
    penalty = PlugInPenalty(matrix, np.array([2.0, 3.0]), np.ones(600), cluster, 1)
    penalty.set_scores(scores[None], np.array([0]), 0)
    penalty.update_all()
    clustered = np.linalg.norm(np.bincount(cluster, matrix.take([0])[:, 0] * scores))
    np.testing.assert_allclose(penalty.values[:, 0], [2 * clustered, 3 * np.linalg.norm(scores)])


def test_clusters_keep_chance_correlations_out():
    random = np.random.default_rng(2)
    cluster = np.arange(4000) // 20
    x = random.standard_normal((200, 80))[cluster]
    target = (x[:, 7] + random.standard_normal(200)[cluster])[:, None]
    matrix = lines(x)
    assert len(Selector(matrix, np.arange(80)).for_targets(target, np.ones(4000))[0]) > 10
    assert Selector(matrix, np.arange(80), cluster=cluster).for_targets(target, np.ones(4000))[0].tolist() == [7]


def test_a_curve_is_chosen_with_its_line_and_only_where_there_is_a_bend():
    random = np.random.default_rng(3)
    x = random.standard_normal((3000, 20))
    matrix = build_matrix([Predictor(column) for column in x.T], 3000)
    target = x[:, 0] ** 2 + x[:, 1] + random.standard_normal(3000)
    chosen = Selector(matrix, np.arange(len(matrix))).for_targets(target[:, None], np.ones(3000))[0]
    assert [matrix.describe(column, f"x{matrix.predictor[column]}") for column in chosen] == ["x0", "x0²", "x1"]
