"""Weights made without a variable, which show how well the weights serve those that they have not seen."""

from collections.abc import Iterator, Mapping

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import on_joining
from pybridge.numerics.groups import cross_table
from pybridge.panels.grids import Measure
from pybridge.weighting.estimator import WaveWeights, WeightEstimator
from pybridge.weighting.predictors import share_between_groups

#: Where one variable explains this share of another's variance, one is a recoding of the other.
_COPY = 0.9
#: A number is cut into at most this many groups, to see whether it determines a predictor's bands.
_MOST_GROUPS = 100


class CrossValidation:
    """Weights that are made again without a fold of the variables, and without their recodings."""

    def __init__(self, estimator: WeightEstimator, measures: Mapping[str, Measure], folds: int) -> None:
        names = list(measures)
        self._folds = [names[fold::folds] for fold in range(min(folds, len(names)))]
        self._estimators = [
            estimator.without_variables(
                {copy.casefold() for name in fold for copy in (name, *_recodings(estimator, measures[name]))}
            )
            for fold in self._folds
        ]

    def weights(self, wave: WaveWeights) -> dict[str, Floats]:
        """Give for each variable the wave's weights before raking, made again without it under the same trimming."""
        blind = [each.adjust(wave.sample.wave, like=wave).final.full for each in self._estimators]
        return {name: weights for fold, weights in zip(self._folds, blind, strict=True) for name in fold}


def _recodings(estimator: WeightEstimator, measure: Measure) -> Iterator[str]:
    """Find the predictors that restate a variable, more finely or more coarsely."""
    joining = estimator.occasions.joining
    first_answers = on_joining(estimator.panel, measure.grid)
    known = np.isfinite(first_answers) & (joining >= 0)
    if known.sum() < FEWEST_TO_ESTIMATE:
        return
    first_answers = first_answers[known]
    values = np.column_stack(list(as_numbers(measure, first_answers).values()))
    # So few groups that they explain little by chance.
    shares = np.linspace(0, 1, 1 + min(_MOST_GROUPS, known.sum() // FEWEST_TO_ESTIMATE))
    groups = np.searchsorted(np.quantile(first_answers, shares[1:], method="lower"), first_answers)
    for predictor in {each.name: each for group in estimator.groups for each in group.selection.answers}.values():
        bands = predictor.band_at(joining[known])
        if not predictor.parts and max(share_between_groups(values, bands), _tau(bands, groups)) > _COPY:
            yield predictor.name


def as_numbers(measure: Measure, values: Floats) -> dict[str, Floats]:
    """Give a number as it is, under ""; else a dummy for each category, or for the second of two. NaN stays NaN."""
    if not measure.categories:
        return {"": values}
    first = 1 if len(measure.categories) == 2 else 0
    return {
        name: np.where(np.isnan(values), np.nan, values == place)
        for place, name in enumerate(measure.categories[first:], start=first)
    }


def _tau(bands: Ints, groups: Ints) -> float:
    """Give Goodman and Kruskal's τ: the share of the variance of the bands' dummies that lies between the groups."""
    table = cross_table(groups, bands, bands.max() + 1)
    alike_overall = np.sum(table.sum(axis=0) ** 2) / len(bands)
    alike_within = np.sum(table**2 / np.maximum(table.sum(axis=1, keepdims=True), 1))
    return float((alike_within - alike_overall) / (len(bands) - alike_overall)) if np.ptp(bands) else 0.0
