"""Dates, as SPSS and Stata count them and as people spell them."""

import re

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Floats, Mask

_SPSS_DATE = re.compile(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)\d", re.IGNORECASE)
_STATA_DATE = re.compile(r"%-?(?:t([cCdwmqh])|(d))")
_STATA_UNITS = {"c": "ms", "C": "ms", "d": "D", "w": "week", "m": "M", "q": "3M", "h": "6M"}
_MEAN_SECONDS = {"ms": 1e-3, "s": 1, "D": 86400, "week": 606_876, "M": 2_629_746, "3M": 7_889_238, "6M": 15_778_476}
_PLAUSIBLE = np.array(["1583-01-01", "2500-12-31"], dtype="datetime64[s]")

_LOOKS_LIKE_DATE = re.compile(r"\d{1,4}([-./ ]+\d\d?[-./ ]+|[-./ ]*[A-Za-z]{3,9}[-./ ]*)\d|[A-Za-z]{3,9} \d\d?, \d{4}")
_ZONE = re.compile(r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[+-]\d\d:?\d\d)$")
_NAMED_MONTHS = ("%d%b%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y")
_EITHER_ORDER = ("%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y")
_DAYS = ("%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", *_NAMED_MONTHS, *_EITHER_ORDER)
_TIMES = [day + time for time in (" %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p") for day in _DAYS]


def clock_of(display_format: str) -> tuple[str, str] | None:
    """The epoch and unit that an SPSS or Stata display format implies, if it shows dates."""
    if _SPSS_DATE.match(display_format):
        return "1582-10-14", "s"
    stata = _STATA_DATE.match(display_format)
    return ("1960-01-01", _STATA_UNITS[stata[1] or stata[2]]) if stata else None


def impossible(counts: Floats, clock: tuple[str, str]) -> Mask:
    epoch, unit = clock
    first, last = (_PLAUSIBLE - np.datetime64(epoch)).astype(float) / _MEAN_SECONDS[unit]
    return np.asarray((counts < first) | (counts > last))


def from_counts(counts: Floats, clock: tuple[str, str]) -> Array:
    epoch, unit = clock
    if unit == "week":  # Stata starts 52 weeks afresh each year
        years = np.datetime64(epoch, "Y") + np.floor(counts / 52).astype("timedelta64[Y]")
        return np.asarray(years + (counts % 52 * 7).astype("timedelta64[D]"), dtype="datetime64[s]")
    start = np.datetime64(epoch).astype("datetime64[M]" if unit.endswith("M") else "datetime64[s]")
    return np.asarray(start + np.floor(counts).astype(f"timedelta64[{unit}]"), dtype="datetime64[s]")


def readings(texts: Array) -> list[Array]:
    """The different ways to read all of `texts` as dates: none, one, or two if day and month could swap."""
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
