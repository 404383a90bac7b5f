"""Recruitment cohorts: who belongs to each, and when it was first invited."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import plain, show
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.kinds import MOST_CATEGORIES
from pybridge.guessing.roles import named_like_cohort
from pybridge.options import Code
from pybridge.panels.grids import Measure, first_known_values, has_code, measure
from pybridge.panels.panel_data import PanelData
from pybridge.panels.recipe import Cohorts
from pybridge.slips import FEWEST_IN_A_GROUP

#: The name for those with no code in the cohort column, who are no recruitment cohort.
UNKNOWN = "unknown"


@dataclass(frozen=True, eq=False)
class Cohort:
    #: The label of its code in the recipe's cohort column, or else the wave at which it joined.
    name: str
    #: One entry a person.
    members: Mask
    #: The position of the first wave to which any of them was invited.
    first_wave: int
    #: Whether the recipe says that it stands for the same population as the others so marked, and its share there.
    same_population: bool = False
    share: float | None = None


def cohorts_of(data: PanelData, joined: Ints) -> list[Cohort]:
    """List the cohorts in the order in which they joined.

    `joined` holds each person's first wave, past the last if they have none.
    """
    plan = data.recipe.cohorts or Cohorts()
    has_joined = joined < len(data.waves)
    by_column = bool(plan.column and (data.locate(plan.column) or not data.recipe.optional_columns))
    if by_column:
        groups = list(_groups(measure(data, plan.column, "cohorts.column")))
    else:
        groups = [
            (show(data.waves[wave]), show(data.waves[wave]), joined == wave) for wave in np.unique(joined[has_joined])
        ]
    marked = [] if isinstance(plan.same_population, bool) else [show(code) for code in plan.same_population]
    known = {spelling for code, label, _ in groups for spelling in (code, label)}
    if unknown := [spelling for spelling in (*marked, *plan.shares) if spelling not in known]:
        raise InputError(
            f"There is no cohort {listing(unknown)}; the cohorts are {listing(code for code, _, _ in groups)}. "
            f"Correct {spell('panel.cohorts')}.",
            option="panel.cohorts",
        )
    cohorts = []
    for code, label, members in groups:
        share = plan.shares.get(code, plan.shares.get(label))
        same = plan.same_population is True or code in marked or label in marked or share is not None
        if (members := members & has_joined).any():
            name = label if by_column else f"joined at {label}"
            cohorts.append(Cohort(name, members, int(joined[members].min()), same, share))
    if plan.shares and (lacking := [one.name for one in cohorts if one.same_population and one.share is None]):
        raise InputError(
            f"The cohort {listing(lacking)} has no share. Add it to {spell('panel.cohorts.shares')}.",
            option="panel.cohorts",
        )
    return sorted(cohorts, key=lambda cohort: cohort.first_wave)


def cohort_starts(data: PanelData) -> tuple[Mask, Mask]:
    """Person × wave: where the recipe's cohorts were not yet in the panel, and where they were first invited."""
    outside = np.zeros(data.shape, dtype=bool)
    starting = np.zeros(data.shape, dtype=bool)
    if plan := data.recipe.cohorts:
        for code, wave in plan.first_wave.items():
            first = data.position(wave, "cohorts.first_wave")
            in_cohort = _in_cohorts(data, plan, [code])
            outside[in_cohort.any(axis=1), :first] = True
            # Not those whom only a later row reveals: each miss added for them would foretell a response.
            starting[in_cohort[:, : first + 1].any(axis=1), first] = True
        if plan.only:
            outside[~_in_cohorts(data, plan, plan.only).any(axis=1)] = True
    return outside, starting & ~outside


def late_cohorts(data: PanelData, answers: Mask, misses: Mask) -> Cohorts | None:
    """Find the cohorts in which nobody answered the first waves. Their misses there only fill up a full grid."""
    plan = data.recipe.cohorts or Cohorts()
    if plan.first_wave or misses[:, 0].sum() < FEWEST_IN_A_GROUP:
        return None
    for name in plan.column or filter(named_like_cohort, data.names):
        late = {}
        with suppress(InputError):  # coded differently from wave to wave
            found = measure(data, [name], "cohorts.column")
            for code, _, members in _groups(found) if _is_lasting(found.grid) else ():
                first = answers[members].any(axis=0).argmax()
                if first and misses[members, 0].sum() >= FEWEST_IN_A_GROUP:
                    late[code] = show(data.waves[first])
        if late:
            return plan.but(column=[name], first_wave=late)
    return None


def _in_cohorts(data: PanelData, plan: Cohorts, codes: list[Code]) -> Mask:
    return np.asarray(has_code(data, plan.column, codes, "cohorts") == 1)


def _is_lasting(grid: Floats) -> bool:
    """Whether a column sorts people into a few groups for good."""
    highest = np.fmax.reduce(grid, axis=1)
    return len(np.unique(highest)) <= MOST_CATEGORIES and not (grid < highest[:, None]).any()


def _groups(found: Measure) -> Iterator[tuple[str, str, Mask]]:
    """Yield each cohort's code, label and members. Those with no code form one more."""
    values = first_known_values(found.grid)
    for value in np.unique(values[~np.isnan(values)]):
        code = show(plain(value if found.codes is None else found.codes[int(value)]))
        yield code, found.categories[int(value)] if found.categories else code, values == value
    if np.isnan(values).any():
        yield UNKNOWN, UNKNOWN, np.isnan(values)
