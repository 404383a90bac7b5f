"""The published study's four families of learners. The grids are ours, since the study's are not known."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from pybridge.arrays import Floats, Ints
from pybridge.prediction.bayes import posterior

PENALTIES = (0.001, 0.01, 0.1, 1.0)  # scikit-learn's C
FOREST_LEAVES, FOREST_SIZES, FOREST_MOST_LEAVES = (25, 100), (25, 50, 100), 64
BOOSTING_DEPTHS, BOOSTING_SIZES, BOOSTING_RATE = (2, 4), (25, 50, 100), 0.1

#: Takes encoded rows, and gives the risks under each of some settings.
Predictor = Callable[[Floats], dict[str, Floats]]


class Encoder:
    """Gaps become the training mean beside a flag, and columns are standardised. Those constant in training go."""

    def __init__(self, x: Floats, counts: Floats) -> None:
        known = ~np.isnan(x)
        self._fill = counts @ np.where(known, x, 0) / np.maximum(counts @ known, 1)
        self._varying = np.where(known, x, -np.inf).max(axis=0) > np.where(known, x, np.inf).min(axis=0)
        self._flagged = known.any(axis=0) & ~known.all(axis=0)
        filled = self._filled(x)
        self._mean = counts @ filled / counts.sum()
        self._spread = np.sqrt(counts @ (filled - self._mean) ** 2 / counts.sum())

    def __call__(self, x: Floats) -> Floats:
        return np.asarray((self._filled(x) - self._mean) / self._spread)

    def _filled(self, x: Floats) -> Floats:
        gaps = np.isnan(x)
        return np.hstack([np.where(gaps, self._fill, x)[:, self._varying], gaps[:, self._flagged]])


def distinct_rows(x: Floats) -> tuple[Floats, Ints]:
    """The distinct rows, in an order that the rows' own order does not affect, and each row's place among them."""
    keys = np.zeros(len(x), dtype=np.uint64)
    for column in x.T:
        # A constant column must not change the order.
        if len(np.unique(column[:1000])) > 1 or len(np.unique(column)) > 1:
            keys = keys * np.uint64(1_000_003) + pd.util.hash_array(np.ascontiguousarray(column))
    _, first, places = np.unique(keys, return_index=True, return_inverse=True)
    return x[first], places


@dataclass(eq=False)
class Training:
    """Encoded rows; people with the same predictors and outcome are one row with a count."""

    x: Floats
    missed: Floats
    counts: Floats
    seed: int

    @cached_property
    def with_intercept(self) -> Floats:
        return np.column_stack([np.ones(len(self.x)), self.x])

    @cached_property
    def binned(self) -> Any:
        import lightgbm

        settings = {"max_bin": 63, "min_data_in_bin": 1, "feature_pre_filter": False, "verbose": -1, "num_threads": 1}
        return lightgbm.Dataset(self.x, self.missed, weight=self.counts, params=settings, free_raw_data=False)

    def trees(self, rounds: int, **settings: Any) -> Any:
        import lightgbm

        fixed = {
            "verbose": -1,
            "num_threads": 1,
            "seed": self.seed,
            "deterministic": True,
            "force_row_wise": True,
            "metric": "None",
        }
        return lightgbm.train(fixed | settings, self.binned, rounds, keep_training_booster=True)


def _logits(settings: dict[str, float], training: Training) -> Predictor:
    x, beta, fitted = training.with_intercept, None, {}
    for name, penalty in settings.items():  # each starts from the last
        precision = np.diag([1e-8] + [1 / penalty] * (x.shape[1] - 1))
        beta = fitted[name] = posterior(x, training.missed, training.counts, np.zeros(x.shape[1]), precision, beta)[0]
    return lambda rows: {name: expit(beta[0] + rows @ beta[1:]) for name, beta in fitted.items()}


def _running_sums(booster: Any, sizes: Sequence[int], rows: Floats) -> list[Floats]:
    """The sums of the first so many trees: smaller ensembles are read off the largest."""
    grown = booster.current_iteration()
    starts = [0, *sizes[:-1]]
    parts = [
        booster.predict(rows, start, end - start, raw_score=True, num_threads=1)
        if start < grown
        else np.zeros(len(rows))
        for start, end in zip(starts, sizes, strict=True)
    ]
    return list(np.cumsum(parts, axis=0))


def _forests(training: Training) -> Predictor:
    share = max(np.sqrt(training.x.shape[1]), 2) / training.x.shape[1]
    bagging = {"bagging_fraction": 0.632, "bagging_freq": 1, "feature_fraction_bynode": min(share, 1)}
    forests = {
        leaf: training.trees(
            FOREST_SIZES[-1],
            boosting="rf",
            objective="l2",
            min_data_in_leaf=0,
            min_sum_hessian_in_leaf=0.632 * leaf,
            num_leaves=FOREST_MOST_LEAVES,
            **bagging,
        )
        for leaf in FOREST_LEAVES
    }
    return lambda rows: {
        f"trees={size}, leaf={leaf}": np.clip(total / min(size, max(forest.current_iteration(), 1)), 0, 1)
        for leaf, forest in forests.items()
        for size, total in zip(FOREST_SIZES, _running_sums(forest, FOREST_SIZES, rows), strict=True)
    }


def _boosting(training: Training) -> Predictor:
    boosters = {
        depth: training.trees(
            BOOSTING_SIZES[-1],
            objective="binary",
            max_depth=depth,
            num_leaves=2**depth,
            learning_rate=BOOSTING_RATE,
            min_data_in_leaf=0,
            min_sum_hessian_in_leaf=1,
            lambda_l2=1,
        )
        for depth in BOOSTING_DEPTHS
    }
    return lambda rows: {
        f"trees={size}, depth={depth}": expit(total)
        for depth, booster in boosters.items()
        for size, total in zip(BOOSTING_SIZES, _running_sums(booster, BOOSTING_SIZES, rows), strict=True)
    }


@dataclass(frozen=True)
class Learner:
    fit: Callable[[Training], Predictor]
    settings: tuple[str, ...]
    #: The setting whose permutation importance is measured.
    typical: str


_PENALISED = {f"C={penalty:g}": penalty for penalty in PENALTIES}
LEARNERS = {
    # A vanishing penalty keeps collinear predictors and perfect prediction finite.
    "logit": Learner(partial(_logits, {"no penalty": 1e4}), ("no penalty",), "no penalty"),
    "penalised-logit": Learner(partial(_logits, _PENALISED), tuple(_PENALISED), "C=0.1"),
    "random-forest": Learner(
        _forests,
        tuple(f"trees={size}, leaf={leaf}" for leaf in FOREST_LEAVES for size in FOREST_SIZES),
        "trees=100, leaf=100",
    ),
    "gradient-boosting": Learner(
        _boosting,
        tuple(f"trees={size}, depth={depth}" for depth in BOOSTING_DEPTHS for size in BOOSTING_SIZES),
        "trees=100, depth=2",
    ),
}
