"""Wave by wave, those who never answer again hand their weight to the like who do.

With h_s the chance of no further answer up to the target wave, given all that is known at an answered wave s,

    weight = design weight × ∏ 1 / (1 − h_s), over the earlier waves that the person answered.

Where nobody returns, this is the usual product of inverse propensities. Where people pause, it needs no model of
returning, whose propensities would be tiny: somebody who comes back has simply not left.
"""

import hashlib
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
#: Of the logit's Newton decrement. The calibration that follows makes up for what is left.
_ROUGH = 1.0
#: A cohort's total is held more firmly than a category's.
_COHORT_RIDGE = 0.1

#: A step's wave and predictors -> a digest of what it was last given, and the weights that it gave.
Memory = dict[tuple[int, tuple[str, ...]], tuple[bytes, Floats]]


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
    occasions: Occasions,
    selection: Selection,
    sample: Sample,
    draws: Floats,
    memory: Memory,
    step_done: Callable[[], None],
) -> HandedOver:
    """`draws` (sample, replicates) multiply the design weights."""
    weights = sample.design_weights.copy()
    replicates = draws * weights[:, None].astype(draws.dtype)

    def step(wave: int, holders: Ints, rows: Ints, stays: Mask, predictors: Selection) -> None:
        if stays.any() and not stays.all():
            inputs = (rows, sample.cohort[holders], stays, weights[holders])
            if draws.size:
                own = replicates[holders]
                weights[holders] = _step(predictors, *inputs, own)
                replicates[holders] = own
            else:
                weights[holders] = _remembered(memory, wave, predictors, inputs)
        weights[holders[~stays]] = 0
        replicates[holders[~stays]] = 0
        step_done()

    everybody = np.arange(len(sample.people))
    step(-1, everybody, occasions.joining[sample.people], sample.last_answer >= 0, selection.known_unasked())
    on_joining = weights.copy()
    replicates_on_joining = replicates.copy()
    for wave, holders, rows in _answered_waves(occasions, sample):
        step(wave, holders, rows, sample.last_answer[holders] > wave, selection)
    return HandedOver(weights, replicates, on_joining, replicates_on_joining)


def _remembered(memory: Memory, wave: int, selection: Selection, inputs: tuple[Ints, Ints, Mask, Floats]) -> Floats:
    """Unless somebody returns or joins, one target wave's steps are those of the wave before, and one more."""
    key = (wave, tuple(predictor.name for predictor in selection.used))
    digest = hashlib.sha256(b"".join(array.tobytes() for array in inputs)).digest()
    if key not in memory or memory[key][0] != digest:
        memory[key] = (digest, _step(selection, *inputs, replicates=np.empty(0)))
    return memory[key][1]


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
    leading = np.column_stack([np.ones(len(rows), dtype=bool), cohorts])
    x = columns_at(selection.used, rows, leading)
    shapes = x[:, leading.shape[1] :]
    variances = np.einsum("ij,ij->j", shapes, shapes) / len(rows) - shapes.mean(axis=0) ** 2
    ridge = np.concatenate([[EXACT], np.full(cohorts.shape[1], _COHORT_RIDGE), selection.ridge(variances)])
    in_logit = np.concatenate([np.ones(leading.shape[1], dtype=bool), selection.chosen_columns])

    unit = weights.mean()
    held = weights / unit
    start = stays * held / _propensity(x, in_logit, stays, held)
    calibration = calibrate(start, x, held.astype(x.dtype) @ x, ridge)
    factors = calibration.weights / held

    if replicates.size:
        lost = ((1 - factors) / unit).astype(x.dtype)
        gaps = (x * lost[:, None]).T @ replicates - calibration.shortfall[:, None]
        replicates *= factors.astype(x.dtype)[:, None]
        calibration.repeat(replicates, x, gaps, steps=2, unit=unit)
    return np.asarray(weights * factors)


def _propensity(x: Floats, in_logit: Mask, stays: Mask, weights: Floats) -> Floats:
    share = np.average(stays, weights=weights)
    if 1 - share < _LOSS_FOR_A_LOGIT:
        return np.full(len(stays), share)
    x = x[:, in_logit].astype(float)
    # A unit normal prior keeps a small category's propensity away from 0.
    precision = np.ones(x.shape[1])
    precision[0] = 0
    start = np.zeros(x.shape[1])
    start[0] = np.log(share / (1 - share))
    fit = fit_logit(x, stays * 1.0, weights, start=start, prior=Prior.ridge(precision), tolerance=_ROUGH)
    return expit(fit.index)
