"""Which column says when each interview came in."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Mask
from pybridge.errors import InputError, spell
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.slips import RECODING_SLIPS, TIMING_SLIPS

#: A number can be told from a count of anything else only by its name or label. It is proposed, and never assumed.
_LATENESS = re.compile(r"late(?![a-z])|lateness|delay|(day|week|month)s?(?![a-z])|verzug|tage?(?![a-z])", re.IGNORECASE)


def check_days_vary(panel: Panel, days: Floats) -> None:
    """Refuse a column that holds the day for which a wave was scheduled, and not that of each answer."""
    recipe = panel.recipe
    if not _is_scheduled(days, panel.answered, is_date=not recipe.days_late):
        return
    cause = "everybody has the same value" if recipe.days_late else "everybody's dates are equally far apart"
    name = (recipe.days_late or recipe.interview_date)[0]
    raise _with_proposal(panel, f"{name} holds the scheduled day and not that of the answer, since {cause}.")


def no_days_named(panel: Panel) -> InputError:
    return _with_proposal(panel, "To follow the field, pybridge must know when each interview came in.")


def _with_proposal(panel: Panel, cause: str) -> InputError:
    if not (proposal := _proposal(panel)):
        return InputError(
            f"{cause} Name the column with each interview's date ({spell('panel.interview_date')}) or its days since "
            f"the wave began ({spell('panel.days_late')}).",
            option="panel.interview_date",
        )
    name, measure = proposal
    option = "panel.interview_date" if measure.is_date else "panel.days_late"
    meaning = "each interview's date" if measure.is_date else "the time from a wave's start to the answer"
    return InputError(f"{cause} If {name} holds {meaning}, give {spell(option, name)}.", option=option, value=name)


def _proposal(panel: Panel) -> tuple[str, Measure] | None:
    """A column of dates or else a number named like lateness, if only respondents have it and it is no schedule."""
    names = [name for name, column in panel.columns.items() if len(column.waves) > 1]
    missed = panel.invited & ~panel.answered
    numbers = []
    for name, measure in panel.read(names, dates=True):
        if not measure.is_date and (measure.categories or not _LATENESS.search(f"{name} {measure.label}")):
            continue
        grid = measure.grid[:, : len(panel.waves)]
        is_for_respondents = np.isfinite(grid[missed]).sum() <= TIMING_SLIPS * missed.sum()
        # A date of birth counts as a schedule too, since it moves by the same 0 days for all.
        if is_for_respondents and not _is_scheduled(grid, panel.answered, is_date=True):
            if measure.is_date:
                return name, measure
            numbers.append((name, measure))
    return max(numbers, key=lambda pair: "late" in pair[0].casefold(), default=None)


def _is_scheduled(grid: Floats, answered: Mask, is_date: bool) -> bool:
    """Whether, at every wave, nearly all respondents have the same value or, for dates, the same step from the last.

    Steps also reveal a schedule that starts on each person's own day.
    """
    values = np.where(answered, grid, np.nan)
    by_wave = np.diff(values).T if is_date else values.T
    shares = [pd.Series(own).value_counts(normalize=True).max() for own in by_wave if np.isfinite(own).any()]
    return bool(shares) and min(shares) >= 1 - RECODING_SLIPS
