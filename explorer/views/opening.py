"""Opening data, a recipe or a study. Each becomes a draft beside the others, so that nothing is replaced."""

from collections.abc import Reversible
from pathlib import Path, PureWindowsPath
from typing import Any

import pybridge
from pybridge.archive import Upload
from pybridge.archive.origin import origins
from pybridge.declarations import ANALYSES, options_of
from pybridge.declarations.weights import with_shared_weights
from pybridge.errors import InputError
from pybridge.options import as_list, parse_toml, read_toml
from pybridge.panels.recipe import Recipe, expand, read_recipe
from pybridge.studies.study import Study, study_from
from views import shared_weights
from views.draft import INCLUDED, Address, Draft
from views.locations import Location, allowed_folder, attach, permitted, takes_paths
from views.workspace import tab, workspace


def open_file(location: Location, example_folder: Path | None = None) -> Draft:
    if location.name.lower().endswith(".toml"):
        draft = _TomlFile(location, example_folder).open()
    else:
        origins(location)  # refuses a mistyped path
        draft = _open_data(location, example_folder)
    tab().show(draft)
    return draft


def open_example(name: str) -> Draft:
    path = pybridge.example(name).resolve()
    for draft in workspace().drafts.values():
        if draft.example_folder == path.parent:
            tab().show(draft)
            return draft
    return open_file(path.with_name("study.toml") if name == "recruitment" else path, path.parent)


def first_page(draft: Draft) -> str:
    return next(iter(draft.analyses), "data")


def _open_data(location: Location, example_folder: Path | None) -> Draft:
    """Open a data file. One that is open already comes back with its corrections."""
    for draft in reversed(workspace().drafts.values()):
        if draft.uploads.get(draft.path, Path(draft.path)) == location:
            return draft
    draft = Draft(location.name, {}, example_folder=example_folder)
    draft.set(("data",), attach(draft, location))
    return workspace().add(draft)


class _TomlFile:
    """A study or a recipe. An uploaded one has no folder, so the files that are open stand in by name."""

    def __init__(self, location: Location, example_folder: Path | None) -> None:
        self._location = location
        self._example_folder = example_folder
        if isinstance(location, Upload):
            self._values = parse_toml(location.content, location.name)
            self._folder = allowed_folder() or Path.cwd()
        else:
            self._values = read_toml(location)
            self._folder = location.parent

    def open(self) -> Draft:
        return self._open_recipe() if self._values.keys() & {"id", "based_on"} else self._open_study()

    def _open_recipe(self) -> Draft:
        name = self._location.name
        recipe = Recipe.parse({"name": Path(name).stem} | expand(self._values, self._folder), name)
        workspace().recipes[name] = recipe.given()
        if waiting := workspace().waiting.pop(name, None):
            return open_file(waiting)
        return self._as_draft(recipe.name, {"panel": recipe.given()})

    def _open_study(self) -> Draft:
        values = dict(self._values)
        if "panel" in values:
            values["panel"] = self._recipe(values["panel"])
        values["sources"] = [self._recipe(source) for source in as_list(values.get("sources", []))]
        study = study_from(values, self._folder, self._location.name, permitted)
        with_shared_weights(study.analyses)  # refuses tables that disagree
        given = study.model_dump(include=set(Study.model_fields) - {"sources"}, exclude_defaults=True)
        given |= {name: options.given() for name, options in study.analyses.items()}
        given[INCLUDED] = dict.fromkeys(study.analyses, True)
        given["sources"] = [
            self._as_draft(source.name or "panel", {"panel": source.given()}).key for source in study.sources
        ]
        data_name = PureWindowsPath(study.data).name
        return self._as_draft((study.panel and study.panel.name) or data_name or self._location.name, given)

    def _recipe(self, reference: Any) -> Any:
        """Read the recipe that a study names by its file."""
        if not isinstance(reference, str):
            return reference
        path = Path(expand({"path": reference}, self._folder)["path"])
        opened = workspace().recipes.get(path.name)
        if opened and isinstance(self._location, Upload):
            return opened
        if self._example_folder or (takes_paths() and permitted(str(path)).is_file()):
            return read_recipe(path)
        if opened:
            return opened
        workspace().waiting[path.name] = self._location
        raise InputError(
            f"The study names the recipe {path.name}. Open or upload that next, and the study will follow."
        )

    def _as_draft(self, name: str, values: dict[str, Any]) -> Draft:
        draft = Draft(name, values, example_folder=self._example_folder)
        shared_weights.gather(draft)
        data: list[Address] = [("data",), ("panel", "path")]
        owners = [self._take_open_file(draft, address, workspace().drafts.values()) for address in data]
        # Other files come only from a study of the same data, since many a study has a model.json.
        for table, analysis in ANALYSES.items():
            for key, option in options_of(analysis.options).items():
                if option.picks == "file":
                    self._take_open_file(draft, (table, key), [owner for owner in owners if owner])
        for other in workspace().drafts.values():
            if other.values == draft.values and other.uploads == draft.uploads:
                return other
        return workspace().add(draft)

    def _take_open_file(self, draft: Draft, address: Address, others: Reversible[Draft]) -> Draft | None:
        """Let an open file stand in for a bare file name in an upload. Gives the study that has it open."""
        path = draft.get(*address)
        if isinstance(self._location, Path) or not isinstance(path, str) or Path(path).parent != self._folder:
            return None
        name = Path(path).name
        for other in reversed(others):
            if name in other.uploads:
                draft.set(address, attach(draft, other.uploads[name]))
                draft.models += [name] if name in other.models else []
                return other
            if takes_paths() and Path(other.path).name == name and Path(other.path).exists():
                draft.set(address, other.path)
                return other
        return None
