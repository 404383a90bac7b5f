"""What was known of each person at each wave. No wave's answer depends on a later wave.

The grids here are arrays of person × wave.
"""

from dataclasses import replace

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Variable, show
from pybridge.features.timing import asked_afresh
from pybridge.panels import Panel
from pybridge.panels.grids import Measure, carried_forward


def last_known(grid: Floats, people: Ints, waves: Ints | int) -> Floats:
    """Each person's latest value by the wave beside them."""
    values = grid[people, waves]
    return np.asarray(carried_forward(grid)[people, waves] if np.isnan(values).any() else values, dtype=float)


def last_asked(panel: Panel, grid: Floats, people: Ints, waves: Ints) -> Floats:
    """Each person's latest value by the wave beside them.

    If they skipped the question when last asked, the gap stays.
    """
    values = grid[people, waves]
    return np.asarray(with_skips(grid, panel.answered)[people, waves] if np.isnan(values).any() else values)


def with_skips(grid: Floats, answered: Mask) -> Floats:
    """The grid with earlier values carried only into the waves that did not ask, or that the person missed."""
    known = np.array(grid, order="F")
    asked = asked_afresh(grid, answered)
    for wave in range(1, known.shape[1]):
        was_asked = answered[:, wave] & asked[wave]
        np.copyto(known[:, wave], known[:, wave - 1], where=np.isnan(known[:, wave]) & ~was_asked)
    return known


def joining_wave(panel: Panel) -> Ints:
    """The position of each person's first invitation; of the last wave for those who had none."""
    return np.asarray(np.minimum(panel.joined, len(panel.waves) - 1))


def first_answer(panel: Panel) -> Ints:
    """The position of the first wave that each person answered."""
    return np.asarray(panel.answered.argmax(axis=1))


def on_joining(panel: Panel, grid: Floats) -> Floats:
    """Each person's latest value by their first invitation. A later one would be known only of later respondents."""
    return last_known(grid, np.arange(len(grid)), joining_wave(panel))


def answered_on_joining(panel: Panel) -> Mask:
    return np.asarray(panel.answered[np.arange(len(panel.ids)), joining_wave(panel)])


def ever_eligible(panel: Panel, waves: list[int] | slice = slice(None)) -> Mask:
    """Whether each person was eligible at any of the waves at these positions."""
    return np.asarray(panel.eligible[:, waves].any(axis=1))


def cohort_numbers(panel: Panel) -> Ints:
    """Each person's position in `panel.cohorts`; one past the last for those in none."""
    numbers = np.full(len(panel.ids), len(panel.cohorts))
    for number, cohort in enumerate(panel.cohorts):
        numbers[cohort.members] = number
    return numbers


def known_only_from_answers(known: Mask, answered: Mask) -> bool:
    """Whether a variable is filled less than half as well for those who gave no answers as for the others."""
    return bool(answered.any() and 2 * known[~answered].sum() < known[answered].mean() * (~answered).sum())


def measure_named(panel: Panel, name: str) -> Measure:
    """A column or a common demographic. One that is a number in labelled bands has its column's labels."""
    measure = panel.measure(name)
    if name not in panel.demographics or measure.categories:
        return measure
    mappings = next(own for concept, own in panel.recipe.demographics.items() if concept == name)
    located = [(mapping, found[0]) for mapping in mappings if (found := panel.data.locate(mapping.column))]
    if len(located) != 1 or located[0][0].birth_year:
        return measure
    mapping, (part, column) = located[0]
    source = part.data.variable(column)
    labels = {
        mapping.values.get(show(code), code) + mapping.plus: source.label_of(code)
        for code in source.value_labels
        if show(code) in mapping.values or (not mapping.values and isinstance(code, int | float))
    }
    return replace(measure, variable=Variable(name, measure.label, labels))
