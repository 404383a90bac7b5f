"""A panel's own demographics on the common scales that let panels train for each other."""

from datetime import date
from functools import partial
from typing import Any

import numpy as np

from pybridge.archive import Column
from pybridge.archive.column import show
from pybridge.arrays import Floats
from pybridge.errors import InputError, listing
from pybridge.panels.codes import classify
from pybridge.panels.grids import Measure, carried_forward, fill, translate
from pybridge.panels.recipe import CATEGORIES, Demographic
from pybridge.panels.sheets import Sheets

_PLAUSIBLE = {"age": (0, 125), "household_size": (0, 100)}


def harmonise(sheets: Sheets, dated: dict[Any, tuple[date, date]]) -> dict[str, Measure]:
    measures = {}
    for concept, alternatives in sheets.recipe.demographics.items():
        key, grid = f"demographics.{concept}", None
        for mapping in alternatives:
            found = list(sheets.columns(mapping.column)) if mapping.optional else sheets.require(mapping.column, key)
            if not found:
                continue
            values = fill(sheets, found, partial(_numbers, mapping, concept, sheets.recipe.check_labels))
            if mapping.birth_year:
                values = _years(sheets, dated) - carried_forward(values)
            low, high = _PLAUSIBLE.get(concept, (-np.inf, np.inf))
            if concept == "age" and mapping.birth_year:
                values[(values < 0) & (values > -high)] = np.nan  # not born yet
            if ((values < low) | (values > high)).any():
                raise InputError(
                    f"{found[0][2].name} gives a value of {concept} outside {low} to {high}. Under [{key}], list "
                    "such codes in ignore, or correct column or birth_year."
                )
            grid = values if grid is None else np.where(np.isnan(grid), values, grid)
        if grid is not None:
            categories = (
                tuple(name.replace("_", " ") for name in CATEGORIES[concept]) if concept in CATEGORIES else None
            )
            measures[str(concept)] = Measure(concept.replace("_", " ").capitalize(), grid, categories)
    return measures


def _numbers(mapping: Demographic, concept: str, check_labels: bool, column: Column) -> Floats:
    key = f"demographics.{concept}"
    if concept in CATEGORIES:
        groups = {name: mapping.codes.get(name, []) for name in (*CATEGORIES[concept], "other")}
        assigned = classify(column, column.levels, groups, key, check_labels)
        return translate(
            column.values, {code: CATEGORIES[concept].get(name, np.nan) for code, name in assigned.items()}
        )
    ignored = set(column.variable.matching(mapping.ignore, column.levels.tolist())) if mapping.ignore else set()
    if mapping.values:
        codes = [code for code in column.levels.tolist() if code not in ignored]
        if unknown := [show(code) for code in codes if show(code) not in mapping.values]:
            raise InputError(
                f"{column.name} holds codes that the recipe does not know: {listing(unknown)}. "
                f"Add each to values or ignore under [{key}] in the recipe."
            )
        return translate(column.values, {code: mapping.values[show(code)] + mapping.plus for code in codes})
    if not column.is_number:
        raise InputError(f"{column.name} is not numeric. Give a number for each of its codes in values under [{key}].")
    return np.where(np.isin(column.values, list(ignored)), np.nan, column.values + mapping.plus)


def _years(sheets: Sheets, dated: dict[Any, tuple[date, date]]) -> Floats:
    if not dated:
        raise InputError("Age from a year of birth needs the waves' dates. Add dates or [fieldwork] to the recipe.")
    return np.array([dated[wave][0].year if wave in dated else np.nan for wave in sheets.waves])
