"""From what the user gives to a Panel."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Data, Dataset, Upload, as_dataset, read_files
from pybridge.archive.column import wildcard
from pybridge.archive.origin import name_of, origins
from pybridge.errors import InputError, listing
from pybridge.panels import covariates, fieldwork_dates, status
from pybridge.panels.demographics import harmonise
from pybridge.panels.losses import sudden_losses
from pybridge.panels.panel import Panel
from pybridge.panels.recipe import BUILT_IN, Recipe, built_in, overlay, read_recipe
from pybridge.panels.sheets import gather
from pybridge.panels.status import Status


def load_panel(data: Data, *, recipe: str | None = None, responded: str | None = None, **options: Any) -> Panel:
    """Open a panel from a recipe file, or from a file, folder, zip or data frame.

    A long file needs `id` and `wave`. `responded` names a column that is 1 for a response and 0 for none; without
    one, a missed wave is an absent row. `recipe` names a built-in recipe: gesis, gip, soep, mcs or freda. Any key of
    a recipe may be given too, such as `dates`, `covariates` or `exit_after`.
    """
    options = {key: value for key, value in options.items() if value is not None}
    if responded:
        options = overlay(options, {"status": {"column": responded}})
    if is_recipe_file(data):
        path = Path(str(data)).expanduser()
        return build_panel(Recipe.parse(overlay(read_recipe(path), options), path.name))
    on_disk = isinstance(data, str | os.PathLike)
    if not isinstance(data, pd.DataFrame | Dataset):
        location = data if isinstance(data, Upload) else Path(data)
        names = [origin.name for origin in origins(location)]
        if recipe is None and "id" not in options:
            recipe = recognise(names)
        if len(names) > 1 and not recipe and "wave" not in options:
            options = {"layout": "files"} | options
        if not recipe:
            options = {"name": Path(name_of(location)).stem} | options
    if not recipe and "id" not in options:
        raise InputError("Name the person and wave columns with --id and --wave (id=, wave=), or give a recipe.")
    values = overlay(built_in(recipe) if recipe else {}, options)
    if on_disk:
        return build_panel(Recipe.parse(values | {"path": str(Path(str(data)).expanduser().resolve())}))
    if isinstance(data, Dataset) and data.path:
        values = {"name": Path(data.name).stem, "path": data.path, "reading": data.reading} | values
    return build_panel(Recipe.parse(values), data)


def is_recipe_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and str(data).lower().endswith(".toml")


def recognise(file_names: list[str]) -> str | None:
    """The built-in recipe whose files these are."""
    return next((key for key in BUILT_IN if any(_named(name, built_in(key)["files"]) for name in file_names)), None)


def build_panel(recipe: Recipe, data: Data | None = None) -> Panel:
    """`data` stands in for the recipe's path."""
    main, more = _files(recipe, data)
    notes = []
    if not recipe.status.column and all("responded" in part for part in main):
        recipe = recipe.but(status=recipe.status.given() | {"column": "responded"})
        notes.append("The column 'responded' says who responded.")
    sheets = gather(recipe, main, more)
    sheets.preload(_references(recipe))

    dated = fieldwork_dates.periods(sheets)
    sheets = replace(sheets, waves=fieldwork_dates.in_order(sheets, dated))
    stated = status.recorded(sheets)
    fielded = np.asarray(status.answered(stated).any(axis=0))
    if not fielded.all():
        notes.append(
            f"Left out, since nobody responded: wave {listing(np.array(sheets.waves, dtype=object)[~fielded])}."
        )
        sheets = replace(sheets, waves=[wave for wave, kept in zip(sheets.waves, fielded, strict=True) if kept])
    if not sheets.waves:
        raise InputError("Nobody responded in any wave. Check which codes mean a response (status.responded).")
    dated = {wave: dated[wave] for wave in sheets.waves if wave in dated}
    states, leaving = status.follow(sheets, stated[:, fielded])
    if recipe.status.column and (
        silent := int((np.isnan(stated[:, fielded]) & (states == Status.NOT_RESPONDED)).sum())
    ):
        notes.append(f"{silent:,} person-waves with no row or no status count as nonresponse (see status.absent).")

    demographics = harmonise(sheets, dated)
    if lacking := recipe.demographics.keys() - demographics.keys():
        notes.append(f"Not in these files: {listing(sorted(lacking), 7)}.")
    name = recipe.name or "panel"
    if any(part.simulated for part in main) and "simulated" not in name.lower():
        name += " (simulated)"
    predictors = (covariates.read(sheets, recipe.covariates), covariates.read(sheets, recipe.paradata))
    extras = (covariates.item_nonresponse(sheets), covariates.households(sheets))
    panel = Panel(name, sheets, states, leaving, dated, demographics, *predictors, *extras, ())
    notes += fieldwork_dates.overlaps(sheets.waves, dated) + sudden_losses(states, sheets.waves, panel.skipped)
    return replace(panel, notes=tuple(notes))


def _files(recipe: Recipe, data: Data | None) -> tuple[list[Dataset], list[Dataset]]:
    if isinstance(data, pd.DataFrame | Dataset):
        return [as_dataset(data, recipe.reading)], []
    if data is None and not recipe.path:
        raise InputError('The recipe does not say where the data is. Add path = "…" at its top.')
    location = data if isinstance(data, Upload) else Path(data or recipe.path)
    names = [origin.name for origin in origins(location)]
    if len(names) == 1:
        return read_files(location, recipe.reading), []
    more = read_files(location, recipe.reading, lambda name: _named(name, recipe.more_files))
    main = read_files(
        location, recipe.reading, lambda name: _named(name, recipe.files) and not _named(name, recipe.more_files)
    )
    if not main:
        raise InputError(
            f"No file in {name_of(location)} is named like {listing(recipe.files)}; it holds {listing(names)}. "
            "Correct files in the recipe."
        )
    return main, more


def _named(file_name: str, patterns: list[str]) -> bool:
    return any(wildcard(pattern).fullmatch(name) for pattern in patterns for name in (file_name, Path(file_name).stem))


def _references(recipe: Recipe) -> list[str]:
    plan = recipe.fieldwork
    mapped = [name for mappings in recipe.demographics.values() for mapping in mappings for name in mapping.column]
    return [*recipe.status.column, *plan.start, *plan.end, *plan.year, *plan.month, *mapped, *recipe.household]
