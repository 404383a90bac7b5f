"""The response model: at each wave, those who answer again are weighted up to stand for those who never do.

With h_s the chance of no further answer up to the target wave, given all that is known at an answered wave s,

    weight = design weight × ∏ 1 / (1 − h_s), over joining and the earlier waves that the person answered.

Where nobody returns, this is the usual product of inverse propensities. Where people pause, it needs no model of
returning, whose propensities would be tiny: somebody who comes back has simply not left.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.calibration import EXACT, calibrate, propensities, recalibrate
from pybridge.numerics.newton import WarmStart
from pybridge.weighting.predictors import Occasions, columns_at, variances
from pybridge.weighting.replicates import WeightSet
from pybridge.weighting.sample import EligibleSample
from pybridge.weighting.selection import AuxiliarySelection

#: Where a smaller share leaves, calibration alone gives much the same weights as it would after a logit.
_LOSS_FOR_A_LOGIT = 0.05
#: A cohort's total is held more firmly than a category's.
_COHORT_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class StepFit:
    """One fitted step of the response model."""

    selection: AuxiliarySelection
    #: What the step multiplies each weight by; 0 for those who leave.
    factors: Floats
    #: Where the two searches ended. There is no logit if hardly anybody leaves.
    logit: WarmStart | None
    calibration: WarmStart


@dataclass(frozen=True, eq=False)
class AdjustedWeights:
    """The weights that the response model gives, with an entry for each member of the sample."""

    design: WeightSet
    #: Those who ever answered stand for the whole sample, and the others have 0.
    on_joining: WeightSet
    #: The respondents of the target wave stand for the whole sample, and the others have 0.
    at_wave: WeightSet
    #: By the wave of each step at which some left and some stayed.
    fits: dict[int, StepFit]


@dataclass(frozen=True, eq=False)
class StepRiskSet:
    """The people who could leave for good at one step."""

    #: The wave that they have just answered, or -1 for joining.
    wave: int
    #: Their positions in the sample, and the occasions that describe them.
    members: Ints
    rows: Ints
    cohort: Ints
    #: Whether each answers again by the target wave.
    stays: Mask


class ResponseModel:
    """The chain of inverse-probability steps that leads from the design weights to a wave's respondents."""

    def __init__(self, occasions: Occasions, selection: AuxiliarySelection, tolerance: float) -> None:
        self.occasions = occasions
        self.selection = selection
        self.tolerance = tolerance
        # Unless somebody returns or joins, a target wave's steps are those of the wave before, and one more.
        self._last_fits: dict[tuple[int, bool], tuple[list[Floats | Ints | Mask], StepFit]] = {}

    def adjust(
        self, sample: EligibleSample, design: WeightSet, near: Mapping[int, StepFit], step_done: Callable[[], None]
    ) -> AdjustedWeights:
        """Take the steps in turn, from joining to the wave before the sample's.

        The searches start from any `near` fits, which are those of the same sample with more variables.
        """
        fits = {}
        weights = design.copy()
        on_joining = design
        for at_risk in _risk_sets(self.occasions, sample):
            if at_risk.stays.any() and not at_risk.stays.all():
                # Those who never answered can be compared only on what is known of them unasked.
                selection = self.selection if at_risk.wave >= 0 else self.selection.known_unasked()
                step = AttritionStep(selection, at_risk, weights[at_risk.members])
                fits[at_risk.wave] = self._fit(step, sample.is_longitudinal, near.get(at_risk.wave))
                weights[at_risk.members] = step.apply(fits[at_risk.wave])
            weights.full[at_risk.members[~at_risk.stays]] = 0
            weights.replicates[at_risk.members[~at_risk.stays]] = 0
            if at_risk.wave < 0:
                on_joining = weights.copy()
            step_done()
        return AdjustedWeights(design, on_joining, weights, fits)

    def _fit(self, step: "AttritionStep", is_longitudinal: bool, near: StepFit | None) -> StepFit:
        """Fit the step, unless it was last fitted to the very same people and weights."""
        key = (step.at_risk.wave, is_longitudinal)
        inputs = [step.at_risk.rows, step.at_risk.cohort, step.at_risk.stays, step.weights.full]
        last_inputs, fit = self._last_fits.get(key, ([], None))
        if fit is None or not all(map(np.array_equal, inputs, last_inputs)):
            fit = step.fit(self.tolerance, near)
            self._last_fits[key] = (inputs, fit)
        return fit


