"""Attrition weights: cross-fitted inverse propensities onto design weights, trimmed, calibrated and raked."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.weights import WeightOptions
from pybridge.errors import InputError
from pybridge.numerics.matrix import Predictor
from pybridge.numerics.sampling import Sampling
from pybridge.panels import Panel, Status
from pybridge.panels.grids import Measure
from pybridge.panels.status import answered
from pybridge.prediction.metrics import SMALLEST_GROUP
from pybridge.weighting import baseline, bootstrap, variables
from pybridge.weighting.balancing import gaps, tilt
from pybridge.weighting.propensity import ResponseModel, as_column, giving_away
from pybridge.weighting.raking import Margin, rake

#: Calibration holds back as if this many more respondents spoke against it, which spares tiny categories.
_SLACK = 2
#: And it leaves about this share of the gap in a predictor that neither lasso chose; more if there are many.
_UNCHOSEN_SLACK = 0.1
#: Those who joined in successive waves form one cohort until it has this many respondents.
_SMALLEST_COHORT = 100
_BALANCE = ["variable", "category", "chosen", "eligible", "before", "after", "gap_before", "gap_after"]


class Adjustment:
    """Everything is among `people`: the eligible sample, which the respondents are weighted to stand for."""

    def __init__(self, panel: Panel, options: WeightOptions) -> None:
        self._panel, self._options, self._random = panel, options, np.random.default_rng(options.seed)
        self.wave = len(panel.waves) - 1 if options.wave is None else panel.position(options.wave)
        first = self.wave if options.since is None else panel.position(options.since)
        if first > self.wave:
            raise InputError(f"Wave {options.since} comes after wave {panel.waves[self.wave]}. Swap since and wave.")
        self.people = baseline.eligible(panel, first) & baseline.eligible(panel, self.wave)
        self.design_weights = baseline.design_weights(panel, self.people)[self.people]
        run = panel.status[self.people, first : self.wave + 1]
        stayed = np.logical_and.accumulate(answered(run) | (run == Status.NOT_INVITED), axis=1)
        self.respondents: Mask = stayed[:, -1]
        if self.respondents.sum() < SMALLEST_GROUP:
            raise InputError(
                f"Only {self.respondents.sum()} people answered, too few to weight. "
                "Choose another wave or a shorter run."
            )

        self._joined = baseline.joining_wave(panel)[self.people]
        offered = variables.named(panel, options.predictors) or variables.candidates(panel)
        self.left_out = sorted(giving_away(self._columns(offered), self.respondents))
        self.predictors = {name: found for name, found in offered.items() if name not in self.left_out}
        self._keys = variables.named(panel, options.key_variables) or variables.background(panel)
        self._targets = [
            np.column_stack(list(baseline.as_numbers(found, self._now(found)).values()))
            for name, found in self._keys.items()
            if name not in self.left_out
        ]
        self._margins = [
            Margin.of(name, found := panel.measure(name), self._now(found), self.respondents, totals)
            for name, totals in options.totals.items()
        ]
        self._strata, self._units = self._sampling()
        self._cohorts = _cohorts(self._joined, self.respondents)
        self._whole = self._model(self.respondents, np.ones(len(run), dtype=bool))
        self._steps = list(self._wave_by_wave(first, stayed)) if first < self.wave else [self._dealt(self._whole)]

    def weights(self, base: Floats) -> tuple[Floats, list[str]]:
        """The whole adjustment from some design weights, and the predictors it chose. Nonrespondents get 0."""
        scaled = base / base[base > 0].mean()
        models = {self._whole, *(model for model, _ in self._steps)}
        for_keys = {model: model.for_keys(self._targets, scaled * self.respondents) for model in models}
        inverse = np.ones(len(base))
        for model, folds in self._steps:
            inverse /= model.propensities(for_keys[model], scaled, folds)

        matrix = self._whole.matrix
        optional = self._whole.selector.optional
        owners = np.array(self._whole.names, dtype=object)[matrix.predictor]
        chosen = list(dict.fromkeys(owners[np.union1d(self._whole.for_response(scaled), for_keys[self._whole])]))
        x, unchosen = matrix.take(optional), ~np.isin(owners[optional], chosen)
        weights = np.zeros(len(base))
        for cohort in np.unique(self._cohorts):
            own = (self._cohorts == cohort) & (base > 0)
            weights[own] = _calibrated(
                base[own], inverse[own], self.respondents[own], x[own], unchosen, self._options.trim
            )
        return rake(weights, self._margins), chosen

    def replicates(self) -> Iterator[Floats]:
        for factors in islice(bootstrap.factors(self._units, self._strata, self._random), self._options.replicates):
            yield self.weights(self.design_weights * factors)[0]

    def balance(self, weights: Floats, chosen: list[str]) -> pd.DataFrame:
        """Each baseline mean among respondents, before and after, against the eligible sample's."""
        rows = []
        for name, found in (self._keys | self.predictors).items():
            columns = baseline.as_numbers(found, baseline.on_joining(self._panel, found.grid)[self.people])
            heading = {"variable": found.label, "chosen": name in chosen}
            rows += [heading | row for row in gaps(columns, self.design_weights, self.respondents, weights)]
        return pd.DataFrame(rows, columns=_BALANCE).astype(dict.fromkeys(_BALANCE[3:], float))

    def _now(self, found: Measure) -> Floats:
        return np.asarray(baseline.latest(found.grid, self.wave)[self.people])

    def _model(self, responded: Mask, at_risk: Mask, after: int | None = None) -> ResponseModel:
        waves = tuple(map(str, self._panel.waves))
        joined = as_column(Measure("", self._joined, waves), self._joined * 1.0)
        return ResponseModel.of(self._columns(self.predictors, after) | {"wave of joining": joined}, responded, at_risk)

    def _columns(self, predictors: dict[str, Measure], after: int | None = None) -> dict[str, Predictor]:
        """The predictors as they stood on joining, or after a wave."""
        columns = {}
        for name, found in predictors.items():
            values = (
                baseline.on_joining(self._panel, found.grid) if after is None else baseline.latest(found.grid, after)
            )
            columns[name] = as_column(found, values[self.people])
        return columns

    def _sampling(self) -> tuple[Ints, Ints]:
        """Each person's stratum and sampling unit."""
        panel, options = self._panel, self._options
        strata = np.zeros(self.people.sum(), dtype=int)
        if options.strata:
            strata = baseline.groups(panel, panel.measure(options.strata).grid, self.people)
        cluster = panel.measure(options.cluster).grid if options.cluster else panel.household
        return strata, bootstrap.sampling_units(baseline.groups(panel, cluster, self.people), strata)

    def _wave_by_wave(self, first: int, stayed: Mask) -> Iterator[tuple[ResponseModel, Ints]]:
        """Each wave of a run in which some were lost, among those who had answered so far and from their answers."""
        so_far = np.ones(len(stayed), dtype=bool)
        for wave, now in enumerate(stayed.T, start=first):
            at_risk = so_far & (self._panel.status[self.people, wave] != Status.NOT_INVITED)
            if (at_risk & ~now).any():
                yield self._dealt(self._model(now, at_risk, None if wave == first else wave - 1))
            so_far = now

    def _dealt(self, model: ResponseModel) -> tuple[ResponseModel, Ints]:
        """With each person's fold, which the replicates keep."""
        clustered = self._units.max() + 1 < len(self._units)
        sampling = Sampling(self.design_weights, self._units if clustered else None)
        return model, sampling.split(self._options.folds, model.outcome, self._random)


