"""Looking at a file, and turning it into a panel."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pybridge.cli import options as o
from pybridge.cli.console import say, show_table
from pybridge.errors import InputError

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
    from pybridge.output import write_files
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
    import tomli_w

    from pybridge.archive import Reading
    from pybridge.output import write_files
    from pybridge.panels import Recipe, build_panel
    from pybridge.panels.draft import draft_recipe
    from pybridge.panels.loading import is_recipe_file
    from pybridge.panels.recipe import expand

    location = o.located(file)
    if is_recipe_file(location):
        loaded = o.open_panel(file, command)
    else:
        how = o.reading(encoding, decimal, sheet, kind)
        draft = (
            {"based_on": recipe} | o.given(id=id, wave=wave)
            if recipe
            else draft_recipe(location, Reading.parse(how), id, wave, responded)
        )
        draft = (
            {"format": 1, "path": location.resolve().as_posix()} | draft | o.given(exit_after=exit_after, reading=how)
        )
        text = "# A draft: check it against the codebook and the field report.\n" + tomli_w.dumps(draft)
        if out:
            target = out if out.suffix.lower() == ".toml" else out / "recipe.toml"
            if target.exists():
                raise InputError(f"{target} exists already, and may hold your edits. Choose another name.")
            write_files(target.parent, {target.name: text.encode()})
        print(text)
        loaded = build_panel(Recipe.parse(expand(draft, None)))
    say(f"{loaded.name}: {len(loaded.ids):,} people, {len(loaded.waves)} waves", "")
    show_table(loaded.table.dropna(axis=1, how="all"))
    say(*loaded.notes)
