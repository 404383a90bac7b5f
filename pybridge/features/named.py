"""The variables that a user names for a panel, and the background variables that describe it if they name none."""

from collections.abc import Iterator, Sequence

import numpy as np

from pybridge.columns import Variable, wildcard
from pybridge.errors import InputError
from pybridge.features.groups import value_labels
from pybridge.features.known import answered_on_joining, measure_named, on_joining
from pybridge.features.usable import MOST_CATEGORIES_USED, Named, describing_people, read_usable
from pybridge.guessing import demographics
from pybridge.panels import Panel
from pybridge.panels.grids import Measure

#: A column that is taken for a background variable must be filled for this share of those who answered on joining.
_WELL_FILLED = 0.5


def named(panel: Panel, names: Sequence[str]) -> dict[str, Measure]:
    """Read columns, patterns with * and ?, or common demographics.

    A pattern stands for the usable columns that fit it.
    """
    return dict(each_named(panel, names))


def each_named(panel: Panel, names: Sequence[str]) -> Iterator[Named]:
    """Yield the named variables one after another, so that only one is in memory."""
    for name in names:
        if {"*", "?"} & set(name) and (fitting := list(filter(wildcard(name).fullmatch, describing_people(panel)))):
            yield from read_usable(panel, fitting, [])
            continue
        measure = measure_named(panel, name)
        if len(measure.categories or ()) > MOST_CATEGORIES_USED:
            raise InputError(
                f"{name} is an id, a date, free text or has over {MOST_CATEGORIES_USED} categories. "
                "Choose a coarser variable."
            )
        yield name, measure


def background(panel: Panel) -> dict[str, Measure]:
    """The recipe's demographics; without any, one column each that is named or labelled like age, sex and so on.

    Since names may choose them, they describe a panel's groups and never decide what a model adjusts for.
    """
    if panel.demographics:
        return {concept: measure_named(panel, concept) for concept in panel.demographics}
    answered = answered_on_joining(panel)
    likely = demographics.demographic_candidates(
        Variable(name, panel.columns[name].label) for name in describing_people(panel)
    )
    panel.data.preload([names[0] for names in likely.values()])  # one pass over the file, however often this is asked
    measures: dict[str, Measure] = {}
    for concept, names in likely.items():
        if concept == "birth_year" and set(likely.get("age", ())) & set(measures):
            continue
        for name, measure in read_usable(panel, names, []):
            values = on_joining(panel, measure.grid)[answered]
            if np.isfinite(values).sum() > _WELL_FILLED * len(values) and np.nanmin(values) < np.nanmax(values):
                measures[name] = measure
                break
    return measures


def as_categories_if_labelled(measure: Measure) -> Measure:
    """Turn a number whose values are all labelled into categories, since the mean of bands' codes tells nothing."""
    labels = value_labels(measure.variable)
    levels = np.unique(measure.grid[np.isfinite(measure.grid)]).tolist() if labels and not measure.categories else []
    if not levels or not set(levels) <= set(labels) or len(levels) > MOST_CATEGORIES_USED:
        return measure
    grid = np.where(np.isfinite(measure.grid), np.searchsorted(levels, measure.grid), np.nan)
    return Measure(measure.label, grid, tuple(Variable("", "", labels).labels_of(levels)))
