"""One way to read files as a panel, and what the user has already said about that."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from pybridge.archive import Dataset
from pybridge.columns import Column
from pybridge.guessing.gaps import StatusColumn
from pybridge.guessing.roles import may_be_person_id, named_like_wave
from pybridge.guessing.status_words import named_like_status
from pybridge.panels.codes import plain_statuses
from pybridge.panels.probing import FEWEST_SEARCHED, MOST_SEARCHED, probe
from pybridge.panels.recipe import ROW_NUMBER, Recipe

#: Some keys of a recipe.
Keys = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """One way to read the files, as keys of a recipe."""

    keys: Keys
    #: What was found, as phrases that a sentence can join.
    found: tuple[str, ...] = ()
    #: False if the values allow another reading, or none.
    is_certain: bool = True
    #: Sentences for the panel's notes.
    notes: tuple[str, ...] = ()
    #: Whether names or years say that these are waves, which settles the choice between long and wide.
    rests_on_time: bool = False

    def and_also(self, other: "Layout") -> "Layout":
        """Join the keys and findings of two parts of a layout."""
        return Layout(
            self.keys | other.keys,
            self.found + other.found,
            self.is_certain and other.is_certain,
            self.notes + other.notes,
            self.rests_on_time or other.rests_on_time,
        )

    def in_doubt(self) -> "Layout":
        """Mark the layout as uncertain, so that the user is asked."""
        return replace(self, is_certain=False)


@dataclass(frozen=True)
class UserKeys:
    """The keys that the user gave, as typed and as checked."""

    keys: Keys
    recipe: Recipe
    #: Whether a column's name alone may make it the status, as it does in a draft that the user is going to read.
    trusts_names: bool

    @classmethod
    def of(cls, keys: Keys, is_draft: bool) -> "UserKeys":
        recipe = Recipe.parse({"id": ROW_NUMBER} | keys | {"layout": "files"}, table="panel")
        return cls(keys, recipe, is_draft or "id" not in keys)

    @property
    def id(self) -> list[str]:
        return self.recipe.id if "id" in self.keys else []

    @property
    def layout(self) -> str | None:
        """The layout that the keys state or imply."""
        recipe = self.recipe
        if "layout" in self.keys:
            return str(self.keys["layout"])
        if recipe.wave:
            return "long"
        return "wide" if recipe.wave_template or recipe.wave_columns else None

    @property
    def status_column(self) -> str | None:
        return next(iter(self.recipe.status.column), None)

    @property
    def settles_status(self) -> bool:
        """Whether it says who responded, or that every row counts."""
        status = self.recipe.status
        denies_column = "column" in status.model_fields_set and not status.column
        has_codes = bool(status.column) and (any(status.groups.values()) or len(status.column) > 1)
        return denies_column or has_codes or bool(self.recipe.answers or self.recipe.wave_columns)


def hinted_probe(data: Dataset, most: int = MOST_SEARCHED) -> list[Column]:
    """Read a sample of a file's columns that also holds those named like an id, a wave or a status."""
    variables = [data.variable(name) for name in data.names]
    hinted = [one.name for one in variables if named_like_wave(one) or named_like_status(one.name)]
    hinted += [one.name for one in variables if may_be_person_id(one)]
    return probe(data, most, hinted[:FEWEST_SEARCHED])


def status_table(reference: str | list[str], statuses: Sequence[StatusColumn]) -> Keys | None:
    """A recipe's status table for one column or a series; None if a code means different things in two of them."""
    groups: dict[str, list[Any]] = {"responded": [], "not_responded": []}
    status_of: dict[Any, str] = {}
    for code, status in (pair for column in statuses for pair in column.statuses.items()):
        if status_of.setdefault(code, status) != status:
            return None
    for code in sorted(status_of, key=str):
        groups.setdefault(status_of[code], []).append(code)
    if any(isinstance(code, str) for code in groups["not_responded"]):  # which may be remarks about a person
        groups["not_responded"] = ["*"]
    return {"column": reference, **groups}


def plain_table(reference: str, columns: Sequence[Column]) -> Keys | None:
    """The status table of a column or series whose every code has a plain meaning."""
    codes = plain_statuses(columns)
    understood = sum(map(len, codes.values()))
    is_whole = bool(codes["responded"]) and understood >= max(len(column.levels) for column in columns)
    return {"column": reference, **codes} if is_whole else None


def by_status(table: Keys, is_certain: bool = True) -> Layout:
    column = table["column"]
    named = column if isinstance(column, str) else " and ".join(column)
    return Layout({"status": table}, (f"{named} as the status",), is_certain)


def best_named_status(tables: Sequence[Keys | None]) -> Keys | None:
    """Choose the status table that knows most codes, since one that tells deaths and exits apart beats a flag."""
    return max(filter(None, tables), key=lambda table: sum(map(len, list(table.values())[1:])), default=None)
