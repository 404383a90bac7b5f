"""What the waves' own values say: when they were, and which came first."""

import re
from datetime import date, timedelta
from typing import Any

import pandas as pd
from dateutil.relativedelta import relativedelta

from pybridge.archive.column import show
from pybridge.text import natural_order

Period = tuple[date, date]

DAY = timedelta(days=1)

_MONTH_NAMES = "jan|jän feb mar|mär|mrz apr may|mai jun jul aug sep oct|okt nov dec|dez".split()  # noqa: SIM905
_YEAR, _MONTH = r"(?P<year>(?:19|20)\d\d)", r"(?P<month>0[1-9]|1[0-2])"
_ANY_YEAR, _NAME = r"(?P<year>(?:19|20)?\d\d)", rf"(?P<name>{'|'.join(_MONTH_NAMES)})[a-z]*"
_QUARTER, _GAP = r"q(?P<quarter>[1-4])", r"[-/._ ]*"
_SPELLINGS = (
    _YEAR,
    _YEAR + _GAP + _MONTH,
    _YEAR + r"m(?P<month>0?[1-9]|1[0-2])",  # Stata
    _YEAR + _GAP + _NAME,
    _YEAR + _GAP + _QUARTER,
    _MONTH + _GAP + _YEAR,
    _NAME + _GAP + _ANY_YEAR,
    _QUARTER + _GAP + _ANY_YEAR,
)
_SHORT_CODE = re.compile(r"[a-z]{1,2}|[a-z]\d\d?", re.IGNORECASE)


def wave_value(spelling: str) -> int | str:
    """The wave that a part of a file's or a column's name stands for."""
    return int(spelling) if spelling.isdecimal() else spelling.lower()


def ascending(waves: list[Any]) -> list[Any]:
    """Numbers by size; dates and text as people sort them."""
    return sorted(waves) if all(isinstance(wave, int | float) for wave in waves) else sorted(waves, key=natural_order)


def own_periods(waves: list[Any]) -> dict[Any, Period]:
    """The first and last day of waves that are dates, years, quarters or months; of others, nothing."""
    if all(isinstance(wave, date) for wave in waves) and len(waves) > 1:
        # A date says when a wave began; it may have run until the next one did.
        days = [pd.Timestamp(wave).date() for wave in waves]
        ends = [*days[1:], days[-1] + (days[-1] - days[-2])]
        return {wave: (day, max(day, end - DAY)) for wave, day, end in zip(waves, days, ends, strict=True)}
    for spelling in _SPELLINGS:
        parts = [found.groupdict() for wave in waves if (found := re.fullmatch(spelling, show(wave).casefold()))]
        if len(parts) == len(waves) and not _mean_something_else(parts):
            return dict(zip(waves, map(_period, parts), strict=True))
    return {}


def order_by_name(waves: list[Any]) -> list[Any] | None:
    """The order of w1, w2 or 1A, 1B or 2/2020, 1/2021 or aa, ab; None for names such as Jan, Feb or 12/20, 01/21."""
    names = list(map(show, waves))
    if len({str(natural_order(name)) for name in names}) < len(names):  # W1 beside w1 or W01
        return None
    if all(map(_SHORT_CODE.fullmatch, names)):
        return ascending(waves)
    if len({re.sub(r"\d+([a-z]$)?", "#", name.casefold()) for name in names}) > 1:
        return None
    places = list(zip(*(re.findall(r"\d+", name) for name in names), strict=True))
    if years := next((place for place in places if all(re.fullmatch(_YEAR, number) for number in place)), None):
        return sorted(ascending(waves), key=dict(zip(waves, years, strict=True)).__getitem__)
    may_be_years = any(len(number) > 1 for place in places[1:] for number in place)
    return None if may_be_years else ascending(waves)


def _mean_something_else(parts: list[dict[str, str]]) -> bool:
    """2001/02, 2002/03 are seasons, and Jan-20, Jan-27 are days."""
    seasons = len(parts) > 1 and all(int(part.get("month", -1)) == (int(part["year"]) + 1) % 100 for part in parts)
    years = {_period(part)[0].year for part in parts if len(part["year"]) == 2}
    return seasons or (bool(years) and max(years) - min(years) >= len(years))


def _period(part: dict[str, str]) -> Period:
    if "name" in part:
        month, months = next(n for n, names in enumerate(_MONTH_NAMES, 1) if part["name"] in names.split("|")), 1
    elif "quarter" in part:
        month, months = 3 * int(part["quarter"]) - 2, 3
    else:
        month, months = int(part.get("month", 1)), 1 if "month" in part else 12
    year = int(part["year"])
    start = date(year if year > 99 else year + (1900 if year >= 69 else 2000), month, 1)
    return start, start + relativedelta(months=months) - DAY
