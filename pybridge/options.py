"""The base of everything users declare: validated, immutable, and the same in Python and TOML."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from pybridge.errors import InputError, nearest
from pybridge.text import decode

MAX_TOML_BYTES = 10_000_000

_Item = TypeVar("_Item")


def as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):  # numpy and pandas
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


#: A list that may be given as its only item.
Several = Annotated[list[_Item], BeforeValidator(as_list)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def parse(cls, values: dict[str, Any], origin: str = "") -> Self:
        """Validate `values`, turning pydantic's report into one message."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(str(part) for part in first["loc"] if "[" not in str(part))
            if first["type"] == "extra_forbidden":
                problem = f"there is no option '{key}'. {nearest(str(first['loc'][-1]), cls._keys())}"
            elif first["type"] == "missing":
                problem = f"'{key}' is required."
            else:
                problem = (f"{key}: " if key else "") + first["msg"].removeprefix("Value error, ").rstrip(".") + "."
            raise InputError(f"{origin}: {problem}" if origin else problem[0].upper() + problem[1:]) from None

    @classmethod
    def _keys(cls) -> list[str]:
        schema = cls.model_json_schema()
        return [key for table in [schema, *schema.get("$defs", {}).values()] for key in table.get("properties", {})]

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        return self.model_dump(exclude_defaults=True)

    def but(self, **changes: Any) -> Self:
        return self.parse(self.given() | changes)

    def to_toml(self) -> str:
        """Every option spelled out, so that the file means the same if a default changes."""
        return toml_text(self.model_dump(exclude_none=True))


def without_none(options: dict[str, Any]) -> dict[str, Any]:
    """None stands for an option that was not given."""
    return {key: value for key, value in options.items() if value is not None}


def toml_text(values: dict[str, Any]) -> str:
    """With each short list on one line, as people write it."""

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
