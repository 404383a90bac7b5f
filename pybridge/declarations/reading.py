"""What a user may say about how a file is read."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator

from pybridge.options import Code, Options, Several, option

Kind = Literal["numeric", "categorical", "identifier", "text", "date"]


def _known_encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        raise ValueError("not a known encoding; try cp1252, latin1 or utf-8") from None
    return name


class Reading(Options):
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = option(
        None, "Text encoding", "The file's text encoding, if it states a wrong one."
    )
    decimal: Literal[".", ","] | None = option(
        None, "Decimal mark", "The decimal mark of a CSV file, if it is ambiguous."
    )
    day_first: bool | None = option(
        None, "Day first", "Whether 01/02/2020 is 1 February, in columns where it could also be 2 January."
    )
    header: bool | None = option(
        None, "Header row", "Whether a CSV file or a sheet has a row of names. Without one, columns are numbered."
    )
    sheet: str | None = option(None, "Sheet", "The sheet of a spreadsheet.")
    kinds: dict[str, Kind] = option(
        {}, "Kind", "A column's kind, in place of the one inferred.", picks="column", flag="kind"
    )
    missing: dict[str, Several[Code]] = option(
        {},
        "Missing codes",
        "All of a column's missing codes, in place of those inferred. An empty list keeps every code as a value.",
        picks="column",
    )
