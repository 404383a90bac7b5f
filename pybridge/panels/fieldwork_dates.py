"""When each wave was in the field, and so in which order the waves come."""

from collections import Counter
from datetime import date, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
from dateutil.relativedelta import relativedelta

from pybridge.arrays import Floats
from pybridge.columns import Column, show
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.dates import date_readings
from pybridge.guessing.waves import DAY, Period, epoch_of_days, in_time_order, likely_order, own_periods
from pybridge.panels.grids import days, empty_grid, fill
from pybridge.panels.keys import wave_column
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData
from pybridge.panels.remedies import ErrorWithRemedies, day_or_month_first, wave_order_remedies

_EPOCH = date(1970, 1, 1)
#: A date further from the rest of its wave is a slip, and does not set the fieldwork period.
_MOST_DAYS_FROM_MEDIAN = 730


def periods(data: PanelData, notes: Notes) -> dict[Any, Period]:
    """Give each wave's first and last day: as listed, else from columns, else by the schedule, else from its value."""
    listed = {key.casefold(): period for key, period in data.recipe.dates.items()}
    found = _from_schedule(data) | _from_columns(data)
    found |= {wave: listed[show(wave).casefold()] for wave in data.waves if show(wave).casefold() in listed}
    if (own := own_periods(data.waves)) and len(found) < len(data.waves):
        found = own.value | found
        if own.is_inferred:
            notes.add(own.note("The waves are read as dates", f"If they are none, give {spell('panel.dates')}."))
    if listed and not listed.keys() & {show(wave).casefold() for wave in data.waves}:
        data.position(next(iter(listed)), "dates")
    for wave, (start, end) in found.items():
        if end < start:
            raise InputError(
                f"Wave {wave} ends on {end}, before it starts on {start}. Correct its dates.", option="panel.dates"
            )
    return found


def in_order(data: PanelData, dated: dict[Any, Period], notes: Notes) -> list[Any]:
    """Put the waves in the order of time, and refuse an order that their dates contradict."""
    recipe, waves = data.recipe, data.waves
    if recipe.waves:
        waves = [waves[data.position(wave, "waves")] for wave in dict.fromkeys(recipe.waves)]
    elif any(isinstance(wave, str) for wave in waves) or not in_time_order(waves):
        waves = sorted(waves, key=dated.__getitem__) if len(dated) == len(waves) else _undated_order(data, notes)
    for earlier, later in pairwise(wave for wave in waves if wave in dated):
        if dated[later][0] < dated[earlier][0]:
            raise InputError(
                f"Wave {later} starts on {dated[later][0]}, before wave {earlier} ({dated[earlier][0]}). "
                f"Correct the dates, or list the waves in order with {spell('panel.waves')}.",
                option="panel.waves",
            )
    return waves


def days_to_answer(data: PanelData, dated: dict[Any, Period]) -> Floats | None:
    """Person × wave: the days from the wave's start to the answer."""
    recipe = data.recipe
    if recipe.days_late:
        return fill(data, data.require(recipe.days_late, "days_late"), _days_late)
    if not recipe.interview_date or (recipe.optional_columns and not data.locate(recipe.interview_date)):
        return None
    answered_on = fill(data, data.require(recipe.interview_date, "interview_date"), _as_days)
    first_answers = np.fmin.reduce(answered_on, axis=0)
    starts = [(dated[wave][0] - _EPOCH).days if wave in dated else np.nan for wave in data.waves]
    return np.asarray(answered_on - np.fmin(starts, first_answers))


def absent_columns(data: PanelData, dated: dict[Any, Period]) -> list[str]:
    """A note if waves lack dates because the recipe's columns for them are not in the files."""
    plan = data.recipe.fieldwork
    references = (plan.start, plan.end, plan.year, plan.month)
    absent = [reference[0] for reference in references if reference and not any(data.columns(reference))]
    undated = [wave for wave in data.waves if wave not in dated]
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


def _undated_order(data: PanelData, notes: Notes) -> list[Any]:
    """Order waves that have no dates: by their names, by a factor's levels, or by the order of each person's rows."""
    if waves := in_time_order(data.waves):
        return waves
    if data.recipe.layout == "long" and (column := wave_column(data.files[0], data.recipe.wave)):
        # A factor's levels give the order, unless nobody has put them in one.
        levels = list(column.variable.value_labels)
        if set(data.waves) <= set(levels) and levels not in (sorted(levels), sorted(levels, key=str.casefold)):
            return sorted(data.waves, key=levels.index)
    rows = Counter[Any]()
    for part in data.slices:
        rows[part.wave] += len(part.rows) * part.shows_presence
    largest_first = [wave for wave, _ in rows.most_common() if wave in data.positions]
    by_rows = _order_of_rows(data)
    if by_rows and rows[by_rows[0]] >= 0.95 * max(rows.values()) and rows[by_rows[-1]] < rows[by_rows[0]]:
        notes.add(
            f"The waves are in the order {listing(by_rows, 12)}, because each person's rows come so, and the first "
            f"wave is the largest. If that is wrong, list them with {spell('panel.waves')}."
        )
        return by_rows
    as_they_appear = by_rows or [wave for wave in rows if wave in data.positions]
    raise ErrorWithRemedies(
        f"The order of the waves {listing(data.waves)} cannot be told from their names. "
        f"Give their dates, or list them in order with {spell('panel.waves')}.",
        *wave_order_remedies(*(list(map(show, likely_order(order))) for order in (as_they_appear, largest_first))),
    )