def _cohorts(joined: Ints, respondents: Mask) -> Ints:
    """Each person's cohort. Each stands for itself: newcomers, who have had no time to leave, replace nobody."""
    cohort_of_wave, cohort, size = [], 0, 0
    for count in np.bincount(joined, respondents):
        cohort_of_wave.append(cohort)
        size += count
        if size >= _SMALLEST_COHORT:
            cohort, size = cohort + 1, 0
    return np.minimum(cohort_of_wave, max(cohort - 1, 0))[joined]


def _calibrated(base: Floats, inverse: Floats, responded: Mask, x: Floats, unchosen: Mask, trim: float) -> Floats:
    """One cohort's weights, which add up to its design weights and nearly reproduce its means of `x`."""
    if responded.all() or not responded.any():
        return np.asarray(base * responded)
    own, count = base[responded], responded.sum()

    def trimmed(factors: Floats) -> Floats:
        factors = np.minimum(factors, trim * np.median(factors))
        return np.asarray(factors * base.sum() / (own @ factors))

    start = trimmed(inverse[responded])
    slack = _SLACK / count + max(_UNCHOSEN_SLACK, unchosen.sum() / count) * unchosen * x.var(axis=0)
    tilted = tilt(own * start, x[responded], base @ x / base.sum(), slack, caps=own * trim * np.median(start))
    weights = np.zeros(len(base))
    weights[responded] = own * trimmed(tilted / own)  # tilting moves the median a little
    return weights
