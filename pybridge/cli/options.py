"""Options that several commands share. None has a default here: what is not given is left to the library."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pybridge.errors import InputError
from pybridge.output import known_formats

if TYPE_CHECKING:
    from pybridge.panels import Panel


def text(help: str, metavar: str = "COLUMN", callback: Callable[..., Any] | None = None) -> Any:
    return Option(help=help, metavar=metavar, show_default=False, callback=callback)


def _folder(path: Path | None) -> Path | None:
    """Checked, like the formats, before a long run rather than after it."""
    folder = path and path.expanduser()
    if folder and (file := next(filter(Path.is_file, [folder, *folder.parents]), None)):
        raise InputError(f"Cannot write to {folder}: {file} is a file. Give --out a folder.")
    return folder


def _formats(names: list[str] | None) -> list[str]:
    return sorted(known_formats(part for name in names or () for part in name.split(",")))


File = Annotated[
    str, Argument(help="A data file, folder or zip, a recipe (.toml), or example:NAME.", show_default=False)
]
Out = Annotated[Path | None, text("The folder for the results.", "FOLDER", _folder)]
Formats = Annotated[
    list[str] | None,
    text(
        "Also write html (a report), xlsx or pdf; for effects, docx or tex; for lists and weights, sav or dta. "
        "csv alone leaves out the charts.",
        "FORMAT",
        _formats,
    ),
]
Seed = Annotated[int | None, text("For everything random.", "N")]
Settings = Annotated[
    list[str] | None, Option("--set", help="Any other option, as in a study file: --set folds=10.", metavar="KEY=VALUE")
]

Encoding = Annotated[str | None, text("The file's text encoding, if it states a wrong one.", "NAME")]
Decimal = Annotated[str | None, text("The decimal mark of a CSV file, if it is ambiguous.", "MARK")]
Sheet = Annotated[str | None, text("The sheet of a spreadsheet.", "NAME")]
Kinds = Annotated[
    list[str] | None, text("Override a column's kind: numeric, categorical, identifier, text or date.", "COLUMN=KIND")
]

Id = Annotated[str | None, text("The person id.")]
Wave = Annotated[str | None, text("The wave column of a long file.")]
Responded = Annotated[
    str | None,
    text(
        'Who responded: a column of 1 and 0 or yes and no; "code=11,12" for other codes; "resp_{wave}" in a wide '
        'file. By default a column "responded", or else a missed wave is an absent row.'
    ),
]
Covariates = Annotated[list[str] | None, text("A further predictor; may be repeated.")]
BuiltIn = Annotated[str | None, text("A built-in recipe: gesis, gip, soep, mcs or freda.", "NAME")]
ExitAfter = Annotated[int | None, text("People leave the panel after this many misses in a row.", "N")]
Model = Annotated[str | None, text("A saved model to start from in place of the shipped one, or none.", "FILE")]


def given(settings: Sequence[str] | None = None, **options: Any) -> dict[str, Any]:
    """The options that were given, with those of --set."""
    flags = {name: value for name, value in options.items() if value is not False and value not in (None, [], {})}
    return flags | _settings(settings) if settings else flags


def _settings(items: Sequence[str]) -> dict[str, Any]:
    """Each is a line of TOML; but shells strip quotes, so text may go without."""
    from pybridge.options import parse_toml

    lines = []
    for key, value in pairs(items, "--set", "KEY=VALUE").items():
        structured = re.match(r"""\s*([\[{"']|(true|false|inf|[-+]?[\d.]+(e-?\d+)?)\s*$)""", value)
        lines.append(f"{key} = {value if structured else json.dumps(value.strip(), ensure_ascii=False)}")
    return parse_toml("\n".join(lines).encode(), "--set")


def pairs(items: Sequence[str] | None, flag: str, form: str = "COLUMN=VALUE") -> dict[str, str]:
    if bad := [item for item in items or () if "=" not in item]:
        raise InputError(f"{flag} takes {form}, not '{bad[0]}'.")
    return dict(item.split("=", 1) for item in items or ())


def reading(
    encoding: str | None, decimal: str | None, sheet: str | None, kinds: Sequence[str] | None
) -> dict[str, Any]:
    return given(encoding=encoding, decimal=decimal, sheet=sheet, kinds=pairs(kinds, "--kind"))


def located(file: str) -> Path:
    if file.startswith("example:"):
        from pybridge.examples import example

        return example(file.removeprefix("example:"))
    return Path(file).expanduser()


def open_panel(file: str, command: dict[str, Any]) -> "Panel":
    """A panel from a command's own arguments."""
    from pybridge.options import read_toml
    from pybridge.panels import load_panel
    from pybridge.panels.loading import is_recipe_file

    location = located(file)
    if is_recipe_file(location) and read_toml(location).keys() & {"panel", "data"}:
        raise InputError(f"{location.name} is a study, not a recipe. Use `pybridge run`.")
    options = {name: command.get(name) for name in ("id", "wave", "responded", "recipe", "exit_after", "weight")}
    how = reading(*(command.get(name) for name in ("encoding", "decimal", "sheet", "kind")))
    return load_panel(location, **given(covariates=command.get("covariate"), reading=how, **options))
