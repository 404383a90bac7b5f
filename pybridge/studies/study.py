"""The one description of some analyses and their data, which Python, the shell, the explorer and R all build."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, ConfigDict, model_validator

from pybridge.archive import Dataset
from pybridge.archive.origin import relative_path
from pybridge.declarations import ANALYSES, options_of
from pybridge.declarations.reading import Reading
from pybridge.declarations.weights import with_shared_weights
from pybridge.errors import InputError, nearest
from pybridge.options import Options, as_list, current_format, read_toml
from pybridge.panels import Panel
from pybridge.panels.panel import CrossSection
from pybridge.panels.recipe import Recipe, expand, read_recipe

__all__ = ["ANALYSES", "Study", "locate", "read_study", "study_from", "with_paths"]

_Chosen = TypeVar("_Chosen", bound=Options)


class Study(Options):
    """Some analyses and where their data is, as a study file holds them.

    Beside the keys below, it has a table of options for each of its analyses, under that analysis's name.
    """

    model_config = ConfigDict(extra="allow")

    format: Annotated[int, AfterValidator(current_format)] = 1
    #: A plain table for the effects; in a TOML file, relative to that file.
    data: str = ""
    reading: Reading = Reading()
    #: A recipe, or in a TOML file the path of one.
    panel: Recipe | None = None
    #: Other panels to train on.
    sources: list[Recipe] = []
    #: Others' estimates to show beside the effects, by their name and then by term.
    compare: dict[str, dict[str, float]] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_parsed_tables(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        values = {key: value for key, value in values.items() if value is not None}
        if (at_wave := values.pop("at_wave", None)) is not None and "effects" in values:
            # At the top of the file it means the same as in [effects], and outranks `data`.
            values |= {"data": "", "effects": {"at_wave": at_wave} | _as_table(values["effects"], "effects")}
        for name in values.keys() - cls.model_fields.keys():
            if name not in ANALYSES:
                raise ValueError(f"there is no option '{name}'. {nearest(name, [*cls.model_fields, *ANALYSES])}")
            if not isinstance(values[name], ANALYSES[name].options):
                values[name] = ANALYSES[name].options.parse(_as_table(values[name], name), f"[{name}]")
        return values

    @model_validator(mode="after")
    def _has_its_data(self) -> Self:
        if self.panel is None and not all(ANALYSES[name].takes_table for name in self.analyses):
            raise ValueError('this study needs a panel: add panel = "recipe.toml" at its top')
        return self

    @property
    def analyses(self) -> dict[str, Options]:
        """The options of each analysis by its name, in the order of the menus."""
        tables = self.model_extra or {}
        return {name: tables[name] for name in ANALYSES if name in tables}

    def options(self, kind: type[_Chosen]) -> _Chosen:
        """Give the options of one of its analyses."""
        return next(options for options in self.analyses.values() if isinstance(options, kind))

    @property
    def named_files(self) -> list[Path]:
        """The files that its options name, such as a starting model."""
        return [
            Path(value)
            for options in self.analyses.values()
            for name, option in options_of(type(options)).items()
            if option.picks == "file"
            for value in as_list(getattr(options, name))
            if isinstance(value, str) and Path(value).is_file()
        ]

    def saved_in(self, folder: Path) -> Self:
        """Give the study as it is saved in `folder`: each path within the same project folder is made relative."""
        changes: dict[str, Any] = {
            "data": relative_path(self.data, folder),
            "panel": self.panel and _with_relative_path(self.panel, folder),
            "sources": [_with_relative_path(source, folder) for source in self.sources],
        }
        for name, options in self.analyses.items():
            files = _with_files(type(options), dict(options), lambda path: relative_path(path, folder))
            changes[name] = options.model_copy(update=files)
        return self.model_copy(update=changes)

    def only(self, name: str) -> "Study":
        """Give a study of one of its analyses, with just the data that this needs."""
        analysis = ANALYSES[name]
        on_table = analysis.takes_table and self.data and not getattr(self.analyses[name], "at_wave", None)
        keys: dict[str, Any] = {"data": self.data} if on_table else {"panel": self.panel}
        if analysis.takes_table:
            keys |= {"reading": self.reading, "compare": self.compare}
        if analysis.takes_sources:
            keys["sources"] = self.sources
        return Study.parse(keys | {name: with_shared_weights(self.analyses)[name]})


def _as_table(value: Any, name: str) -> dict[str, Any]:
    if isinstance(value, Options):
        return value.given()
    if not isinstance(value, dict):
        raise ValueError(f"{name} is a table: write [{name}] on a line of its own, and its options below")
    return value


def read_study(path: Path) -> Study:
    return study_from(read_toml(path), path.parent, path.name)


def study_from(values: dict[str, Any], folder: Path, origin: str, permitted: Callable[[str], Path] = Path) -> Study:
    """Parse a study file's contents. Its paths are taken from `folder`, and `permitted` may refuse a recipe's."""

    def recipe(value: Any) -> Any:
        if isinstance(value, str):
            return read_recipe(permitted(_absolute(value, folder)))
        return expand(value, folder) if isinstance(value, dict) else value

    if values.keys() & {"id", "based_on"}:
        raise InputError(
            f"{origin} is a recipe, not a study. Give it to an analysis as its panel, or name it as a study's panel."
        )
    values = dict(values)
    if "data" in values:
        values["data"] = _absolute(values["data"], folder)
    if "panel" in values:
        values["panel"] = recipe(values["panel"])
    if "sources" in values:
        values["sources"] = [recipe(source) for source in as_list(values["sources"])]
    for name in values.keys() & ANALYSES.keys():
        if isinstance(values[name], dict):
            values[name] = with_paths(ANALYSES[name].options, values[name], folder)
    return Study.parse(values, origin)


def with_paths(options: type[Options], values: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Take the files that the values name from `folder`, so that a saved study finds them from anywhere."""
    return _with_files(options, values, lambda path: _absolute(path, folder))


def _with_files(options: type[Options], values: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    """Apply `change` to the path of each file that the values name."""

    def changed(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [changed(item) for item in value]
        is_path = isinstance(value, str | os.PathLike) and value != "none"
        return change(os.fspath(value)) if is_path else value

    files = [name for name, option in options_of(options).items() if option.picks == "file" and name in values]
    return values | {name: changed(values[name]) for name in files}


def _with_relative_path(recipe: Recipe, folder: Path) -> Recipe:
    return recipe.model_copy(update={"path": relative_path(recipe.path, folder)})


def _absolute(path: Any, folder: Path) -> Any:
    return expand({"path": path}, folder)["path"]


def locate(data: Dataset | Panel) -> dict[str, Any]:
    """Give the keys of a study that say where the data came from."""
    if isinstance(data, Panel):
        return {"panel": data.recipe}
    if isinstance(data.source, CrossSection):
        return {"panel": data.source.recipe, "at_wave": data.source.wave, "reading": data.reading}
    return {"data": data.path or (data.name if data.files else ""), "reading": data.reading}
