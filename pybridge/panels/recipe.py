"""The description of a panel, the same in Python and TOML."""

import re
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from pybridge.declarations.reading import Reading
from pybridge.errors import InputError, nearest
from pybridge.options import Code, Key, Options, Several, current_format, parse_toml, read_toml

#: Candidates, each a name, a pattern with * and ?, or "label:pattern". In a wide file, {wave} stands for the wave.
ColumnRef = Several[str]
Concept = Literal["age", "sex", "education", "marital_status", "household_size", "employment", "income"]

#: The number that stands for each category of the common demographics.
CATEGORIES: dict[str, dict[str, int]] = {
    "sex": {"male": 0, "female": 1},
    "education": {"low": 0, "medium": 1, "high": 2},
    "marital_status": {"not_married": 0, "married": 1},
    "employment": {"not_employed": 0, "employed": 1},
}
BUILT_IN = ("gesis", "gip", "soep", "mcs", "freda")


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return pattern


Regex = Annotated[str, AfterValidator(_regex)]


class StatusCodes(Options):
    """With no column, a row means that the person responded.

    Unless both `responded` and `not_responded` are listed, codes whose meaning is plain fill the empty lists.
    """

    column: ColumnRef = []
    responded: Several[Code] = []
    partial: Several[Code] = []
    not_responded: Several[Code] = []
    not_invited: Several[Code] = []
    exited: Several[Code] = []
    #: Exits from the population too, such as deaths, whom attrition weights do not stand in for.
    ineligible: Several[Code] = []
    #: What no row, or an empty cell, means once a person has joined.
    absent: Literal["not_responded", "not_invited", "exited"] = "not_responded"

    @property
    def groups(self) -> dict[str, list[Code]]:
        """Status -> its codes."""
        return self.model_dump(exclude={"column", "absent"})


class Fieldwork(Options):
    """Dates for the waves that `dates` does not list: from columns, else from a regular schedule."""

    start: ColumnRef = []
    end: ColumnRef = []
    year: ColumnRef = []
    month: ColumnRef = []
    first: date | None = None
    first_wave: int | None = None
    every_months: int = Field(0, ge=0, le=1200)
    every_days: int = Field(0, ge=0, le=36500)
    lasts_days: int | None = Field(None, gt=0, le=36500)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.first and not (self.every_months or self.every_days):
            raise ValueError("a schedule needs every_months or every_days beside first")
        if bool(self.year) != bool(self.month):
            raise ValueError("name both year and month, or neither")
        return self


class Cohorts(Options):
    column: ColumnRef
    #: Cohort code -> the first wave to which it was invited.
    first_wave: dict[Key, Key] = {}
    #: Keep only these cohorts.
    only: Several[Code] = []


class Dropped(Options):
    """A group that was no longer invited after a wave: those with certain codes, or who joined at certain waves."""

    after: Key
    column: ColumnRef = []
    codes: Several[Code] = []
    joined: Several[Key] = []

    @model_validator(mode="after")
    def _names_group(self) -> Self:
        if not (self.column and self.codes) and not self.joined:
            raise ValueError("name the group with column and codes, or with joined")
        return self


class Demographic(Options):
    column: ColumnRef
    #: Category -> codes; the category "other" holds codes that fit none.
    codes: dict[str, Several[Code]] = {}
    #: Code -> number, for bands.
    values: dict[Key, float] = {}
    #: Codes of a numeric column that are no amounts.
    ignore: Several[Code] = []
    plus: float = 0
    birth_year: bool = False
    #: Whether the column may be absent from the files.
    optional: bool = False


