"""The weights of one wave, step by step: response model, trimming, calibration, combining cohorts, and raking."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import show
from pybridge.errors import InputError, spell
from pybridge.numerics.calibration import FINE, ROUGH
from pybridge.numerics.newton import ConvergenceError
from pybridge.panels import Panel
from pybridge.weighting.calibration import Calibration
from pybridge.weighting.design import SampleDesign, cohort_factors
from pybridge.weighting.margins import Margin
from pybridge.weighting.predictors import Occasions
from pybridge.weighting.raking import Raking, rake
from pybridge.weighting.replicates import WeightSet
from pybridge.weighting.response import ResponseModel, StepFit
from pybridge.weighting.sample import EligibleSample
from pybridge.weighting.selection import AuxiliarySelection
from pybridge.weighting.trimming import Cap, Trimming, least_error


@dataclass(frozen=True, eq=False)
class WeightingGroup:
    """People whose respondents stand for them alone. Without groups, there is one of everybody."""

    name: str
    #: (people,)
    members: Mask
    model: ResponseModel

    @property
    def selection(self) -> AuxiliarySelection:
        return self.model.selection


@dataclass(frozen=True, eq=False)
class GroupFit:
    """How one group's weights were made at one wave."""

    steps: Mapping[int, StepFit]
    trimming: Trimming


@dataclass(frozen=True, eq=False)
class WaveWeights:
    """A wave's weights after each step. All but `base_weights` are over the sample's respondents."""

    sample: EligibleSample
    #: (sample,) The design weights of those whom the respondents stand for, once cohorts are combined.
    base_weights: Floats
    before_raking: WeightSet
    final: WeightSet
    margins: list[Margin]
    #: By the name of each group that has respondents. It is empty for weights that were published before.
    fits: Mapping[str, GroupFit] = field(default_factory=dict)
    #: What `before_raking` would be with neither cap nor shrinkage, unless the trimming was taken from other weights.
    untrimmed: Floats | None = None
    #: The cap that the final weights meet, which raking may have raised.
    cap: Cap | None = None

    @property
    def respondents(self) -> Ints:
        """The respondents' positions in the panel."""
        return np.asarray(self.sample.people[self.sample.responded])

    @property
    def is_new(self) -> bool:
        return bool(self.fits)

    @cached_property
    def caps_reached(self) -> Floats:
        """The cap of each respondent who is at it."""
        if self.cap is None:
            return np.empty(0)
        return np.broadcast_to(self.cap.multiple, self.final.full.shape)[self.cap.binds(self.final.full)]


@dataclass(frozen=True, eq=False)
class WeightEstimator:
    """Makes the weights of any wave, from what all waves share. It may weight several of them at once."""

    panel: Panel
    occasions: Occasions
    design: SampleDesign
    groups: Sequence[WeightingGroup]
    #: The cap that the user named. Without one, the trimming of least estimated error is chosen.
    cap: float | None
    raking: Raking
    #: A function that is called after each step of a response model. It may raise, to cancel the work.
    step_done: Callable[[], None]

    def sample(self, wave: int, unbroken_from: Ints | int | None = None, members: Mask | bool = True) -> EligibleSample:
        """Give a wave's eligible sample.

        With `unbroken_from`, respondents must have answered every wave from that one on.
        """
        return EligibleSample.of(self.panel, wave, self.design.weights * members, unbroken_from)

    def weigh(self, wave: int, unbroken_from: Ints | int | None = None) -> WaveWeights:
        """Make a wave's weights, and their replicates."""
        adjusted = self.adjust(wave, unbroken_from)
        margins = self.raking.margins(wave, adjusted.respondents)
        if not margins:
            return adjusted
        final, cap = rake(adjusted.before_raking, margins, adjusted.cap, may_raise_cap=self.cap is None)
        return replace(adjusted, final=final, margins=margins, cap=cap)

    def adjust(
        self, wave: int, unbroken_from: Ints | int | None = None, like: WaveWeights | None = None
    ) -> WaveWeights:
        """Adjust the design weights for attrition in each group, with the trimming of any weights to be `like`."""
        sample = self.sample(wave, unbroken_from)
        respondents = sample.people[sample.responded]
        weights = WeightSet.zeros(len(respondents), self.design.draws.shape[1])
        untrimmed = np.zeros(len(respondents))
        caps = np.zeros(len(respondents))
        cohorts = np.zeros(len(respondents), dtype=int)
        fits = {}
        for group in self.groups:
            own = group.members[respondents]
            if own.any():
                own_sample = self.sample(wave, unbroken_from, group.members)
                earlier_fit = like.fits[group.name] if like else None
                weights[own], untrimmed[own], fits[group.name] = self._adjust_group(group, own_sample, earlier_fit)
                caps[own] = fits[group.name].trimming.cap
                cohorts[own] = cohorts.max() + 1 + own_sample.cohort[own_sample.responded]

        factors = cohort_factors(self.panel, sample, weights.full)
        base_weights = sample.design_weights * factors
        weights = weights.times(factors[sample.responded])
        cap = Cap(caps, base_weights[sample.responded], cohorts)
        return WaveWeights(sample, base_weights, weights, weights, [], fits, untrimmed * factors[sample.responded], cap)

    def _adjust_group(
        self, group: WeightingGroup, sample: EligibleSample, like: GroupFit | None
    ) -> tuple[WeightSet, Floats, GroupFit]:
        """Give the respondents' weights, what those would be untrimmed, and how they were made."""
        design = WeightSet.drawn(sample.design_weights, self.design.draws[sample.people])
        try:
            adjusted = group.model.adjust(sample, design, like.steps if like else {}, self.step_done)
            calibration = Calibration(self.occasions, group.selection, sample, adjusted, group.model.tolerance)
            weights_under = cache(calibration.weights)
            if like:
                trimming = like.trimming
            elif self.cap:
                trimming = Trimming(self.cap)
            else:
                trimming = least_error(weights_under, self.occasions, group.selection, sample)
            weights = calibration.with_replicates(weights_under(trimming), trimming)
            return weights, weights_under(trimming if like else Trimming()), GroupFit(adjusted.fits, trimming)
        except ConvergenceError:
            raise InputError(
                f"The calibration of wave {show(self.panel.waves[sample.wave])} did not converge. Name fewer variables "
                f"with {spell('weights.predictors')}, or a higher cap with {spell('weights.trim')}.",
                option="weights.predictors",
            ) from None

    def without_replicates(self) -> "WeightEstimator":
        return replace(self, design=replace(self.design, draws=self.design.draws[:, :0]))

    def without_variables(self, names: Collection[str]) -> "WeightEstimator":
        """Give an estimator that never sees these variables. Its weights have no replicates and are less exact."""
        groups = [
            replace(group, model=ResponseModel(self.occasions, group.selection.without(names), ROUGH))
            for group in self.groups
        ]
        return replace(self.without_replicates(), groups=groups, step_done=lambda: None)


def group_of(name: str, members: Mask, occasions: Occasions, selection: AuxiliarySelection) -> WeightingGroup:
    return WeightingGroup(name, members, ResponseModel(occasions, selection, FINE))
