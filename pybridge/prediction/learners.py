"""The published study's four families of learners. The grids are ours, since the study's are not known."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import pairwise

import numpy as np

from pybridge.arrays import Floats
from pybridge.numerics.algebra import side_by_side
from pybridge.numerics.regression import Prior, expit, fit_logit, logit
from pybridge.prediction.training import Training

#: scikit-learn's C.
PENALTIES = (0.001, 0.01, 0.1, 1.0)
FOREST_LEAVES = (25, 100)
FOREST_SIZES = (25, 50, 100)
FOREST_MOST_LEAVES = 64
BOOSTING_DEPTHS = (2, 4)
BOOSTING_SIZES = (25, 50, 100)
BOOSTING_RATE = 0.1

#: From some people's predictors to their risks, one array for each of the learner's settings, in order.
Predict = Callable[[Floats], list[Floats]]


@dataclass(frozen=True)
class Learner:
    """A family of models: how to fit all of its settings at once, and what they are called."""

    fit: Callable[[Training], Predict]
    settings: tuple[str, ...]
    #: The setting whose curves and permutation importance are given.
    typical: str


def _logits(inverse_penalties: tuple[float, ...], training: Training) -> Predict:
    """Fit ridge logits with a free intercept. Each starts from the one before."""
    merged = training.merged
    x = side_by_side(np.ones((len(merged.x), 1)), merged.x)
    start = np.append(logit(training.missed.mean()), np.zeros(merged.x.shape[1]))
    fitted = []
    for inverse_penalty in inverse_penalties:
        prior = Prior.ridge(np.append(1e-8, np.full(merged.x.shape[1], 1 / inverse_penalty)))
        start = fit_logit(x, merged.missed, merged.counts, start=start, prior=prior, tolerance=0.1).coefficients
        fitted.append(start)

    def predict(rows: Floats) -> list[Floats]:
        encoded = merged.encode(rows)
        return [expit(beta[0] + encoded @ beta[1:]) for beta in fitted]

    return predict


def _forests(training: Training) -> Predict:
    """Grow the random forests. The smaller ones are the first trees of the largest."""
    from pybridge.prediction.forest import Forests

    merged = training.merged
    forests = Forests.grown(
        merged.x, merged.missed, merged.counts, FOREST_LEAVES, FOREST_SIZES[-1], FOREST_MOST_LEAVES, training.seed
    )
    return lambda rows: forests.predict(merged.encode(rows), FOREST_SIZES)


def _boosting(training: Training) -> Predict:
    """Fit the boosted trees. The smaller ensembles are the first trees of the largest."""
    import lightgbm

    merged = training.merged
    settings = {
        "objective": "cross_entropy",
        "learning_rate": BOOSTING_RATE,
        "lambda_l2": 1,
        # A row stands for several people, so a leaf's size is measured by its Hessian.
        "min_data_in_leaf": 0,
        "min_sum_hessian_in_leaf": 1,
        "max_bin": 63,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "metric": "None",
        "seed": training.seed,
        "deterministic": True,
        "force_row_wise": True,
        "enable_bundle": False,
        "is_enable_sparse": False,
        "num_threads": 1,
        "verbose": -1,
    }
    # The order changes no tree, but LightGBM is an eighth faster where like rows lie together.
    order = np.lexsort((10 * merged.x.T[::-1]).astype(np.int16))
    data = lightgbm.Dataset(
        merged.x[order], merged.missed[order], weight=merged.counts[order], params=settings, free_raw_data=False
    )
    boosters = [
        lightgbm.train(
            settings | {"max_depth": depth, "num_leaves": 2**depth},
            data,
            BOOSTING_SIZES[-1],
            keep_training_booster=True,
        )
        for depth in BOOSTING_DEPTHS
    ]

    def predict(rows: Floats) -> list[Floats]:
        encoded = merged.encode(rows)
        risks = []
        for booster in boosters:
            log_odds = np.zeros(len(rows))
            for start, end in pairwise((0, *BOOSTING_SIZES)):
                if start < booster.current_iteration():  # boosting stops early when no split is left
                    log_odds += np.asarray(booster.predict(encoded, start, end - start, raw_score=True, num_threads=1))
                risks.append(expit(log_odds))
        return risks

    return predict


def _or_constant(fit: Callable[[Training], Predict], settings: int, training: Training) -> Predict:
    """Fit trees, or predict the mean if no predictor varies, as in a panel's first wave without covariates."""
    if training.merged.x.size:
        return fit(training)
    return lambda rows: [np.full(len(rows), training.missed.mean())] * settings


def _trees(fit: Callable[[Training], Predict], settings: list[str], typical: str) -> Learner:
    return Learner(partial(_or_constant, fit, len(settings)), tuple(settings), typical)


def why_boosting_cannot_run() -> str | None:
    """Say why LightGBM cannot be loaded, if so. It needs an OpenMP library that macOS does not come with."""
    try:
        import_module("lightgbm")
    except (ImportError, OSError):
        return (
            "gradient-boosting needs LightGBM, which could not be loaded. On macOS it needs libomp: run "
            "`brew install libomp`. Elsewhere, install the system's OpenMP library (libgomp) and lightgbm."
        )
    return None


LEARNERS = {
    # A vanishing penalty keeps collinear predictors and perfect prediction finite.
    "logit": Learner(partial(_logits, (1e4,)), ("no penalty",), "no penalty"),
    "penalised-logit": Learner(partial(_logits, PENALTIES), tuple(f"C={value:g}" for value in PENALTIES), "C=0.1"),
    "random-forest": _trees(
        _forests,
        [f"trees={size}, leaf={leaf}" for leaf in FOREST_LEAVES for size in FOREST_SIZES],
        "trees=100, leaf=100",
    ),
    "gradient-boosting": _trees(
        _boosting,
        [f"trees={size}, depth={depth}" for depth in BOOSTING_DEPTHS for size in BOOSTING_SIZES],
        "trees=100, depth=2",
    ),
}
