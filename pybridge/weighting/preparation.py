"""From a panel and the options to an estimator: the design, the groups, and each group's predictors."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from pybridge.arrays import Floats
from pybridge.declarations.weights import AdjustmentOptions
from pybridge.errors import InputError
from pybridge.features import usable
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE, Groups
from pybridge.features.known import last_known
from pybridge.features.named import named
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.weighting.candidates import as_auxiliaries, candidates, variables_for_balance_only
from pybridge.weighting.design import SampleDesign
from pybridge.weighting.estimator import WeightEstimator, group_of
from pybridge.weighting.predictors import Auxiliary, Occasions
from pybridge.weighting.raking import Raking
from pybridge.weighting.sample import respondents
from pybridge.weighting.schedule import StepCounter
from pybridge.weighting.selection import AuxiliarySelection, select
from pybridge.wording import counted

EVERYBODY = "all"


@dataclass(frozen=True, eq=False)
class Auxiliaries:
    """The variables of a panel's weights."""

    occasions: Occasions
    #: The demographics and the key variables that were named.
    keys: list[Auxiliary]
    #: The choice for the whole panel. Each group chooses among the candidates that this one kept.
    selection: AuxiliarySelection
    #: What the balance is shown for: the variables that are used, and others beside them.
    described: list[Auxiliary]
    #: Why some columns were no candidates.
    decisions: list[Decision]
    #: The names of the keys that are keys because the study checks them for bias.
    checked: list[str]

    @classmethod
    def of(cls, panel: Panel, options: AdjustmentOptions, steps: StepCounter) -> "Auxiliaries":
        occasions = Occasions.of(panel)
        decisions: list[Decision] = []
        checked = dict(usable.screened(panel, named(panel, options.checked_variables).items(), decisions))
        given = checked | named(panel, options.key_variables)
        # In a fixed order, so that the weights do not depend on where or in which order a study names them.
        key_measures = usable.demographics(panel, decisions) | dict(sorted(given.items(), key=itemgetter(0)))
        keys = list(as_auxiliaries(key_measures.items(), occasions))
        measures = _with_progress(candidates(panel, options, key_measures, decisions), steps)
        offered = as_auxiliaries(measures, occasions)
        selection = select(panel, occasions, offered, keys, list(key_measures), np.ones(len(panel.ids), dtype=bool))

        described = [*selection.answers, *selection.unused]
        others = variables_for_balance_only(panel, options, key_measures, [each.name for each in described])
        described += as_auxiliaries(others, occasions, besides=list(described))
        return cls(occasions, keys, selection, described, decisions, list(checked))


def weighable(panel: Panel, design: SampleDesign, waves: Iterable[int], since: int | None = None) -> list[int]:
    """Keep the waves that have enough respondents of positive design weight."""
    counts = {wave: int(np.count_nonzero(design.weights[respondents(panel, wave, since)])) for wave in waves}
    if max(counts.values()) < FEWEST_TO_ESTIMATE:
        raise InputError(
            f"Only {counted(max(counts.values()), 'person')} answered, too few to weight; {FEWEST_TO_ESTIMATE} are "
            "needed. Choose another wave or a shorter run."
        )
    return [wave for wave, count in counts.items() if count >= FEWEST_TO_ESTIMATE]


def estimator_of(
    panel: Panel,
    design: SampleDesign,
    predictors: Auxiliaries,
    groups: Groups | None,
    cap: float | None,
    raking: Raking,
    steps: StepCounter,
    exact: Mapping[str, Floats] | None = None,
) -> WeightEstimator:
    """Set up the weights for everybody or for each group. The last known values in `exact` are always calibrated on."""
    occasions = predictors.occasions
    whole = predictors.selection
    lines = list(_as_lines(exact or {}, occasions))
    if groups is None:
        selections = [(EVERYBODY, np.ones(len(panel.ids), dtype=bool), whole)]
    else:
        kept = [each for each in (*whole.answers, *whole.unused) if not each.parts]
        always = [key.name for key in predictors.keys]
        selections = []
        for place, name in enumerate(groups.labels):
            steps.report()
            members = groups.positions == place
            selections.append((name, members, select(panel, occasions, kept, predictors.keys, always, members)))
    own = [group_of(name, members, occasions, each.with_exact(lines)) for name, members, each in selections]
    return WeightEstimator(panel, occasions, design, own, cap, raking, steps.advance)


def _as_lines(grids: Mapping[str, Floats], occasions: Occasions) -> Iterator[Auxiliary]:
    """Make each number a predictor as it is: standardised, with a flag for its gaps, and neither binned nor clipped."""
    for name, grid in grids.items():
        if predictor := Auxiliary.of(f"score of {name}", Measure(name, grid), occasions):
            values = last_known(grid, occasions.person, occasions.wave)
            gaps = np.isnan(values)
            line = np.where(gaps, 0, (values - np.nanmean(values)) / (np.nanstd(values) or 1))
            shapes = np.column_stack([line, gaps] if gaps[occasions.answered].any() else [line])
            # Every occasion is a code of its own.
            codes = np.arange(len(values))
            bands = predictor.band_at(codes)
            yield replace(predictor, codes=codes, shapes=shapes, bands=bands, from_answers=True, is_history=True)


def _with_progress(measures: Iterable[tuple[str, Measure]], steps: StepCounter) -> Iterator[tuple[str, Measure]]:
    for pair in measures:
        steps.report()
        yield pair
