"""What each person's answers so far say of their part in the model's coefficients.

A term's score is the residual times that part of the term which the other terms do not explain. The weighted estimate
is unbiased if the stayers' weighted scores add up to everybody's. The leavers' scores at the model's wave are unseen,
so the weights are calibrated on what predicts them.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.known import last_known
from pybridge.features.usable import Named
from pybridge.numerics.algebra import solve, weighted_gram
from pybridge.numerics.regression import fit_linear
from pybridge.panels.grids import Measure
from pybridge.reanalysis.earlier_answers import answers_from, predict
from pybridge.reanalysis.estimation import Estimate, estimate
from pybridge.reanalysis.model import ModelRows, UserModel
from pybridge.reanalysis.sample import ModelSample

#: The scores of at most this many terms are calibrated on. Each one more adds to the weights' variance.
MOST_SCORES = 12
EXPECTED_RESIDUAL = "expected residual"


def predicting_residuals(
    model: UserModel, unweighted: Estimate, usable: Callable[[], Iterable[Named]]
) -> dict[str, Measure]:
    """Find the variables whose last earlier answers predict the model's residuals.

    Each call of `usable` lists them all.
    """
    if not model.last:
        return {}
    is_last = unweighted.rows.waves == model.last
    people = unweighted.rows.people[is_last]
    answers = answers_from(map(_named_without_drift, usable()), lambda grid: last_known(grid, people, model.last - 1))
    chosen = predict(answers, unweighted.residuals[is_last]).answers
    measures: dict[str, Measure] = {}
    for name, found in usable():
        if name in chosen:
            measures.setdefault(name, found)
    return measures


def key_scores(
    model: UserModel, sample: ModelSample, unweighted: Estimate, predictive: Mapping[str, Measure]
) -> dict[str, Floats]:
    """Give the grids of person × wave to calibrate on, by name. They are NaN where unknown."""
    earlier = np.arange(len(model.panel.waves)) < model.last
    rows = _latest_rows(model, model.panel.answered & earlier & (sample.weights > 0)[:, None])
    if not len(rows):
        return {}
    weights = sample.weights[rows.people]
    history = _RowHistory(rows, model.waves[0])
    following = _following_rows(model, rows, unweighted.rows)
    keys: dict[str, Floats] = {}
    past_residuals = []
    if (known := np.isfinite(rows.outcome)).any():
        residuals = np.full(len(rows), np.nan)
        residuals[known] = estimate(rows.take(known), weights[known], model.is_logit).residuals
        keys |= {"outcome": rows.outcome, "residual": residuals}
        past_residuals += history.summaries(np.nan_to_num(residuals))
    levelled = map(_named_without_drift, predictive.items())
    answers = answers_from(levelled, lambda grid: last_known(grid, rows.people, rows.waves))
    predicted = predict(answers, np.where(following >= 0, unweighted.residuals[following], np.nan)).values
    if predicted is not None:
        past_residuals.append(predicted - np.average(predicted, weights=weights))
    if past_residuals:
        keys[EXPECTED_RESIDUAL] = _expected(past_residuals, unweighted.residuals, following)

    instruments = _partialled(rows.columns, weights)
    for place in [place for place in model.focus if model.terms and unweighted.is_known[place]][:MOST_SCORES]:
        name, instrument = model.names[place], instruments[:, place]
        keys[f"term {name}"] = instrument
        if "residual" in keys:
            keys[f"last score of {name}"] = keys["residual"] * instrument
        if products := [term * residual for term in history.summaries(instrument) for residual in past_residuals]:
            keys[f"expected score of {name}"] = _expected(products, unweighted.scores[:, place], following)

    grids = {name: np.full(model.population.shape, np.nan) for name in keys}
    for name, values in keys.items():
        grids[name][rows.people, rows.waves] = values * model.population[rows.people, rows.waves]
    return grids


@dataclass(frozen=True, eq=False)
class _RowHistory:
    rows: ModelRows
    #: The position of the model's first wave.
    start: int

    def summaries(self, values: Floats) -> list[Floats]:
        """For each row: its own value, the mean of the person's values so far, and the one at the model's start."""
        first = np.flatnonzero(self.rows.is_first)[np.cumsum(self.rows.is_first) - 1]
        places = np.arange(len(values))
        sums = np.cumsum(values)
        means = (sums - sums[first] + values[first]) / (places - first + 1)
        at_start = np.maximum.accumulate(np.where(self.rows.is_first | (self.rows.waves <= self.start), places, 0))
        return [values, means, values[at_start]]


def _latest_rows(model: UserModel, cases: Mask) -> ModelRows:
    """The last known outcome and terms at each of these cells. A term that was never known is at its mean."""
    people, waves = np.nonzero(cases)
    setting = {factor: last_known(grid, people, waves) for factor, grid in model.values.items()}
    columns = np.column_stack([term.column(setting) for term in model.terms] or [np.ones(len(people))])
    known = np.isfinite(columns)
    columns = np.where(known, columns, np.nansum(columns, axis=0) / np.maximum(known.sum(axis=0), 1))
    outcome = model.outcome.grid if model.outcome.is_binary else _without_drift(model.outcome.grid)
    return ModelRows(people, waves, last_known(outcome, people, waves), columns, bool(model.terms))


def _named_without_drift(named: Named) -> Named:
    name, found = named
    return name, found if found.categories else replace(found, grid=_without_drift(found.grid))


def _without_drift(grid: Floats) -> Floats:
    """Take out of each wave the mean change since the start, which is measured on those who gave both answers.

    Test scores and incomes rise from wave to wave, so that an older answer would otherwise look like a low one.
    """
    levelled = np.array(grid, dtype=float)
    last = levelled[:, 0].copy()
    for answers in levelled.T[1:]:
        changes = answers - last
        if np.isfinite(changes).any():
            answers -= np.nanmean(changes)
        last = np.where(np.isnan(answers), last, answers)
    return levelled


def _following_rows(model: UserModel, earlier: ModelRows, fitted: ModelRows) -> Ints:
    """For each earlier row, the position of the person's next row in the fitted model, or -1."""
    count = len(model.panel.waves)
    places = np.searchsorted(fitted.people * count + fitted.waves, earlier.people * count + earlier.waves, "right")
    places = np.minimum(places, len(fitted) - 1)
    return np.where((fitted.people[places] == earlier.people) & (fitted.waves[places] > earlier.waves), places, -1)


def _expected(predictors: list[Floats], target: Floats, following: Ints) -> Floats:
    """For every earlier row, the fit of a regression of the target in the row that follows, among those with one."""
    columns = np.column_stack([np.ones(len(following)), *predictors])
    return np.asarray(fit_linear(columns, target[following], (following >= 0) * 1.0).index)


def _partialled(columns: Floats, weights: Floats) -> Floats:
    """Each column's residual from a regression on the others, up to a factor."""
    centred = columns - np.average(columns, axis=0, weights=weights)
    gram = weighted_gram(centred, weights / weights.sum())
    return np.asarray(centred @ solve(gram, np.eye(len(gram))))