def _risk_sets(occasions: Occasions, sample: EligibleSample) -> Iterator[StepRiskSet]:
    """Yield those at risk at each step: everybody on joining, and then each earlier wave's respondents."""
    everybody = np.arange(len(sample.people))
    yield StepRiskSet(-1, everybody, occasions.joining[sample.people], sample.cohort, sample.last_answer >= 0)
    for wave in range(sample.wave):
        rows = occasions.row[sample.people, wave]
        members = np.flatnonzero((rows >= 0) & occasions.answered[rows] & (sample.last_answer >= wave))
        yield StepRiskSet(wave, members, rows[members], sample.cohort[members], sample.last_answer[members] > wave)


@dataclass(frozen=True, eq=False)
class AttritionStep:
    """One inverse-probability step.

    The stayers' weights are divided by their propensities, and calibrated to the totals of all at risk. They are
    unbiased if either the logit is right or the outcome is linear in the columns.
    """

    selection: AuxiliarySelection
    at_risk: StepRiskSet
    #: The weights of those at risk, before this step.
    weights: WeightSet

    def fit(self, tolerance: float, near: StepFit | None) -> StepFit:
        stays = self.at_risk.stays
        before = self.weights.full / self.weights.full.mean()
        logit, calibration = self._warm_starts(near) if near else (None, None)
        chances = np.full(len(before), np.average(stays, weights=before))
        if 1 - chances[0] >= _LOSS_FOR_A_LOGIT:
            x = self._x[:, self._with_leading(self.selection.chosen_columns)]
            # A unit normal prior keeps a small category's propensity away from 0.
            precision = np.append(EXACT, np.ones(x.shape[1] - 1))
            chances, logit = propensities(x, stays, before, precision, logit)
        totals = before.astype(self._x.dtype) @ self._x
        after, calibration = calibrate(
            before * stays / chances, self._x, totals, self._ridge, None, calibration, tolerance
        )
        return StepFit(self.selection, after / before, logit, calibration)

    def apply(self, fit: StepFit) -> WeightSet:
        """Weight the stayers.

        Each replicate takes the full sample's factors, and is then calibrated to its own totals.
        """
        after = self.weights.times(fit.factors)
        if after.replicates.size:
            unit = self.weights.full.mean()
            gaps = self._x.T @ (self.weights.replicates - after.replicates) / unit
            # The ridge leaves the full sample short of its totals by ridge·β, and each replicate may be as short.
            gaps -= (self._ridge * fit.calibration.coefficients)[:, None]
            recalibrate(after.replicates, self._x, gaps, self._ridge, fit.calibration.inverse, unit)
        return after

    def _warm_starts(self, near: StepFit) -> tuple[WarmStart | None, WarmStart]:
        kept = near.selection.columns_shared_with(self.selection)
        logit = near.logit and near.logit.keeping(self._with_leading(kept[near.selection.chosen_columns]))
        return logit, near.calibration.keeping(self._with_leading(kept))

    def _with_leading(self, columns: Mask) -> Mask:
        return np.append(np.ones(self._leading.shape[1], dtype=bool), columns)

    @cached_property
    def _leading(self) -> Mask:
        """The first columns, which are an intercept and a dummy for each cohort."""
        cohorts = self.at_risk.cohort[:, None] == np.flatnonzero(np.bincount(self.at_risk.cohort))
        return np.column_stack([np.ones(len(cohorts), dtype=bool), cohorts])

    @cached_property
    def _x(self) -> Floats:
        return columns_at(self.selection.used, self.at_risk.rows, self._leading)

    @cached_property
    def _ridge(self) -> Floats:
        leading = self._leading.shape[1]
        own = self.selection.ridge(self.selection.used, variances(self._x[:, leading:]))
        return np.concatenate([[EXACT], np.full(leading - 1, _COHORT_RIDGE), own])
