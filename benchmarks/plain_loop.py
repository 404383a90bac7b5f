"""The backtest as one would write it with scikit-learn: every setting fitted afresh for every task.

It is handed pybridge's predictors and windows ready-made, and computes the AUROC and the mean risk alone.
"""

import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pybridge.prediction import learners as grids


def models():
    """Each learner's name and setting in pybridge, with its counterpart."""
    yield "logit", "no penalty", LogisticRegression(C=np.inf, max_iter=1000)
    for penalty in grids.PENALTIES:
        yield "penalised-logit", f"C={penalty:g}", LogisticRegression(C=penalty, max_iter=1000)
    for leaf in grids.FOREST_LEAVES:
        for size in grids.FOREST_SIZES:
            forest = RandomForestClassifier(
                size, min_samples_leaf=leaf, max_leaf_nodes=grids.FOREST_MOST_LEAVES, random_state=0
            )
            yield "random-forest", f"trees={size}, leaf={leaf}", forest
    for depth in grids.BOOSTING_DEPTHS:
        for size in grids.BOOSTING_SIZES:
            boosting = HistGradientBoostingClassifier(
                max_iter=size, max_depth=depth, learning_rate=grids.BOOSTING_RATE, early_stopping=False
            )
            yield "gradient-boosting", f"trees={size}, depth={depth}", boosting


def one_task(key, x, missed, test_x, test_missed):
    rows = []
    with warnings.catch_warnings(action="ignore"):
        prepare = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()).fit(x)
        x, test_x = prepare.transform(x), prepare.transform(test_x)
        for learner, setting, model in models():
            risk = model.fit(x, missed).predict_proba(test_x)[:, 1]
            figures = {"auroc": roc_auc_score(test_missed, risk), "mean_risk": float(risk.mean())}
            rows.append(key | {"learner": learner, "setting": setting} | figures)
    return rows


def plain_loop(experiment, chosen_tasks=None):
    """On as many cores as joblib may use."""

    def tasks():
        for task in chosen_tasks or experiment.tasks:
            window = experiment.window(task)
            test = experiment.known[task.target][task.wave]
            names = [feature.name for feature in experiment.features(task)]
            missed = np.concatenate([[], *(known.missed[known.asked] for known in window)])
            if 0 < missed.sum() < len(missed) and 0 < test.missed.sum() < test.asked.sum():
                x = np.vstack([known.columns(names, known.asked) for known in window])
                yield delayed(one_task)(task.key, x, missed, test.columns(names, test.asked), test.missed[test.asked])

    return pd.DataFrame([row for rows in Parallel(-1)(tasks()) for row in rows])
