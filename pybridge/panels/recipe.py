"""The description of a panel, the same in Python and TOML."""

import re
from datetime import date
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from pybridge.declarations.reading import Reading
from pybridge.errors import InputError, nearest, spell
from pybridge.options import REQUIRED, Code, Key, Options, Several, current_format, option, parse_toml, read_toml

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
#: In place of the id, the row's number; in place of the wave, its number among its person's rows. Stata calls both so.
ROW_NUMBER = "_n"
BUILT_IN = ("gesis", "gip", "soep", "mcs", "freda")


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"not a regular expression ({error})") from None
    return pattern


Regex = Annotated[str, AfterValidator(_regex)]


def _columns(title: str, help: str, default: Any = ()) -> Any:
    return option([] if default == () else default, title, help, picks="column")


def _codes(title: str, help: str) -> Any:
    return option([], title, help, picks="code")


class NonresponseCodes(Options):
    """AAPOR's groups of nonresponse. A miss with any other code is of unspecified kind."""

    column: ColumnRef = _columns("Column", "The column with the reasons, if it is not the status column.")
    refusal: Several[Code] = _codes("Refusal", "The person declined.")
    break_off: Several[Code] = _codes("Break-off", "The person began, and answered too little to count.")
    noncontact: Several[Code] = _codes("Noncontact", "The person was not reached.")
    other: Several[Code] = _codes("Other", "The person could not answer, as through illness or language.")
    unknown_eligibility: Several[Code] = _codes("Unknown eligibility", "Nothing came back, or mail was undeliverable.")

    @property
    def groups(self) -> dict[str, list[Code]]:
        """Kind -> its codes."""
        return self.model_dump(exclude={"column"})


class StatusCodes(Options):
    """Unless both `responded` and `not_responded` are listed, codes whose meaning is plain fill the empty lists."""

    column: ColumnRef = _columns("Status column", "With none, a row means that the person responded.")
    responded: Several[Code] = _codes("Responded", "The codes of a complete response.")
    partial: Several[Code] = _codes("Partial", "The codes of a partial response that counts.")
    not_responded: Several[Code] = _codes("Not responded", "The codes of an invitation without a response.")
    not_invited: Several[Code] = _codes("Not invited", "The codes of a member who was not asked this time.")
    exited: Several[Code] = _codes("Left the panel", "The codes of leavers, for whom weights stand in.")
    ineligible: Several[Code] = _codes("Ineligible", "The codes of those who left the population, as by death.")
    out_by_design: Several[Code] = _codes("Out by design", "The codes of those who were rotated out or dropped.")
    absent: Literal["not_responded", "not_invited", "exited"] | None = option(
        None, "No row", "What no row, or an empty status, means once a person has joined. By default the file tells."
    )
    kinds: NonresponseCodes = option(NonresponseCodes(), "Kinds of nonresponse", "The codes of each reason for a miss.")

    @property
    def groups(self) -> dict[str, list[Code]]:
        """Status -> its codes."""
        return self.model_dump(exclude={"column", "absent", "kinds"})


class Fieldwork(Options):
    """Dates for the waves that `dates` does not list: from columns, else from a regular schedule."""

    start: ColumnRef = _columns("Start", "A column of dates whose earliest is a wave's first day.")
    end: ColumnRef = _columns("End", "A column of dates whose latest is a wave's last day.")
    year: ColumnRef = _columns("Year", "A column with the year of the interview.")
    month: ColumnRef = _columns("Month", "A column with the month of the interview, beside the year.")
    first: date | None = option(None, "First day", "The day on which a regular schedule begins.")
    first_wave: int | None = option(None, "First wave", "The wave that begins on that day, if not the files' first.")
    every_months: int = option(0, "Months between waves", "Of a regular schedule.", ge=0, le=1200)
    every_days: int = option(0, "Days between waves", "Of a regular schedule.", ge=0, le=36500)
    lasts_days: int | None = option(None, "Days in the field", "By default, until the next wave.", gt=0, le=36500)

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.first and not (self.every_months or self.every_days):
            raise ValueError("a schedule needs every_months or every_days beside first")
        if self.month and not self.year:
            raise ValueError("name the year beside the month")
        return self


class Cohorts(Options):
    column: ColumnRef = _columns("Cohort column", "With none, those who joined at one wave form a cohort.")
    first_wave: dict[Key, Key] = option({}, "First waves", "For a cohort's code, the first wave it was invited to.")
    only: Several[Code] = _codes("Only these cohorts", "The codes of the cohorts to keep.")
    same_population: bool | Several[Code] = option(
        False, "Same population", "True if all cohorts stand for one population, or the codes of those that do."
    )
    shares: dict[Key, Annotated[float, Field(gt=0, allow_inf_nan=False)]] = option(
        {}, "Shares", "For a cohort's code, its share when cohorts of one population are combined."
    )

    @model_validator(mode="after")
    def _has_column(self) -> Self:
        if (self.first_wave or self.only) and not self.column:
            raise ValueError("first_wave and only need the cohort column")
        return self


