"""Dates as SPSS, Stata and spreadsheets count them. A clock is an epoch and the unit counted from it."""

import re

import numpy as np

from pybridge.arrays import Array, Floats, Mask

_SPSS_DATE = re.compile(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)\d", re.IGNORECASE)
_STATA_DATE = re.compile(r"%-?(?:t([cCdwmqh])|(d))")
_STATA_UNITS = {"c": "ms", "C": "ms", "d": "D", "w": "week", "m": "M", "q": "3M", "h": "6M"}
_MEAN_SECONDS = {"ms": 1e-3, "s": 1, "D": 86400, "week": 606_876, "M": 2_629_746, "3M": 7_889_238, "6M": 15_778_476}
_PLAUSIBLE = np.array(["1583-01-01", "2500-12-31"], dtype="datetime64[s]")


def clock_of(display_format: str) -> tuple[str, str] | None:
    """The epoch and unit that an SPSS or Stata display format implies, if it shows dates."""
    if _SPSS_DATE.match(display_format):
        return "1582-10-14", "s"
    stata = _STATA_DATE.match(display_format)
    return ("1960-01-01", _STATA_UNITS[stata[1] or stata[2]]) if stata else None


def impossible(counts: Floats, clock: tuple[str, str]) -> Mask:
    """Mark the counts that would be dates before 1583 or after 2500."""
    epoch, unit = clock
    first, last = (_PLAUSIBLE - np.datetime64(epoch)).astype(float) / _MEAN_SECONDS[unit]
    return np.asarray((counts < first) | (counts > last))


def from_counts(counts: Floats, clock: tuple[str, str]) -> Array:
    """Turn counts since the clock's epoch into dates."""
    epoch, unit = clock
    if unit == "week":  # Stata starts 52 weeks afresh each year
        years = np.datetime64(epoch, "Y") + np.floor(counts / 52).astype("timedelta64[Y]")
        return np.asarray(years + (counts % 52 * 7).astype("timedelta64[D]"), dtype="datetime64[s]")
    start = np.datetime64(epoch).astype("datetime64[M]" if unit.endswith("M") else "datetime64[s]")
    return np.asarray(start + np.floor(counts).astype(f"timedelta64[{unit}]"), dtype="datetime64[s]")
