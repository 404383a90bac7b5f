"""The one description of an analysis, which Python, the command line, the explorer and R all build."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, model_validator

from pybridge.archive import Dataset, Reading
from pybridge.effects.options import EffectsOptions
from pybridge.errors import InputError
from pybridge.fieldwork.options import RepresentativenessOptions, ScoreOptions, WeightOptions
from pybridge.options import Options, as_list, current_format, read_toml
from pybridge.panels.cross_section import CrossSection
from pybridge.panels.recipe import Key, Recipe, expand, read_recipe
from pybridge.prediction.options import BacktestOptions

ANALYSES = ("effects", "backtest", "score", "weights", "representativeness")


class Study(Options):
    format: Annotated[int, AfterValidator(current_format)] = 1
    #: The file for the effects; in a TOML file, relative to that file.
    data: str = ""
    reading: Reading = Reading()
    #: A recipe, or in a TOML file the path of one.
    panel: Recipe | None = None
    #: Take the effects' data from the panel: what was known at this wave, and `dropout` at the next.
    at_wave: Key | None = None
    #: Other panels to train on.
    sources: list[Recipe] = []

    effects: EffectsOptions | None = None
    #: Name -> term -> estimate: others' figures to show beside ours.
    compare: dict[str, dict[str, float]] = {}
    backtest: BacktestOptions | None = None
    score: ScoreOptions | None = None
    weights: WeightOptions | None = None
    representativeness: RepresentativenessOptions | None = None

    @model_validator(mode="after")
    def _has_its_data(self) -> Self:
        if self.panel is None and (
            self.at_wave or self.backtest or self.score or self.weights or self.representativeness
        ):
            raise ValueError('this study needs a panel: add panel = "recipe.toml" at its top')
        return self


def read_study(path: Path) -> Study:
    return study_from(read_toml(path), path.parent, path.name)


def study_from(values: dict[str, Any], folder: Path, origin: str, permitted: Callable[[str], Path] = Path) -> Study:
    """A study file's contents, with its paths taken from `folder` and its recipes read, if `permitted` lets them."""

    def recipe(value: Any) -> Any:
        if isinstance(value, str):
            return read_recipe(permitted(expand({"path": value}, folder)["path"]))
        return expand(value, folder) if isinstance(value, dict) else value

    if values.keys() & {"id", "based_on"}:
        raise InputError(
            f"{origin} is a recipe, not a study. Give it to backtest, score or weights, or name it as a study's panel."
        )
    values = dict(values)
    if "data" in values:
        values["data"] = expand({"path": values["data"]}, folder)["path"]
    if "panel" in values:
        values["panel"] = recipe(values["panel"])
    if "sources" in values:
        values["sources"] = [recipe(source) for source in as_list(values["sources"])]
    for table in ("backtest", "score"):
        if isinstance(values.get(table), dict) and values[table].get("model", "none") != "none":
            values[table] = values[table] | {"model": expand({"path": values[table]["model"]}, folder)["path"]}
    return Study.parse(values, origin)


def locate(data: Dataset) -> dict[str, Any]:
    """The keys of a study that say where a Dataset came from."""
    if isinstance(data.source, CrossSection):
        return {"panel": data.source.recipe, "at_wave": data.source.wave, "reading": data.reading}
    return {"data": data.path or (data.name if data.files else ""), "reading": data.reading}
