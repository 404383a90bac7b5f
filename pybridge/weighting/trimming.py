"""Trimming: how far the attrition adjustments are capped and shrunk, to buy precision with a little bias."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.weighting.predictors import Occasions, columns_at
from pybridge.weighting.sample import EligibleSample
from pybridge.weighting.selection import AuxiliarySelection

#: The caps that are tried, as multiples of a cohort's median adjustment, and then the shrinkages.
CAPS = (20, 10, 5, 3)
_SHRINKAGES = (0.25, 0.5)
#: A cap from this multiple on touches only a few huge weights.
HIGH_CAP = 10
#: Calibration moves the median a little, so a capped weight may end this much under its cap.
_NEARLY = 0.01
#: The error is estimated for an outcome that shares this much of its variance with the answer that suffers most.
_SHARED_VARIANCE = 0.75
#: That outcome also has this correlation with the adjustment itself, in ways that no answer shows.
_UNSEEN_CORRELATION = 0.05


@dataclass(frozen=True)
class Trimming:
    """How much the attrition adjustments are capped and shrunk."""

    #: No adjustment exceeds this multiple of its cohort's median.
    cap: float = np.inf
    #: The share of its distance from its cohort's mean that each adjustment gives up, before calibration.
    shrinkage: float = 0


@dataclass(frozen=True, eq=False)
class Cap:
    """A limit on the respondents' adjustments, which are their weights divided by their design weights."""

    #: The multiple of the cohort's median, for all or for each respondent.
    multiple: float | Floats
    design_weights: Floats
    cohort: Ints

    def ceilings(self, weights: Floats) -> Floats:
        """Give the largest weight that each respondent may have."""
        adjustments = weights / self.design_weights
        medians = np.empty(len(weights))
        for members in self._cohorts:
            medians[members] = np.median(adjustments[members])
        return np.asarray(self.multiple * medians * self.design_weights)

    def applied(self, weights: Floats) -> Floats:
        return np.minimum(weights, self.ceilings(weights)) if self.is_finite else weights

    def binds(self, weights: Floats) -> Mask:
        """Say who is at the cap. At a multiple of 1, half of all would be."""
        return np.asarray((weights > self.ceilings(weights) * (1 - _NEARLY)) & (np.asarray(self.multiple) > 1))

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.multiple).any())

    @cached_property
    def _cohorts(self) -> list[Ints]:
        return [np.flatnonzero(self.cohort == cohort) for cohort in np.unique(self.cohort)]


def least_error(
    weights_under: Callable[[Trimming], Floats],
    occasions: Occasions,
    selection: AuxiliarySelection,
    sample: EligibleSample,
) -> Trimming:
    """Choose the trimming of least estimated mean squared error.

    After Potter (1990), the untrimmed weights count as unbiased. With shares v that differ from theirs by δ,

        error = ¾ max_j [(δ'z_j)² − Σ δ²z_j²]₊ + (0.05·δ'a)² + ¼ Σ v²,

    where the z_j are the standardised answers, and a is the standardised logarithm of the adjustment.
    """
    if sample.responded.all():
        return Trimming()
    design_weights = sample.design_weights[sample.responded]
    untrimmed = weights_under(Trimming())
    reference = untrimmed / untrimmed.sum()
    answers = _standardised(_answers_at_stake(occasions, selection, sample), reference)
    adjustment = _standardised(np.log(untrimmed / design_weights)[:, None], reference)
    squares = answers**2

    @cache
    def error(trimming: Trimming) -> float:
        weights = weights_under(trimming)
        shares = weights / weights.sum()
        change = (shares - reference).astype(answers.dtype)
        # A few huge weights move some answer far by chance alone, so against a high cap the evidence must be strong.
        chance = 2 * np.log(2 * answers.shape[1] + 2) if trimming.cap >= HIGH_CAP and not trimming.shrinkage else 1
        squared_bias = np.max((change @ answers) ** 2 - chance * (change**2 @ squares), initial=0)
        unseen_bias = _UNSEEN_CORRELATION * np.sum(change @ adjustment)
        variance = shares @ shares
        return float(_SHARED_VARIANCE * squared_bias + unseen_bias**2 + (1 - _SHARED_VARIANCE) * variance)

    largest = np.max(untrimmed / Cap(1, design_weights, sample.cohort[sample.responded]).ceilings(untrimmed))
    best = min([Trimming(), *(Trimming(cap) for cap in CAPS if cap < largest)], key=error)
    for shrinkage in _SHRINKAGES:
        shrunk = Trimming(best.cap, shrinkage)
        if error(shrunk) > error(best) * (1 - 1e-3):
            break
        best = shrunk
    return best


def _answers_at_stake(occasions: Occasions, selection: AuxiliarySelection, sample: EligibleSample) -> Floats:
    """Give the respondents' categories, bands and curves on joining, and their last two answers where those change."""
    people = sample.people[sample.responded]
    joining = occasions.joining[people]
    rows = occasions.row[people, : sample.wave + 1]
    before = rows[:, :-1].max(axis=1, initial=-1)
    parts = [
        columns_at([each.as_bands(joining) for each in selection.answers], joining),
        # The final calibration restores the bands, but not what a curve shows within them.
        columns_at([each for each in selection.answers if each.line is not None], joining),
        columns_at(selection.changing, np.where(before < 0, rows[:, -1], before)),
        columns_at(selection.changing, rows[:, -1]),
    ]
    return np.vstack([part.T for part in parts]).T


def _standardised(columns: Floats, shares: Floats) -> Floats:
    """Give the columns a weighted mean of 0 and variance of 1, and drop those that do not vary."""
    shares = shares.astype(columns.dtype)
    centred = columns - shares @ columns
    spread = np.sqrt(shares @ centred**2)
    varies = spread > 1e-4
    centred /= np.where(varies, spread, 1)
    return np.asarray(centred if varies.all() else centred[:, varies])