class Recipe(Options):
    format: Annotated[int, AfterValidator(current_format)] = 1
    name: str = ""
    #: Whose data it is, for the card of a model trained on it.
    credit: str = ""
    #: A file, folder or zip; in a TOML file, relative to that file.
    path: str = ""
    layout: Literal["long", "wide", "files"] = "long"
    #: Patterns for the names of the files that say who took part, and of files that only add columns.
    files: Several[str] = ["*"]
    more_files: Several[str] = []
    id: ColumnRef
    #: In the long layout, the wave column.
    wave: ColumnRef = []
    #: What {wave} matches in a wide file's names; with one file a wave, a search in its name whose group is the wave.
    wave_pattern: Regex | None = None
    #: With one file a wave, a search in column names for files whose name does not tell.
    wave_in_columns: Regex | None = None
    #: The waves to use, in order.
    waves: Several[Key] = []
    status: StatusCodes = StatusCodes()
    dates: dict[Key, tuple[date, date]] = {}
    fieldwork: Fieldwork = Fieldwork()
    cohorts: Cohorts | None = None
    #: People leave the panel after this many misses in a row.
    exit_after: int | None = Field(None, gt=0)
    dropped: list[Dropped] = []
    #: Waves whose outcome is neither learned from nor scored.
    skip_outcomes: Several[Key] = []
    #: Where a concept lists several columns, each fills the gaps of those before it.
    demographics: dict[Concept, Several[Demographic]] = {}
    #: Further predictors for every learner.
    covariates: Several[str] = []
    #: Further predictors for the recommended model alone, so that the others keep to the published study's.
    paradata: Several[str] = []
    #: The questions whose gaps and refusals count as item nonresponse.
    items: Several[str] = []
    household: ColumnRef = []
    weight: ColumnRef = []
    #: Columns that tell of later waves, and so are never predictors or controls.
    future: Several[str] = []
    #: Stop if a value label contradicts what the recipe makes of its code.
    check_labels: bool = False
    reading: Reading = Reading()

    @property
    def references(self) -> list[str]:
        """Every column that building the panel may read."""
        plan = self.fieldwork
        mapped = [mapping for mappings in self.demographics.values() for mapping in mappings]
        tables = (self.status, self.cohorts, *self.dropped, *mapped)
        lists = (self.id, self.wave, self.household, self.covariates, self.paradata, self.items)
        names = (*lists, plan.start, plan.end, plan.year, plan.month, *(table.column for table in tables if table))
        return [name for reference in names for name in reference]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.layout == "long" and not self.wave:
            raise ValueError("a long file needs its wave column: --wave (wave=)")
        if self.layout == "wide" and not any("{wave}" in name for name in self.status.column):
            raise ValueError('a wide file needs a status column with {wave} in it, such as column = "resp_{wave}"')
        for concept, alternatives in self.demographics.items():
            allowed = [*CATEGORIES[concept], "other"] if concept in CATEGORIES else []
            for alternative in alternatives:
                if not set(alternative.codes) <= set(allowed) or (allowed and not alternative.codes):
                    wanted = f"codes for {', '.join(allowed)}" if allowed else "numbers or values, not codes"
                    raise ValueError(f"demographics.{concept} takes {wanted}")
        return self


def built_in(name: str) -> dict[str, Any]:
    if name.lower() not in BUILT_IN:
        raise InputError(f"There is no built-in recipe '{name}'. {nearest(name, BUILT_IN)}")
    return parse_toml(built_in_text(name).encode(), name)


def built_in_text(name: str) -> str:
    return files(__package__).joinpath("recipes", f"{name.lower()}.toml").read_text(encoding="utf-8")


def keys_for_responded(responded: str) -> dict[str, Any]:
    """A recipe's keys for "COLUMN" or "COLUMN=CODE,CODE"; a column with {wave} in it makes the layout wide."""
    status: dict[str, Any] = {"column": responded}
    if parts := re.fullmatch(r"([^=(]+)=([^=]+)", responded):
        codes = [code.strip() for code in parts[2].split(",")]
        status = {"column": parts[1].strip(), "responded": codes, "not_responded": [] if "*" in codes else ["*"]}
    return {"status": status} | ({"layout": "wide"} if "{wave}" in responded else {})


def overlay(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`changes` replace the keys of `base`, and of its tables one by one."""
    return base | {
        key: base[key] | value if isinstance(value, dict) and isinstance(base.get(key), dict) else value
        for key, value in changes.items()
    }


def expand(values: dict[str, Any], folder: Path | None) -> dict[str, Any]:
    """A recipe table with `based_on` spelled out and its path taken from `folder`."""
    values = dict(values)
    if "based_on" in values:
        values = overlay(built_in(str(values.pop("based_on"))), values)
    if folder and isinstance(values.get("path"), str) and values["path"]:
        values["path"] = str((folder / Path(values["path"].replace("\\", "/")).expanduser()).resolve())
    return values


def read_recipe(path: Path) -> dict[str, Any]:
    return {"name": path.stem} | expand(read_toml(path), path.parent)
