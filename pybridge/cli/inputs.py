"""The data that a command is given, and the folder that it writes to."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pybridge.cli.console import progress_bar
from pybridge.cli.flags import Flag, as_flag, settings, shell_word, values_of
from pybridge.declarations import Reading, find_option
from pybridge.errors import InputError
from pybridge.literals import toml_literal
from pybridge.output import known_formats
from pybridge.shipped import located

if TYPE_CHECKING:
    from pybridge.panels import Panel

#: The keys of a recipe that --set takes as a,b too.
_LISTS = ("waves", "skip_outcomes", "files", "more_files", "answers", "covariates", "paradata", "items", "future")

FILE = click.Argument(["file"])
FILE_HELP = "FILE is a data file, a folder or zip of such files, a recipe (.toml), or example:NAME."
SET = Flag(
    ["--set", "settings"],
    "Any option or key of a recipe, as in a study file: --set seed=1.",
    section="Further options",
    several=True,
    metavar="KEY=VALUE",
)


def _folder(context: click.Context, flag: click.Parameter, names: tuple[str, ...]) -> tuple[Path, ...]:
    """Check the folder for the results before a long run, rather than after it."""
    folders = tuple(Path(name).expanduser() for name in names)
    for folder in folders:
        if file := next(filter(Path.is_file, [folder, *folder.parents]), None):
            raise InputError(f"Cannot write to {folder}: {file} is a file. Give --out a folder.")
    return folders


def _formats(context: click.Context, flag: click.Parameter, names: tuple[str, ...]) -> list[str]:
    return sorted(known_formats(part for name in names for part in name.split(",")))


OUT = Flag(["--out"], "The folder for the results.", section="Saving", metavar="FOLDER", callback=_folder)
FORMATS = Flag(
    ["--format", "formats"],
    "Also write html (a report), xlsx, pdf, docx, tex, sav or dta, where the result has such a file. "
    "csv alone leaves out the charts.",
    section="Saving",
    several=True,
    metavar="FORMAT",
    callback=_formats,
)


def panel_keys(arguments: Mapping[str, Any], apart_from: Collection[str] = ()) -> dict[str, Any]:
    """Collect the arguments of `load_panel` from the flags and --set, without the keys that an analysis took."""
    keys = {key: value for key, value in settings(arguments["settings"]).items() if key not in apart_from}
    keys |= {key: _items(keys[key]) for key in _LISTS if isinstance(keys.get(key), str)}
    reading = values_of("reading", arguments) | {key: keys.pop(key) for key in Reading.model_fields if key in keys}
    flagged = values_of("panel", arguments)
    if "rotation" in flagged and isinstance(keys.get("rotation"), dict):
        flagged["rotation"] = {"waves": flagged["rotation"]} | keys["rotation"]
    return keys | flagged | ({"reading": reading} if reading else {})


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",")]


@contextmanager
def readings_as_commands(file: str, out: Path | None = None) -> Iterator[None]:
    """If a file's layout is refused as ambiguous, end the message with the whole command for each reading."""
    from pybridge.panels import LayoutError

    def command(options: Mapping[str, Any]) -> str:
        words = [_as_words(key, value) for key, value in options.items() if value != {}]
        if out:
            words.append(f"--out {shell_word(str(out))}")
        return " ".join(["pybridge panel", shell_word(file), *words])

    try:
        yield
    except LayoutError as error:
        context = click.get_current_context(silent=True)
        is_analysis = context is not None and context.command.name != "panel"
        remark = "Add the options of a reading below to your command." * is_analysis
        raise InputError(error.worded(command, remark)) from None


def _as_words(key: str, value: Any) -> str:
    """Spell an option as its flag if that can hold the value, and else with --set."""
    address = f"reading.{key}" if key in Reading.model_fields else f"panel.{key}"
    option = find_option(address)
    if option and option.shape == "value" and isinstance(value, list | dict):
        return "--set " + shell_word(f"{key}={toml_literal(value)}")
    return as_flag(address, value)


def open_panel(file: str, keys: Mapping[str, Any]) -> "Panel":
    from pybridge.options import read_toml
    from pybridge.panels import load_panel
    from pybridge.panels.loading import is_recipe_file

    location = located(file)
    if is_recipe_file(location) and read_toml(location).keys() & {"panel", "data"}:
        raise InputError(f"{location.name} is a study, not a recipe. Use `pybridge run`.")
    with progress_bar("Reading"), readings_as_commands(file):
        return load_panel(location, **keys)
