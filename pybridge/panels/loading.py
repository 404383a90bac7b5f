"""From what the user gives to a recipe."""

import os
from collections.abc import Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pybridge.archive import Data, Dataset, Upload
from pybridge.archive.origin import name_of, origins
from pybridge.declarations.reading import Kind
from pybridge.errors import InputError, spell
from pybridge.options import Code, without_none
from pybridge.panels.building import build_panel
from pybridge.panels.panel import Panel
from pybridge.panels.recipe import Recipe, built_in, keys_for_responded, overlay, read_recipe
from pybridge.panels.sources import recognise

Names = str | Sequence[str]


def load_panel(
    data: Data,
    *,
    id: Names | None = None,
    wave: Names | None = None,
    responded: str | None = None,
    recipe: str | None = None,
    waves: Sequence[Any] | None = None,
    dates: Mapping[Any, Sequence[date | str]] | None = None,
    weight: Names | None = None,
    household: Names | None = None,
    cluster: Names | None = None,
    strata: Names | None = None,
    covariates: Names | None = None,
    paradata: Names | None = None,
    exit_after: int | None = None,
    rotation: int | Mapping[str, Any] | None = None,
    open_wave: bool | None = None,
    interview_date: Names | None = None,
    days_late: Names | None = None,
    encoding: str | None = None,
    decimal: Literal[".", ","] | None = None,
    sheet: str | None = None,
    kinds: Mapping[str, Kind] | None = None,
    missing: Mapping[str, Code | Sequence[Code]] | None = None,
    **recipe_keys: Any,
) -> Panel:
    """Open a panel: each person's status at each wave, with dates and covariates.

    Parameters
    ----------
    data
        A recipe file, or a data file, folder, zip, Dataset or DataFrame. The files of a built-in recipe are recognised
        by their names.
    id
        The column that identifies a person.
    wave
        The wave column of a long file. A folder without it is read as one file for each wave.
    responded
        The column that says who responded, as 1 and 0, yes and no, or plain labels. "code=11,12" also names the codes
        of a response, and "resp_{wave}" the columns of a wide file. Without it, a missed wave is an absent row.
    recipe
        A built-in recipe: "gesis", "gip", "soep", "mcs" or "freda".
    waves
        The waves to use, in order.
    dates
        Each wave's first and last day. Waves that are years, months or dates give their own.
    weight
        The column with the design weight.
    household
        The column that identifies a household.
    cluster
        The column with the primary sampling unit.
    strata
        The column with the sampling stratum.
    covariates
        Predictors for every learner.
    paradata
        Predictors for the recommended model alone.
    exit_after
        People leave the panel after this many misses in a row.
    rotation
        How many waves a rotating panel keeps a person, or 0 if it does not rotate. By default the answers tell.
    open_wave
        Whether the last wave is still in the field. It is then no outcome.
    interview_date
        The column with the day on which a person answered.
    days_late
        The column with the days from a wave's start to the answer.
    encoding, decimal, sheet, kinds, missing
        How the files are read, as in `read_archive`.
    **recipe_keys
        Any other key of a recipe, such as `status`, `cohorts`, `dropped` or `demographics`.

    Returns
    -------
    Panel
        Its `table` counts the invited, the respondents and those who left by wave, and its `notes` say what was
        inferred from the files.

    Examples
    --------
    >>> import pandas as pd
    >>> import pybridge
    >>> rows = pd.DataFrame({"pid": [1, 2, 1, 1, 2], "year": [2020, 2020, 2021, 2022, 2022]})
    >>> pybridge.load_panel(rows, id="pid", wave="year").table["responded"].tolist()
    [2, 1, 2]
    """
    named = {
        "id": id,
        "wave": wave,
        "waves": waves,
        "dates": dates,
        "weight": weight,
        "household": household,
        "cluster": cluster,
        "strata": strata,
        "covariates": covariates,
        "paradata": paradata,
        "exit_after": exit_after,
        "rotation": rotation,
        "open_wave": open_wave,
        "interview_date": interview_date,
        "days_late": days_late,
    }
    keys = without_none(named | recipe_keys)
    reading = {"encoding": encoding, "decimal": decimal, "sheet": sheet, "kinds": kinds, "missing": missing}
    if reading := without_none(reading):
        keys = overlay(keys, {"reading": reading})
    if responded:
        keys = overlay(keys, keys_for_responded(responded))
    if is_recipe_file(data):
        path = Path(str(data)).expanduser()
        return build_panel(Recipe.parse(overlay(read_recipe(path), keys), path.name))
    keys = _defaults(data, keys) if recipe is None else overlay(built_in(recipe), keys)
    if isinstance(data, str | os.PathLike):
        return build_panel(Recipe.parse(keys | {"path": str(Path(data).expanduser().resolve())}, table="panel"))
    if isinstance(data, Dataset) and data.path:
        keys = overlay({"name": Path(data.name).stem, "path": data.path, "reading": data.reading.given()}, keys)
    return build_panel(Recipe.parse(keys, table="panel"), data)


def is_recipe_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and str(data).lower().endswith(".toml")


def _defaults(data: Data, keys: dict[str, Any]) -> dict[str, Any]:
    """The user's keys over what the files' names imply: a built-in recipe, or a name and a layout."""
    if isinstance(data, pd.DataFrame):
        file_names = []
    elif isinstance(data, Dataset):
        file_names = [data.name]
    elif isinstance(data, str | os.PathLike | Upload):
        location = data if isinstance(data, Upload) else Path(data)
        file_names = [origin.name for origin in origins(location)]
    else:
        raise InputError(f"Expected a recipe, a file's path or a pandas DataFrame, not {type(data).__name__}.")
    if "id" not in keys:
        if known := recognise(file_names):
            return overlay(built_in(known), keys)
        raise InputError(
            f"Name the person and wave columns with {spell('panel.id')} and {spell('panel.wave')}, or give a recipe.",
            option="panel.id",
        )
    if isinstance(data, pd.DataFrame | Dataset):
        return keys
    layout = {"layout": "files"} if len(file_names) > 1 and "wave" not in keys else {}
    return {"name": Path(name_of(location)).stem} | layout | keys
