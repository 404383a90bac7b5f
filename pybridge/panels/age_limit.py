"""A population with an upper age limit. Those who pass it have left the population, and are no dropouts."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pybridge.arrays import Floats, Mask
from pybridge.columns import Variable
from pybridge.errors import InputError, spell
from pybridge.guessing import demographics
from pybridge.guessing.ages import is_age, is_year_of_birth, oldest_asked, years_between_waves
from pybridge.guessing.waves import Period
from pybridge.panels.catalogue import list_columns, read_for_search
from pybridge.panels.demographics import harmonise
from pybridge.panels.grids import carried_forward, measure
from pybridge.panels.notes import Notes
from pybridge.panels.panel_data import PanelData
from pybridge.panels.probing import FEWEST_SEARCHED

_MOST_NAMED = 3
#: Waves that are a year apart, give or take this, make everyone a year older.
_LEEWAY = 0.25


@dataclass(frozen=True, eq=False)
class AgeColumn:
    name: str
    is_year_of_birth: bool
    #: Person × wave, in years.
    ages: Floats


@dataclass(frozen=True, eq=False)
class Ageing:
    """Who passes the age limit, and when."""

    #: Person × wave: over the limit, as the earlier waves foretell.
    too_old: Mask
    #: For each person, the position of their last wave within the limit, which may lie past the files' last.
    last_wave: Floats


def ageing_out(data: PanelData, dated: dict[Any, Period], answers: Mask, notes: Notes) -> Ageing | None:
    """Find who passes the recipe's age limit, or else the one that the `answers` of the closed waves show."""
    limit = data.recipe.age_limit
    if len(data.waves) < 2 or (limit and not limit.oldest):
        return None
    column = _recipes_ages(data, dated, answers) or find_age(data, dated)
    years = _years(column, dated, data.waves) if column else None
    if column is None or years is None:
        if limit:
            raise InputError(
                "An age limit needs an age that rises with the waves, or else an age or a year of birth and the waves' "
                f"dates. Name the column in {spell('panel.age_limit')}, and give {spell('panel.dates')} if need be.",
                option="panel.age_limit",
            )
        return None
    born = _born(column.ages, years)
    expected = np.full(data.shape, np.nan)
    expected[:, 1:] = np.floor(years[1:] - born[:, :-1] + _LEEWAY)
    if limit:
        oldest = limit.oldest
    else:
        closed = slice(0, answers.shape[1])
        if not (found := oldest_asked(column.ages[:, closed], expected[:, closed], answers)):
            return None
        oldest = found.value
        conclusion = f"Those who pass the age of {oldest} by {column.name} leave the population, and are no dropouts"
        notes.add(found.note(conclusion, f"If there is no age limit, use {spell('panel.age_limit', 0)}."))
    too_old = expected > oldest
    years_left = oldest + 1 - _LEEWAY - (years[-1] - born[:, -1])
    waves_left = np.nan_to_num(np.ceil(years_left / np.mean(np.diff(years))) - 1, nan=np.inf, posinf=np.inf)
    last_wave = np.where(too_old.any(axis=1), too_old.argmax(axis=1) - 1, len(years) - 1 + np.maximum(waves_left, 0))
    return Ageing(too_old, last_wave)


def find_age(data: PanelData, dated: dict[Any, Period]) -> AgeColumn | None:
    """Find a column that rises with the years, or a year of birth.

    Of several, only a name can tell the person's own.
    """
    columns = list_columns(data)
    named = demographics.demographic_candidates(Variable(column.name, column.label) for column in columns.values())
    likely = [name for concept in ("age", "birth_year") for name in named.get(concept, [])[:_MOST_NAMED]]
    for names in (likely, list(columns)[:FEWEST_SEARCHED]):
        found = [
            age for name, one in read_for_search(data, names) if (age := _as_age(name, one.numbers, dated, data.waves))
        ]
        ages = [age for age in found if not age.is_year_of_birth] or found
        if ages and (names is likely or len(ages) == 1):
            return ages[0]
    return None


def _calendar(dated: dict[Any, Period], waves: list[Any]) -> Floats | None:
    """Each wave's start, in years."""
    if len(dated) < len(waves):
        return None
    return np.array([dated[wave][0].year + (dated[wave][0].timetuple().tm_yday - 1) / 366 for wave in waves])


def _as_age(name: str, grid: Floats, dated: dict[Any, Period], waves: list[Any]) -> AgeColumn | None:
    calendar = _calendar(dated, waves)
    if is_age(grid, calendar):
        return AgeColumn(name, False, grid)
    if calendar is not None and is_year_of_birth(grid, calendar):
        return AgeColumn(name, True, np.floor(calendar) - carried_forward(grid))
    return None


def _recipes_ages(data: PanelData, dated: dict[Any, Period], answers: Mask) -> AgeColumn | None:
    recipe = data.recipe
    if recipe.age_limit and (reference := recipe.age_limit.column):
        grid = measure(data, reference, "age_limit.column").numbers
        return _as_age(reference[0], grid, dated, data.waves) or AgeColumn(reference[0], False, grid)
    answered = np.pad(answers, [(0, 0), (0, len(data.waves) - answers.shape[1])])
    if age := harmonise(data, dated, answered, Notes(), only="age").get("age"):
        mapping = recipe.demographics["age"][0]
        return AgeColumn(mapping.column[0], mapping.birth_year, age.grid)
    return None


def _years(column: AgeColumn, dated: dict[Any, Period], waves: list[Any]) -> Floats | None:
    """Give each wave's time in years, as the ages rise or else by the calendar."""
    steps = years_between_waves(column.ages)
    years = _calendar(dated, waves) if steps is None else np.append(0, np.cumsum(steps))
    return years if years is not None and years[-1] > years[0] else None


def _born(ages: Floats, years: Floats) -> Floats:
    """Person × wave: when they were born, as known by then. An age that never rises is the one at joining."""
    born = years - ages
    return carried_forward(born) if years_between_waves(ages) is not None else np.fmin.accumulate(born, axis=1)
