"""A panel's own demographics on the common scales that let panels train for each other."""

from functools import partial
from typing import Any

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.columns import Column, distinct, show
from pybridge.errors import InputError, listing
from pybridge.guessing.waves import Period
from pybridge.panels.codes import classify, described
from pybridge.panels.grids import Measure, carried_forward, fill, known_by_then, translate
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData
from pybridge.panels.recipe import CATEGORIES, Demographic

_PLAUSIBLE = {"age": (0, 125), "household_size": (0, 100)}
#: A few impossible values are errors in the file. More than this share means that the column is misdescribed.
_MOST_IMPOSSIBLE = 0.01


def harmonise(data: PanelData, dated: dict[Any, Period], invited: Mask, notes: Notes) -> dict[str, Measure]:
    measures = {}
    for concept, alternatives in data.recipe.demographics.items():
        grid = None
        for mapping in alternatives:
            if mapping.optional and not data.locate(mapping.column):
                continue
            try:
                values = _on_common_scale(data, concept, mapping, dated)
                _blank_impossible(values, concept, mapping, invited, notes)
            except InputError as error:
                if not mapping.optional:
                    raise
                notes.add(f"One column for {concept.replace('_', ' ')} is left out. {error}")
                continue
            grid = values if grid is None else np.where(np.isnan(grid), values, grid)
        if grid is not None:
            categories = tuple(name.replace("_", " ") for name in CATEGORIES.get(concept, ())) or None
            measures[str(concept)] = Measure(concept.replace("_", " ").capitalize(), grid, categories)
    if lacking := data.recipe.demographics.keys() - measures.keys():
        notes.add(f"Not in these files: {listing(sorted(lacking), 7)}.")
    return measures


def _on_common_scale(data: PanelData, concept: str, mapping: Demographic, dated: dict[Any, Period]) -> Floats:
    held = known_by_then(data, data.require(mapping.column, f"demographics.{concept}"))
    values = fill(data, held, partial(_numbers, mapping, concept, data.recipe.check_labels))
    if not mapping.birth_year:
        return values
    if not dated:
        raise InputError(
            "Age from a year of birth needs the waves' dates. Add dates or [fieldwork] to the recipe.",
            option="panel.dates",
        )
    years = np.array([dated[wave][0].year if wave in dated else np.nan for wave in data.waves])
    return np.asarray(years - carried_forward(values))


def _blank_impossible(values: Floats, concept: str, mapping: Demographic, invited: Mask, notes: Notes) -> None:
    """Only invited people count: an age worked out for the years before birth or after death is merely dropped."""
    low, high = _PLAUSIBLE.get(concept, (-np.inf, np.inf))
    impossible = (values < low) | (values > high)
    count = np.count_nonzero(impossible & invited)
    found = f"{mapping.column[0]} gives {count:,} values of {concept.replace('_', ' ')} outside {low} to {high}"
    if count > _MOST_IMPOSSIBLE * np.count_nonzero(~np.isnan(values) & invited):
        raise InputError(
            f"{found}. Under [demographics.{concept}], list such codes in ignore, or correct column or birth_year.",
            option="panel.demographics",
        )
    if count:
        notes.add(f"{found}. They count as missing.")
    values[impossible] = np.nan


def _numbers(mapping: Demographic, concept: str, check_labels: bool, column: Column) -> Floats:
    key = f"demographics.{concept}"
    if concept in CATEGORIES:
        groups = {name: mapping.codes.get(name, []) for name in (*CATEGORIES[concept], "other")}
        assigned = classify(column, column.levels, groups, key, check_labels)
        numbers = {code: CATEGORIES[concept].get(category, np.nan) for code, category in assigned.items()}
        return translate(column.values, numbers)
    ignored = set(column.variable.matching(mapping.ignore, column.levels.tolist())) if mapping.ignore else set()
    if mapping.values:
        if unknown := [
            code for code in column.levels.tolist() if code not in ignored and show(code) not in mapping.values
        ]:
            raise InputError(
                f"{column.name} holds codes that the recipe does not know: {described(column, unknown)}. "
                f"Add each to values or ignore under [{key}] in the recipe.",
                option="panel.demographics",
            )
        # A code that the recipe gives a value is an answer, even if it looks like a missing code.
        cells = column.raw
        listed = [code for code in distinct(cells).tolist() if show(code) in mapping.values and code not in ignored]
        return translate(cells, {code: mapping.values[show(code)] + mapping.plus for code in listed})
    if not column.is_number:
        raise InputError(
            f"{column.name} is not numeric. Give a number for each of its codes in values under [{key}].",
            option="panel.demographics",
        )
    values = column.values
    return np.where(np.isin(values, list(ignored)), np.nan, values + mapping.plus)
