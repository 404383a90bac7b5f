"""The groups of people that an analysis's `by` names: cohorts, or variables as they stood on joining."""

from collections.abc import Sequence

import numpy as np

from pybridge.errors import InputError
from pybridge.features.groups import UNKNOWN, Groups, cross_classified, groups_of_measure
from pybridge.features.known import cohort_numbers, ever_eligible, on_joining
from pybridge.features.named import named
from pybridge.panels import Panel
from pybridge.wording import quoted, series

_MOST_GROUPS = 500


def groups_by(panel: Panel, names: Sequence[str], option: str) -> Groups:
    """Cross the variables as they stood on joining. The name "cohort" stands for the panel's cohorts."""
    sides = []
    for name in names:
        if _means_cohorts(panel, name):
            sides.append(Groups([*(cohort.name for cohort in panel.cohorts), UNKNOWN], cohort_numbers(panel)))
            continue
        for measure in named(panel, [name]).values():
            sides.append(groups_of_measure(measure, on_joining(panel, measure.grid)).with_unknown())
    groups = cross_classified(sides)
    if len(groups.labels) > _MOST_GROUPS:
        raise InputError(
            f"{series(names)} make {len(groups.labels):,} groups; the limit is {_MOST_GROUPS}. Name fewer variables.",
            option=option,
        )
    return groups


def one_group_notes(panel: Panel, names: Sequence[str], groups: Groups) -> list[str]:
    """Say so if the variables put everybody in the same group."""
    present = np.unique(groups.positions[ever_eligible(panel)])
    if len(present) > 1:
        return []
    are_cohorts = all(_means_cohorts(panel, name) for name in names)
    reason = "the panel has a single cohort" if are_cohorts else f"{series(names)} was the same for all on joining"
    return [f"Everybody is in one group, {quoted(groups.labels[present[0]])}, since {reason}."]


def _means_cohorts(panel: Panel, name: str) -> bool:
    is_column = "cohort" in map(str.casefold, panel.columns)
    return name.casefold() == "cohort" and (bool(panel.recipe.cohorts) or not is_column)
