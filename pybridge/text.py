"""Text from bytes, and text as people sort it."""

import codecs
import logging
import re

from pybridge.errors import InputError

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it would warn of what `decode` refuses


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    """Text in the named encoding; else in UTF-16 if it is so marked, in UTF-8 if it is valid, or in Windows-1252."""
    from bs4 import UnicodeDammit

    named = [encoding] if encoding else []
    text = UnicodeDammit(content or b" ", known_definite_encodings=named, user_encodings=["utf-8", "cp1252"])
    allowed = named or ["utf-8", "utf-16", "cp1252"]
    used = codecs.lookup(text.original_encoding or "ascii").name
    if text.contains_replacement_characters or not used.startswith(tuple(codecs.lookup(one).name for one in allowed)):
        raise InputError(f"{name} is not text in {' or '.join(allowed)}. Name its encoding, or save it as UTF-8.")
    return text.unicode_markup or ""


def natural_order(text: object) -> list[tuple[int, int | str]]:
    """A sort key under which w2 comes before w10."""
    return [(0, int(part)) if part.isdecimal() else (1, part) for part in re.split(r"(\d+)", str(text).casefold())]
