"""Weights that are made for one model, whose scores they are calibrated on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pybridge.archive import as_dataset
from pybridge.arrays import Floats, Ints, Mask
from pybridge.declarations.weights import AdjustmentOptions
from pybridge.features.decisions import Decision
from pybridge.features.groups import Groups
from pybridge.panels import Panel, Status
from pybridge.progress import Progress, unwatched
from pybridge.weighting import wording
from pybridge.weighting.design import SampleDesign
from pybridge.weighting.preparation import Auxiliaries, estimator_of, weighable
from pybridge.weighting.raking import Raking
from pybridge.weighting.replicates import WeightSet
from pybridge.weighting.schedule import StepCounter, weighted_in_order


@dataclass(frozen=True, eq=False)
class TailoredWeights:
    """A model's weights. Each array has a row for each person, with the full sample first and then the replicates."""

    design: Floats
    #: By the position of each wave that has enough respondents. Nonrespondents have 0.
    at_wave: dict[int, Floats]
    notes: list[str]
    #: The labels of the variables that the weights adjust for in full, apart from the scores.
    adjusted_for: list[str]
    decisions: list[Decision]


def tailored_weights(
    panel: Panel,
    waves: Sequence[int],
    *,
    scores: Mapping[str, Floats] | None = None,
    answered: Mask | None = None,
    groups: Ints | None = None,
    options: AdjustmentOptions | None = None,
    progress: Progress = unwatched,
) -> TailoredWeights:
    """Weight the waves at these positions, within `groups`, which has a number for each person.

    The `scores` are person × wave, and NaN where unknown. A wave that a person answered counts as missed unless it is
    true in `answered`, which is person × wave too.
    """
    options = options or AdjustmentOptions()
    panel = panel.with_design(options.cluster, options.strata)
    design = SampleDesign.of(panel, list(waves), options.replicates, options.seed, zero_may_enter=False)
    if answered is not None and (incomplete := panel.answered & ~answered).any():
        panel = replace(
            panel, status=np.where(incomplete, Status.NOT_RESPONDED, panel.status).astype(panel.status.dtype)
        )
    waves = weighable(panel, design, waves)
    within = None
    if groups is not None:
        numbers, positions = np.unique(groups, return_inverse=True)
        within = Groups([str(number) for number in numbers], positions)

    steps = StepCounter(progress, sum(wave + 1 for wave in waves) * (len(within.labels) if within else 1))
    raking = Raking.of(panel, waves, options.totals, as_dataset(options.totals_file) if options.totals_file else None)
    predictors = Auxiliaries.of(panel, options, steps)
    estimator = estimator_of(panel, design, predictors, within, options.trim, raking, steps, scores)
    at_wave = {}
    with weighted_in_order(estimator.weigh, waves, len(panel.ids), steps) as weighted:
        for wave, weights in zip(waves, weighted, strict=True):
            at_wave[wave] = np.zeros((len(panel.ids), 1 + options.replicates))
            at_wave[wave][weights.respondents] = weights.final.columns
    steps.finish()
    notes = list(wording.selection_notes(estimator, predictors))
    return TailoredWeights(
        WeightSet.drawn(design.weights, design.draws).columns,
        at_wave,
        notes,
        wording.adjusted_for(estimator),
        list(wording.decisions(estimator, predictors)),
    )
