"""Which wave each file of a folder holds. The names are judged together, since only what varies can be the wave."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile

from pybridge.guessing.guess import Guess
from pybridge.guessing.waves import MONTH_NAME, month_number

_YEAR = r"(?<!\d)(?:19|20)\d\d"
_MONTH = rf"(?<![a-zä])(?:{MONTH_NAME})(?![a-zä])"
_MARKED = r"(?<![a-z])(?:wave|welle|round|w|t)[-_ ]?(\d+(?:[a-z](?![a-z\d]))?)"
_NUMERIC_DATE = rf"({_YEAR}(?:[-_ ]?q[1-4]|[-_]?\d\d(?:[-_]?\d\d)?))(?!\d)"
#: A release's version, a browser's "(1)", and the hour at which a survey platform wrote the file.
_NO_WAVE = re.compile(r"(?<=\d)[-_ ]v\d[-.\d]*$| \(\d+\)$|(?<=\d{4})[_ ]\d\d\.\d\d$", re.IGNORECASE)
_SEPARATORS = " -_."


def waves_of_files(stems: Sequence[str]) -> Guess[dict[str, str]] | None:
    """A file's name without its suffix -> its wave, as spelled. Files whose names do not fit the rest are left out."""
    names = {stem: _NO_WAVE.sub("", stem) for stem in stems}
    readers: dict[str, Callable[[str], str | None]] = {
        "their names mark a wave": lambda name: _first(_MARKED, name),
        "their names hold a date": lambda name: _first(_NUMERIC_DATE, name) or _named_month(name),
        "their names hold a year and a wave": _year_and_wave,
    }
    readings = []
    for reason, read in readers.items():
        waves = {stem: wave for stem, name in names.items() if (wave := read(name))}
        if len(set(waves.values())) >= min(2, len(stems)) and 2 * len(waves) >= len(stems):
            readings.append(Guess(waves, reason, "wording"))
    if readings:
        return max(readings, key=lambda guess: len(set(guess.value.values())))
    if waves := _numbered(names):
        return Guess(waves, "their names are numbered", "wording")
    letters = varying_parts(stems)
    if all(re.fullmatch("[a-z]{1,2}", part, re.IGNORECASE) for part in letters.values()):
        return Guess(letters, "their names are lettered", "wording")
    return None


def varying_parts(stems: Sequence[str]) -> dict[str, str]:
    """Each name without the whole words that all begin and end with."""
    words = [re.split(r"([\W_]+)", stem) for stem in stems]
    start = _shared_words(words)
    end = _shared_words([own[::-1] for own in words])
    parts = ("".join(own[start : len(own) - end]).strip(_SEPARATORS) for own in words)
    return {stem: part or stem for stem, part in zip(stems, parts, strict=True)}


def _shared_words(names: list[list[str]]) -> int:
    return len(list(takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))))


def _first(pattern: str, name: str) -> str | None:
    found = re.search(pattern, name, re.IGNORECASE)
    return found[found.lastindex or 0] if found else None


def _year_and_wave(name: str) -> str | None:
    year = _first(_YEAR + r"(?!\d)", name)
    wave = _first(_MARKED, name)
    return f"{year}_w{wave}" if year and wave else None


def _named_month(name: str) -> str | None:
    """2021-03-07 of "March 7, 2021", 2021-03 of "March 2021", "mar 21" of "mar21", and "march" of "survey_march"."""
    month = _first(_MONTH, name)
    if not month:
        return None
    year = _first(_YEAR + r"(?!\d)", name)
    number_after = _first(_MONTH + r"[-_ ]?(\d\d?)(?!\d)", name)
    if not year:
        return f"{month} {number_after}" if number_after else month
    day = number_after or _first(r"(?<!\d)(\d\d?)\.?[-_ ]?" + _MONTH, name)
    return f"{year}-{month_number(month):02}" + (f"-{int(day):02}" if day else "")


def _numbered(names: dict[str, str]) -> dict[str, str]:
    """The number that differs from file to file. Where several do, they must put the files in the same order."""
    by_count: dict[int, dict[str, list[str]]] = defaultdict(dict)
    for stem, name in names.items():
        if numbers := re.findall(r"\d+", name):
            by_count[len(numbers)][stem] = numbers
    alike = max(by_count.values(), key=len, default={})
    if 2 * len(alike) < len(names) or (len(alike) < 2 and len(names) > 1):
        return {}
    places = [dict(zip(alike, place, strict=True)) for place in zip(*alike.values(), strict=True)]
    telling = [place for place in places if len(set(map(int, place.values()))) == len(alike)]
    if not telling:  # several files a wave, as for two cohorts
        telling = [place for place in places if len(set(place.values())) > 1]
        return telling[0] if len(telling) == 1 else {}
    orders = {tuple(sorted(place, key=lambda stem: int(place[stem]))) for place in telling}
    return telling[-1] if len(orders) == 1 else {}
