"""Ten real panels, whose recipes are in `panels/`. The data is not: docs/benchmarks/prediction.md says where it is."""

from pathlib import Path

import pybridge
from pybridge.panels.recipe import read_recipe

RECIPES = {path.stem: path for path in sorted((Path(__file__).parent / "panels").glob("*.toml"))}
#: Those whose terms allow work derived from them to be passed on.
SHIPPED = ("taps_monthly", "nlsy79", "nlsy97", "sce", "openplay_daily", "openplay_fortnightly")


def data_file(key, folder):
    return next(Path(folder).rglob(Path(read_recipe(RECIPES[key])["path"]).name))


def with_recipe(key, folder, **changes):
    return pybridge.load_panel(RECIPES[key], path=str(data_file(key, folder).resolve()), **changes)


def bare(key, folder, **changes):
    """As a user would open the file who names only the id, the wave and the status."""
    recipe = read_recipe(RECIPES[key])
    keys = {"id": recipe["id"], "wave": recipe["wave"], "responded": recipe.get("status", {}).get("column")}
    return pybridge.load_panel(data_file(key, folder), name=recipe["name"], **keys | changes)
