"""The further columns that a recipe names: predictors, questionnaire items, and the sample's design."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.arrays import Floats, Mask
from pybridge.columns import Column, distinct, one_type, positions_in, wildcard
from pybridge.errors import InputError, spell
from pybridge.guessing.reasons import is_reason
from pybridge.guessing.wave_names import WAVE
from pybridge.options import Code
from pybridge.panels.catalogue import MOST_CATEGORIES_READ
from pybridge.panels.grids import Measure, columns_of, fill, measure_of
from pybridge.panels.lookup import absent_column
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData, WaveSlice


def read(data: PanelData, patterns: Sequence[str], key: str) -> dict[str, Measure]:
    """Read the columns that the recipe lists under `key`, each by its `key_of`."""
    references = references_of(data, patterns, key)
    data.preload([name for reference in references for name in reference])
    measures = {}
    for reference in references:
        found = measure_of(data, data.require(reference, key), reference[0], dates_as_days=True)
        if found.categories and len(found.categories) > MOST_CATEGORIES_READ:
            raise InputError(
                f"{reference[0]} is an id, free text or has over {MOST_CATEGORIES_READ} categories. Take it off "
                f"{spell(f'panel.{key}')}, or make it numeric with {spell('reading.kinds')}.",
                option=f"panel.{key}",
            )
        measures[key_of(reference[0])] = found
    return measures


def key_of(name: str) -> str:
    """Give the name under which a panel holds a covariate: in lower case and without {wave}, whatever the layout."""
    return name.replace(WAVE, "").strip("_.").lower()


def item_nonresponse(data: PanelData) -> Floats | None:
    """Person × wave: of the recipe's items that a person was asked, the share left unanswered."""
    references = references_of(data, data.recipe.items, "items")
    if not references:
        return None
    slices_of: dict[Dataset, dict[str, list[WaveSlice]]] = defaultdict(lambda: defaultdict(list))
    for part, name in data.locate([name for reference in references for name in reference]):
        slices_of[part.data][name].append(part)
    unanswered = np.zeros(data.shape)
    asked = np.zeros(data.shape)
    for file, slices in slices_of.items():
        # Listed codes are counted as stored, so how the columns are read otherwise needs no note.
        for column in (file.afresh() if data.recipe.unanswered else file).scan(slices):
            skipped = _left_unanswered(column, data.recipe.unanswered)
            given = column.present & ~skipped
            for part in slices[column.name]:
                wave = data.positions[part.wave]
                if given[part.rows].any() and wave >= data.first_known(part, column):
                    unanswered[part.people, wave] += skipped[part.rows]
                    asked[part.people, wave] += (skipped | given)[part.rows]
    if not data.recipe.unanswered:  # then a person with no row left every item empty
        items_in_wave = asked.max(axis=0)
        unanswered += items_in_wave - asked
        asked[:] = items_in_wave
    return np.asarray(unanswered / np.where(asked > 0, asked, np.nan))


def group_numbers(data: PanelData, reference: Sequence[str], key: str) -> Floats | None:
    """Person × wave: a number for each household, cluster or stratum."""
    if not reference or (data.recipe.optional_columns and not data.locate(reference)):
        return None
    held = data.require(reference, key)
    columns = columns_of(held)
    cells = dict(zip(columns, one_type([column.values for column in columns]), strict=True))
    groups = distinct(np.concatenate(list(cells.values())))
    return fill(data, held, lambda column: np.where(column.present, positions_in(groups, cells[column]), np.nan))


def design_weights(data: PanelData) -> Floats | None:
    """Read the design weights as person × wave, as the files give them."""
    if not data.recipe.weight:
        return None
    held = data.require(data.recipe.weight, "weight")
    if worded := [column.name for column in columns_of(held) if not column.is_number]:
        raise InputError(f"The design weight {worded[0]} holds no numbers. Name another.", option="panel.weight")
    return fill(data, held, lambda column: column.values)


def references_of(data: PanelData, patterns: Sequence[str], key: str) -> list[list[str]]:
    """The columns that names and patterns stand for, each as its candidates: "a|b" is a, with b where a is absent."""
    if late := [pattern for pattern in patterns if _fits(pattern, data.recipe.future)]:
        raise InputError(
            f"{late[0]} tells of later waves, so it cannot be a predictor. Take it off {spell(f'panel.{key}')}.",
            option=f"panel.{key}",
        )
    names = dict.fromkeys(name for pattern in patterns for name in _expanded(data, pattern) or [pattern])
    references = []
    for name in names:
        reference = [name] if name in data.names else name.split("|")
        if data.locate(reference):
            references.append(reference)
        elif not data.recipe.optional_columns:
            raise absent_column(reference, key, data.files)
    return references


def with_future_as_meant(data: PanelData, notes: Notes) -> PanelData:
    """Add the nearest column's name to the recipe's `future` for each entry that fits no column.

    A mistyped name would leave its column among the predictors, while a wrong guess costs one predictor. The entry is
    not refused, since its column's wave may be yet to come.
    """
    recipe = data.recipe
    if not recipe.future or recipe.optional_columns:
        return data
    names = {text for name in data.names for text in (name, data.template_of(name))}
    absent = [pattern for pattern in recipe.future if not any(_fits(name, [pattern]) for name in names)]
    unnamed = {name.casefold(): name for name in sorted(names) if not _fits(name, recipe.references)}
    meant = []
    for pattern in absent:
        near = [unnamed[name] for name in get_close_matches(pattern.casefold(), unnamed, n=1, cutoff=0.75)]
        instead = f"the column with the nearest name, {near[0]}" if near else "nothing for it"
        notes.add(f"No column is called {pattern}, so {spell('panel.future')} leaves out {instead}.")
        meant += [name for name in near if not _fits(name, recipe.future)]
    return replace(data, recipe=recipe.but(future=[*recipe.future, *meant])) if meant else data


def _left_unanswered(column: Column, codes: Sequence[Code]) -> Mask:
    """For each row, whether the item was asked and not answered."""
    if not codes:
        refusals = [code for code, label in column.variable.value_labels.items() if is_reason(label)]
        return np.asarray(~column.present | pd.Index(column.values).isin(refusals))
    stored = column.stored
    listed = column.variable.matching(codes, distinct(stored.table).tolist())
    return stored.by_row(pd.Index(stored.table).isin(listed))


def _expanded(data: PanelData, pattern: str) -> list[str]:
    """Expand a pattern. In a wide file, q* stands for q1_{wave}, q2_{wave} and so on, as for q1, q2 in a long one."""
    if "*" not in pattern:
        return []
    recipe = data.recipe
    reserved = [*recipe.future, *recipe.id_columns, *recipe.wave, *recipe.status.column]
    spellings = ((name, data.template_of(name)) for name in data.names if data.wave_of(name) != len(data.waves))
    return [
        template
        for name, template in spellings
        if (_fits(name, [pattern]) or _fits(template, [pattern]))
        and not (_fits(name, reserved) or _fits(template, reserved))
    ]


def _fits(name: str, patterns: Sequence[str]) -> bool:
    return any(wildcard(pattern).fullmatch(name) for pattern in patterns)
