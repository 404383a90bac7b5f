"""A backtest's units of work. They hold predictors and outcomes, and never an id, so they may go to a cluster."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from pybridge.arrays import Floats, Mask
from pybridge.prediction.features import Feature
from pybridge.prediction.importance import importance_rows
from pybridge.prediction.learners import Learner, Predict
from pybridge.prediction.metrics import WaveOutcome
from pybridge.prediction.training import Training, distinct_rows


class TestWave(NamedTuple):
    #: Member × predictor.
    x: Floats
    asked: Mask
    #: Of the members who were asked.
    outcome: WaveOutcome
    #: Whether the model is the target's own, of which curves and importance are wanted too.
    is_own: bool


@dataclass(frozen=True, eq=False)
class Job:
    """One training window, fitted once for every wave of every target that it serves."""

    features: list[Feature]
    #: Person-wave × predictor, with each row's outcome.
    x: Floats
    missed: Mask
    tests: list[TestWave]
    learners: Mapping[str, Learner]
    seed: int
    importance: bool


#: Table -> rows. Aggregates only, so that it may be kept as a checkpoint.
TableRows = dict[str, list[dict[str, Any]]]


def risks(job: Job) -> Iterator[dict[tuple[str, str], Floats]]:
    """For each test, every member's risk by learner and setting."""
    fitted = _fit(job)
    return (_risks(job, fitted, test.x) for test in job.tests)


def evaluate(job: Job) -> list[TableRows]:
    """For each test, its rows of the tables."""
    fitted = _fit(job)
    results = []
    for test in job.tests:
        tables: TableRows = {"metrics": [], "curves": [], "importance": []}
        x = test.x[test.asked]
        for (name, setting), risk in _risks(job, fitted, x).items():
            in_detail = test.is_own and setting == job.learners[name].typical
            record(tables, name, setting, risk, test.outcome, in_detail)
            if in_detail and job.importance:
                predict = partial(_typical_risk, job.learners[name], fitted[name])
                tables["importance"] += importance_rows(name, predict, job.features, x, test.outcome.missed, job.seed)
        results.append(tables)
    return results


def record(tables: TableRows, learner: str, setting: str, risk: Floats, outcome: WaveOutcome, curves: bool) -> None:
    tables["metrics"].append({"learner": learner, "setting": setting, **outcome.metrics(risk)})
    if curves:
        tables["curves"] += [{"learner": learner, "curve": name, "x": x, "y": y} for name, x, y in outcome.curves(risk)]


def _fit(job: Job) -> dict[str, Predict]:
    training = Training([feature.name for feature in job.features], job.x, job.missed, job.seed)
    return {name: learner.fit(training) for name, learner in job.learners.items()}


def _risks(job: Job, fitted: Mapping[str, Predict], x: Floats) -> dict[tuple[str, str], Floats]:
    rows, places = distinct_rows(x)
    return {
        (name, setting): risk[places]
        for name, predict in fitted.items()
        for setting, risk in zip(job.learners[name].settings, predict(rows), strict=True)
    }


def _typical_risk(learner: Learner, predict: Predict, x: Floats) -> Floats:
    rows, places = distinct_rows(x)
    return predict(rows)[learner.settings.index(learner.typical)][places]
