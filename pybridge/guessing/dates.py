"""Whether a column holds dates, though the file does not say so."""

import re

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats
from pybridge.columns import Variable
from pybridge.declarations.reading import Kind
from pybridge.guessing.guess import Guess

_LOOKS_LIKE_DATE = re.compile(r"\d{1,4}([-./ ]+\d\d?[-./ ]+|[-./ ]*[A-Za-z]{3,9}[-./ ]*)\d|[A-Za-z]{3,9} \d\d?, \d{4}")
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[+-]\d\d:?\d\d)$")
_NAMED_MONTHS = ("%d%b%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
_EITHER_ORDER = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y")
_DAYS = ("%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", *_NAMED_MONTHS, *_EITHER_ORDER)
_TIMES = [day + time for time in (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p") for day in _DAYS]

_SPREADSHEET_CLOCK = ("1899-12-30", "D")
_NAMED_LIKE_DATE = re.compile(r"(?i:(?<![a-z])(date|day)(?![a-z])|datum)|[a-z]Date")
#: 1982 to 2064, clear of the day numbers that Stata gives to the same years.
_RECENT_SERIALS = (30_000, 60_000)
_ALL_SERIALS = (3_000, 100_000)


def date_readings(texts: Array) -> list[Array]:
    """List the different ways to read all of `texts` as dates: none, one, or two if day and month could swap."""
    if not len(texts) or not all(_LOOKS_LIKE_DATE.match(text) for text in texts):
        return []
    texts = np.array([_ZONE.sub(r"\1", text) for text in texts], dtype=object)  # the local day is the one meant
    found: list[Array] = []
    for spelling in ("ISO8601", *(_TIMES if ":" in texts[0] else _DAYS)):
        if pd.isna(pd.to_datetime(texts[:1], format=spelling, errors="coerce", utc=True)[0]):
            continue
        dates = pd.to_datetime(texts, format=spelling, errors="coerce", utc=True).tz_localize(None)
        candidate = dates.to_numpy().astype("datetime64[s]")
        if not dates.hasnans and not any(np.array_equal(candidate, other) for other in found):
            found.append(candidate)
    return found


def spreadsheet_clock(variable: Variable, numbers: Floats, kind: Kind | None) -> Guess[tuple[str, str]] | None:
    """Recognise a spreadsheet's count of days, which is what a date becomes once its cell has lost its format."""
    if not len(numbers):
        return None
    if kind == "date" and _ALL_SERIALS[0] <= numbers[0] and numbers[-1] <= _ALL_SERIALS[1]:
        return Guess(_SPREADSHEET_CLOCK, "the kind is given as date", "user")
    are_recent = _RECENT_SERIALS[0] <= numbers[0] and numbers[-1] <= _RECENT_SERIALS[1]
    if kind is None and are_recent and _NAMED_LIKE_DATE.search(variable.name):
        return Guess(
            _SPREADSHEET_CLOCK, "the name suggests dates, and they fit a spreadsheet's count of days", "wording"
        )
    return None


def written_as_digits(numbers: Floats, kind: Kind | None) -> Guess[Array] | None:
    """Read ascending numbers such as 20140219 as dates. Numbers within one month are left, as they could be ids."""
    if not len(numbers) or numbers[0] < 19000101 or numbers[-1] > 21001231 or np.any(numbers % 1):
        return None
    dates = pd.to_datetime(numbers.astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
    is_one_month = numbers[0] // 100 == numbers[-1] // 100
    if dates.hasnans or (kind != "date" and (is_one_month or len(numbers) < 12)):
        return None
    return Guess(dates.to_numpy().astype("datetime64[s]"), "each spells a year, a month and a day")
