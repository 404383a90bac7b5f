"""From what the user gives to a recipe."""

import os
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import reduce
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from pybridge.archive import Data, Dataset, Upload, as_dataset
from pybridge.archive.origin import origins
from pybridge.declarations.reading import Kind, Reading
from pybridge.errors import InputError
from pybridge.options import Code, without_none
from pybridge.panels.building import build_panel
from pybridge.panels.finding.layout import Keys
from pybridge.panels.finding.trying import Files, find_panel
from pybridge.panels.panel import Panel
from pybridge.panels.recipe import Recipe, built_in, keys_for_responded, overlay, read_recipe
from pybridge.panels.sources import named_files, recognise, without_index
from pybridge.shipped import located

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
    day_first: bool | None = None,
    header: bool | None = None,
    kinds: Mapping[str, Kind] | None = None,
    missing: Mapping[str, Code | Sequence[Code]] | None = None,
    **more_keys: Any,
) -> Panel:
    """Open a panel: each person's status at each wave, with dates and covariates.

    Parameters
    ----------
    data
        A recipe file, or a data file, folder, zip, Dataset or DataFrame. The files of a built-in recipe are recognised
        by their names.
    id
        The column that identifies a person, or "household+line" for several. By default it is found from the values.
    wave
        The wave column of a long file. By default the values tell whether the file is long or wide.
    responded
        The column that says who responded, as 1 and 0, yes and no, or plain labels. "code=11,12" also names the codes
        of a response, and "resp_{wave}" the columns of a wide file. Without it, a missed wave is an absent row,
        or one without answers.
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
    encoding, decimal, sheet, day_first, header, kinds, missing
        How the files are read, as in `read_archive`.
    **more_keys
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
    arguments = without_none(locals() | more_keys)
    keys = recipe_keys({key: value for key, value in arguments.items() if key not in ("data", "recipe", "more_keys")})
    if isinstance(data, str):
        data = located(data)
    if is_recipe_file(data):
        path = Path(str(data)).expanduser()
        return build_panel(Recipe.parse(overlay(read_recipe(path), keys), path.name))
    return open_data(data, keys, recipe)


def recipe_keys(arguments: Keys) -> Keys:
    """The keys of a recipe that some arguments of `load_panel` stand for."""
    keys = {name: value for name, value in arguments.items() if "." not in name}
    for name in arguments.keys() - keys.keys():  # status.absent, as messages spell it and as R can
        keys = overlay(keys, reduce(lambda inner, key: {key: inner}, reversed(name.split(".")), arguments[name]))
    if reading := {name: keys.pop(name) for name in Reading.model_fields if name in keys}:
        keys = overlay(keys, {"reading": reading})
    if responded := keys.pop("responded", None):
        keys = overlay(keys, keys_for_responded(responded))
    return keys


def is_recipe_file(data: object) -> bool:
    return isinstance(data, str | os.PathLike) and str(data).lower().endswith(".toml")


def open_data(data: Data, keys: Keys, recipe: str | None = None, is_draft: bool = False) -> Panel:
    """Open data by a built-in recipe if one is named or knows the files, and else by the layout that it shows."""
    files = _files(data)
    if known := recipe or ("id" not in keys and built_in_for(data)):
        place = {key: value for key, value in files.place.items() if key != "name"}
        whole = Recipe.parse(overlay(place, overlay(built_in(known), keys)), table="panel")
        return build_panel(whole, files.open(whole))
    return find_panel(files, keys, is_draft)


def built_in_for(data: Data) -> str | None:
    """The built-in recipe whose files these are."""
    if isinstance(data, pd.DataFrame):
        return None
    if isinstance(data, Dataset):
        return recognise([data.name])
    return recognise([origin.name for origin in origins(data if isinstance(data, Upload) else Path(data))])


def _files(data: Data) -> Files:
    if isinstance(data, pd.DataFrame):
        data = as_dataset(without_index(data))
    if isinstance(data, Dataset):
        place = {"name": Path(data.name).stem, "path": data.path, "reading": data.reading.given()} if data.path else {}
        return Files(data.name, "data", _opener(data), place)
    if isinstance(data, Upload):
        return Files(data.name, "data", _opener(data), {"name": Path(data.name).stem})
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"Expected a recipe, a file's path or a pandas DataFrame, not {type(data).__name__}.")
    path = Path(data).expanduser().resolve()
    return Files(path.name, repr(str(data)), _opener(path), {"name": path.stem, "path": str(path)})


def _opener(data: Data) -> Callable[[Recipe], list[Dataset]]:
    """Make a function that opens a recipe's files, and keeps them open while several layouts are tried."""
    opened: dict[str, list[Dataset]] = {}

    def open_files(recipe: Recipe) -> list[Dataset]:
        choice = recipe.model_dump_json(include={"reading", "files", "more_files"})
        if choice not in opened:
            opened[choice] = named_files(recipe, data)
        return opened[choice]

    return open_files
