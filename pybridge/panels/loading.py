"""From what the user gives to a Panel."""

import os
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Data, Dataset, Upload, as_dataset, read_files
from pybridge.archive.column import wildcard
from pybridge.archive.origin import name_of, origins
from pybridge.arrays import Ints, Mask
from pybridge.errors import InputError, listing
from pybridge.panels import checks, covariates, fieldwork_dates, status
from pybridge.panels.codes import completed
from pybridge.panels.cohorts import late_cohorts
from pybridge.panels.demographics import harmonise
from pybridge.panels.gathering import gather
from pybridge.panels.grids import columns_of
from pybridge.panels.panel import Panel
from pybridge.panels.recipe import BUILT_IN, Recipe, built_in, keys_for_responded, overlay, read_recipe
from pybridge.panels.sheets import Sheets
from pybridge.panels.status import Status
from pybridge.panels.vocabulary import NAMED_LIKE_STATUS


def load_panel(data: Data, *, recipe: str | None = None, responded: str | None = None, **options: Any) -> Panel:
    """Open a panel from a recipe file, or from a file, folder, zip or data frame.

    A long file needs `id` and `wave`. `responded` names a column of 1 and 0, yes and no or plain labels, or as in
    "code=11,12" also the codes of a response; without it, a missed wave is an absent row. `recipe` names a built-in
    recipe: gesis, gip, soep, mcs or freda. Any key of a recipe may be given too, such as `dates` or `covariates`.
    """
    options = {key: value for key, value in options.items() if value is not None}
    if responded:
        options = overlay(options, keys_for_responded(responded))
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
        recipe = recipe.but(status=recipe.status.but(column="responded"))
        notes.append("The column 'responded' says who responded.")
    sheets = gather(recipe, main, more)
    sheets.preload(recipe.references)
    dated = fieldwork_dates.periods(sheets)
    sheets = replace(sheets, waves=fieldwork_dates.in_order(sheets, dated))
    sheets, states, leaving = _statuses(sheets, notes)
    checks.check_is_panel(states, sheets.recipe)

    dated = {wave: dated[wave] for wave in sheets.waves if wave in dated}
    demographics = harmonise(sheets, dated)
    if lacking := recipe.demographics.keys() - demographics.keys():
        notes.append(f"Not in these files: {listing(sorted(lacking), 7)}.")
    name = recipe.name or "panel"
    if any(part.simulated for part in main) and "simulated" not in name.lower():
        name += " (simulated)"
    skipped = {sheets.position(wave, "skip_outcomes") for wave in recipe.skip_outcomes}
    notes += fieldwork_dates.absent_columns(sheets, dated) + fieldwork_dates.overlaps(sheets.waves, dated)
    notes += checks.late_entries(states, sheets.waves) + checks.sudden_losses(states, sheets.waves, skipped)
    return Panel(
        name=name,
        sheets=sheets,
        status=states,
        leaving=leaving,
        skipped=skipped,
        dates=dated,
        demographics=demographics,
        covariates=covariates.read(sheets, recipe.covariates),
        paradata=covariates.read(sheets, recipe.paradata),
        item_nonresponse=covariates.item_nonresponse(sheets),
        household=covariates.households(sheets),
        notes=tuple(notes),
    )


def _statuses(sheets: Sheets, notes: list[str]) -> tuple[Sheets, Ints, Mask]:
    """The sheets of the waves that were fielded, everyone's status, and who is leaving.

    What is read off the files goes into the sheets' recipe, so that a saved study repeats it, and into `notes`.
    """
    recipe = sheets.recipe
    if recipe.status.column:
        codes, remarks = completed(recipe.status, columns_of(sheets.require(recipe.status.column, "status.column")))
        sheets = replace(sheets, recipe=recipe.but(status=codes))
        notes += remarks
    elif unused := next(filter(NAMED_LIKE_STATUS.fullmatch, sheets.names), None):
        notes.append(f"Every row counts as a response. If {unused} says who responded, name it with --responded.")

    stated = status.recorded(sheets)
    fielded = np.asarray(status.answered(stated).any(axis=0))
    if not fielded.any():
        raise InputError("Nobody responded in any wave. Check which codes mean a response (status.responded).")
    if not fielded.all():
        notes.append(f"Left out, since nobody responded: wave {listing(compress(sheets.waves, ~fielded))}.")
        sheets, stated = replace(sheets, waves=list(compress(sheets.waves, fielded))), stated[:, fielded]

    if not recipe.cohorts and (late := late_cohorts(sheets, status.answered(stated), stated == Status.NOT_RESPONDED)):
        sheets = replace(sheets, recipe=sheets.recipe.but(cohorts=late))
        notes += [
            f"Nobody with {late.column[0]} {code} answers before wave {wave}, so they join the panel there."
            for code, wave in late.first_wave.items()
        ]
    states, leaving = status.follow(sheets, stated)
    if recipe.status.column and (silent := np.count_nonzero(np.isnan(stated) & (states == Status.NOT_RESPONDED))):
        notes.append(f"{silent:,} person-waves with no row or no status count as nonresponse (see status.absent).")
    return sheets, states, leaving


def _files(recipe: Recipe, data: Data | None) -> tuple[list[Dataset], list[Dataset]]:
    if isinstance(data, pd.DataFrame):  # the id and the wave may be the index
        data = data.reset_index([name for name in data.index.names if name is not None and name not in data])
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
