"""A backtest's units of work. They hold predictors and outcomes, and never an id, so they may go to a cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.prediction.features import Feature
from pybridge.prediction.importance import importance_rows
from pybridge.prediction.learners import LEARNERS, Encoder, Predictor, Training, distinct_rows
from pybridge.prediction.metrics import Truth


class Test(NamedTuple):
    """The members before a wave. `truth` is of the rows that were `asked`."""

    x: Floats
    asked: Mask
    truth: Truth
    #: Whether the target's own model is tested, of which curves and importance are wanted too.
    own: bool


@dataclass(frozen=True, eq=False)
class Job:
    """One training window, fitted once for every wave of every target that it serves."""

    features: list[Feature]
    x: Floats
    missed: Mask
    tests: list[Test]
    learners: Sequence[str]
    seed: int
    importance: bool


#: Table -> rows. Aggregates only, so that it may be kept as a checkpoint.
Findings = dict[str, list[dict[str, Any]]]


def risks(job: Job) -> Iterator[dict[tuple[str, str], Floats]]:
    """For each test, every member's risk by learner and setting."""
    encode, predictors = _fit(job)
    return (_risks(encode, predictors, test.x) for test in job.tests)


def evaluate(job: Job) -> list[Findings]:
    encode, predictors = _fit(job)
    results = []
    for test in job.tests:
        found: Findings = {"metrics": [], "curves": [], "importance": []}
        x = test.x[test.asked]
        for (name, setting), risk in _risks(encode, predictors, x).items():
            detailed = test.own and setting == LEARNERS[name].typical
            predict = partial(_one_risk, encode, predictors[name], setting) if detailed and job.importance else None
            record(found, name, setting, risk, test.truth, detailed)
            found["importance"] += (
                importance_rows(name, predict, job.features, x, test.truth, job.seed) if predict else []
            )
        results.append(found)
    return results


def record(found: Findings, learner: str, setting: str, risk: Floats, truth: Truth, curves: bool) -> None:
    found["metrics"].append({"learner": learner, "setting": setting, **truth.metrics(risk)})
    if curves:
        found["curves"] += [{"learner": learner, "curve": curve, "x": x, "y": y} for curve, x, y in truth.curves(risk)]


def _fit(job: Job) -> tuple[Encoder, dict[str, Predictor]]:
    merged, places = distinct_rows(np.column_stack([job.x, job.missed]))
    counts = np.bincount(places).astype(float)
    encode = Encoder(merged[:, :-1], counts)
    training = Training(encode(merged[:, :-1]), merged[:, -1].astype(float), counts, job.seed)
    return encode, {
        name: LEARNERS[name].fit(training) if training.x.size else _constant(name, job.missed) for name in job.learners
    }


def _risks(encode: Encoder, predictors: dict[str, Predictor], x: Floats) -> dict[tuple[str, str], Floats]:
    rows, places = distinct_rows(x)
    encoded = encode(rows)
    return {
        (name, setting): risk[places]
        for name, predict in predictors.items()
        for setting, risk in predict(encoded).items()
    }


def _one_risk(encode: Encoder, predict: Predictor, setting: str, x: Floats) -> Floats:
    return _risks(encode, {"": predict}, x)["", setting]


def _constant(learner: str, missed: Mask) -> Predictor:
    """Where all people look alike, as in a panel's first wave with no covariates."""
    return lambda rows: dict.fromkeys(LEARNERS[learner].settings, np.full(len(rows), missed.mean()))
