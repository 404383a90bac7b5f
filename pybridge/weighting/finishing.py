"""The last step of a wave's weights: shrinking, capping, and calibrating to the sample as it was on joining."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.numerics.calibration import EXACT, Calibration, calibrate, sums_by
from pybridge.weighting.handover import HandedOver
from pybridge.weighting.predictors import Occasions, columns_at
from pybridge.weighting.sample import Sample, merged
from pybridge.weighting.selection import Selection

#: The caps that are tried, as multiples of a cohort's median adjustment, and then the shrinkages.
_CAPS = (20, 10, 5, 3)
_SHRINKAGES = (0.25, 0.5)
_HIGH_CAP = 10
#: Calibration moves the median a little, so a capped weight may end this much under its cap.
_NEARLY = 0.01
#: Cohorts are calibrated together until they have this many respondents for each column, and this many in all.
_RESPONDENTS_A_COLUMN = 5
_SMALLEST_BLOCK = 100
#: The error is estimated for an outcome that shares this much of its variance with the answer that suffers most,
_SHARED_VARIANCE = 0.75
#: and has this correlation with the adjustment itself, in ways that no answer shows.
_UNSEEN_CORRELATION = 0.05


@dataclass(frozen=True)
class Restraint:
    #: No adjustment exceeds this multiple of its cohort's median.
    cap: float = np.inf
    #: The share of its distance from its cohort's mean that each adjustment gives up, before calibration.
    shrinkage: float = 0


@dataclass(frozen=True, eq=False)
class Finished:
    #: (respondents,)
    weights: Floats
    #: (respondents, replicates)
    replicates: Floats
    restraint: Restraint
    #: How many respondents are at the cap.
    capped: int
    #: (respondents,) With neither cap nor shrinkage.
    unrestrained: Floats


@dataclass(frozen=True, eq=False)
class _Block:
    """Cohorts that are calibrated together. Totals are in units of the mean weight of its respondents."""

    #: Positions among the respondents.
    members: Ints
    unit: float
    #: (members, columns) Dummies for the cohorts, and for the predictors' categories, bands and lines on joining;
    #: and the changing predictors' shapes at this wave.
    x: Floats
    ridge: Floats
    #: (columns,) and (columns, replicates)
    totals: Floats
    replicate_totals: Floats


def finish(
    occasions: Occasions, selection: Selection, sample: Sample, draws: Floats, handed: HandedOver, cap: float | None
) -> Finished:
    """Without a `cap`, the restraint is the one of least estimated error."""
    finisher = _Finisher(occasions, selection, sample, draws, handed)
    unrestrained = finisher.weights(Restraint())
    if cap is None:
        restraint = _least_error(finisher, unrestrained, _answers_at_stake(occasions, selection, sample))
    else:
        restraint = Restraint(cap)
    weights = finisher.weights(restraint)
    capped = np.count_nonzero(finisher.relative(weights) > restraint.cap * (1 - _NEARLY)) if restraint.cap > 1 else 0
    return Finished(weights, finisher.replicates(restraint), restraint, int(capped), unrestrained)


def _answers_at_stake(occasions: Occasions, selection: Selection, sample: Sample) -> Floats:
    """(respondents, columns) The categories and bands on joining, and the last two answers where they change."""
    people = sample.people[sample.responded]
    rows = occasions.row[people, : sample.wave + 1]
    before = rows[:, :-1].max(axis=1, initial=-1)
    changing = [each for each in selection.answers if each.name in selection.changing]
    everybody = np.ones(len(people), dtype=bool)
    return np.hstack(
        [
            *(_dummies(each.band_at(occasions.joining[people]), everybody) for each in selection.answers),
            columns_at(changing, np.where(before < 0, rows[:, -1], before)),
            columns_at(changing, rows[:, -1]),
        ]
    )


def _least_error(finisher: "_Finisher", unrestrained: Floats, answers: Floats) -> Restraint:
    """After Potter (1990), the unrestrained weights count as unbiased. With shares v that differ from theirs by δ,

        error = ¾ max_j [(δ'z_j)² − Σ δ²z_j²]₊ + (0.05·δ'a)² + ¼ Σ v²,

    where the z_j are the standardised answers, and a is the standardised logarithm of the adjustment.
    """
    reference = unrestrained / unrestrained.sum()
    standard = _standardised(answers, reference)
    adjustment = _standardised(np.log(unrestrained / finisher.design)[:, None], reference)
    squares = standard**2

    @cache
    def error(restraint: Restraint) -> float:
        weights = finisher.weights(restraint)
        shares = weights / weights.sum()
        change = shares - reference
        # A few huge weights move some answer far by chance alone, so against a high cap the evidence must be strong.
        chance = 2 * np.log(2 * len(squares.T) + 2) if restraint.cap >= _HIGH_CAP and not restraint.shrinkage else 1
        squared_bias = np.max((change @ standard) ** 2 - chance * change**2 @ squares, initial=0)
        unseen_bias = _UNSEEN_CORRELATION * np.sum(change @ adjustment)
        variance = shares @ shares
        return float(_SHARED_VARIANCE * squared_bias + unseen_bias**2 + (1 - _SHARED_VARIANCE) * variance)

    largest = finisher.relative(unrestrained).max()
    best = min([Restraint(), *(Restraint(cap) for cap in _CAPS if cap < largest)], key=error)
    for shrinkage in _SHRINKAGES:
        shrunk = Restraint(best.cap, shrinkage)
        if error(shrunk) > error(best) * (1 - 1e-3):
            break
        best = shrunk
    return best


def _standardised(columns: Floats, shares: Floats) -> Floats:
    """Those that vary."""
    centred = columns - shares @ columns
    spread = np.sqrt(shares @ centred**2)
    return np.asarray(centred[:, spread > 1e-6] / spread[spread > 1e-6])


class _Finisher:
    """Arrays are over the respondents."""

    def __init__(
        self, occasions: Occasions, selection: Selection, sample: Sample, draws: Floats, handed: HandedOver
    ) -> None:
        responded = sample.responded
        replicate_design = draws * sample.design_weights[:, None].astype(draws.dtype)
        count = sample.cohort.max() + 1
        self.design = sample.design_weights[responded]
        self._cohort = sample.cohort[responded]
        self._members = [np.flatnonzero(self._cohort == cohort) for cohort in range(count)]
        self._totals = np.bincount(sample.cohort, sample.design_weights)
        self._replicate_totals = sums_by(sample.cohort, count, replicate_design)
        self._replicate_design = replicate_design[responded]
        self._handed_replicates = handed.replicates[responded]
        self._handed = handed.weights[responded]
        # A cohort that has lost nobody keeps its design weights.
        intact = (np.bincount(sample.cohort, ~responded) == 0)[self._cohort]
        self._handed[intact] = self.design[intact]
        self._handed_replicates[intact] = self._replicate_design[intact]
        self._blocks = list(_blocks(occasions, selection, sample, replicate_design, handed))
        self._fits: dict[Restraint, tuple[Floats, list[Calibration]]] = {}

    def weights(self, restraint: Restraint) -> Floats:
        return self._fit(restraint)[0]

    def relative(self, weights: Floats) -> Floats:
        """Each adjustment as a multiple of its cohort's median."""
        return np.asarray(weights / self.design / self._medians(weights))

    def replicates(self, restraint: Restraint) -> Floats:
        if not self._handed_replicates.size:
            return self._handed_replicates
        weights, calibrations = self._fit(restraint)
        kind = self._handed_replicates.dtype
        handed = self._replicates_to_totals(self._handed_replicates)
        flat = self._replicates_to_totals(self._replicate_design)
        replicates = handed + kind.type(restraint.shrinkage) * (flat - handed)
        replicates *= (weights / self._shrunk(restraint.shrinkage)).astype(kind)[:, None]
        for block, calibration in zip(self._blocks, calibrations, strict=True):
            own = replicates[block.members]
            shortfall = block.totals - weights[block.members] @ block.x / block.unit
            gaps = block.replicate_totals - shortfall[:, None] - block.x.T @ own / block.unit
            calibration.repeat(own, block.x, gaps, steps=3, unit=block.unit)
            replicates[block.members] = own
        return self._replicates_to_totals(replicates)

    def _fit(self, restraint: Restraint) -> tuple[Floats, list[Calibration]]:
        if restraint not in self._fits:
            weights = self._capped(self._shrunk(restraint.shrinkage), restraint.cap)
            caps = restraint.cap * self.design * self._medians(weights)
            calibrations = []
            for block in self._blocks:
                own_caps = caps[block.members] / block.unit if restraint.cap < np.inf else None
                start = weights[block.members] / block.unit
                calibrations.append(calibrate(start, block.x, block.totals, block.ridge, own_caps))
                weights[block.members] = calibrations[-1].weights * block.unit
            # Calibration moves the median a little, so the cap is applied once more.
            self._fits[restraint] = (self._capped(weights, restraint.cap), calibrations)
        return self._fits[restraint]

    def _shrunk(self, shrinkage: float) -> Floats:
        return (1 - shrinkage) * self._to_totals(self._handed) + shrinkage * self._to_totals(self.design)

    def _capped(self, weights: Floats, cap: float) -> Floats:
        return self._to_totals(np.minimum(weights, cap * self.design * self._medians(weights)))

    def _medians(self, weights: Floats) -> Floats:
        adjustments = weights / self.design
        return np.array([np.median(adjustments[members]) for members in self._members])[self._cohort]

    def _to_totals(self, weights: Floats) -> Floats:
        return np.asarray(weights * (self._totals / np.bincount(self._cohort, weights))[self._cohort])

    def _replicates_to_totals(self, replicates: Floats) -> Floats:
        reached = sums_by(self._cohort, len(self._totals), replicates)
        scale = np.divide(self._replicate_totals, reached, out=np.zeros_like(reached), where=reached > 0)
        return np.asarray(replicates * scale[self._cohort])


def _blocks(
    occasions: Occasions, selection: Selection, sample: Sample, replicate_design: Floats, handed: HandedOver
) -> Iterator[_Block]:
    responded = sample.responded
    with_loss = (np.bincount(sample.cohort, ~responded) > 0)[sample.cohort]
    if not with_loss.any():
        return
    predictors = selection.answers
    changing = [each for each in predictors if each.name in selection.changing]
    fewest = max(_SMALLEST_BLOCK, _RESPONDENTS_A_COLUMN * sum(len(each.band_names) - 1 for each in predictors))
    block_of = merged(sample.cohort, responded & with_loss, fewest)
    position = np.cumsum(responded) - 1

    for block in np.unique(block_of[with_loss]):
        people = np.flatnonzero((block_of == block) & with_loss)
        stayed = responded[people]
        rows = occasions.joining[sample.people[people]]
        unit = sample.design_weights[people].sum() / stayed.sum()
        # Column 0 is the full sample. Answers are known only of those who gave some, who stand in for the others.
        everybody = np.column_stack([sample.design_weights[people], replicate_design[people]]) / unit
        described = np.column_stack([handed.on_joining[people], handed.replicates_on_joining[people]]) / unit
        size = everybody.sum(axis=0)

        cohorts = _dummies(sample.cohort[people], stayed)
        columns = [cohorts[stayed]]
        totals = [_scaled(cohorts.T @ everybody, size)]
        ridges = [np.full(cohorts.shape[1], EXACT)]
        for predictor in predictors:
            is_chosen = predictor.name in selection.chosen
            targets = described if predictor.from_answers else everybody
            dummies = _dummies(predictor.band_at(rows), stayed)
            if dummies.shape[1] < 2:
                continue
            columns.append(dummies[stayed])
            totals.append(_scaled(dummies.T @ targets, size))
            ridges.append(selection.ridge_of(columns[-1].var(axis=0), is_chosen))
            # Where a band has no respondent left, holding the mean would pile its weight on the nearest values.
            if predictor.line is not None and dummies.sum() == len(people):
                line = predictor.line[predictor.codes[rows], None]
                columns.append(line[stayed])
                totals.append(line.T @ targets * size / np.maximum(targets.sum(axis=0), 1e-300))
                ridges.append(selection.ridge_of(line.var(axis=0), is_chosen))
        # The latest answers stay where the hand-overs put them, whatever is capped, shrunk or calibrated here.
        latest = columns_at(changing, occasions.row[sample.people[people[stayed]], sample.wave])
        reached = np.column_stack([handed.weights[people[stayed]], handed.replicates[people[stayed]]])
        reached *= cohorts[stayed] @ (totals[0] / np.maximum(cohorts[stayed].T @ reached, 1e-300))
        columns.append(latest)
        totals.append(latest.T @ reached)
        ridges.append(selection.ridge_of(latest.var(axis=0), is_chosen=True))

        all_totals = np.vstack(totals)
        x = np.hstack(columns, dtype=np.float32)
        yield _Block(position[people[stayed]], unit, x, np.concatenate(ridges), all_totals[:, 0], all_totals[:, 1:])


def _dummies(categories: Ints, stayed: Mask) -> Floats:
    """For the categories that have a respondent."""
    return np.asarray(categories[:, None] == np.flatnonzero(np.bincount(categories[stayed])), dtype=float)


def _scaled(totals: Floats, size: Floats) -> Floats:
    """To add up to `size`, so that a category with no respondent left is shared among all the others."""
    return np.asarray(totals * size / np.maximum(totals.sum(axis=0), 1e-300))
