"""Looking at a file."""

from pathlib import Path
from typing import Any

import click

from pybridge.cli.console import say, show_table
from pybridge.cli.flags import Command, Flag, flags_for, values_of
from pybridge.cli.inputs import FILE, OUT, located
from pybridge.errors import InputError
from pybridge.output import write_files

#: Past this many cells, `describe` reads values only for the columns asked for.
_DESCRIBED_CELLS = 20_000_000
_FLAGS = [
    Flag(
        ["--column"], 'Only this column, or those that match a pattern such as "a11*".', several=True, metavar="COLUMN"
    ),
    Flag(["--search"], "Only columns with these words in their name, label or value labels.", metavar="WORDS"),
    Flag(["--codebook"], "Only names and labels; read no values.", is_flag=True),
]


@click.command(cls=Command, params=[FILE, *_FLAGS, *flags_for("reading"), OUT])
def describe(
    file: str, column: tuple[str, ...], search: str | None, codebook: bool, out: Path | None, **arguments: Any
) -> None:
    """Show each column's kind, and which codes count as missing and why."""
    from pybridge.archive import read_archive
    from pybridge.reporting.tables import csv_file

    data = read_archive(located(file), **values_of("reading", arguments))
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
