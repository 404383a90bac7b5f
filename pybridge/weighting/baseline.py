"""The sample that a wave's respondents should stand for, and what was known of it on joining."""

from itertools import pairwise

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError
from pybridge.panels import Panel, Status
from pybridge.panels.grids import Measure, carried_forward, measure
from pybridge.panels.status import answered, invited

MOST_CATEGORIES = 60
UNKNOWN = "unknown"


def eligible(panel: Panel, wave: int) -> Mask:
    """Those invited, and those who have left the panel but not the population."""
    return np.asarray(invited(panel.status[:, wave]) | (panel.status[:, wave] == Status.EXITED))


def joining_wave(panel: Panel) -> Ints:
    return np.asarray((panel.status != Status.NOT_RECRUITED).argmax(axis=1))


def on_joining(panel: Panel, grid: Floats) -> Floats:
    """The latest value by then. A later one would be known only for those who responded later."""
    return np.asarray(carried_forward(grid)[np.arange(len(grid)), joining_wave(panel)])


def answered_on_joining(panel: Panel) -> Mask:
    return answered(panel.status[np.arange(len(panel.ids)), joining_wave(panel)])


def latest(grid: Floats, wave: int) -> Floats:
    return np.asarray(carried_forward(grid[:, : wave + 1])[:, -1])


def design_weights(panel: Panel, people: Mask) -> Floats:
    """For everybody; they must be known for `people`."""
    if not panel.recipe.weight:
        return np.ones(len(panel.ids))
    found = measure(panel.sheets, panel.recipe.weight, "weight")
    weights = on_joining(panel, found.grid)
    sound = (weights > 0) & (weights < np.inf) & (not found.categories)
    if lacking := np.sum(people & ~sound):
        raise InputError(
            f"The design weight {panel.recipe.weight[0]} must be a positive number in each person's first wave, and "
            f"is not for {lacking:,} people. Fill it in, or name no weight."
        )
    return weights


def groups(panel: Panel, grid: Floats | None, people: Mask) -> Ints:
    """The group of each of `people` on joining, numbered from 0. A person without one is a group of their own."""
    if grid is None:
        return np.arange(people.sum())
    numbers = pd.factorize(on_joining(panel, grid)[people], sort=True)[0]
    return np.where(numbers < 0, numbers.max() + np.cumsum(numbers < 0), numbers)


def categories(found: Measure, values: Floats) -> tuple[Ints, list[str]]:
    """Each person's category and the categories' names: a number in quarters, and "unknown" for the missing."""
    known = ~np.isnan(values)
    if found.categories:
        names, places = list(found.categories), np.nan_to_num(values).astype(int)
    elif len(levels := np.unique(values[known])) <= 6:
        names, places = [f"{level:.10g}" for level in levels], np.searchsorted(levels, values)
    else:
        cuts = np.unique(np.quantile(values[known], [0.25, 0.5, 0.75], method="lower"))
        between = [f"over {low:.7g} to {high:.7g}" for low, high in pairwise(cuts)]
        names, places = [f"up to {cuts[0]:.7g}", *between, f"over {cuts[-1]:.7g}"], np.searchsorted(cuts, values)
    positions, used = pd.factorize(np.where(known, places, len(names)), sort=True)
    if len(used) > MOST_CATEGORIES:
        raise InputError(
            f"{found.label} has {len(used)} categories; the limit here is {MOST_CATEGORIES}. Choose a coarser variable."
        )
    return positions, [[*names, UNKNOWN][place] for place in used]


def as_numbers(found: Measure, values: Floats) -> dict[str, Floats]:
    """A number as it is, under ""; else a dummy for each category, or for the second of two. NaN stays NaN."""
    if not found.categories:
        return {"": values}
    first = 1 if len(found.categories) == 2 else 0
    return {
        name: np.where(np.isnan(values), np.nan, values == place)
        for place, name in enumerate(found.categories[first:], start=first)
    }
