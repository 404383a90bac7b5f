"""What each person's answers so far say of their part in the model's coefficients."""

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.numerics.algebra import solve, weighted_gram
from pybridge.panels.grids import carried_forward
from pybridge.reanalysis.estimation import Estimate
from pybridge.reanalysis.model import Model, Rows
from pybridge.reanalysis.sample import Sample

#: The scores of at most so many terms are calibrated on. Each one more adds to the weights' variance.
MOST_SCORES = 12


def key_scores(model: Model, sample: Sample, as_it_is: Estimate) -> dict[str, Floats]:
    """By name, grids of person × wave that are NaN where unknown."""
    earlier = np.arange(len(model.panel.waves)) < model.last
    rows = _latest_rows(model, model.panel.answered & earlier & (sample.weights > 0)[:, None])
    if not len(rows):
        return {}
    weights = sample.weights[rows.people]
    focus = [place for place in model.focus if np.isfinite(as_it_is.coefficients[place])][:MOST_SCORES]
    instruments = _partialled(rows.columns, weights)[:, focus] if model.terms else np.empty((len(rows), 0))
    names = [model.names[place] for place in focus if model.terms]
    keys = dict(zip(names, instruments.T, strict=True))
    known = np.isfinite(rows.outcome)
    if known.any():
        residuals = np.full(len(rows), np.nan)
        residuals[known] = _residuals(rows.take(known), weights[known], model.is_logit)
        keys["residual"] = residuals
        keys["outcome"] = rows.outcome
        keys |= {f"score of {name}": residuals * column for name, column in zip(names, instruments.T, strict=True)}
    grids = {}
    for name, values in keys.items():
        grids[name] = np.full(model.population.shape, np.nan)
        grids[name][rows.people, rows.waves] = values * model.population[rows.people, rows.waves]
    return grids


def _latest_rows(model: Model, cases: Mask) -> Rows:
    people, waves = np.nonzero(cases)
    setting = {factor: carried_forward(grid)[people, waves] for factor, grid in model.values.items()}
    columns = np.column_stack([term.column(setting) for term in model.terms] or [np.ones(len(people))])
    known = np.isfinite(columns)
    columns = np.where(known, columns, np.nansum(columns, axis=0) / np.maximum(known.sum(axis=0), 1))
    return Rows(people, waves, carried_forward(model.outcome.grid)[people, waves], columns, bool(model.terms))


def _partialled(columns: Floats, weights: Floats) -> Floats:
    centred = columns - np.average(columns, axis=0, weights=weights)
    gram = weighted_gram(centred, weights / weights.sum())
    return np.asarray(centred @ solve(gram, np.eye(len(gram))))


def _residuals(rows: Rows, weights: Floats, is_logit: bool) -> Floats:
    from pybridge.reanalysis.estimation import estimate

    return estimate(rows, weights, is_logit).residuals
