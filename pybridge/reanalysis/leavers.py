"""Who is missing from the model, and how those who left differed while they were still there."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import show
from pybridge.features.groups import FEWEST_TO_ESTIMATE, groups_of_measure
from pybridge.features.usable import Named
from pybridge.numerics.distributions import two_sided_p
from pybridge.numerics.wald import Wald
from pybridge.panels.grids import Measure, first_known_values
from pybridge.reanalysis.estimation import estimate, standard_errors
from pybridge.reanalysis.model import UserModel
from pybridge.reanalysis.sample import ModelSample

_WHO_LEFT = ["variable", "category", "label", "stayers", "leavers", "standardised_difference", "p_value"]
_FIRST_WAVE = ["term", "everybody", "stayers", "difference", "std_error", "p_value", "leavers", "gap", "gap_std_error"]


@dataclass(frozen=True, eq=False)
class LeaversComparison:
    """A table that sets leavers against stayers; empty if either are too few."""

    table: pd.DataFrame
    joint_p_value: float = np.nan
    stayers: int = 0
    leavers: int = 0


def missing_cases(model: UserModel, sample: ModelSample) -> pd.DataFrame:
    """For each of the model's waves, who is a complete case, who did not answer, and who skipped a variable."""
    waves = [model.last] if model.form == "change" else model.waves
    population = model.population[:, waves] & (sample.weights > 0)[:, None]
    answered = model.panel.answered[:, waves]
    if model.form == "change":
        answered = answered & model.panel.answered[:, [model.waves[0]]]
    observed = model.observed[:, waves] & population
    counts = {
        "wave": [model.panel.waves[wave] for wave in waves],
        "eligible": population.sum(axis=0),
        "complete": observed.sum(axis=0),
        "attrition": (population & ~answered).sum(axis=0),
        "item_nonresponse": (population & answered & ~observed).sum(axis=0),
    }
    return pd.DataFrame(counts)


def who_left(model: UserModel, sample: ModelSample, measures: Iterable[Named]) -> LeaversComparison:
    """Compare the first answers of those who are complete cases at the last wave with those of the others.

    The tests are score tests, with the variance that holds if people leave at random. Unlike Wald's, they keep their
    level for rare categories. Clusters add the covariances of their members' scores.
    """
    people = np.flatnonzero((model.panel.joined < model.last) & _followed(model, sample))
    if not len(people):
        return LeaversComparison(pd.DataFrame(columns=_WHO_LEFT))
    stays = model.observed[people, model.last]
    weights = sample.weights[people]
    rows, columns = [], []
    for name, found, first in _first_answers(model, people, measures):
        for category, values in _numeric_columns(found, first).items():
            known = np.isfinite(values)
            if min((known & stays).sum(), (known & ~stays).sum()) < FEWEST_TO_ESTIMATE or not np.ptp(values[known]):
                continue
            label = f"{found.label}: {category}" if category else found.label
            rows.append((name, category, label, *_standardised_difference(values[known], stays[known], weights[known])))
            columns.append(weights * np.nan_to_num(values - np.average(values[known], weights=weights[known])))
    if not rows:
        return LeaversComparison(pd.DataFrame(columns=_WHO_LEFT))
    centred = np.transpose(columns)
    rate = np.average(stays, weights=weights)
    scores = np.zeros((len(sample.weights), len(rows)))
    scores[people] = centred * (rate - stays)[:, None]
    covariance = rate * (1 - rate) * centred.T @ centred
    freedom = np.inf
    if sample.sampling.cluster is not None:
        covariance += sample.sampling.covariance(scores) - scores.T @ scores
        freedom = sample.degrees_of_freedom
    errors = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.nan))
    table = pd.DataFrame(rows, columns=_WHO_LEFT[:-1]).assign(p_value=two_sided_p(scores.sum(axis=0) / errors, freedom))
    joint = Wald.of(scores.sum(axis=0), covariance).p_value(freedom)
    return LeaversComparison(table, joint, int(stays.sum()), int((~stays).sum()))


def first_wave_model(model: UserModel, sample: ModelSample) -> LeaversComparison:
    """Fit the model on each person's first row: for everybody, for those who will stay, and for those who will leave.

    The first two share people, so the error of their difference comes from the difference of their influences
    (Becketti, Gould, Lillard and Welch 1988).
    """
    rows = model.first_rows()[0]
    rows = rows.take(_followed(model, sample)[rows.people])
    stays = model.observed[rows.people, model.last]
    if min(stays.sum(), (~stays).sum()) < FEWEST_TO_ESTIMATE:
        return LeaversComparison(pd.DataFrame(columns=_FIRST_WAVE))
    parts = (rows, rows.take(stays), rows.take(~stays))
    everybody, stayers, leavers = (estimate(part, sample.weights[part.people], model.is_logit) for part in parts)
    of_stayers = stayers.influence(len(sample.weights))
    difference = stayers.coefficients - everybody.coefficients
    influence = of_stayers - everybody.influence(len(sample.weights))
    errors = standard_errors(sample.sampling, influence, np.isfinite(difference))
    gap = leavers.coefficients - stayers.coefficients
    gap_errors = standard_errors(sample.sampling, leavers.influence(len(sample.weights)) - of_stayers, np.isfinite(gap))
    freedom = stayers.degrees_of_freedom(sample.sampling, sample.degrees_of_freedom)
    p_values = two_sided_p(difference / np.where(errors > 0, errors, np.nan), freedom)
    columns = (everybody.coefficients, stayers.coefficients, difference, errors, p_values, leavers.coefficients)
    table = pd.DataFrame(dict(zip(_FIRST_WAVE, (model.names, *columns, gap, gap_errors), strict=True)))
    joint = Wald.of(difference, sample.sampling.covariance(influence)).p_value(sample.degrees_of_freedom)
    return LeaversComparison(table, joint, int(stays.sum()), int((~stays).sum()))


def _first_answers(model: UserModel, people: Ints, measures: Iterable[Named]) -> Iterator[tuple[str, Measure, Floats]]:
    """Yield each measure with its first known values before the last wave, unless it repeats an earlier one."""
    columns = model.panel.columns
    seen = set()
    for name, found in measures:
        if name.casefold() not in seen and found.label not in seen:
            yield name, found, first_known_values(found.grid[people, : model.last]).astype(float)
        seen |= {name.casefold(), found.label, columns[name].demographic if name in columns else name}


def _numeric_columns(found: Measure, values: Floats) -> dict[str, Floats]:
    """Give a number under the key "", or a dummy for each category, or for the second of two. NaN stays NaN."""
    if not found.categories:
        return {"": values}
    groups = groups_of_measure(found, values)
    places = range(1 if len(groups.labels) == 2 else 0, len(groups.labels))
    return {
        show(groups.labels[place]): np.where(np.isnan(values), np.nan, groups.positions == place) for place in places
    }


def _followed(model: UserModel, sample: ModelSample) -> Mask:
    """Say who should be in the model at its last wave. The dead, and those let go by design, are no leavers."""
    return np.asarray(model.population[:, model.last] & (sample.weights > 0))


def _standardised_difference(values: Floats, stays: Mask, weights: Floats) -> tuple[float, float, float]:
    """The stayers' mean, the leavers' mean, and leavers less stayers over the root of their mean variance."""
    means = [np.average(values[group], weights=weights[group]) for group in (stays, ~stays)]
    squares = (values - np.where(stays, *means)) ** 2
    variance = np.mean([np.average(squares[group], weights=weights[group]) for group in (stays, ~stays)])
    return means[0], means[1], (means[1] - means[0]) / np.sqrt(variance) if variance else np.nan
