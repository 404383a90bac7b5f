"""What was known of each person on joining."""

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError, spell
from pybridge.features.groups import groups_of_measure
from pybridge.features.known import answered_on_joining, joining_wave, known_only_from_answers, on_joining
from pybridge.features.usable import MOST_CATEGORIES
from pybridge.panels import Panel
from pybridge.panels.grids import Measure

__all__ = [
    "MOST_CATEGORIES",
    "answered_on_joining",
    "joining_wave",
    "known_only_from_answers",
    "on_joining",
]


def ever_eligible(panel: Panel, waves: list[int] | slice = slice(None)) -> Mask:
    return np.asarray(panel.eligible[:, waves].any(axis=1))


def design_weights(panel: Panel, people: Mask) -> Floats:
    """Give everybody's design weight, which must be known for `people`. Somebody with 0 is no part of the sample."""
    if panel.weight is None:
        return np.ones(len(panel.ids))
    weights = on_joining(panel, panel.weight)
    is_sound = (weights >= 0) & (weights < np.inf)
    if lacking := np.sum(people & ~is_sound):
        raise InputError(
            f"The design weight {panel.recipe.weight[0]} must be a number of at least 0 in each person's first wave, "
            f"and is not for {lacking:,} people. Fill it in, or leave out {spell('panel.weight')}.",
            option="panel.weight",
        )
    return np.where(is_sound, weights, 0)


def clusters(panel: Panel) -> Floats | None:
    """Give the grid of the recipe's sampling units, or else of its households."""
    return panel.household if panel.cluster is None else panel.cluster


def groups(panel: Panel, grid: Floats | None, people: Mask) -> Ints:
    """Number the groups of `people` on joining from 0. A person without one is a group of their own."""
    if grid is None:
        return np.arange(people.sum())
    numbers = pd.factorize(on_joining(panel, grid)[people], sort=True)[0]
    return np.where(numbers < 0, numbers.max() + np.cumsum(numbers < 0), numbers)


def categories(measure: Measure, values: Floats) -> tuple[Ints, list[str]]:
    """Each person's category and the categories' names: a number in about four bands, and "unknown" for the missing."""
    groups = groups_of_measure(measure, values).with_unknown()
    return groups.positions, groups.labels


def as_numbers(measure: Measure, values: Floats) -> dict[str, Floats]:
    """Give a number as it is, under ""; else a dummy for each category, or for the second of two. NaN stays NaN."""
    if not measure.categories:
        return {"": values}
    first = 1 if len(measure.categories) == 2 else 0
    return {
        name: np.where(np.isnan(values), np.nan, values == place)
        for place, name in enumerate(measure.categories[first:], start=first)
    }
