"""The further columns that a recipe names: predictors, questionnaire items and households."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pybridge.archive import Column
from pybridge.archive.column import distinct, one_type, positions_in, wildcard
from pybridge.archive.missing import is_reason
from pybridge.arrays import Floats
from pybridge.errors import InputError
from pybridge.panels.grids import Measure, columns_of, fill, measure
from pybridge.panels.sheets import Sheets

MOST_CATEGORIES = 200


def read(sheets: Sheets, patterns: Sequence[str]) -> dict[str, Measure]:
    """Keyed by lower-case name without {wave}, so that panels and layouts agree on it."""
    measures = {}
    for name in _names(sheets, patterns):
        found = measure(sheets, [name], "a covariate")
        if found.categories and len(found.categories) > MOST_CATEGORIES:
            raise InputError(
                f"{name} is an id, a date, free text or has over {MOST_CATEGORIES} categories. Take it off the "
                "covariates, or make it numeric under reading.kinds."
            )
        measures[name.replace("{wave}", "").strip("_.").lower()] = found
    return measures


def item_nonresponse(sheets: Sheets) -> Floats | None:
    """Among the items that anyone answered in a wave, the share that a person left empty or refused."""

    def answers(column: Column) -> Floats:
        refusals = [code for code, label in column.variable.value_labels.items() if is_reason(label)]
        return np.where(column.present & ~pd.Index(column.values).isin(refusals), 1.0, np.nan)

    names = _names(sheets, sheets.recipe.items)
    if not names:
        return None
    given, asked = np.zeros((len(sheets.ids), len(sheets.waves))), np.zeros(len(sheets.waves))
    for name in names:
        answered = fill(sheets, sheets.require([name], "an item"), answers) == 1
        given += answered
        asked += answered.any(axis=0)
    return 1 - given / np.where(asked > 0, asked, np.nan)


def households(sheets: Sheets) -> Floats | None:
    if not sheets.recipe.household:
        return None
    found = sheets.require(sheets.recipe.household, "household")
    columns = columns_of(found)
    cells = dict(zip(columns, one_type([column.values for column in columns]), strict=True))
    ids = distinct(np.concatenate(list(cells.values())))
    return fill(sheets, found, lambda column: np.where(column.present, positions_in(ids, cells[column]), np.nan))


def _names(sheets: Sheets, patterns: Sequence[str]) -> list[str]:
    """The columns that names and patterns stand for, read in one pass."""
    if late := [pattern for pattern in patterns if _fits(pattern, sheets.recipe.future)]:
        raise InputError(f"{late[0]} tells of later waves, so it cannot be a predictor. Take it off the covariates.")
    names = list(dict.fromkeys(name for pattern in patterns for name in _expanded(sheets, pattern) or [pattern]))
    sheets.preload(names)
    return names


def _expanded(sheets: Sheets, pattern: str) -> list[str]:
    """In a wide file, q* stands for q1_{wave}, q2_{wave} and so on, as it does for q1, q2 in a long one."""
    if "*" not in pattern:
        return []
    recipe = sheets.recipe
    reserved = [*recipe.future, *recipe.id, *recipe.wave, *recipe.status.column]
    spellings = ((name, sheets.template_of(name)) for name in sheets.names)
    return [
        template
        for name, template in spellings
        if (_fits(name, [pattern]) or _fits(template, [pattern]))
        and not (_fits(name, reserved) or _fits(template, reserved))
    ]


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(wildcard(pattern).fullmatch(name) for pattern in patterns)
