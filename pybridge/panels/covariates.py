"""The further columns that a recipe names: predictors, questionnaire items and households."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pybridge.archive import Column
from pybridge.archive.column import one_type, wildcard
from pybridge.archive.missing import is_reason
from pybridge.arrays import Floats
from pybridge.errors import InputError
from pybridge.panels.grids import Measure, fill, measure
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
    found = list(sheets.columns(sheets.recipe.household))
    if not found:
        return None
    columns = list({id(column): column for _, _, column in found}.values())
    cells = dict(zip(map(id, columns), one_type([column.values for column in columns]), strict=True))
    index = pd.Index(np.concatenate(list(cells.values()))).dropna().unique().sort_values()
    return fill(
        sheets, found, lambda column: np.where(column.present, index.get_indexer(pd.Index(cells[id(column)])), np.nan)
    )


def _names(sheets: Sheets, patterns: Sequence[str]) -> list[str]:
    recipe = sheets.recipe
    columns = {name: None for data in dict.fromkeys(sheet.data for sheet in sheets.sheets) for name in data.names}

    def among(name: str, words: Sequence[str]) -> bool:
        return any(wildcard(word).fullmatch(name) for word in words)

    names: list[str] = []
    for pattern in patterns:
        if among(pattern, recipe.future):
            raise InputError(
                f"{pattern} tells of later waves, so it cannot be a predictor. Take it off the covariates."
            )
        fitting = [name for name in columns if "*" in pattern and among(name, [pattern])]
        reserved = [*recipe.future, *recipe.id, *recipe.wave, *recipe.status.column]
        names += [name for name in fitting if not among(name, reserved)] if fitting else [pattern]
    sheets.preload(names)
    return list(dict.fromkeys(names))
