"""The base of everything users declare: validated, immutable, and the same in Python and TOML."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from pybridge.errors import InputError, nearest, spell
from pybridge.text import decode
from pybridge.wording import capitalised

MAX_TOML_BYTES = 10_000_000

_Item = TypeVar("_Item")


def as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy and pandas
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _as_key(value: object) -> str:
    """3.0 is the key "3", and a moment at midnight is its day."""
    return value if isinstance(value, str) else re.sub(r"[T ]00:00:00(\.0+)?$|\.0$", "", str(value))


#: A list that may be given as its only item.
Several = Annotated[list[_Item], BeforeValidator(as_list)]
#: A number, a range such as "10..19", or a text value or value label, in which * stands for anything.
Code = int | float | str
#: A wave or a code where TOML allows only text, as in a table's key.
Key = Annotated[str, BeforeValidator(_as_key)]
#: What an option's value names, so that a form can offer a list and a path can be taken from the study's folder.
Picks = Literal["column", "wave", "code", "file"]
#: The default of an option that has none.
REQUIRED: Any = ...


def option(
    default: Any,
    title: str,
    help: str,
    *,
    picks: Picks | None = None,
    flag: str = "",
    section: str = "",
    advanced: bool = False,
    accepts: str = "",
    entry_default: Any = None,
    **bounds: Any,
) -> Any:
    """Declare a field of an `Options` class.

    `flag` is its name in the shell where that differs, as "treatment" for `treatments`. `section` is a heading that it
    shares with related options, and an `advanced` option stays out of sight until it is asked for. `accepts` is the
    Python type of objects that it takes besides, such as "pd.DataFrame"; no study file can hold those, so they reach
    the analysis in `Request.objects`. In a table, a key that is given without a value gets `entry_default`.
    """
    hints: dict[str, Any] = {"picks": picks, "flag": flag, "section": section, "advanced": advanced, "accepts": accepts}
    hints["entry_default"] = entry_default
    return Field(default, title=title, description=help, json_schema_extra=hints, **bounds)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def parse(cls, values: dict[str, Any], origin: str = "", table: str = "") -> Self:
        """Validate `values`, turning pydantic's report into one message.

        `origin` is the file that they came from. Given `table`, the message spells the option as the interface does.
        """
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
        path = [str(part) for part in fault["loc"] if "[" not in str(part)]
        at_fault = f"{table}.{path[0]}" if table and path and path[0] in cls.model_fields else None
        key = spell(at_fault) if at_fault and not origin else ".".join([table, *path] if table else path)
        complaint = fault["msg"].removeprefix("Value error, ").rstrip(".")
        if fault["type"] == "extra_forbidden":
            problem = f"There is no option '{'.'.join(path)}'. {nearest(path[-1], cls._keys())}"
        elif fault["type"] == "missing":
            lacking = key if len(path) == 1 else ".".join(path)
            problem = f"{lacking} is required."
        elif path and fault["type"] != "value_error":  # pydantic's own words, which say nothing of the option
            declared = cls.model_fields.get(path[0]) if at_fault or len(path) == 1 else None
            meaning = declared and declared.description
            problem = f"{key} {_in_plain_words(fault)}. {meaning or ''}".strip()
        elif path:
            problem = f"{key}: {complaint}."
        else:
            problem = f"{capitalised(complaint)}."
        raise InputError(f"{origin}: {problem}" if origin else problem, option=at_fault)

    @classmethod
    def _keys(cls) -> list[str]:
        schema = cls.model_json_schema()
        return [key for table in [schema, *schema.get("$defs", {}).values()] for key in table.get("properties", {})]

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)

    def but(self, **changes: Any) -> Self:
        """Make a copy in which some options are changed, and validate it."""
        return self.parse(self.given() | changes)

    def to_toml(self) -> str:
        """Every option spelled out, so that the file means the same if a default changes."""
        return toml_text(self.model_dump(exclude_none=True))


def _in_plain_words(fault: ErrorDetails) -> str:
    if fault["type"] == "dict_type":
        return "needs a name for each value"
    if fault["type"] in ("float_parsing", "int_parsing", "int_from_float"):
        return "should be a whole number" if fault["type"].startswith("int") else "should be a number, such as 1.5"
    return re.sub(r"^(Input|String|List|Value) |(?<=be a )valid | after validation.*", "", fault["msg"])


def without_none(options: dict[str, Any]) -> dict[str, Any]:
    """Drop the options that are None, which stands for one that was not given."""
    return {key: value for key, value in options.items() if value is not None}


def toml_text(values: dict[str, Any]) -> str:
    """Write TOML with each short list on one line, as people do."""

    def one_line(array: re.Match[str]) -> str:
        joined = "[" + re.sub(r"\n +", " ", array[1]).strip(" ,\n") + "]"
        return joined if len(joined) <= 100 else array[0]

    return re.sub(r"\[\n((?: +[^\s\]].*,\n)+)\]", one_line, tomli_w.dumps(values))


def parse_toml(content: bytes, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(re.sub(r"\r\n?", "\n", decode(content, name)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{name} is not valid TOML: {error}. Text goes in straight quotes, and a Windows path in single "
            r"quotes, as in path = 'C:\data\panel.dta'."
        ) from None


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > MAX_TOML_BYTES:
        raise InputError(f"{path.name} is over {MAX_TOML_BYTES // 10**6} MB, too large for a study or a recipe.")
    return parse_toml(path.read_bytes(), path.name)


def current_format(version: int) -> int:
    """Validate the format number of a stored file."""
    if version != 1:
        raise ValueError(f"format {version} is not one that this version reads; upgrade pybridge")
    return version
