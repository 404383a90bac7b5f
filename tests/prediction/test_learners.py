"""The study's learners agree with scikit-learn's, and any classifier can join them."""

import sys

import numpy as np
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from pybridge import InputError, backtest, load_panel
from pybridge.prediction.forest import Forests
from pybridge.prediction.learners import LEARNERS
from pybridge.prediction.training import Training
from tests.conftest import panel_of
from tests.prediction.panels import panel_from, responses


def test_the_penalised_logit_is_scikit_learns(long):
    run = backtest(
        load_panel(long.assign(size=long["hid"]), id="pid", wave="year", covariates="size", kinds={"size": "numeric"}),
        learners="penalised-logit",
        window=1,
    )
    wide = 1 - long.pivot(index="pid", columns="year", values="responded").to_numpy()

    def features(wave):
        past = wide[:, :wave]
        return np.column_stack(
            [past[:, -1], past[:, -3:].mean(axis=1), past.mean(axis=1), past.mean(axis=1), np.arange(len(wide)) // 2]
        )

    mean, spread = features(4).mean(axis=0), features(4).std(axis=0)
    model = LogisticRegression(C=0.01, tol=1e-10).fit((features(4) - mean) / spread, wide[:, 4])
    ours = run.predictions.query("wave == 2006 and setting == 'C=0.01'")["risk"]
    np.testing.assert_allclose(ours, model.predict_proba((features(5) - mean) / spread)[:, 1], atol=3e-4)


@pytest.mark.parametrize(
    ("name", "setting", "peer"),
    [
        ("random-forest", 2, RandomForestClassifier(100, min_samples_leaf=25, max_leaf_nodes=64, random_state=0)),
        ("gradient-boosting", 2, HistGradientBoostingClassifier(max_depth=2, early_stopping=False)),
    ],
)
def test_trees_give_nearly_scikit_learns_risks(name, setting, peer):
    random = np.random.default_rng(0)
    x = random.integers(0, [2, 3, 5, 40, 2, 2, 2, 4, 4], (4000, 9)).astype(np.float32)
    missed = random.random(4000) < expit(-2.5 + 2 * x[:, 0] * (x[:, 1] > 0) + x[:, 3] / 20)
    ours = LEARNERS[name].fit(Training(list("abcdefghi"), x, missed, 0))(x)[setting]
    theirs = peer.fit(x, missed).predict_proba(x)[:, 1]
    assert np.abs(ours - theirs).mean() < 0.015
    assert ours.mean() == pytest.approx(missed.mean(), abs=0.005)


def test_each_tree_draws_people_and_not_rows():
    x, missed, counts = np.array([[0.0], [0.0], [1.0], [1.0]]), np.array([0, 1, 0, 1]), np.array([900, 100, 50, 50])
    forests = Forests.grown(x, missed, counts, [25, 200], trees=400, leaves=8, seed=0)
    split, unsplit = forests.predict(x[1:3], [400])
    assert split == pytest.approx([0.1, 0.5], abs=0.01)
    assert unsplit == pytest.approx(150 / 1100, abs=0.003)
    root_risks = forests.tallies[0, :, 0] // 2**32 / 1100
    assert root_risks.std() == pytest.approx(np.sqrt(150 * 950 / 1100**3), rel=0.15)


@pytest.mark.parametrize("people", [60, 3000])
def test_every_learner_has_the_right_level_on_history_alone(people):
    responded = np.random.default_rng(0).random((people, 5)) > 0.2
    responded[:, 0] = True
    table = backtest(panel_from(responded), learners=list(LEARNERS)).table
    level = table.groupby(["learner", "setting"])["mean_risk"].mean()
    assert len(level) == 17
    assert np.abs(level - (1 - responded[:, 1:-1].mean())).max() < (0.05 if people < 100 else 0.01)


def test_a_classifier_or_pipeline_is_a_learner(long):
    by_age = make_pipeline(make_column_transformer(("passthrough", ["age"])), DecisionTreeClassifier(max_depth=2))
    ridge = LogisticRegression(C=0.1, tol=1e-8)
    run = backtest(panel_of(long), learners=["penalised-logit", ridge, LinearSVC(), {"by age": by_age}])
    risks = run.predictions.query("wave == 2006").groupby(["learner", "setting"])["risk"].agg(list)
    assert risks["LogisticRegression", "as given"] == pytest.approx(risks["penalised-logit", "C=0.1"], abs=1e-3)
    assert len(set(risks["by age", "as given"])) == 4
    means = run.means.set_index("learner")
    assert means.loc["LinearSVC", "auroc"] == pytest.approx(means.loc["LogisticRegression", "auroc"], abs=0.02)
    assert not hasattr(ridge, "coef_")
    assert run.study.options(type(run.experiment.options)).learners == ["penalised-logit"]
    assert "by age" in run.plot().to_json()


@pytest.mark.parametrize(
    ("learner", "message"),
    [(LinearRegression(), "no scikit-learn classifier"), (LinearSVC, "is a class"), (MultinomialNB(), "not be fitted")],
)
def test_what_cannot_classify_is_refused(long, learner, message):
    with pytest.raises(InputError, match=message):
        backtest(panel_of(long), learners=[learner])


def test_without_lightgbm_the_message_names_libomp_and_the_rest_works(monkeypatch):
    class NoLibomp:
        def find_spec(self, name, *_):
            if name == "lightgbm":
                raise OSError("Library not loaded: @rpath/libomp.dylib")

    monkeypatch.delitem(sys.modules, "lightgbm", raising=False)
    monkeypatch.setattr(sys, "meta_path", [NoLibomp(), *sys.meta_path])
    panel = panel_from(responses(people=300, waves=4))
    run = backtest(panel)
    means = run.means.set_index("learner")
    assert "libomp" in means.loc["gradient-boosting", "note"]
    assert (means.drop("gradient-boosting")["auroc"] > 0.55).all()
    assert any("brew install libomp" in note for note in run.notes)
    with pytest.raises(InputError, match="libomp"):
        backtest(panel, learners="gradient-boosting")