def _order_of_rows(data: PanelData) -> list[Any] | None:
    """The order in which nearly everyone's rows stand in a long file."""
    if data.recipe.layout != "long" or len(data.files) > 1:
        return None
    places = empty_grid(data)
    for part in data.slices:
        places[part.people, data.positions[part.wave]] = part.rows
    later_than = [(places[:, [wave]] > places).sum(axis=0) for wave in range(len(data.waves))]
    follows = np.array(later_than) > np.array(later_than).T
    order = np.argsort(follows.sum(axis=1), kind="stable")
    steps = np.diff(places[:, order], axis=1)
    agrees = (steps > 0).sum(axis=0) > 20 * (steps < 0).sum(axis=0)
    return [data.waves[position] for position in order] if agrees.all() else None


def _from_schedule(data: PanelData) -> dict[Any, Period]:
    plan = data.recipe.fieldwork
    if not plan.first:
        return {}
    waves = data.waves
    if not all(isinstance(wave, int) for wave in waves):  # then the schedule counts them in their order
        own = own_periods(waves)
        waves = in_order(data, own.value if own else {}, Notes())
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


def _from_columns(data: PanelData) -> dict[Any, Period]:
    plan = data.recipe.fieldwork
    known: dict[Any, list[date]] = {}
    dated = plan.start or plan.end or plan.year or plan.first
    for wave, counts in zip(
        data.waves, _days(data, [*plan.start, *plan.end] if dated else data.recipe.interview_date), strict=True
    ):
        if len(counts):
            usual = counts[np.abs(counts - np.quantile(counts, 0.5, method="lower")) <= _MOST_DAYS_FROM_MEDIAN]
            known[wave] = [_EPOCH + int(count) * DAY for count in (usual.min(), usual.max())]
    if plan.year:
        years = fill(data, data.columns(plan.year), _numbers)
        months = fill(data, data.columns(plan.month), _numbers) if plan.month else 1
        length = relativedelta(months=1 if plan.month else 12)
        for wave, counts in zip(data.waves, (years * 12 + months - 1).T, strict=True):
            if np.isfinite(counts).any():
                known.setdefault(wave, []).extend([_month(np.nanmin(counts)), _month(np.nanmax(counts)) + length - DAY])
    return {wave: (min(dates), max(dates)) for wave, dates in known.items()}


def _days(data: PanelData, reference: list[str]) -> list[Floats]:
    """For each wave, all dates in these columns, as days since 1970."""
    by_wave = [np.empty(0)] * len(data.waves)
    counted: dict[Column, Floats] = {}
    for part, wave, column in data.columns(reference):
        if column not in counted:
            counted[column] = _as_days(column)
        counts = counted[column][part.rows]
        by_wave[wave] = np.append(by_wave[wave], counts[~np.isnan(counts)])
    return by_wave


def _as_days(column: Column) -> Floats:
    """Give dates as days since 1970.

    A column that the recipe names as dates may have lost its format, and count days.
    """
    if column.is_number and column.valid and (epoch := epoch_of_days(column.levels.tolist())):
        return np.asarray(np.floor(column.values) + (epoch - _EPOCH).days)
    if column.levels.dtype == object and len(date_readings(column.levels)) > 1:
        raise day_or_month_first(column.name)
    if column.valid and column.levels.dtype.kind != "M":
        raise InputError(
            f"{column.name} does not hold dates. Name another column, or list the waves' dates with "
            f"{spell('panel.dates')}. A number of days goes under {spell('panel.days_late')}."
        )
    return days(column)


def _days_late(column: Column) -> Floats:
    if not column.is_number:
        raise InputError(
            f"{column.name} does not hold numbers. A date goes under {spell('panel.interview_date')}.",
            option="panel.days_late",
        )
    return column.values


def _numbers(column: Column) -> Floats:
    if not column.is_number:
        raise InputError(
            f"{column.name} does not hold numbers. Correct year and month in {spell('panel.fieldwork')}.",
            option="panel.fieldwork",
        )
    return column.values


def _month(count: float) -> date:
    year, month = divmod(int(count), 12)
    if not 1900 <= year <= 2500:
        raise InputError(
            f"Fieldwork falls in the year {year}. Correct year and month in {spell('panel.fieldwork')}.",
            option="panel.fieldwork",
        )
    return date(year, month + 1, 1)
