"""Which wave each file of a folder holds. The names are judged together, since only what varies can be the wave."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise, takewhile

import numpy as np

from pybridge.arrays import Array
from pybridge.guessing.guess import Guess
from pybridge.guessing.waves import MONTH_NAME, is_year, month_number
from pybridge.slips import EVIDENCE, RECODING_SLIPS

#: The reason given if the names state the waves outright. Dates and numbers may instead be those of a download.
NAMES_MARK_WAVES = "their names mark a wave"

_YEAR = r"(?<!\d)(?:19|20)\d\d"
_MONTH = rf"(?<![a-zä])(?:{MONTH_NAME})(?![a-zä])"
_MARK = r"(?<![a-z])(?:wave|welle|round|w|t)[-_ ]?(\d+(?:[a-z](?![a-z\d]))?)"
_YEAR_FIRST = rf"({_YEAR}(?:[-_ ]?q[1-4]|[-_]?\d\d(?:[-_]?\d\d)?))(?!\d)"
_YEAR_LAST = rf"(?<![\d.])(?:(\d\d)\.)?((?:0[1-9]|1[0-2])|q[1-4])[-_. ]({_YEAR})(?!\d)"
#: A release's version, a browser's "(1)", and the hour at which a survey platform wrote the file.
_NO_WAVE = re.compile(
    r"(?<=\d)[-_ ]v\d[-.\d]*$|[-_ ]v?\d\.\d[a-z]?(?=$|[-_ ])| \(\d+\)$|(?<=\d{4})[_ ]\d\d\.\d\d$", re.IGNORECASE
)
_SEPARATORS = " -_."
#: Numbers up to this may count waves, weeks or months. Larger ones must lie close together, or be years.
_LARGEST_COUNT = 60


def waves_of_files(stems: Sequence[str]) -> Guess[dict[str, str]] | None:
    """Read each file's wave from its name, as it is spelled there.

    Files whose names do not fit the rest are left out.
    """
    names = {stem: _NO_WAVE.sub("", stem) for stem in stems}
    readers: list[tuple[str, Callable[[str], str | None]]] = [
        (NAMES_MARK_WAVES, lambda name: _first(_MARK, name)),
        (NAMES_MARK_WAVES, _year_and_wave),
        ("their names hold a date", _date),
    ]
    readings = []
    for reason, read in readers:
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


def waves_by_dates(dates: Mapping[str, Mapping[str, Array]]) -> Guess[dict[str, str]] | None:
    """Number the files in time from 1, if the dates in them tell. `dates` has each date column's values in each file.

    A column tells if the middle halves of the files' dates do not overlap, which dates of birth would.
    """
    orders: dict[tuple[str, ...], str] = {}
    for column, by_file in dates.items():
        middles = {stem: np.sort(days)[[len(days) // 4, 3 * len(days) // 4]] for stem, days in by_file.items()}
        order = sorted(middles, key=lambda stem: middles[stem][0])
        if all(middles[earlier][1] < middles[later][0] for earlier, later in pairwise(order)):
            orders.setdefault(tuple(order), column)
    if len(orders) != 1:
        return None
    in_time, column = orders.popitem()
    waves = {stem: str(place) for place, stem in enumerate(in_time, start=1)}
    return Guess(waves, f"the dates in {column} put the files in this order")


def waves_by_people(people: Mapping[str, set[str]]) -> Guess[dict[str, str]] | None:
    """Number the files in time from 1, if each holds only people of the one before, and clearly fewer."""
    largest_first = sorted(people, key=lambda stem: -len(people[stem]))
    for earlier, later in pairwise(people[stem] for stem in largest_first):
        if len(earlier - later) < EVIDENCE or len(later - earlier) > RECODING_SLIPS * len(later):
            return None
    waves = {stem: str(place) for place, stem in enumerate(largest_first, start=1)}
    return Guess(waves, "each file holds only people of the one before")


def varying_parts(stems: Sequence[str]) -> dict[str, str]:
    """Strip each name of the whole words that all the names begin or end with."""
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
    wave = _first(_MARK, name)
    return f"{year}_w{wave}" if year and wave else None


def _date(name: str) -> str | None:
    if year_first := _first(_YEAR_FIRST, name):
        return year_first
    if year_last := re.search(_YEAR_LAST, name, re.IGNORECASE):
        return "-".join(filter(None, reversed(year_last.groups())))
    return _named_month(name)


def _named_month(name: str) -> str | None:
    """Spell a named month as a wave: "March 7, 2021" gives 2021-03-07, and "mar21" gives "mar 21"."""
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
    """The number that counts up through names which are otherwise alike. No other number may run against it."""
    by_shape: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for stem, name in names.items():
        if numbers := re.findall(r"\d+", name):
            by_shape[re.sub(r"\d+([a-z](?![a-z]))?", "#", name.casefold())][stem] = numbers
    alike = max(by_shape.values(), key=len, default={})
    others = sum(map(len, by_shape.values())) - len(alike)
    if others and (waves := _counted_through(by_shape)):
        return waves
    if others > 1 or 2 * len(alike) < len(names) or len(alike) < min(2, len(names)):
        return {}
    places = [dict(zip(alike, place, strict=True)) for place in zip(*alike.values(), strict=True)]
    wave = max(reversed(places), key=lambda place: len(set(map(int, place.values()))))
    in_order = sorted(alike, key=lambda stem: int(wave[stem]))
    agree = all(int(place[earlier]) <= int(place[later]) for place in places for earlier, later in pairwise(in_order))
    return wave if agree and _can_count([int(number) for number in wave.values()]) else {}


def _counted_through(by_shape: dict[str, dict[str, list[str]]]) -> dict[str, str]:
    """Number names whose words differ, as 1_baseline and 2_exit do, if their only number runs 1, 2, 3."""
    numbers = {stem: own for names in by_shape.values() for stem, own in names.items()}
    waves = {stem: own[0] for stem, own in numbers.items() if len(own) == 1}
    counted = sorted(map(int, waves.values()))
    runs_on = len(waves) == len(numbers) > 1 and counted == list(range(counted[0], counted[0] + len(counted)))
    return waves if runs_on else {}


def _can_count(numbers: list[int]) -> bool:
    """Whether numbers can be waves, as 1, 2, 6 or 5866, 5867 or years can. Survey numbers and 97, 99, 01 cannot."""
    lie_close = max(numbers) - min(numbers) <= 3 * len(numbers)
    return max(numbers) <= _LARGEST_COUNT or lie_close or all(map(is_year, numbers))
