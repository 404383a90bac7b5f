"""A panel's own demographics on the common scales that let panels train for each other."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Mask
from pybridge.columns import Column, distinct, show
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.waves import Period
from pybridge.panels.codes import check_against_labels, described, listed_codes
from pybridge.panels.grids import Measure, carried_forward, fill, known_by_then, translate
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData
from pybridge.panels.recipe import CATEGORIES, Demographic
from pybridge.slips import RECODING_SLIPS

_PLAUSIBLE = {"age": (0, 125), "household_size": (0, 100)}
_MOST_UNKNOWN = 0.1


def harmonise(
    data: PanelData, dated: dict[Any, Period], invited: Mask, notes: Notes, only: str | None = None
) -> dict[str, Measure]:
    """Put each of the recipe's demographics, or `only` one, on the common scale."""
    measures = {}
    for concept, alternatives in data.recipe.demographics.items():
        if only not in (None, concept):
            continue
        title = concept.replace("_", " ")
        grid = None
        for mapping in alternatives:
            if mapping.optional and not data.locate(mapping.column):
                continue
            try:
                values = _on_common_scale(data, concept, mapping, dated, notes)
                _blank_impossible(values, concept, mapping, invited, notes)
            except InputError as error:
                if not mapping.optional:
                    raise
                notes.add(f"One column for {title} is left out. {error}")
                continue
            grid = values if grid is None else np.where(np.isnan(grid), values, grid)
        if grid is not None:
            categories = tuple(name.replace("_", " ") for name in CATEGORIES.get(concept, ()))
            measures[str(concept)] = Measure(title.capitalize(), grid, categories or None)
    if lacking := data.recipe.demographics.keys() - measures.keys():
        notes.add(f"These files give no {listing((concept.replace('_', ' ') for concept in sorted(lacking)), 7)}.")
    return measures


def _on_common_scale(
    data: PanelData, concept: str, mapping: Demographic, dated: dict[Any, Period], notes: Notes
) -> Floats:
    named_missing = {name.casefold() for file in data.files for name in file.reading.missing}

    def numbers(column: Column) -> Floats:
        if concept not in CATEGORIES and not mapping.values:
            return _amounts(column, concept, mapping)
        marked = column.missing if column.name.casefold() in named_missing else {}
        number_of = _number_of_code(column, concept, mapping, marked, data.recipe.check_labels)
        if unknown := [code for code in column.levels.tolist() if code not in number_of]:
            _check_unknown_codes(column, unknown, concept, mapping, notes)
        return translate(column.raw, number_of)

    held = known_by_then(data, data.require(mapping.column, f"demographics.{concept}"))
    values = fill(data, held, numbers)
    if not mapping.birth_year:
        return values
    if not dated:
        raise InputError(
            f"Age from a year of birth needs the waves' dates. Give them with {spell('panel.dates')} or "
            f"{spell('panel.fieldwork')}.",
            option="panel.dates",
        )
    years = np.array([dated[wave][0].year if wave in dated else np.nan for wave in data.waves])
    return np.asarray(years - carried_forward(values))


def _amounts(column: Column, concept: str, mapping: Demographic) -> Floats:
    if not column.is_number:
        raise _refusal(f"{column.name} is not numeric. Give a number for each of its codes as values", concept)
    values = column.values
    ignored = column.variable.matching(mapping.ignore, column.levels.tolist()) if mapping.ignore else []
    return np.where(np.isin(values, ignored), np.nan, values + mapping.plus)


def _number_of_code(
    column: Column, concept: str, mapping: Demographic, marked: Collection[Any], check_labels: bool
) -> dict[Any, float]:
    """Give the common number for each stored code that the recipe lists.

    One that it lists by number is an answer whatever it looks like, unless the user has marked it as missing.
    """
    stored = [code for code in distinct(column.raw).tolist() if code not in marked]
    if concept not in CATEGORIES:
        numbers = {code: mapping.values[show(code)] + mapping.plus for code in stored if show(code) in mapping.values}
        return numbers | dict.fromkeys(column.variable.matching(mapping.ignore, stored), np.nan)
    key = f"demographics.{concept}"
    by_number = {show(code) for codes in mapping.codes.values() for code in codes}
    answers = [code for code in stored if code not in column.missing or show(code) in by_number]
    category_of = listed_codes(column.variable, answers, mapping.codes, key)
    if check_labels:
        check_against_labels(column, category_of, key)
    return {code: CATEGORIES[concept].get(category, np.nan) for code, category in category_of.items()}


def _check_unknown_codes(column: Column, unknown: list[Any], concept: str, mapping: Demographic, notes: Notes) -> None:
    """Let a few unknown codes count as missing, as a new release may add one.

    Many mean another coding, and are refused.
    """
    found = f"{column.name} holds codes that the recipe does not know: {described(column, unknown)}."
    if not mapping.optional or pd.Index(column.values).isin(unknown).sum() > _MOST_UNKNOWN * column.valid:
        lists = ", ".join([*CATEGORIES[concept], "other"]) if concept in CATEGORIES else "values, ignore"
        raise _refusal(f"{found} Add each to one of {lists}", concept)
    notes.add(f"{found} They count as missing.")


def _blank_impossible(values: Floats, concept: str, mapping: Demographic, invited: Mask, notes: Notes) -> None:
    """Blank values such as an age of 999, and refuse a column with many.

    Only invited people are counted, since an age worked out for the years before birth or after death is no fault.
    """
    low, high = _PLAUSIBLE.get(concept, (-np.inf, np.inf))
    impossible = (values < low) | (values > high)
    count = np.count_nonzero(impossible & invited)
    found = f"{mapping.column[0]} gives {count:,} values of {concept.replace('_', ' ')} outside {low} to {high}."
    if count > RECODING_SLIPS * np.count_nonzero(~np.isnan(values) & invited):
        raise _refusal(f"{found} List such codes as ignore, or correct column or birth_year,", concept)
    if count:
        notes.add(f"{found} They count as missing.")
    values[impossible] = np.nan


def _refusal(message: str, concept: str) -> InputError:
    return InputError(f"{message} in {spell(f'panel.demographics.{concept}')}.", option=f"panel.demographics.{concept}")
