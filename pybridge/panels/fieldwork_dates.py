"""When each wave was in the field, and so in which order the waves come."""

from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from dateutil.relativedelta import relativedelta

from pybridge.archive import Column
from pybridge.archive.column import show
from pybridge.arrays import Floats
from pybridge.errors import InputError, listing
from pybridge.panels.grids import fill
from pybridge.panels.lookup import key_column
from pybridge.panels.sheets import Sheets
from pybridge.panels.waves import DAY, Period, order_by_name, own_periods


def periods(sheets: Sheets) -> dict[Any, Period]:
    """Wave -> first and last day: as listed, else from columns, else by the schedule, else from the wave's value."""
    listed = {key.casefold(): period for key, period in sheets.recipe.dates.items()}
    found = own_periods(sheets.waves) | _from_schedule(sheets) | _from_columns(sheets)
    found |= {wave: listed[show(wave).casefold()] for wave in sheets.waves if show(wave).casefold() in listed}
    if listed and not listed.keys() & {show(wave).casefold() for wave in sheets.waves}:
        sheets.position(next(iter(listed)), "dates")
    for wave, (start, end) in found.items():
        if end < start:
            raise InputError(f"Wave {wave} ends on {end}, before it starts on {start}. Correct its dates.")
    return found


def in_order(sheets: Sheets, dated: dict[Any, Period]) -> list[Any]:
    recipe, waves = sheets.recipe, sheets.waves
    if recipe.waves:
        waves = [waves[sheets.position(wave, "waves")] for wave in dict.fromkeys(recipe.waves)]
    elif any(isinstance(wave, str) for wave in waves):
        waves = sorted(waves, key=dated.__getitem__) if len(dated) == len(waves) else _undated_order(sheets)
    for earlier, later in pairwise(wave for wave in waves if wave in dated):
        if dated[later][0] < dated[earlier][0]:
            raise InputError(
                f"Wave {later} starts on {dated[later][0]}, before wave {earlier} ({dated[earlier][0]}). "
                "Correct the dates, or list the waves in order under waves."
            )
    return waves


def absent_columns(sheets: Sheets, dated: dict[Any, Period]) -> list[str]:
    """A note if waves lack dates because the recipe's columns for them are not in the files."""
    plan = sheets.recipe.fieldwork
    references = (plan.start, plan.end, plan.year, plan.month)
    absent = [reference[0] for reference in references if reference and not any(sheets.columns(reference))]
    undated = [wave for wave in sheets.waves if wave not in dated]
    return [f"Wave {listing(undated)} has no dates: the files lack {listing(absent)}."] if absent and undated else []


def overlaps(waves: list[Any], dated: dict[Any, Period]) -> list[str]:
    pairs = [
        f"{earlier} ends {dated[earlier][1]} and {later} starts {dated[later][0]}"
        for earlier, later in pairwise(wave for wave in waves if wave in dated)
        if dated[earlier][1] >= dated[later][0]
    ]
    return (
        [f"Fieldwork dates overlap: {listing(pairs, 3)}. Late answers count towards their own wave."] if pairs else []
    )


def _undated_order(sheets: Sheets) -> list[Any]:
    if waves := order_by_name(sheets.waves):
        return waves
    if sheets.recipe.layout == "long":
        # A factor's levels give the order, unless nobody has put them in one.
        levels = list(key_column(sheets.files[0], sheets.recipe.wave, "wave").variable.value_labels)
        if set(sheets.waves) <= set(levels) and levels not in (sorted(levels), sorted(levels, key=str.casefold)):
            return sorted(sheets.waves, key=levels.index)
    raise InputError(
        f"The order of the waves {listing(sheets.waves)} cannot be told from their names. "
        "Give their dates, or list them in order under waves (waves=)."
    )


def _from_schedule(sheets: Sheets) -> dict[Any, Period]:
    plan = sheets.recipe.fieldwork
    if not plan.first:
        return {}
    waves = sheets.waves
    if not all(isinstance(wave, int) for wave in waves):  # then the schedule counts them in their order
        waves = in_order(sheets, own_periods(waves))
    numbers = [wave if isinstance(wave, int) else place for place, wave in enumerate(waves)]
    first = numbers[0] if plan.first_wave is None else plan.first_wave
    step = relativedelta(months=plan.every_months, days=plan.every_days)
    found = {}
    for wave, number in zip(waves, numbers, strict=True):
        try:
            start = plan.first + step * (number - first)
            found[wave] = (start, start + (timedelta(days=plan.lasts_days) if plan.lasts_days else step) - DAY)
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
        years, months = (fill(sheets, sheets.columns(name), _numbers) for name in (plan.year, plan.month))
        for wave, counts in zip(sheets.waves, (years * 12 + months - 1).T, strict=True):
            if np.isfinite(counts).any():
                first, last = _month(np.nanmin(counts)), _month(np.nanmax(counts))
                days.setdefault(wave, []).extend([first, last + relativedelta(day=31)])
    return {wave: (min(known), max(known)) for wave, known in days.items()}


def _numbers(column: Column) -> Floats:
    if not column.is_number:
        raise InputError(f"{column.name} does not hold numbers. Correct year and month under [fieldwork].")
    return column.values


def _month(count: float) -> date:
    year, month = divmod(int(count), 12)
    if not 1900 <= year <= 2500:
        raise InputError(f"Fieldwork falls in the year {year}. Correct year and month under [fieldwork].")
    return date(year, month + 1, 1)
