"""What every format provides, and the limits that all share."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from pybridge.arrays import Array
from pybridge.cells import Cells
from pybridge.columns import Column, Variable
from pybridge.declarations.reading import Reading
from pybridge.errors import InputError

MAX_COLUMNS = 120_000
MAX_ROWS = 50_000_000
MAX_LOADED_CELLS = 1_000_000_000
MAX_TABLE_BYTES = 2_000_000_000

#: Some columns that were read together, each with its name.
Batch = list[tuple[str, Cells]]


class Source:
    """One format's reader. It gives the metadata at once, and the cells on request."""

    names: list[str]
    rows: int
    title: str = ""
    #: The codes that the file labels as missing; None where unlabelled numbers are never codes.
    file_codes: Mapping[float, str] | None = None
    #: False where every cell is text, as in a CSV file.
    stores_types = True
    usual_decimal_mark: str | None = None
    #: Whether missing codes were blanked already, so that every cell left is a value.
    blanked = False
    #: Whether the columns are known to have been measured before the outcome.
    precedes_outcome = False
    #: Sentences on what was guessed about the file as a whole.
    remarks: Sequence[str] = ()
    #: A name that several columns of the file share -> the names that they were given instead.
    shared_names: Mapping[str, list[str]] = {}

    def variable(self, name: str) -> Variable:
        raise NotImplementedError

    def cells(self, names: Sequence[str]) -> Iterator[Array | Cells]:
        """Each column's stored cells: numbers with NaN, text with None, or datetime64."""
        raise NotImplementedError

    def marks(self, names: Sequence[str]) -> Iterator[tuple[str, Cells]]:
        """For the numeric columns that have any, the marks such as Stata's .a that stand in their empty cells."""
        return iter(())

    def annotated(self, column: Column) -> Column:
        """Add to a column the decisions that were made before its cells came here."""
        return column

    def under(self, reading: Reading) -> Source:
        """The same source under other kinds and missing codes. Only a stack of files is changed by those."""
        return self


class UnreadableError(Exception):
    """The fast reader cannot read a file, which need not mean that it is damaged."""


def check_shape(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows > MAX_ROWS:
        raise InputError(
            f"{name} has {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} and {MAX_COLUMNS:,}. "
            "Save the part you need as a file of its own."
        )


def incomplete(name: str) -> InputError:
    return InputError(f"{name} is incomplete (truncated) or damaged. Download or copy it again.")


def numbered_apart(titles: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Make the names unique, with Status_1 and Status_2 for two titled Status. Also maps shared titles to new names."""
    taken: set[str] = set()
    shared: dict[str, list[str]] = {}
    for title in titles:
        if title in taken:
            shared[title] = []
        taken.add(title)
    names = []
    for title in titles:
        name = title
        if title in shared:
            name = f"{title}_{len(shared[title]) + 1}"
            while name in taken:
                name += "_"
            taken.add(name)
            shared[title].append(name)
        names.append(name)
    return names, shared
