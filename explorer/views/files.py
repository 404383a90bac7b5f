"""Opening data, recipes and studies, from the places that this visitor may read."""

import os
from pathlib import Path
from typing import Any

import streamlit as st

from pybridge.archive import Reading, Upload, as_dataset
from pybridge.archive.origin import origins
from pybridge.errors import InputError
from pybridge.options import parse_toml, read_toml
from pybridge.panels import Panel, Recipe, build_panel
from pybridge.panels.recipe import expand
from pybridge.studies.study import ANALYSES, Study, study_from
from views.session import FIELDWORK, session

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _allowed_folder() -> Path | None:
    folder = os.environ.get("PYBRIDGE_FOLDER")
    return Path(folder).resolve() if folder else None


def permitted(text: str) -> Path:
    """A path that this visitor may open: any on a private explorer, else only those in the operator's folder."""
    path, folder = Path(text.strip().strip("\"'")).expanduser(), _allowed_folder()
    if folder is None:
        if st.get_option("server.address") not in _LOOPBACK:
            raise InputError(
                "This explorer is open to a network, so it takes uploads only. "
                "Its operator can name a folder with --folder."
            )
        return path.resolve()
    path = (folder / path).resolve()
    if not path.is_relative_to(folder) or not all(inner.resolve().is_relative_to(folder) for inner in path.rglob("*")):
        raise InputError(
            "This explorer opens files from its data folder only. Give a path within it, or upload the file."
        )
    return path


def with_permitted_model(choices: dict[str, Any]) -> dict[str, Any]:
    model = choices.get("model", "none")
    return choices if model == "none" else choices | {"model": str(permitted(model))}


def open_file(location: Path | Upload, reading: Reading | None = None, example: bool = False) -> str:
    """Open data, a recipe or a study, and name the page that shows it. An example's files may lie anywhere."""
    if not location.name.lower().endswith(".toml"):
        session().open(location, as_dataset(location, reading))
        session().topic("tabs")["data"] = "Codebook"
        return "data"
    if isinstance(location, Upload):
        values, folder = parse_toml(location.content, location.name), _allowed_folder() or Path.cwd()
    else:
        values, folder = read_toml(location), location.parent
    finder = _Finder(folder, isinstance(location, Upload), example)
    if any(analysis in values for analysis in ANALYSES):
        return _adopt(study_from(values, folder, location.name, finder.allow), finder)
    recipe = Recipe.parse({"name": Path(location.name).stem} | expand(values, folder), location.name)
    session().add(finder.panel(recipe))
    session().topic("tabs")["data"] = "Panels"
    return "data"


class _Finder:
    """Finds the data that a study or recipe names. An uploaded one has no folder, so open files stand in by name."""

    def __init__(self, folder: Path, uploaded: bool, example: bool) -> None:
        self._folder, self._uploaded = folder, uploaded
        self.allow = Path if example else permitted

    def locate(self, path: str) -> Path | Upload:
        state, name = session(), Path(path).name
        if not path:
            if state.location is None:
                raise InputError("This file does not say where its data is. Open the data, then this file again.")
            return state.location
        known, bare = state.opened.get(name), Path(path).parent == self._folder
        if self._uploaded and known and (bare or isinstance(known, Upload)):
            return known
        if not (found := self.allow(path)).exists():
            raise InputError(f"There is no file {found}. Open or upload {name} on the Data page, then load this again.")
        return found

    def panel(self, recipe: Recipe) -> Panel:
        location = self.locate(recipe.path)
        return build_panel(recipe.but(path=path_text(location)), location)


def path_text(location: Path | Upload) -> str:
    """What a study or recipe records of a location."""
    return location.name if isinstance(location, Upload) else str(location)


def _adopt(study: Study, finder: _Finder) -> str:
    """Everything is read before anything is replaced, so that a study that fails leaves the session as it was."""
    state = session()
    sources = [finder.panel(source) for source in study.sources]
    target = finder.panel(study.panel) if study.panel else None
    if study.data:
        location = finder.locate(study.data)
        state.open(location, as_dataset(location, study.reading))
    if target:
        for panel in (*sources, target):
            state.add(panel)
        state.replace(training={"sources": [source.name for source in sources]})
        if study.at_wave:
            state.replace(section={"panel": target.name, "wave": study.at_wave, "reading": study.reading})
    analyses = {name: options.given() for name in ANALYSES if (options := getattr(study, name))}
    state.replace(**analyses)
    if "effects" in study.analyses:
        state.replace(compare=dict(study.compare))
        return "effects"
    if "backtest" in study.analyses:
        return "prediction"
    state.topic("tabs")["fieldwork"] = next(topic for topic in FIELDWORK if topic in analyses)
    return "fieldwork"


def follow_disk() -> None:
    """Read again what has changed on disk. If that fails it stays closed, so that no old result passes for current."""
    state = session()
    for path, stamp in list(state.stamps.items()):
        try:
            if origins(path) == stamp:
                continue
        except InputError:
            pass  # reading it again below says what is wrong
        del state.stamps[path]
        recipes = {name: panel.recipe for name, panel in state.panels.items() if Path(panel.recipe.path) == path}
        reading = state.data.reading if state.data and state.location == path else None
        for name in recipes:
            del state.panels[name]
            state.forget("target")
            state.forget("section")
        if reading:
            state.data = None
            state.forget("effects")
            state.data = as_dataset(path, reading)
        if reading or recipes:
            state.panels |= {name: build_panel(recipe) for name, recipe in recipes.items()}
            state.watch(path)
            st.toast("A file has changed on disk, and was read again.")
