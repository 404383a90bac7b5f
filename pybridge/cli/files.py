"""Looking at a file, and turning it into a panel."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pybridge.cli import options as o
from pybridge.cli.console import say, show_table
from pybridge.errors import InputError
from pybridge.output import write_files

#: Past this many cells, `describe` reads values only for the columns asked for.
_DESCRIBED_CELLS = 20_000_000


def describe(
    file: o.File,
    column: Annotated[
        list[str] | None, o.text('Only this column, or those that match a pattern such as "a11*".')
    ] = None,
    search: Annotated[
        str | None, o.text("Only columns with these words in their name, label or value labels.", "WORDS")
    ] = None,
    codebook: Annotated[bool, Option("--codebook", help="Only names and labels; read no values.")] = False,
    out: o.Out = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    kind: o.Kinds = None,
) -> None:
    """Show each column's kind, and which codes count as missing and why."""
    from pybridge.archive import read_archive
    from pybridge.reporting.tables import csv_file

    data = read_archive(o.located(file), **o.reading(encoding, decimal, sheet, kind))
    book = data.search(search or "")
    book = book[book["name"].isin(data.select(column))] if column else book
    if book.empty:
        raise InputError(f"No column of {data.name} fits '{search}'. Try fewer or other words.")
    too_large = not column and not out and len(book) * data.rows > _DESCRIBED_CELLS
    table = book if codebook or too_large else data.describe(book["name"])
    if out:
        write_files(out, {"columns.csv": csv_file(table)}, [Path(data.path or "")])
    say(f"{data.name}{' (simulated)' * data.simulated}: {data.rows:,} rows, {len(data.names):,} columns", "")
    widths = {"label": 50, "value_labels": 80}
    show_table(table.assign(**{name: table[name].str[:width] for name, width in widths.items() if name in table}))
    if out:
        say(f"Wrote columns.csv to {out}.")
    if too_large and not codebook:
        say(
            "This is the codebook alone, since the file is large. For kinds and missing codes add --column, "
            '--search, or --column "*".'
        )


def panel(
    file: o.File,
    id: o.Id = None,
    wave: o.Wave = None,
    responded: o.Responded = None,
    recipe: o.BuiltIn = None,
    exit_after: o.ExitAfter = None,
    out: Annotated[Path | None, o.text("Save the recipe as this new file.", "RECIPE.toml")] = None,
    encoding: o.Encoding = None,
    decimal: o.Decimal = None,
    sheet: o.Sheet = None,
    kind: o.Kinds = None,
) -> None:
    """Draft a recipe for a panel's files, and count invited, responded and exited by wave."""
    command = dict(locals())
    from pybridge.panels import Recipe, build_panel
    from pybridge.panels.loading import is_recipe_file
    from pybridge.panels.recipe import expand

    if not is_recipe_file(location := o.located(file)):
        draft = _draft(location, command)
        _show_draft(draft, out)  # first, so that a draft that does not fit can be mended
        loaded = build_panel(Recipe.parse(expand(draft, None)))
    elif out:
        raise InputError(f"{location.name} is a recipe already, so there is nothing to save. Leave out --out.")
    else:
        loaded = o.open_panel(file, command)
    say(f"{loaded.name}: {len(loaded.ids):,} people, {len(loaded.waves)} waves", "")
    show_table(loaded.table.dropna(axis=1, how="all"))
    say(*loaded.notes)
    if not loaded.dates:
        say(
            "The waves have no dates, which only training across panels needs. For a regular schedule, end the recipe "
            "with three lines such as: [fieldwork], first = 2012-01-01, every_months = 1."
        )


def _draft(location: Path, command: dict[str, Any]) -> dict[str, Any]:
    from pybridge.archive import Reading
    from pybridge.panels.draft import draft_recipe
    from pybridge.panels.recipe import keys_for_responded

    how = o.reading(command["encoding"], command["decimal"], command["sheet"], command["kind"])
    id, wave, responded = command["id"], command["wave"], command["responded"]
    if command["recipe"]:
        found = o.given(based_on=command["recipe"], id=id, wave=wave)
        found |= keys_for_responded(responded) if responded else {}
    else:
        found = draft_recipe(location, Reading.parse(how), id, wave, responded)
    given = o.given(exit_after=command["exit_after"], reading=how)
    return {"format": 1, "path": location.resolve().as_posix()} | found | given


def _show_draft(draft: dict[str, Any], out: Path | None) -> None:
    from pybridge.options import toml_text

    text = "# A draft: check it against the codebook and the field report.\n" + toml_text(draft)
    target = out and (out if out.suffix.lower() == ".toml" else out / "recipe.toml").expanduser()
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
