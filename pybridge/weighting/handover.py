"""Wave by wave, those who never answer again hand their weight to the like who do.

With h_s the chance of no further answer up to the target wave, given all that is known at an answered wave s,

    weight = design weight × ∏ 1 / (1 − h_s), over the earlier waves that the person answered.

Where nobody returns, this is the usual product of inverse propensities. Where people pause, it needs no model of
returning, whose propensities would be tiny: somebody who comes back has simply not left.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.calibration import EXACT, calibrate
from pybridge.numerics.regression import Prior, expit, fit_logit
from pybridge.weighting.predictors import Occasions, columns_at
from pybridge.weighting.sample import Sample
from pybridge.weighting.selection import Selection

#: Where a smaller share leaves, calibration alone gives much the same weights as it would after a logit.
_LOSS_FOR_A_LOGIT = 0.05
#: A cohort's total is held more firmly than a category's.
_COHORT_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class HandedOver:
    #: (sample,) 0 for nonrespondents.
    weights: Floats
    #: (sample, replicates)
    replicates: Floats
    #: The same two once those who never answered at all have handed over.
    on_joining: Floats
    replicates_on_joining: Floats


def hand_over(
    occasions: Occasions, selection: Selection, sample: Sample, draws: Floats, step_done: Callable[[], None]
) -> HandedOver:
    """`draws` (sample, replicates) multiply the design weights."""
    weights = sample.design_weights.copy()
    replicates = draws * weights[:, None].astype(draws.dtype)

    def step(holders: Ints, rows: Ints, stays: Mask, predictors: Selection) -> None:
        if stays.any() and not stays.all():
            own = replicates[holders]
            weights[holders] = _step(predictors, rows, sample.cohort[holders], stays, weights[holders], own)
            replicates[holders] = own
        weights[holders[~stays]] = 0
        replicates[holders[~stays]] = 0
        step_done()

    everybody = np.arange(len(sample.people))
    step(everybody, occasions.joining[sample.people], sample.last_answer >= 0, selection.known_unasked())
    on_joining = weights.copy()
    replicates_on_joining = replicates.copy()
    for wave, holders, rows in _answered_waves(occasions, sample):
        step(holders, rows, sample.last_answer[holders] > wave, selection)
    return HandedOver(weights, replicates, on_joining, replicates_on_joining)


def _answered_waves(occasions: Occasions, sample: Sample) -> Iterator[tuple[int, Ints, Ints]]:
    """Each earlier wave, with those whose answer to it counts and their occasions."""
    for wave in range(sample.wave):
        rows = occasions.row[sample.people, wave]
        holders = np.flatnonzero((rows >= 0) & occasions.answered[rows] & (sample.last_answer >= wave))
        yield wave, holders, rows[holders]


def _step(selection: Selection, rows: Ints, cohort: Ints, stays: Mask, weights: Floats, replicates: Floats) -> Floats:
    """The holders' new weights: inverse propensities of staying, calibrated to the totals of all holders.

    Either a right logit or an outcome that is linear in the columns makes them unbiased. `replicates` change in place.
    """
    cohorts = cohort[:, None] == np.flatnonzero(np.bincount(cohort))
    shapes = columns_at(selection.used, rows)
    x = np.column_stack([np.ones(len(rows)), cohorts, shapes])
    ridge = np.concatenate([[EXACT], np.full(cohorts.shape[1], _COHORT_RIDGE), selection.ridge(shapes.var(axis=0))])
    in_logit = np.concatenate([np.ones(1 + cohorts.shape[1], dtype=bool), selection.chosen_columns])
    # No weighting of the stayers moves the total of a column that is the same for them all.
    movable = np.ptp(x[stays], axis=0) > 0
    movable[0] = True
    x = x[:, movable]

    unit = weights.mean()
    held = weights / unit
    propensity = _propensity(x[:, in_logit[movable]], stays, held)
    calibration = calibrate((held / propensity)[stays], x[stays], held @ x, ridge[movable])
    factors = np.zeros(len(rows))
    factors[stays] = calibration.weights / held[stays]

    if replicates.size:
        kind = replicates.dtype
        gaps = (x * ((1 - factors) / unit)[:, None]).astype(kind).T @ replicates - calibration.shortfall[:, None]
        replicates *= (factors / unit).astype(kind)[:, None]
        calibration.repeat(replicates, x, gaps, steps=2)
        replicates *= kind.type(unit)
    return np.asarray(weights * factors)


def _propensity(x: Floats, stays: Mask, weights: Floats) -> Floats:
    share = np.average(stays, weights=weights)
    if 1 - share < _LOSS_FOR_A_LOGIT:
        return np.full(len(stays), share)
    # A unit normal prior keeps a small category's propensity away from 0.
    precision = np.ones(x.shape[1])
    precision[0] = 0
    start = np.zeros(x.shape[1])
    start[0] = np.log(share / (1 - share))
    return expit(fit_logit(x, stays * 1.0, weights, start=start, prior=Prior.ridge(precision), tolerance=0.01).index)
