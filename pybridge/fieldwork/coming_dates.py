"""The dates of the coming waves, as users write them, and what a forecast assumes without them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from datetime import date, datetime
from itertools import pairwise

from dateutil.parser import isoparse

from pybridge.columns import show
from pybridge.errors import InputError, spell
from pybridge.features.decisions import Decision
from pybridge.fieldwork.participation import LONG_INTERVAL
from pybridge.panels import Panel
from pybridge.wording import counted

_DAYS_IN = {"year": 365.25, "month": 30.44, "week": 7, "day": 1}


def coming_dates(closed: Panel, given: Sequence[str], option: str) -> list[date]:
    """Read the first day of each coming wave. A year alone means the day of the year on which the last wave began."""
    panel = closed.with_open_wave or closed
    if not given:
        return _listed_in_recipe(panel)
    if len(panel.waves) < 2 or not all(wave in panel.dates for wave in panel.waves[-2:]):
        raise InputError(
            f"The coming waves' dates mean something only beside those of the last two waves, which {panel.name} "
            f"lacks. Give them with {spell('panel.dates')}.",
            option="panel.dates",
        )
    last = panel.dates[panel.waves[-1]][0]
    dates = [_as_date(text, last, option) for text in given]
    if any(later <= earlier for earlier, later in pairwise([last, *dates])):
        raise InputError(
            f"Give {spell(option)} in order, and all after {last}, when wave {show(panel.waves[-1])} began.",
            option=option,
        )
    return dates


def spacing_decisions(closed: Panel, dates: Sequence[date], horizon: int, option: str) -> Iterator[Decision]:
    """What is assumed of the waves that have no date, if the panel's intervals leave any doubt."""
    panel = closed.with_open_wave or closed
    starts = [*(panel.dates[wave][0] for wave in panel.waves if wave in panel.dates), *dates]
    days = [(later - earlier).days for earlier, later in pairwise(starts) if later > earlier]
    if len(dates) >= horizon or not days or max(days) < LONG_INTERVAL * min(days):
        return
    unit = next(unit for unit, length in _DAYS_IN.items() if _is_about_whole(days[-1] / length))
    waves = "The waves after those with a date" if dates else "Coming waves"
    decision = f"{waves} are taken to be {counted(days[-1] / _DAYS_IN[unit], unit)} apart"
    yield Decision("", decision, "the last two dates are", option)


def _listed_in_recipe(panel: Panel) -> list[date]:
    """The first days of the waves that the recipe lists after the last one in the files."""
    if panel.waves[-1] not in panel.dates:
        return []
    last = panel.dates[panel.waves[-1]]
    return sorted(start for start, _ in panel.recipe.dates.values() if start > last[1])


def _is_about_whole(count: float) -> bool:
    return abs(count - round(count)) < 0.1 * round(count)


def _as_date(text: str, last: date, option: str) -> date:
    try:
        day: datetime = isoparse(text.strip())
    except ValueError:
        raise InputError(
            f"{spell(option)} takes days such as 2027-03-01, or years, not {text}.", option=option
        ) from None
    if len(text.strip()) > len("2027"):
        return day.date()
    return day.date() + (last - last.replace(month=1, day=1))
