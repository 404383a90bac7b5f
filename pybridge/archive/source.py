"""What every format provides, and the limits that all share."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pybridge.archive.column import Variable
from pybridge.arrays import Array
from pybridge.errors import InputError

MAX_COLUMNS = 120_000
MAX_ROWS = 50_000_000
MAX_LOADED_CELLS = 1_000_000_000
MAX_TABLE_BYTES = 2_000_000_000


class Source:
    """Metadata at once, cells on request."""

    names: list[str]
    rows: int
    title: str = ""
    #: The negative codes that the file labels as missing; None where unlabelled numbers are never codes.
    house_codes: Mapping[float, str] | None = None
    #: Whether missing codes were blanked already, so that every cell left is a value.
    blanked = False
    #: Whether the columns are known to have been measured before the outcome.
    precedes_outcome = False

    def variable(self, name: str) -> Variable:
        raise NotImplementedError

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        """Each column's stored cells: float64 with NaN, text with None, or datetime64."""
        raise NotImplementedError

    def marks(self, names: Sequence[str]) -> dict[str, dict[int, Any]]:
        """Column -> row -> the non-numeric mark in an empty cell of a numeric column, such as Stata's .a."""
        return {}


def check_shape(name: str, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows > MAX_ROWS:
        raise InputError(
            f"{name} has {rows:,} rows and {columns:,} columns; the limits are {MAX_ROWS:,} and {MAX_COLUMNS:,}. "
            "Save the part you need as a file of its own."
        )


def incomplete(name: str) -> InputError:
    return InputError(f"{name} is incomplete (truncated) or damaged. Download or copy it again.")
