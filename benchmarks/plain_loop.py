"""The backtest as one would write it with scikit-learn: every setting fitted afresh for every task, on all cores.

It is handed pybridge's predictors and windows ready-made, and computes AUROC alone.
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
    yield "logit", LogisticRegression(C=np.inf, max_iter=1000)
    for penalty in grids.PENALTIES:
        yield "penalised-logit", LogisticRegression(C=penalty, max_iter=1000)
    for leaf in grids.FOREST_LEAVES:
        for size in grids.FOREST_SIZES:
            yield (
                "random-forest",
                RandomForestClassifier(
                    size, min_samples_leaf=leaf, max_leaf_nodes=grids.FOREST_MOST_LEAVES, random_state=0
                ),
            )
    for depth in grids.BOOSTING_DEPTHS:
        for size in grids.BOOSTING_SIZES:
            yield (
                "gradient-boosting",
                HistGradientBoostingClassifier(
                    max_iter=size, max_depth=depth, learning_rate=grids.BOOSTING_RATE, early_stopping=False
                ),
            )


def one_task(x, y, test_x, test_y):
    with warnings.catch_warnings(action="ignore"):
        prepare = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()).fit(x)
        x, test_x = prepare.transform(x), prepare.transform(test_x)
        return [(name, roc_auc_score(test_y, model.fit(x, y).predict_proba(test_x)[:, 1])) for name, model in models()]


def plain_loop(experiment):
    def tasks():
        for task in experiment.tasks:
            window, test, names = (
                experiment.window(task),
                experiment.known[task.target][task.wave],
                [feature.name for feature in experiment.features(task)],
            )
            y = np.concatenate([[], *(known.missed[known.asked] for known in window)])
            if 0 < y.sum() < len(y) and 0 < test.missed.sum() < test.asked.sum():
                x = np.vstack([known.columns(names, known.asked) for known in window])
                yield delayed(one_task)(x, y, test.columns(names, test.asked), test.missed[test.asked])

    return pd.DataFrame([row for rows in Parallel(-1)(tasks()) for row in rows], columns=["learner", "auroc"])