class Rotation(Options):
    waves: int = option(
        REQUIRED, "Planned waves", "How many waves a person stays; 0 if there is no end.", ge=0, le=1000
    )
    rests: Several[int] = option([], "Rests", "The waves of a person's stay at which they are not invited.")
    tenure: ColumnRef = _columns("Tenure column", "A column that counts each person's waves from 1.")
    group: ColumnRef = _columns("Rotation group", "A column that marks the groups which rotate out together.")


def _planned_waves(value: Any) -> Any:
    return value if isinstance(value, dict | Rotation) else {"waves": value}


class Dropped(Options):
    """A group that was no longer invited after a wave: those with certain codes, or who joined at certain waves."""

    after: Key = option(REQUIRED, "Last wave", "The last wave to which the group was invited.", picks="wave")
    column: ColumnRef = _columns("Column", "The column that marks the group.")
    codes: Several[Code] = _codes("Codes", "The group's codes in that column.")
    joined: Several[Key] = option([], "Joined at", "The waves at which the group joined.", picks="wave")
    optional: bool = option(False, "Optional", "Whether the files may lack the group.")

    @model_validator(mode="after")
    def _names_group(self) -> Self:
        if not (self.column and self.codes) and not self.joined:
            raise ValueError("name the group with column and codes, or with joined")
        return self


class Demographic(Options):
    column: ColumnRef = _columns("Column", "The column that holds it.", REQUIRED)
    codes: dict[str, Several[Code]] = option({}, "Codes", 'Each category\'s codes; "other" takes those that fit none.')
    values: dict[Key, float] = option({}, "Values", "The number that each code stands for, as with bands.")
    ignore: Several[Code] = _codes("Ignore", "Codes of a numeric column that are no amounts.")
    plus: float = option(0, "Plus", "A number to add, as 1 to a count of the other people in a household.")
    birth_year: bool = option(False, "Year of birth", "Whether the column gives age as a year of birth.")
    optional: bool = option(False, "Optional", "Whether to go on without it if the column is absent or does not fit.")


class AgeLimit(Options):
    """Those who pass it leave the population, and are no dropouts."""

    oldest: int = option(REQUIRED, "Oldest age", "The last age at which people are asked; 0 if there is none.", ge=0)
    column: ColumnRef = _columns("Age column", "A column of ages or years of birth, if the demographics have none.")


def _oldest_age(value: Any) -> Any:
    return value if isinstance(value, dict | AgeLimit) else {"oldest": value}


