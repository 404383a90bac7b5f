"""When each wave was in the field."""

import re
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from dateutil.relativedelta import relativedelta

from pybridge.archive.column import show
from pybridge.errors import InputError, listing
from pybridge.panels.grids import fill
from pybridge.panels.sheets import Sheets
from pybridge.panels.status import position

Period = tuple[date, date]

_DAY = timedelta(days=1)
_YEAR_MONTH = re.compile(r"((?:19|20)\d\d)(?:[-/m]?(0[1-9]|1[0-2]))?", re.IGNORECASE)


def periods(sheets: Sheets) -> dict[Any, Period]:
    """Wave -> first and last day: as listed, else from columns, else by the schedule, else from the wave's value."""
    listed = {key.casefold(): period for key, period in sheets.recipe.dates.items()}
    found = _from_values(sheets.waves) | _from_schedule(sheets) | _from_columns(sheets)
    found |= {wave: listed[show(wave).casefold()] for wave in sheets.waves if show(wave).casefold() in listed}
    if listed and not listed.keys() & {show(wave).casefold() for wave in sheets.waves}:
        position(sheets, next(iter(listed)), "dates")
    for wave, (start, end) in found.items():
        if end < start:
            raise InputError(f"Wave {wave} ends on {end}, before it starts on {start}. Correct its dates.")
    return found


def in_order(sheets: Sheets, dated: dict[Any, Period]) -> list[Any]:
    recipe, waves = sheets.recipe, sheets.waves
    if recipe.waves:
        waves = [waves[position(sheets, wave, "waves")] for wave in dict.fromkeys(recipe.waves)]
    elif all(isinstance(wave, str) for wave in waves):
        if len(dated) == len(waves):
            waves = sorted(waves, key=lambda wave: dated[wave][0])
        elif recipe.layout == "long" and not _order_is_plain(waves):
            raise InputError(
                f"The order of the waves {listing(waves)} cannot be told from their names. "
                "Give their dates, or list them in order under waves (waves=)."
            )
    for earlier, later in pairwise(wave for wave in waves if wave in dated):
        if dated[later][0] < dated[earlier][0]:
            raise InputError(
                f"Wave {later} starts on {dated[later][0]}, before wave {earlier} ({dated[earlier][0]}). "
                "Correct the dates, or list the waves in order under waves."
            )
    return waves


def overlaps(waves: list[Any], dated: dict[Any, Period]) -> list[str]:
    pairs = [
        f"{earlier} ends {dated[earlier][1]} and {later} starts {dated[later][0]}"
        for earlier, later in pairwise(wave for wave in waves if wave in dated)
        if dated[earlier][1] >= dated[later][0]
    ]
    return (
        [f"Fieldwork dates overlap: {listing(pairs, 3)}. Late answers count towards their own wave."] if pairs else []
    )


def _order_is_plain(waves: list[str]) -> bool:
    """As in w1, w2 or 2020Q1, 2020Q2 or aa, ab; not as in Jan, Feb or 01/2020."""
    if all(len(wave) <= 2 for wave in waves):
        return True
    numbers = [re.findall(r"\d+", wave) for wave in waves]
    year_last = any(len(part) == 4 for parts in numbers for part in parts[1:])
    return len({re.sub(r"\d+", "", wave).casefold() for wave in waves}) == 1 and not year_last


def _from_values(waves: list[Any]) -> dict[Any, Period]:
    if all(isinstance(wave, date) for wave in waves) and len(waves) > 1:
        # A date says when a wave began; it may have run until the next one did.
        days = [pd.Timestamp(wave).date() for wave in waves]
        ends = [*days[1:], days[-1] + (days[-1] - days[-2])]
        return {wave: (day, max(day, end - _DAY)) for wave, day, end in zip(waves, days, ends, strict=True)}
    found = {}
    for wave in waves:
        if not (parts := _YEAR_MONTH.fullmatch(show(wave))):
            return {}
        start = date(int(parts[1]), int(parts[2] or 1), 1)
        found[wave] = (start, start + relativedelta(months=1 if parts[2] else 12) - _DAY)
    return found


def _from_schedule(sheets: Sheets) -> dict[Any, Period]:
    plan = sheets.recipe.fieldwork
    if not plan.first:
        return {}
    numbers = sheets.waves if all(isinstance(wave, int) for wave in sheets.waves) else list(range(len(sheets.waves)))
    first = numbers[0] if plan.first_wave is None else plan.first_wave
    step = relativedelta(months=plan.every_months, days=plan.every_days)
    found = {}
    for wave, number in zip(sheets.waves, numbers, strict=True):
        try:
            start = plan.first + step * (number - first)
            found[wave] = (start, start + (timedelta(days=plan.lasts_days) if plan.lasts_days else step) - _DAY)
        except (ValueError, OverflowError):
            raise InputError(f"The schedule puts wave {wave} outside the calendar. List the waves' dates.") from None
    return found


def _from_columns(sheets: Sheets) -> dict[Any, Period]:
    plan = sheets.recipe.fieldwork
    days: dict[Any, list[date]] = {}
    for sheet, _, column in sheets.columns([*plan.start, *plan.end]):
        values = column.values[sheet.rows][column.present[sheet.rows]]
        if len(values) and values.dtype.kind != "M":
            raise InputError(f"{column.name} does not hold dates. Correct [fieldwork], or list the waves' dates.")
        if len(values):
            days.setdefault(sheet.wave, []).extend(pd.Timestamp(day).date() for day in (values.min(), values.max()))
    if plan.year:
        year, month = (
            fill(sheets, sheets.columns(name), lambda column: column.values) for name in (plan.year, plan.month)
        )
        for wave, months in zip(sheets.waves, (year * 12 + month - 1).T, strict=True):
            if np.isfinite(months).any():
                first, last = (
                    date(int(count // 12), int(count % 12) + 1, 1) for count in (np.nanmin(months), np.nanmax(months))
                )
                days.setdefault(wave, []).extend([first, last + relativedelta(day=31)])
    return {wave: (min(known), max(known)) for wave, known in days.items()}
