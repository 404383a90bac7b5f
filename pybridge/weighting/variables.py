"""The variables that weights and indicators rest on: those named, else the recipe's, else found in the files."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pybridge.archive import Dataset
from pybridge.archive.column import wildcard
from pybridge.arrays import Mask
from pybridge.errors import InputError
from pybridge.guessing.roles import design_role
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.panels.vocabulary import BACKGROUND
from pybridge.weighting import baseline

#: A column that was not named must be filled for this share of people on joining.
_WELL_FILLED = 0.8


def named(panel: Panel, names: Sequence[str]) -> dict[str, Measure]:
    """Columns, patterns with * and ?, or common demographics. A pattern stands for the usable columns that fit it."""
    found: dict[str, Measure] = {}
    for name in names:
        fitting = filter(wildcard(name).fullmatch, _columns(panel)) if {"*", "?"} & set(name) else []
        found |= _usable(panel, fitting, baseline.answered_on_joining(panel)) or {name: panel.measure(name)}
        if name in found and len(found[name].categories or ()) > baseline.MOST_CATEGORIES:
            raise InputError(
                f"{name} is an id, a date, free text or has over {baseline.MOST_CATEGORIES} categories. "
                "Choose a coarser variable."
            )
    return found


def background(panel: Panel) -> dict[str, Measure]:
    """The recipe's demographics; without any, one column each that is named or labelled like age, sex and so on."""
    if panel.demographics:
        return dict(panel.demographics)
    labels = {name: data.variable(name).label for name, data in _columns(panel).items()}
    found: dict[str, Measure] = {}
    for pattern in BACKGROUND.values():
        begins = re.compile(pattern, re.IGNORECASE).match
        by_label = [name for name, label in labels.items() if begins(label)]
        by_label.sort(key=lambda name: len(labels[name].partition("(")[0]))  # "Sex" before "Sex and age group"
        by_name = sorted(filter(begins, labels), key=len)
        found |= list(_usable(panel, [*by_name, *by_label], baseline.answered_on_joining(panel)).items())[:1]
    return found


def candidates(panel: Panel) -> dict[str, Measure]:
    """The background, with the recipe's covariates and paradata or, if it has none, every usable column."""
    everybody = np.ones(len(panel.ids), dtype=bool)
    further = {**panel.covariates, **panel.paradata} or _usable(panel, _columns(panel), everybody)
    spelled = {name.casefold() for name in further}
    return {name: found for name, found in background(panel).items() if name.casefold() not in spelled} | further


def _columns(panel: Panel) -> dict[str, Dataset]:
    """The first wave's columns that the recipe has no other use for, each with its file."""
    recipe = panel.recipe
    roles = {*recipe.references, *recipe.weight, *recipe.future} - {*recipe.covariates, *recipe.paradata, *recipe.items}
    taken = [wildcard(name.replace("{wave}", "*")).fullmatch for name in roles]
    files = dict.fromkeys(sheet.data for sheet in panel.sheets.sheets if sheet.wave == panel.waves[0])
    return {name: data for data in files for name in data.names if not any(fits(name) for fits in taken)}


def _usable(panel: Panel, names: Iterable[str], asked: Mask) -> dict[str, Measure]:
    """Of these columns, the numbers and categories that vary and are well filled for `asked`, held as on joining."""
    names, files = list(names), _columns(panel)
    panel.sheets.preload(names)
    found = {}
    for name in names:
        column = files[name].column(name)
        if column.kind not in ("numeric", "categorical") or design_role(column):
            continue
        with suppress(InputError):  # coded differently from wave to wave, or a later wave's column of a wide file
            whole = panel.measure(name)
            values = baseline.on_joining(panel, whole.grid)
            known = np.isfinite(values)
            coarse = len(whole.categories or ()) <= baseline.MOST_CATEGORIES
            if coarse and known[asked].sum() > _WELL_FILLED * asked.sum() and np.ptp(values[known]):
                found[name] = replace(whole, grid=np.broadcast_to(values[:, None], whole.grid.shape))
    return found
