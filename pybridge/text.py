"""Text from bytes, and text as people sort it."""

import re

from charset_normalizer import from_bytes

from pybridge.errors import InputError


def decode(content: bytes, name: str, encoding: str | None = None) -> str:
    """Text saved as UTF-8, UTF-16 or Windows-1252, unless another encoding is named."""
    allowed = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    best = from_bytes(content, cp_isolation=allowed, threshold=1.0, language_threshold=1.0).best()
    if best is None:
        raise InputError(f"{name} is not text in {' or '.join(allowed)}. Name its encoding, or save it as UTF-8.")
    return str(best)


def natural_order(text: object) -> list[tuple[int, int | str]]:
    """A sort key under which w2 comes before w10."""
    return [(0, int(part)) if part.isdecimal() else (1, part) for part in re.split(r"(\d+)", str(text).casefold())]
