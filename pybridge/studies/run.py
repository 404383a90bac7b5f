"""Running a study file."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from pybridge.archive import as_dataset
from pybridge.declarations import ANALYSES
from pybridge.errors import InputError, listing
from pybridge.panels import Panel, build_panel
from pybridge.progress import Progress, unwatched
from pybridge.studies.record import changes
from pybridge.studies.request import Request, perform
from pybridge.studies.result import Result
from pybridge.studies.study import Study, read_study


def run_study(
    study: Study | str | os.PathLike[str],
    *,
    progress: Progress | None = None,
    checkpoints: str | os.PathLike[str] | None = None,
) -> dict[str, Result]:
    """Run every analysis that a study file describes.

    Parameters
    ----------
    study
        The path of a study file, such as the `rerun.toml` that is saved with every result.
    progress
        Called with the steps done and their total.
    checkpoints
        A folder for the finished parts of a backtest, so that an interrupted one resumes.

    Returns
    -------
    dict
        Each result under the name of its table in the file: "effects", "backtest", "weights" and so on.

    Examples
    --------
    >>> import pybridge
    >>> results = pybridge.run_study(pybridge.example("recruitment").with_name("study.toml"))  # simulated
    >>> table = results["effects"].table
    """
    path = None if isinstance(study, Study) else Path(study).expanduser()
    described = study if isinstance(study, Study) else read_study(Path(study).expanduser())
    folder = Path(checkpoints).expanduser() if checkpoints else None
    results = {}
    for name, request in requests(described):
        result = perform(ANALYSES[name], replace(request, progress=progress or unwatched, checkpoints=folder))
        results[name] = result.with_notes(changes(path, result.inputs) if path else [])
    return results


def requests(study: Study) -> Iterator[tuple[str, Request]]:
    """Yield each analysis of a study with its data. They share one reading of the panel."""
    if not study.analyses:
        raise InputError(f"The study describes no analysis. Add one of {listing((f'[{n}]' for n in ANALYSES), 20)}.")

    @cache
    def panel() -> Panel:
        if study.panel is None:
            raise InputError('The study does not say where its data is. Add data = "…" or panel = "…" at its top.')
        return build_panel(study.panel)

    for name in study.analyses:
        part = study.only(name)
        data = as_dataset(part.data, part.reading) if part.data else panel()
        yield name, Request(part, data, [build_panel(source) for source in part.sources])
