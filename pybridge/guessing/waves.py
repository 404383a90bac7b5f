"""What the waves' own names say: when they were, and which came first."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from itertools import pairwise
from typing import Any

import pandas as pd
from dateutil.relativedelta import relativedelta

from pybridge.arrays import Ints
from pybridge.columns import show
from pybridge.guessing.guess import Guess
from pybridge.text import natural_order

#: A wave's first and last day.
Period = tuple[date, date]

DAY = timedelta(days=1)

_MONTH_NAMES = (
    "jan(?:uary?)?|jän(?:ner)?",
    "feb(?:ruary?)?",
    "mar(?:ch)?|märz?|maerz|mrz",
    "apr(?:il)?",
    "may|mai",
    "jun[ei]?",
    "jul[yi]?",
    "aug(?:ust)?",
    "sep(?:t|tember)?",
    "o[ck]t(?:ober)?",
    "nov(?:ember)?",
    "de[cz](?:ember)?",
)
MONTH_NAME = "|".join(_MONTH_NAMES)
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_ANY_YEAR = r"(?P<year>(?:19|20)?\d\d)"
_MONTH = r"(?P<month>0[1-9]|1[0-2])"
_NAME = rf"(?P<name>{MONTH_NAME})"
_QUARTER = r"q(?P<quarter>[1-4])"
_GAP = r"[-/._ ]*"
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
_SPREADSHEET_EPOCH = date(1899, 12, 30)
#: A program's day 0 -> its numbers for the days from the 1980s to the 2040s. Stata's do not reach a spreadsheet's.
_DAY_COUNTS = {date(1960, 1, 1): range(8_000, 30_000), _SPREADSHEET_EPOCH: range(30_000, 55_000)}


def wave_value(spelling: str) -> int | str:
    """The wave that a part of a file's or a column's name stands for."""
    return int(spelling) if spelling.isdecimal() else spelling.lower()


def is_year(wave: object) -> bool:
    return bool(re.fullmatch(_YEAR, show(wave)))


def month_number(name: str) -> int | None:
    fitting = (number for number, names in enumerate(_MONTH_NAMES, 1) if re.fullmatch(names, name, re.IGNORECASE))
    return next(fitting, None)


def ascending(waves: Sequence[Any]) -> list[Any]:
    """Sort waves: numbers by size, and dates and text as people sort them."""
    return sorted(waves) if all(isinstance(wave, int | float) for wave in waves) else sorted(waves, key=natural_order)


def own_periods(waves: Sequence[Any]) -> Guess[dict[Any, Period]] | None:
    """The first and last day of waves that are dates, years, quarters or months."""
    if len(waves) > 1 and (first_days := _first_days(waves)):
        # A date says when a wave began; it may have run until the next one did.
        days = sorted(first_days.value)
        next_day = dict(pairwise([*days, days[-1] + (days[-1] - days[-2])]))
        periods = [(day, max(day, next_day[day] - DAY)) for day in first_days.value]
        return Guess(dict(zip(waves, periods, strict=True)), first_days.reason, first_days.evidence)
    for spelling in _SPELLINGS:
        parts = [found.groupdict() for wave in waves if (found := re.fullmatch(spelling, show(wave).casefold()))]
        if len(parts) == len(waves) and not _mean_something_else(parts):
            return Guess(dict(zip(waves, map(_period, parts), strict=True)), "they are named by the calendar", "file")
    return None


def epoch_of_days(numbers: Sequence[float]) -> date | None:
    """The day from which Stata or a spreadsheet counts, if all of these are such counts of days."""
    low, high = int(min(numbers)), int(max(numbers))
    return next((epoch for epoch, days in _DAY_COUNTS.items() if low in days and high in days), None)


def in_time_order(waves: Sequence[Any]) -> list[Any] | None:
    """The waves in order, if their values settle it."""
    if periods := own_periods(waves):
        return sorted(waves, key=periods.value.__getitem__)
    if any(isinstance(wave, str) for wave in waves):
        return _order_by_name(waves)
    return None if _may_wrap_century(waves) else ascending(waves)


def _may_wrap_century(waves: Sequence[Any]) -> bool:
    """Whether numbers such as 97, 99, 1, 3 may be years on both sides of 2000."""
    if not all(isinstance(wave, int) and 0 <= wave < 100 for wave in waves):
        return False
    early = sum(wave < 40 for wave in waves)
    late = sum(wave >= 80 for wave in waves)
    return early > 0 and late > 1 and early + late == len(waves)


def _order_by_name(waves: Sequence[Any]) -> list[Any] | None:
    """Order names such as w1, w2 or 1A, 1B or 2/2020, 1/2021 or Nov, Dec, Jan. Gives None for 12/20, 01/21."""
    names = list(map(show, waves))
    if len({str(natural_order(name)) for name in names}) < len(names):  # W1 beside w1 or W01
        return None
    if all(map(month_number, names)):
        return _within_half_a_year(waves)
    if all(map(_SHORT_CODE.fullmatch, names)):
        return ascending(waves)
    if len({re.sub(r"\d+([a-z]$)?", "#", name.casefold()) for name in names}) > 1:
        return None
    places = list(zip(*(re.findall(r"\d+", name) for name in names), strict=True))
    if years := next((place for place in places if all(map(is_year, place))), None):
        return sorted(ascending(waves), key=dict(zip(waves, years, strict=True)).__getitem__)
    varying = [place for place in places if len(set(place)) > 1]
    may_be_years = any(len(number) > 1 for place in varying[1:] for number in place)
    return None if may_be_years else ascending(waves)


def likely_order(waves: Sequence[Any]) -> list[Any]:
    """An order to propose where the names settle none: months as in the calendar, and other names as they come."""
    return sorted(waves, key=lambda wave: month_number(show(wave)) or 0)


def without_arms(events: Sequence[str], event_of_row: Ints, person_of_row: Ints) -> Guess[list[str]] | None:
    """The wave of each event, if the events repeat the same waves for arms that share no person: visit_1_arm_2."""
    words = [list(re.finditer(r"\([^)]*\)|[^\W_]+", event)) for event in events]
    for count in range(min(map(len, words)) - 1, 0, -1):
        endings = [
            (event[: own[-count - 1].end()], event[own[-count].start() :])
            for event, own in zip(events, words, strict=True)
        ]
        beginnings = [
            (event[own[count].start() :], event[: own[count - 1].end()])
            for event, own in zip(events, words, strict=True)
        ]
        for parts in (endings, beginnings):
            waves = [wave for wave, _ in parts]
            arm_of_event = pd.factorize(pd.Series([arm for _, arm in parts]))[0]
            if 1 < len(set(waves)) < len(events):
                arms_of_person = pd.Series(arm_of_event[event_of_row]).groupby(person_of_row).nunique()
                if arms_of_person.max() == 1:
                    return Guess(waves, "they repeat the same waves for groups that share no person")
    return None


def _first_days(waves: Sequence[Any]) -> Guess[list[date]] | None:
    if all(isinstance(wave, date) for wave in waves):
        return Guess([pd.Timestamp(wave).date() for wave in waves], "they are dates", "file")
    # Stata's day numbers are not taken for waves, since 20191 and 20192 are as likely to be half-years.
    if all(isinstance(wave, int) for wave in waves) and epoch_of_days(waves) == _SPREADSHEET_EPOCH:
        days = [_SPREADSHEET_EPOCH + wave * DAY for wave in waves]
        return Guess(days, "they are the numbers by which a spreadsheet counts days")
    digits = [re.sub(r"[-_.]", "", show(wave)) for wave in waves]
    if not all(re.fullmatch(_YEAR + _MONTH + r"\d\d", text) for text in digits):
        return None
    try:
        return Guess([datetime.strptime(text, "%Y%m%d").date() for text in digits], "they spell year, month and day")
    except ValueError:
        return None


def _within_half_a_year(waves: Sequence[Any]) -> list[Any] | None:
    """Order months that have no year, if they lie so close together that only one of them can be the first."""
    in_calendar = likely_order(waves)
    months = [month_number(show(wave)) or 0 for wave in in_calendar]
    gaps = [(later - earlier) % 12 for earlier, later in pairwise([months[-1], *months])]
    first = gaps.index(max(gaps))
    unbroken = sorted(gaps)[:-1] == [1] * (len(gaps) - 1) and max(gaps) > 1
    return in_calendar[first:] + in_calendar[:first] if unbroken or max(gaps) > 6 else None


def _mean_something_else(parts: list[dict[str, str]]) -> bool:
    """Whether names only look like months: 2001/02, 2002/03 are seasons, and Jan-20, Jan-27 are days."""
    seasons = len(parts) > 1 and all(int(part.get("month", -1)) == (int(part["year"]) + 1) % 100 for part in parts)
    years = {_period(part)[0].year for part in parts if len(part["year"]) == 2}
    return seasons or (bool(years) and max(years) - min(years) >= len(years))


def _period(part: dict[str, str]) -> Period:
    if "quarter" in part:
        first_month = 3 * int(part["quarter"]) - 2
        length = relativedelta(months=3)
    elif "name" in part or "month" in part:
        first_month = month_number(part.get("name", "")) or int(part["month"])
        length = relativedelta(months=1)
    else:
        first_month = 1
        length = relativedelta(years=1)
    year = int(part["year"])
    if year < 100:
        year += 1900 if year >= 69 else 2000
    start = date(year, first_month, 1)
    return start, start + length - DAY
