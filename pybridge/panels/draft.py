"""A first recipe for files that pybridge has not seen, for the user to check. What is in doubt is left out."""

from pathlib import Path
from typing import Any

from pybridge.archive import Reading, Upload
from pybridge.options import without_none
from pybridge.panels.finding.layout import Keys
from pybridge.panels.loading import built_in_for, open_data, recipe_keys
from pybridge.panels.panel import Panel

_COLUMN_KEYS = ("id", "wave", "column", "start", "year")


def draft_recipe(
    location: Path | Upload, reading: Reading, id: str | None, wave: str | None, responded: str | None
) -> Keys:
    """Draft a recipe's keys, without the path. The user's `id`, `wave` and `responded` are kept."""
    if not id and (known := built_in_for(location)):
        return {"based_on": known}
    options = without_none({"id": id, "wave": wave, "responded": responded}) | {"reading": reading.given()}
    keys, _ = draft(location, options)
    return {key: value for key, value in keys.items() if key not in ("path", "reading")}


def draft(location: Path | Upload, options: Keys) -> tuple[Keys, Panel]:
    """The recipe's keys for some arguments of `load_panel`, and the panel that they give."""
    known = options.get("recipe") or ("id" not in options and built_in_for(location))
    keys = recipe_keys({key: value for key, value in options.items() if key != "recipe"})
    panel = open_data(location, keys, options.get("recipe"), is_draft=True)
    recipe = panel.recipe
    if known:
        return {"path": recipe.path, "based_on": known} | keys, panel
    return {"path": recipe.path, "name": recipe.name, "layout": recipe.layout} | _as_typed(recipe.given()), panel


def _as_typed(table: dict[str, Any]) -> dict[str, Any]:
    """Write a recipe's table as a user would: a list of one column as its name, and a list of one mapping as that."""

    def typed(key: str, value: Any) -> Any:
        is_one = isinstance(value, list) and len(value) == 1
        if is_one and (key in _COLUMN_KEYS or (isinstance(value[0], dict) and key != "dropped")):
            value = value[0]
        return _as_typed(value) if isinstance(value, dict) else value

    return {key: typed(key, value) for key, value in table.items()}
