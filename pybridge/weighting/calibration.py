"""The final calibration: the respondents are made to match the eligible sample as it was on joining."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.numerics.calibration import EXACT, calibrate, recalibrate, sums_by
from pybridge.numerics.newton import WarmStart, inverse_hessian
from pybridge.weighting.predictors import Occasions, columns_at, variances
from pybridge.weighting.replicates import WeightSet
from pybridge.weighting.response import AdjustedWeights
from pybridge.weighting.sample import EligibleSample, merge_small_groups
from pybridge.weighting.selection import AuxiliarySelection
from pybridge.weighting.trimming import HIGH_CAP, Cap, Trimming

#: Cohorts are calibrated together until they have this many respondents for each column, and this many in all.
_RESPONDENTS_A_COLUMN = 5
_SMALLEST_BLOCK = 100


class Calibration:
    """Turns the response model's weights into final ones, under any trimming. Arrays are over the respondents."""

    def __init__(
        self,
        occasions: Occasions,
        selection: AuxiliarySelection,
        sample: EligibleSample,
        adjusted: AdjustedWeights,
        tolerance: float,
    ) -> None:
        self._sample = sample
        self._adjusted = adjusted
        self._tolerance = tolerance
        self._cohort = sample.cohort[sample.responded]
        self._cohort_totals = np.bincount(sample.cohort, sample.design_weights)
        self._design = adjusted.design[sample.responded]
        self._start = adjusted.at_wave[sample.responded]
        # A cohort that has lost nobody keeps its design weights.
        intact = sample.is_intact[sample.responded]
        self._start[intact] = self._design[intact]

        self._blocks = list(_blocks(occasions, selection, sample))
        on_joining = [each.full[:, None] for each in (adjusted.design, adjusted.on_joining)]
        self._baseline_totals = [block.baseline_totals(*on_joining) for block in self._blocks]
        self._warm_starts: list[WarmStart | None] = [None] * len(self._blocks)

    def weights(self, trimming: Trimming) -> Floats:
        """Shrink and cap the adjustments, and calibrate them without passing the cap."""
        cap = Cap(trimming.cap, self._design.full, self._cohort)
        weights = self._to_cohort_totals(cap.applied(self._shrunk(trimming.shrinkage)))
        ceilings = cap.ceilings(weights)
        for place, (block, totals) in enumerate(zip(self._blocks, self._totals(trimming), strict=True)):
            start = weights[block.members] / block.unit
            limits = ceilings[block.members] / block.unit if cap.is_finite else None
            warm = self._warm_starts[place]
            found, self._warm_starts[place] = calibrate(
                start, block.x, totals, block.ridge, limits, warm, self._tolerance
            )
            weights[block.members] = found * block.unit
        # Calibration moves the median a little, so the cap is applied once more.
        return self._to_cohort_totals(cap.applied(weights))

    def with_replicates(self, weights: Floats, trimming: Trimming) -> WeightSet:
        """Each replicate takes the factors that led to these weights, and is then calibrated to its own totals."""
        adjusted = self._adjusted
        if not self._start.replicates.size:
            return WeightSet(weights, self._start.replicates)
        cohorts = len(self._cohort_totals)
        cohort_totals = sums_by(self._sample.cohort, cohorts, adjusted.design.replicates)

        def to_cohort_totals(replicates: Floats) -> Floats:
            scale = _ratio(cohort_totals, sums_by(self._cohort, cohorts, replicates))
            return np.asarray(replicates * scale[self._cohort])

        shrunk = to_cohort_totals(self._start.replicates)
        if trimming.shrinkage:
            shrunk += trimming.shrinkage * (to_cohort_totals(self._design.replicates) - shrunk)
        replicates = WeightSet(self._shrunk(trimming.shrinkage), shrunk).moved_to(weights).replicates

        ceilings = self._design.moved_to(self._loose_ceilings(trimming)).replicates
        capped = np.minimum(self._start.replicates, ceilings)
        for block, totals in zip(self._blocks, self._totals(trimming), strict=True):
            baseline = block.baseline_totals(adjusted.design.replicates, adjusted.on_joining.replicates)
            full = weights[block.members] / block.unit
            own = replicates[block.members]
            # Each replicate may fall as short of its totals as the ridge and the cap leave the full sample.
            shortfall = totals - full @ block.x
            gaps = (
                block.totals(baseline, self._start.replicates, capped)
                - shortfall[:, None]
                - block.x.T @ own / block.unit
            )
            recalibrate(own, block.x, gaps, block.ridge, inverse_hessian(block.x, full, block.ridge), block.unit)
            replicates[block.members] = own
        return WeightSet(weights, to_cohort_totals(replicates))

    def _totals(self, trimming: Trimming) -> list[Floats]:
        """Give each block's targets in the full sample."""
        start = self._start.full
        capped = np.minimum(start, self._loose_ceilings(trimming))
        pairs = zip(self._blocks, self._baseline_totals, strict=True)
        return [block.totals(baseline, start[:, None], capped[:, None])[:, 0] for block, baseline in pairs]

    def _loose_ceilings(self, trimming: Trimming) -> Floats:
        """Limit the weights that set the targets for the latest answers, which a few huge ones would make erratic."""
        if trimming.cap == np.inf:
            return np.full(len(self._cohort), self._cohort_totals.sum())
        return Cap(max(trimming.cap, HIGH_CAP), self._design.full, self._cohort).ceilings(self._start.full)

    def _shrunk(self, shrinkage: float) -> Floats:
        flat = self._to_cohort_totals(self._design.full)
        return (1 - shrinkage) * self._to_cohort_totals(self._start.full) + shrinkage * flat

    def _to_cohort_totals(self, weights: Floats) -> Floats:
        return np.asarray(weights * (self._cohort_totals / np.bincount(self._cohort, weights))[self._cohort])


