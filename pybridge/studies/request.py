"""What an analysis is given, and how the arguments of any interface become that."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pybridge.archive import Data, Dataset, Upload, as_dataset, summaries
from pybridge.declarations import Analysis, options_of
from pybridge.declarations.effects import EffectsOptions
from pybridge.declarations.reading import Reading
from pybridge.errors import InputError
from pybridge.hazard.outcomes import needs_waves
from pybridge.options import Options, without_none
from pybridge.panels import LayoutError, Panel, load_panel
from pybridge.panels.covariates import key_of
from pybridge.panels.loading import is_recipe_file
from pybridge.panels.panel import CrossSection
from pybridge.progress import Progress, unwatched
from pybridge.studies.study import Study, locate, with_paths

if TYPE_CHECKING:
    from pybridge.studies.result import Result

#: A panel, or the path of a recipe or of files that a built-in recipe knows.
PanelLike = Panel | str | os.PathLike[str]


@dataclass(frozen=True, eq=False)
class Request:
    #: This one analysis and where its data is. It is saved with the result.
    study: Study
    #: A panel, unless the analysis takes a plain table too.
    data: Dataset | Panel
    sources: list[Panel] = field(default_factory=list)
    #: Option -> what was given for it, where that is a Python object which no study file can hold.
    objects: Mapping[str, Any] = field(default_factory=dict)
    #: By name, the files that the explorer holds in memory, since uploads never touch the disk.
    uploads: Mapping[str, Upload] = field(default_factory=dict)
    progress: Progress = unwatched
    #: The address of the user's Dask cluster.
    scheduler: str | None = None
    #: A folder for finished parts of the work, so that an interrupted run resumes.
    checkpoints: Path | None = None

    @property
    def panel(self) -> Panel:
        assert isinstance(self.data, Panel)
        return self.data

    def file(self, path: str) -> Path | Upload:
        """Give the file that an option names, which may be an upload."""
        return self.uploads.get(path) or Path(path)


def perform(analysis: Analysis, request: Request) -> "Result":
    """Run an analysis. Its notes end with what was guessed in reading the files, and the columns that it names."""
    options = request.study.analyses[analysis.name]
    result: Result = import_module(analysis.home).run(request, options)
    return result.with_notes(_guesses_in_reading(request.data, options))


def _guesses_in_reading(data: Dataset | Panel, options: Options) -> list[str]:
    """Say what was guessed in reading the files and the columns that the options name.

    The guesses on all other columns are in the result's decisions.
    """
    if isinstance(data, Dataset) and isinstance(data.source, CrossSection):
        data = data.source.panel
    named = {key_of(text) for text in _texts_in(list(options.model_dump(exclude={"exclude"}).values()))}
    files = data.files if isinstance(data, Panel) else [data]
    series_of = data.data.template_of if isinstance(data, Panel) else str
    guesses = [
        (name, found)
        for file in files
        for name, found in list(file.decisions.items())
        if found and not named.isdisjoint([key_of(name), key_of(series_of(name))])
    ]
    return [*dict.fromkeys(remark for file in files for remark in file.remarks), *summaries.notes(guesses, 2)]


def _texts_in(value: object) -> Iterator[str]:
    """Yield every text within the options' values, and the parts of an interaction such as "age:sex"."""
    if isinstance(value, dict):
        yield from _texts_in([*value, *value.values()])
    elif isinstance(value, list | tuple):
        yield from (text for item in value for text in _texts_in(item))
    elif isinstance(value, str):
        yield from (value, *value.split(":"))


def call(analysis: Analysis, data: Data | Panel, arguments: Mapping[str, Any]) -> "Result":
    """Run an analysis on the arguments of its Python function. None stands for one that was not given."""
    given = without_none(dict(arguments))
    progress = given.pop("progress", unwatched)
    scheduler = given.pop("scheduler", None)
    checkpoints = Path(given.pop("checkpoints")).expanduser() if "checkpoints" in given else None
    sources = as_panels(given.pop("sources", None))
    how_to_read = {name: given.pop(name) for name in Reading.model_fields if analysis.takes_table and name in given}
    reading = Reading.parse(how_to_read, table="reading")

    declared = options_of(analysis.options)
    takes_objects = [name for name in given if name in declared and declared[name].accepts]
    objects = {name: given.pop(name) for name in takes_objects if not _fits_a_study_file(given[name])}
    options = analysis.options.parse(with_paths(analysis.options, given, Path.cwd()), table=analysis.name)

    needs_panel = is_recipe_file(data) or "at_wave" in given or not analysis.takes_table
    loaded = as_panel(data) if needs_panel or isinstance(data, Panel) else _table_or_panel(data, reading, options)
    keys = {"reading": reading, **locate(loaded), "sources": [source.recipe for source in sources]}
    study = Study.parse(keys | {analysis.name: options})
    request = Request(study, loaded, sources, objects, progress=progress, scheduler=scheduler, checkpoints=checkpoints)
    return perform(analysis, request)


def _table_or_panel(data: Data, reading: Reading, options: Options) -> Dataset | Panel:
    """Read the data as a plain table, or as a panel if only its waves can give the outcome."""
    table = as_dataset(data, reading)
    if not (isinstance(options, EffectsOptions) and needs_waves(table, options)):
        return table
    try:
        return load_panel(str(table.path), reading=table.reading.given()) if table.path else load_panel(table)
    except LayoutError:
        raise
    except InputError:  # it is no panel, so the analysis says which column it lacks
        return table


def forget_checkpoints(folder: Path) -> None:
    """Remove a run's checkpoints. Once its result is saved, there is nothing to resume."""
    if folder.is_dir():
        from pybridge.prediction.runner import Runner

        Runner(checkpoints=folder).clear()


def _fits_a_study_file(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_fits_a_study_file, value.values()))
    if isinstance(value, list | tuple):
        return all(map(_fits_a_study_file, value))
    return isinstance(value, str | int | float | date | os.PathLike | np.generic)


def as_panel(panel: Data | Panel) -> Panel:
    return panel if isinstance(panel, Panel) else load_panel(panel)


def as_panels(panels: PanelLike | Sequence[PanelLike] | None) -> list[Panel]:
    if isinstance(panels, Panel | str | os.PathLike | pd.DataFrame):
        return [as_panel(panels)]
    return [as_panel(panel) for panel in panels or []]
