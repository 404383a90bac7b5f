"""What a draft adds to a layout: the dates of fieldwork, and the common demographics."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.columns import Column, Variable
from pybridge.guessing import demographics
from pybridge.guessing.wave_names import stem
from pybridge.guessing.waves import is_year
from pybridge.panels.age_limit import find_age
from pybridge.panels.catalogue import read_for_search
from pybridge.panels.fieldwork_dates import periods
from pybridge.panels.finding.layout import Keys
from pybridge.panels.notes import Notes
from pybridge.panels.panel import Panel
from pybridge.panels.probing import MOST_SEARCHED, look_at, probe
from pybridge.panels.recipe import CATEGORIES, Concept

_MOST_CANDIDATES = 5
#: A second column of these is likely to be somebody else's.
_ONE_FOR_EACH_PERSON = ("age", "birth_year", "sex")


def background_keys(panel: Panel) -> Keys:
    """The keys `fieldwork` and `demographics`, as far as the files make them plain."""
    recipe = panel.recipe
    keys: Keys = {}
    data = panel.data
    if not panel.dates and recipe.wave and recipe.wave[0] in panel.files[0]:
        keys = {"fieldwork": found} if (found := _fieldwork(panel.files[0], recipe.wave[0])) else {}
        data = replace(data, recipe=recipe.but(**keys))
    dated = periods(data, Notes())
    mappings = {concept: _named(panel, concept) for concept in get_args(Concept)}
    if not mappings["age"] and dated and (born := _named(panel, "birth_year")):
        mappings["age"] = born | {"birth_year": True}
    # A year that stays the same may be that of a wedding, so only an age is taken by its values alone.
    if not mappings["age"] and (age := find_age(data, dated)) and not age.is_year_of_birth:
        mappings["age"] = {"column": age.name}
    mappings["sex"] = mappings["sex"] or _sex_by_values(panel)
    return keys | {"demographics": {concept: mapping for concept, mapping in mappings.items() if mapping}}


def _fieldwork(data: Dataset, wave: str) -> dict[str, str]:
    """The column of dates, or else of years, that moves on with the waves."""
    wave_of_row = data.column(wave).positions()
    found: dict[str, str] = {}
    for column in probe(data):
        is_date = column.kind == "date"
        if column.name == wave or not (is_date or (column.is_number and all(map(is_year, column.levels)))):
            continue
        by_wave = pd.Series(column.values).groupby(np.where(wave_of_row < 0, np.nan, wave_of_row))
        firsts = by_wave.min()
        if firsts.isna().any() or not firsts.is_monotonic_increasing or firsts.iloc[-1] == firsts.iloc[0]:
            continue
        if is_date and firsts.nunique() - 1 > 0.9 * (len(firsts) - 1):
            return {"start": column.name}
        # Years of birth or of a move also rise a little, but span more than the panel does.
        if not is_date and (by_wave.max() - firsts).max() <= firsts.iloc[-1] - firsts.iloc[0]:
            found = found or {"year": column.name}
    return found


def _named(panel: Panel, concept: str) -> dict[str, Any] | None:
    """The likeliest of the columns named or labelled like a concept whose values fit it.

    "Age of mother" beside "age of child" leaves open whose the panel is, so neither is taken.
    """
    variables = (Variable(column.name, column.label) for column in panel.columns.values())
    names = demographics.demographic_candidates(variables).get(concept, [])[:_MOST_CANDIDATES]
    members = {name: _members(panel, name) for name in names}
    fitting = [mapping for name in names if (mapping := _mapping(concept, name, members[name]))]
    # A child's age is too low to fit, and is a rival all the same.
    numbers = [name for name in names if any(column.kind == "numeric" for column in members[name])]
    if fitting and max(len(fitting), len(numbers)) > 1 and concept in _ONE_FOR_EACH_PERSON:
        first = panel.columns[fitting[0]["column"]]
        if not demographics.is_plainly_named(concept, Variable(first.name, first.label)):
            return None
    return next(iter(fitting), None)


def _sex_by_values(panel: Panel) -> dict[str, Any] | None:
    """The one column that calls nearly everybody a man or a woman, and the same at every wave."""
    found = []
    for name, measure in read_for_search(panel.data, list(panel.columns)[:MOST_SEARCHED]):
        if len(measure.categories or ()) in (2, 3) and (mapping := _mapping("sex", name, _members(panel, name))):
            lowest, highest = (extreme.reduce(measure.grid, axis=1) for extreme in (np.fmin, np.fmax))
            found += [mapping] * bool(np.mean((lowest == highest)[panel.answered.any(axis=1)]) > 0.9)
    return found[0] if len(found) == 1 else None


def _members(panel: Panel, reference: str) -> list[Column]:
    places = dict.fromkeys((part.data, name) for part, name in panel.data.locate([reference]))
    return [column for data, name in places for column in look_at(data, [name]) if column.valid]


def _mapping(concept: str, reference: str, columns: list[Column]) -> dict[str, Any] | None:
    if not columns:
        return None
    if concept not in CATEGORIES:
        fits = all(demographics.holds_amounts(concept, column) for column in columns)
        return {"column": reference} if fits else None
    category_of: dict[Any, str] = {}
    for column in columns:
        guess = demographics.category_codes(concept, column, stem(reference))
        pairs = [(code, category) for category, codes in guess.value.items() for code in codes] if guess else []
        if not pairs or any(category_of.setdefault(code, category) != category for code, category in pairs):
            return None
    categories = dict.fromkeys(category_of.values())
    codes = {category: [code for code, own in category_of.items() if own == category] for category in categories}
    return {"column": reference, "codes": codes}
