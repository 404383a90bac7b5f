"""What a user may say about how a file is read."""

from typing import Literal

from pybridge.options import Options, Several

Kind = Literal["numeric", "categorical", "identifier", "text", "date"]
#: A number, a range such as "10..19", or a text value or value label, in which * stands for anything.
Code = int | float | str


class Reading(Options):
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    #: Column -> its kind, in place of the one inferred.
    kinds: dict[str, Kind] = {}
    #: Column -> all of its missing codes, in place of those inferred; [] keeps every code as a value.
    missing: dict[str, Several[Code]] = {}
