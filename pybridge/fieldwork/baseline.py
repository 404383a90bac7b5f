"""The sample that a wave's respondents should stand for, and what was known of it on joining."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pybridge.archive import Column, Variable
from pybridge.archive.decisions import decide
from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError
from pybridge.panels import Panel, Status
from pybridge.panels.grids import Measure, carried_forward, measure
from pybridge.panels.status import invited

_MOST_CATEGORIES = 60


def eligible(panel: Panel, wave: int) -> Mask:
    """Those invited, and those who have left the panel but not the population."""
    return np.asarray(invited(panel.status[:, wave]) | (panel.status[:, wave] == Status.EXITED))


def on_joining(panel: Panel, grid: Floats) -> Floats:
    """A later value would be known only for those who responded later."""
    return np.asarray(grid[np.arange(len(grid)), (panel.status != Status.NOT_RECRUITED).argmax(axis=1)])


def latest(grid: Floats, wave: int) -> Floats:
    return np.asarray(carried_forward(grid[:, : wave + 1])[:, -1])


def design_weights(panel: Panel, people: Mask) -> Floats:
    """For everybody; they must be known for `people`."""
    if not panel.recipe.weight:
        return np.ones(len(panel.ids))
    found = measure(panel.sheets, panel.recipe.weight, "weight")
    weights = on_joining(panel, found.grid)
    if found.categories or (lacking := int(np.sum(~((weights > 0) & (weights < np.inf))[people]))):
        raise InputError(
            f"The design weight {panel.recipe.weight[0]} must be a positive number in each person's first wave"
            f"{'' if found.categories else f', and is not for {lacking:,} people'}. Fill it in, "
            "or take weight off the recipe."
        )
    return weights


def measures(panel: Panel, names: Sequence[str], default: dict[str, Measure], purpose: str) -> dict[str, Measure]:
    if found := {name: panel.measure(name) for name in names} or default:
        return found
    raise InputError(f"{panel.name} has no variables for {purpose}. Name some, or map its demographics in a recipe.")


def as_column(name: str, found: Measure, values: Floats) -> Column:
    variable = Variable(name, found.label, dict(enumerate(found.categories or ())))
    return decide(variable, values, kind="categorical" if found.categories else "numeric", user_missing=[])


def categories(found: Measure, values: Floats) -> tuple[Ints, list[str]]:
    """Each person's category and the categories' names: a number in quarters, and "unknown" for the missing."""
    known = ~np.isnan(values)
    if found.categories:
        names, places = list(found.categories), np.nan_to_num(values).astype(int)
    elif len(levels := np.unique(values[known])) <= 6:
        names, places = [f"{level:.6g}" for level in levels], np.searchsorted(levels, values)
    else:
        cuts = np.unique(np.quantile(values[known], [0.25, 0.5, 0.75], method="lower"))
        names, places = [*(f"up to {cut:.6g}" for cut in cuts), f"over {cuts[-1]:.6g}"], np.searchsorted(cuts, values)
    positions, used = pd.factorize(np.where(known, places, len(names)), sort=True)
    if len(used) > _MOST_CATEGORIES:
        raise InputError(
            f"{found.label} has {len(used)} categories; the limit here is {_MOST_CATEGORIES}. "
            "Choose a coarser variable."
        )
    return positions, [[*names, "unknown"][place] for place in used]