class Recipe(Options):
    format: Annotated[int, AfterValidator(current_format)] = option(1, "Format", "The version of the recipe format.")
    name: str = option("", "Name", "The panel's name in results.")
    credit: str = option("", "Credit", "Whose data it is, for the card of a model trained on it.")
    path: str = option("", "Data", "A file, folder or zip; in a TOML file, relative to that file.")
    layout: Literal["long", "wide", "files"] = option(
        "long", "Layout", "A row for each person and wave, a row for each person, or a file for each wave."
    )
    files: Several[str] = option(["*"], "Files", "Patterns for the names of the files that say who took part.")
    more_files: Several[str] = option([], "More files", "Patterns for the names of files that only add columns.")
    id: ColumnRef = _columns(
        "Person id", 'The column that identifies a person; "a+b" for several, or "_n" for the row number.', REQUIRED
    )
    wave: ColumnRef = _columns("Wave", 'The wave column of a long file, or "_n" to number each person\'s rows.')
    sort_by: ColumnRef = _columns("Sort by", 'With "_n" as the wave, the column that puts a person\'s rows in time.')
    drop_unidentified: bool = option(
        False, "Drop unidentified rows", "Leave out the rows without an id or a wave, however many they are."
    )
    duplicates: Literal["first", "last"] | None = option(
        None, "Duplicate rows", "Which of a person's rows for one wave counts. By default they are refused."
    )
    wave_pattern: Regex | None = option(
        None,
        "Wave pattern",
        "A regular expression: what {wave} matches in a wide file's names, or a search in each file's name whose "
        "group is the wave.",
    )
    wave_in_columns: Regex | None = option(
        None, "Wave in columns", "A search in column names, for files whose name does not tell the wave."
    )
    wave_columns: dict[Key, Several[str]] = option(
        {}, "Columns of each wave", "For a wave of a wide file, its columns, where their names do not tell."
    )
    waves: Several[Key] = option([], "Waves", "The waves to use, in order.", picks="wave")
    open_wave: bool = option(False, "Last wave is open", "The last wave is still in the field, and is no outcome.")
    status: StatusCodes = option(StatusCodes(), "Status", "The column that says who responded, and its codes.")
    answers: Several[str] = _columns(
        "Answers", "Where there is no status column, a person responded if any of these holds a value."
    )
    dates: dict[Key, tuple[date, date]] = option({}, "Dates", "Each wave's first and last day.")
    fieldwork: Fieldwork = option(Fieldwork(), "Fieldwork", "Dates from columns, or from a regular schedule.")
    interview_date: ColumnRef = _columns("Interview date", "The column with the day on which a person answered.")
    days_late: ColumnRef = _columns("Days late", "The column with the days from a wave's start to the answer.")
    cohorts: Cohorts | None = option(None, "Cohorts", "The recruitment cohorts.")
    rotation: Annotated[Rotation, BeforeValidator(_planned_waves)] | None = option(
        None, "Rotation", "How many waves a rotating panel keeps a person. By default the answers tell."
    )
    age_limit: Annotated[AgeLimit, BeforeValidator(_oldest_age)] | None = option(
        None, "Age limit", "The last age at which people belong to the population. By default the answers tell."
    )
    exit_after: int | None = option(None, "Exit rule", "People leave the panel after this many misses in a row.", gt=0)
    dropped: list[Dropped] = option([], "Dropped groups", "Groups that the panel stopped inviting.")
    skip_outcomes: Several[Key] = option(
        [], "Waves left out", "Waves whose outcome is neither learned from nor scored.", picks="wave"
    )
    demographics: dict[Concept, Several[Demographic]] = option(
        {}, "Demographics", "The common demographics. Of several columns, each fills the gaps of those before it."
    )
    predictors: Literal["auto", "listed", "all"] = option(
        "auto", "Predictors", "The listed columns or all; by default all, unless covariates or paradata are listed."
    )
    covariates: Several[str] = _columns("Covariates", "Further predictors for every learner.")
    paradata: Several[str] = _columns("Paradata", "Further predictors for the recommended model alone.")
    items: Several[str] = _columns("Items", "The questions whose gaps and refusals count as item nonresponse.")
    unanswered: Several[Code] = option(
        [], "Unanswered", "The codes of an item that was asked and not answered. By default any gap counts."
    )
    household: ColumnRef = _columns("Household", "The column that identifies a household.")
    cluster: ColumnRef = _columns("Cluster", "The column with the primary sampling unit.")
    strata: ColumnRef = _columns("Strata", "The column with the sampling stratum.")
    weight: ColumnRef = _columns("Design weight", "The column with the design weight.")
    future: Several[str] = _columns("Future", "Columns that tell of later waves, and are never predictors or controls.")
    optional_columns: bool = option(
        False, "Optional columns", "Whether the files may lack the predictors, items, reasons and groups named here."
    )
    check_labels: bool = option(
        False, "Check labels", "Stop if a value label contradicts the meaning given to its code."
    )
    reading: Reading = option(Reading(), "Reading", "How the files are read.")

    @property
    def roles(self) -> dict[str, list[str]]:
        """The columns that describe the design or the calendar, and so are no answers, by their role."""
        plan = self.fieldwork
        return {
            "date": [*plan.start, *plan.end, *plan.year, *plan.month, *self.interview_date],
            "cohort": self.cohorts.column if self.cohorts else [],
            "household": self.household,
            "cluster": self.cluster,
            "strata": self.strata,
            "weight": self.weight,
        }

    @property
    def id_columns(self) -> list[str]:
        """The candidates for the id, with each part of one that has several columns."""
        return list(dict.fromkeys([*self.id, *(part.strip() for name in self.id for part in name.split("+"))]))

    @property
    def wave_template(self) -> str | None:
        """The name by which a wide file shows how its columns hold the wave, as "resp_{wave}"."""
        return next((name for name in (*self.status.column, *self.answers) if "{wave}" in name), None)

    @property
    def references(self) -> list[str]:
        """Every column that building the panel may read."""
        mapped = [mapping for mappings in self.demographics.values() for mapping in mappings]
        in_tables = [self.status.column, self.status.kinds.column, *(group.column for group in self.dropped)]
        in_tables += [mapping.column for mapping in mapped]
        keys = (self.id_columns, self.wave, self.answers)
        lists = (*keys, self.days_late, self.covariates, self.paradata, *self.roles.values(), *in_tables)
        return [name for reference in lists for name in reference]

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.layout == "long" and not self.wave:
            raise ValueError(f"a long file needs its wave column: name it with {spell('panel.wave')}")
        if self.layout == "wide" and not self.wave_template and not self.wave_columns:
            raise ValueError(f"a wide file needs its status columns, as in {spell('panel.responded', 'resp_{wave}')}")
        for concept, alternatives in self.demographics.items():
            allowed = [*CATEGORIES[concept], "other"] if concept in CATEGORIES else []
            for alternative in alternatives:
                if not set(alternative.codes) <= set(allowed) or (allowed and not alternative.codes):
                    wanted = f"codes for {', '.join(allowed)}" if allowed else "numbers or values, not codes"
                    raise ValueError(f"demographics.{concept} takes {wanted}")
        return self


def built_in(name: str) -> dict[str, Any]:
    if name.lower() not in BUILT_IN:
        raise InputError(f"There is no built-in recipe '{name}'. {nearest(name, BUILT_IN)}", option="panel.recipe")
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
    """Apply `changes` to a recipe's keys. Within a table such as `status`, only the keys that are given change."""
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
