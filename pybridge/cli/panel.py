"""Turning files into a panel."""

from pathlib import Path
from typing import Any

import click

from pybridge.cli.console import progress_bar, say, show_table
from pybridge.cli.flags import Command, Flag, flags_for
from pybridge.cli.inputs import FILE, SET, open_panel, panel_keys, readings_as_commands
from pybridge.errors import InputError
from pybridge.options import toml_text
from pybridge.output import write_files
from pybridge.shipped import located

_OUT = Flag(["--out"], "Save the recipe as this new file.", metavar="RECIPE.toml", type=Path)


@click.command(cls=Command, params=[FILE, _OUT, *flags_for("panel", "reading"), SET])
def panel(file: str, out: Path | None, **arguments: Any) -> None:
    """Draft a recipe for a panel's files, and count invited, responded and exited by wave."""
    from pybridge.panels.draft import draft
    from pybridge.panels.loading import is_recipe_file

    if not is_recipe_file(location := located(file)):
        with progress_bar("Reading"), readings_as_commands(file, out):
            keys, loaded = draft(location, panel_keys(arguments))
        _show_draft(keys, out)
    elif out:
        raise InputError(f"{location.name} is a recipe already, so there is nothing to save. Leave out --out.")
    else:
        loaded = open_panel(file, panel_keys(arguments))
    loaded = loaded.with_open_wave or loaded
    say(f"{loaded.name}: {len(loaded.ids):,} people, {len(loaded.waves)} waves", "")
    show_table(loaded.table.dropna(axis=1, how="all"))
    say(*loaded.notes)
    for offer in loaded.offers:
        if offer.option == "panel.dropped" and offer.value:
            say("", "In a recipe, these lines name that group:", *toml_text({"dropped": offer.value}).splitlines())
    if not loaded.dates:
        say(
            "The waves have no dates, which only training across panels needs. For a regular schedule, end the recipe "
            "with three lines such as: [fieldwork], first = 2012-01-01, every_months = 1."
        )


def _show_draft(keys: dict[str, Any], out: Path | None) -> None:
    from pybridge.archive.origin import relative_path

    target = out and (out if out.suffix.lower() == ".toml" else out / "recipe.toml").expanduser()
    path = relative_path(keys["path"], target.parent) if target else Path(keys["path"]).as_posix()
    text = "# A draft: check it against the codebook and the field report.\n"
    text += toml_text({"format": 1} | keys | {"path": path})
    if target:
        if target.exists():
            raise InputError(f"{target} exists already, and may hold your edits. Choose another name.")
        write_files(target.parent, {target.name: text.encode()})
    say(*text.splitlines(), "")
    say(
        f"Wrote {target}; give it to the other commands as their file."
        if target
        else "Add --out NAME.toml to save it.",
        "",
    )
