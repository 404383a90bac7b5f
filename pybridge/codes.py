"""Codes as users type them: 9, "90, 95", "90 thru 95", "lo thru -1", or a label."""

import math
import re
from functools import lru_cache

from pybridge.errors import InputError

_NUMBER = r"[+-]?\d+(?:\.\d+)?"
_END = rf"{_NUMBER}|lo(?:w|west)?|min|hi(?:gh|ghest)?|max"
#: 90..95 and 90.. are ours, 90 thru 95 is SPSS, 90/95 is Stata, and 90:95 is R.
_RANGE = re.compile(
    rf"({_END})?\s*\.\.\s*({_END})?|({_END})(?:\s+(?:thru|through|to|bis|-)\s+|\s*[/:–]\s*|-)({_END})", re.IGNORECASE
)
_ITEM = re.compile(rf"(?:{_RANGE.pattern}|{_NUMBER}|\.[a-z])(?=[\s,;]|$)", re.IGNORECASE)
_BETWEEN_ITEMS = re.compile(r"[\s,;]*")


def parse_codes(text: str) -> list[int | float | str]:
    """The numbers, ranges (spelled "90..95") and Stata marks (".a") in a typed list."""
    items = _items(text)
    if items is None:
        raise InputError(f"'{text}' is not a list of codes. Write numbers or ranges, as in 8, 9, 90 thru 95.")
    return [_as_code(item) for item in items]


@lru_cache(maxsize=10_000)
def ranges_named(text: str) -> tuple[tuple[float, float], ...]:
    """The inclusive ranges that a typed list covers; none if the text is no such list."""
    return tuple(_ends(item) for item in _items(text) or () if not _is_stata_mark(item))


def _items(text: str) -> list[str] | None:
    """Split a typed list into its numbers, ranges and marks. Gives None if it holds anything else."""
    text = text.replace("\u2212", "-")
    items = []
    while text := _BETWEEN_ITEMS.sub("", text, count=1):
        item = _ITEM.match(text)
        if item is None:
            return None
        items.append(item[0])
        text = text[item.end() :]
    return items


def _is_stata_mark(item: str) -> bool:
    return len(item) == 2 and item[1].isalpha()


def _ends(item: str) -> tuple[float, float]:
    """The lowest and the highest code that a number or a range covers."""
    span = _RANGE.fullmatch(item)
    if span is None:
        return float(item), float(item)
    start = _end(span[1] or span[3] or "lo")
    stop = _end(span[2] or span[4] or "hi")
    return min(start, stop), max(start, stop)


def _end(text: str) -> float:
    if text[-1].isdigit():
        return float(text)
    return -math.inf if text.lower().startswith(("lo", "min")) else math.inf


def _as_code(item: str) -> int | float | str:
    if _is_stata_mark(item):
        return item.lower()
    ends = [int(end) if end.is_integer() else end for end in _ends(item)]
    if ends[0] == ends[1] and math.isfinite(ends[0]):
        return ends[0]
    return "..".join(str(end) if math.isfinite(end) else "" for end in ends)
