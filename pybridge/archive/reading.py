"""What a user may say about how a file is read."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator

from pybridge.options import Options, Several

Kind = Literal["numeric", "categorical", "identifier", "text", "date"]
#: A number, a range such as "10..19", or a text value or value label, in which * stands for anything.
Code = int | float | str


def _known_encoding(name: str) -> str:
    try:
        codecs.lookup(name)
    except LookupError:
        raise ValueError("not a known encoding; try cp1252, latin1 or utf-8") from None
    return name


class Reading(Options):
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    #: Column -> its kind, in place of the one inferred.
    kinds: dict[str, Kind] = {}
    #: Column -> all of its missing codes, in place of those inferred; [] keeps every code as a value.
    missing: dict[str, Several[Code]] = {}