class CohortBlock:
    """Cohorts that are calibrated together. Totals are in units of the mean weight of its respondents.

    The columns are dummies for the cohorts; the bands and lines of the predictors on joining; and the shapes of the
    changing predictors at this wave.
    """

    def __init__(
        self, occasions: Occasions, selection: AuxiliarySelection, sample: EligibleSample, people: Ints
    ) -> None:
        """`people` are positions in the sample."""
        stayed = sample.responded[people]
        rows = occasions.joining[sample.people[people]]
        cohort = sample.cohort[people]
        self._people = people
        stayers = people[stayed]
        self._cohorts = cohort[:, None] == np.unique(cohort[stayed])
        self._cohorts_of_stayers = self._cohorts[stayed] * 1.0
        banded = []
        lines = []
        for predictor in selection.answers:
            bands = predictor.as_bands(rows[stayed])
            if bands.width > 1:
                banded.append(bands)
                # Where a band has no respondent left, holding the mean would pile its weight on the nearest values.
                if predictor.line is not None and bands.shapes[predictor.codes[rows]].any(axis=1).all():
                    lines.append(replace(predictor, shapes=predictor.line[:, None]))
        self._baseline = [*banded, *lines]
        self._on_joining = columns_at(self._baseline, rows)
        self._latest = columns_at(selection.changing, occasions.row[sample.people[stayers], sample.wave])

        is_exact = np.array([each.name in selection.exact for each in selection.changing], dtype=bool)
        self._is_exact = np.repeat(is_exact, [each.width for each in selection.changing])

        #: The respondents' positions among all respondents.
        self.members = (np.cumsum(sample.responded) - 1)[stayers]
        self.unit = float(sample.design_weights[people].sum() / stayed.sum())
        first = columns_at(self._baseline, rows[stayed], leading=self._cohorts_of_stayers)
        #: (members, columns)
        self.x: Floats = np.vstack([first.T, self._latest.T]).T
        cohorts = self._cohorts.shape[1]
        ridge = selection.ridge([*self._baseline, *selection.changing], variances(self.x[:, cohorts:]))
        self.ridge = np.append(np.full(cohorts, EXACT), ridge)

    def baseline_totals(self, design: Floats, on_joining: Floats) -> Floats:
        """Give the targets (columns, sets) for the cohorts and the answers on joining, from weights (sample, sets)."""
        everybody = design[self._people]
        # Answers are known only of those who gave some, who stand in for the others.
        described = on_joining[self._people]
        size = everybody.sum(axis=0, dtype=float) / self.unit
        cohorts = self._cohorts.T.astype(design.dtype) @ everybody
        cohorts = cohorts * _ratio(size, cohorts.sum(axis=0))

        totals = [cohorts]
        scales: dict[str, Floats] = {}
        start = 0
        for predictor in self._baseline:
            columns = self._on_joining[:, start : start + predictor.width]
            sums = columns.T @ (described if predictor.from_answers else everybody)
            # The bands add up to `size`, so that one with no respondent left is shared among all the others.
            totals.append(sums * scales.setdefault(predictor.name, _ratio(size, sums.sum(axis=0))))
            start += predictor.width
        return np.vstack(totals)

    def totals(self, baseline: Floats, adjusted: Floats, capped: Floats) -> Floats:
        """Add the targets for the latest answers, which stay where the response model's weights put them.

        `adjusted` are those weights (respondents, sets), and `capped` the same without their few huge values.
        """
        cohorts = self._cohorts_of_stayers.astype(adjusted.dtype)
        cohort_totals = baseline[: cohorts.shape[1]]

        def latest(weights: Floats) -> Floats:
            own = weights[self.members]
            own *= cohorts @ _ratio(cohort_totals, cohorts.T @ own).astype(own.dtype)
            return np.asarray(self._latest.T @ own)

        totals = latest(capped)
        if self._is_exact.any():
            totals[self._is_exact] = latest(adjusted)[self._is_exact]
        return np.vstack([baseline, totals])


def _blocks(occasions: Occasions, selection: AuxiliarySelection, sample: EligibleSample) -> Iterator[CohortBlock]:
    """Group the cohorts that have lost somebody into blocks that are large enough to calibrate."""
    with_loss = ~sample.is_intact
    if not with_loss.any():
        return
    columns = sum(len(each.band_names) - 1 for each in selection.answers)
    fewest = max(_SMALLEST_BLOCK, _RESPONDENTS_A_COLUMN * columns)
    block_of = merge_small_groups(sample.cohort, sample.responded & with_loss, fewest)
    for block in np.unique(block_of[with_loss]):
        yield CohortBlock(occasions, selection, sample, np.flatnonzero((block_of == block) & with_loss))


def _ratio(wanted: Floats, reached: Floats) -> Floats:
    """Divide what is wanted by what was reached, which gives 0 where a replicate drew nobody."""
    return np.asarray(wanted / np.where(reached != 0, reached, np.inf))
