"""Looking at a file."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pybridge.cli.console import progress_bar, say, show_table
from pybridge.cli.flags import Command, Flag, flags_for, values_of
from pybridge.cli.inputs import FILE, OUT, open_panel
from pybridge.errors import InputError
from pybridge.output import write_files
from pybridge.shipped import located

if TYPE_CHECKING:
    from pybridge.archive import Dataset

#: Past this many cells, `describe` reads values only for the columns asked for.
_DESCRIBED_CELLS = 20_000_000
#: Up to this many columns, each gets its own explanation.
_MOST_EXPLAINED = 20
_WIDTHS = {"label": 50, "value_labels": 80}
_FLAGS = [
    Flag(
        ["--column"], 'Only this column, or those that match a pattern such as "a11*".', several=True, metavar="COLUMN"
    ),
    Flag(["--search"], "Only the columns that fit these words, the most relevant first.", metavar="WORDS"),
    Flag(["--codebook"], "Only names and labels; read no values.", is_flag=True),
]


@click.command(cls=Command, params=[FILE, *_FLAGS, *flags_for("reading"), OUT])
def describe(
    file: str, column: tuple[str, ...], search: str | None, codebook: bool, out: Path | None, **arguments: Any
) -> None:
    """Show each column's kind, and which codes count as missing and why."""
    from pybridge.reporting.tables import csv_file

    data = _open(file, values_of("reading", arguments))
    book = data.search(search or "")
    book = book[book["name"].isin(data.select(column))] if column else book
    if book.empty:
        raise InputError(f"No column of {data.name} fits '{search}'. Try fewer or other words.")
    too_large = not column and not out and len(book) * data.rows > _DESCRIBED_CELLS
    reads_values = not codebook and not too_large
    with progress_bar("Reading"):
        table = data.describe(book["name"]) if reads_values else book
    if out:
        write_files(out, {"columns.csv": csv_file(table)}, [Path(data.path or "")])

    say(f"{data.name}{' (simulated)' * data.simulated}: {data.rows:,} rows, {len(data.names):,} columns", "")
    shown = table.drop(columns=["kind_reason", "note"], errors="ignore")
    show_table(shown.assign(**{name: shown[name].str[:width] for name, width in _WIDTHS.items() if name in shown}))
    if reads_values and len(table) <= _MOST_EXPLAINED:
        say(*data.remarks, *(f"{row.name} is {row.kind}: {row.kind_reason}. {row.note}" for row in table.itertuples()))
    elif reads_values:
        say(*table.attrs["notes"], "For each column's reasons, add --column, --search or --out.")
    if out:
        say(f"Wrote columns.csv to {out}.")
    if too_large and not codebook:
        say(
            "This is the codebook alone, since the file is large. For kinds and missing codes add --column, "
            '--search, or --column "*".'
        )


def _open(file: str, reading: dict[str, Any]) -> "Dataset":
    """Open a file or folder, or the files of a recipe."""
    from pybridge.archive import Dataset, read_archive
    from pybridge.archive.stack import Stack

    location = located(file)
    if location.suffix.lower() != ".toml":
        return read_archive(location, **reading)
    panel = open_panel(file, {"reading": reading} if reading else {})
    if len(panel.files) == 1:
        return panel.files[0]
    return Dataset(location.name, Stack(panel.files), panel.recipe.reading.but(missing={}))
