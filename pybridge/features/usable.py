"""Which of a panel's columns may predict or adjust for nonresponse, and why the others may not.

Each function adds what it decides to the list `decisions`. The verdicts are kept with the panel.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pybridge.arrays import Floats
from pybridge.columns import Variable
from pybridge.errors import InputError, listing, spell
from pybridge.features.decisions import LEFT_OUT, Decision
from pybridge.features.known import measure_named
from pybridge.features.leaks import PanelScreen
from pybridge.panels import Panel
from pybridge.panels.catalogue import MOST_CATEGORIES_READ
from pybridge.panels.covariates import key_of
from pybridge.panels.grids import Measure

#: A column with more categories, such as a code for occupations, is used only if the recipe lists it.
MOST_CATEGORIES_USED = 60
KNOWS_FUTURE = "left out as knowing the future"
TRUSTED = "used, though it seems to know the future"
#: The columns of a panel are kept between analyses unless they have more cells than this.
_MOST_CELLS_KEPT = 100_000_000

Named = tuple[str, Measure]


def uses_whole_file(panel: Panel) -> bool:
    """Whether columns that the recipe does not list are candidates too."""
    recipe = panel.recipe
    return recipe.predictors == "all" or (recipe.predictors == "auto" and not recipe.covariates)


def demographics(panel: Panel, decisions: list[Decision]) -> dict[str, Measure]:
    """Give the common demographics. A drafted recipe guesses them, so one that knows the future is merely left out."""
    return dict(screened(panel, ((name, measure_named(panel, name)) for name in panel.demographics), decisions))


def listed(panel: Panel, decisions: list[Decision]) -> dict[str, Measure]:
    """Give the recipe's covariates and paradata. A covariate that was named in full and knows the future is refused."""
    measures = {**panel.covariates, **panel.paradata}
    return dict(
        screened(panel, measures.items(), decisions, _keys_named_in_full(panel.recipe.covariates), "panel.covariates")
    )


def unlisted(panel: Panel, decisions: list[Decision]) -> Iterator[Named]:
    """Yield the design weight and the strata, and as a rule every other column. A cluster's id is never among them."""
    if "unlisted" in panel.cache:
        measures, found = panel.cache["unlisted"]
        yield from measures
    else:
        measures, found = [], []
        is_small = len(panel.columns) * panel.status.size <= _MOST_CELLS_KEPT
        for name, measure in screened(panel, _design_and_others(panel, found), found):
            compact = (name, replace(measure, grid=_compact(measure)))
            measures += [compact] * is_small
            yield compact
        if is_small:
            panel.cache["unlisted"] = measures, found
    decisions += found


def read_usable(panel: Panel, names: Sequence[str], decisions: list[Decision], dates: bool = False) -> Iterator[Named]:
    """Yield those of the columns that hold numbers or a few categories, and record why the others are left out."""
    reasons = dict.fromkeys(names, "it is empty, an id or free text, or its codes change from wave to wave")
    for name, measure in panel.read(names, dates):
        if len(measure.categories or ()) <= MOST_CATEGORIES_USED:
            del reasons[name]
            yield name, measure
        else:
            reasons[name] = f"it has over {MOST_CATEGORIES_USED} categories"
    decisions += [Decision(name, LEFT_OUT, reason, "reading.kinds") for name, reason in reasons.items()]


def screened(
    panel: Panel, measures: Iterable[Named], decisions: list[Decision], named: Collection[str] = (), option: str = ""
) -> Iterator[Named]:
    """Yield the measures that do not know the future. One that the user `named` under `option` is refused instead."""
    for name, measure in measures:
        is_demographic = name in panel.demographics and measure.grid is panel.demographics[name].grid
        reason = future_in(panel, name, partial(np.asarray, measure.grid), is_demographic)
        if not is_left_out(panel, name, reason, decisions, option if name in named else None):
            yield name, _from_first_answer(panel, name, measure, decisions)


def future_in(panel: Panel, name: str, read: Callable[[], Floats], is_demographic: bool) -> str | None:
    """Why a column or a common demographic knows the future; None if it does not. `read` gives its grid."""
    key = ("future", name, is_demographic)
    if key not in panel.cache:
        panel.cache[key] = _screen(panel).reason(read())
    reason: str | None = panel.cache[key]
    return reason


def is_left_out(
    panel: Panel, name: str, reason: str | None, decisions: list[Decision], named_under: str | None
) -> bool:
    """Act on what `future_in` found. The user vouches for a column by naming it among the recipe's paradata."""
    if reason is None:
        return False
    if key_of(panel.data.template_of(name)) in _keys_named_in_full(panel.recipe.paradata):
        decisions.append(Decision(name, TRUSTED, f"it {reason}, but the recipe lists it as paradata", "panel.paradata"))
        return False
    if named_under:
        raise InputError(
            f"{name} {reason}, so it gives the outcome away. Take it off {spell(named_under)}; or, if it was truly "
            f"known at the time, name it with {spell('panel.paradata')} too.",
            option=named_under,
        )
    decisions.append(Decision(name, KNOWS_FUTURE, f"it {reason}", "panel.paradata"))
    return True


def future_notes(decisions: Sequence[Decision]) -> list[str]:
    """What a result says of the columns that know the future, in the same words for every analysis."""
    left_out, trusted = ([each.column for each in decisions if each.decision == it] for it in (KNOWS_FUTURE, TRUSTED))
    notes = []
    if left_out:
        notes.append(
            f"Left out, since their values tell who takes part later: {listing(dict.fromkeys(left_out), 20)}. "
            f"If one was truly known at the time, name it with {spell('panel.paradata')}."
        )
    if trusted:
        notes.append(
            f"The values of {listing(dict.fromkeys(trusted), 20)} tell who takes part later. They are used as the "
            "recipe's paradata, but the result is too good to be true if they were filled in afterwards."
        )
    return notes


def describing_people(panel: Panel) -> list[str]:
    """The columns that describe people, and neither the design nor the calendar."""
    return [name for name, column in panel.columns.items() if column.role in ("", "cohort")]


def _keys_named_in_full(references: Iterable[str]) -> set[str]:
    """Give the keys of the columns that a recipe names in full. A pattern fits none."""
    return {key_of(reference.split("|")[0]) for reference in references}


def _screen(panel: Panel) -> PanelScreen:
    if "screen" not in panel.cache:
        panel.cache["screen"] = PanelScreen(panel)
    screen: PanelScreen = panel.cache["screen"]
    return screen


def _from_first_answer(panel: Panel, name: str, measure: Measure, decisions: list[Decision]) -> Measure:
    """Blank a first answer on the earlier waves that it was copied onto. From that answer on, the column is honest."""
    if not _screen(panel).comes_with_first_answer(measure.grid):
        return measure
    reason = "before that, it tells who will answer"
    decisions.append(Decision(name, "used only from each person's first answer on", reason))
    is_known = np.logical_or.accumulate(panel.answered, axis=1)
    return replace(measure, grid=np.where(is_known, measure.grid, np.nan))


def _design_and_others(panel: Panel, decisions: list[Decision]) -> Iterator[Named]:
    recipe = panel.recipe
    if recipe.predictors == "listed":
        return
    if panel.weight is not None:
        yield next(iter(recipe.weight), "design weight"), Measure("Design weight", panel.weight)
    if panel.strata is not None:
        name = next(iter(recipe.strata), "strata")
        strata = strata_of(panel)
        if len(strata.categories or ()) <= MOST_CATEGORIES_READ:
            yield name, strata
        else:
            decisions.append(Decision(name, LEFT_OUT, f"there are over {MOST_CATEGORIES_READ} strata"))
    if not uses_whole_file(panel):
        return
    taken = {*panel.covariates, *panel.paradata}
    names = [
        name
        for name, column in panel.columns.items()
        if column.role in ("", "cohort", "date") and not column.demographic and key_of(name) not in taken
    ]
    # An analysis may name a design that the recipe does not.
    design = [grid for grid in (panel.cluster, panel.strata, panel.weight) if grid is not None]
    for name, measure in read_usable(panel, names, decisions, dates=True):
        if not any(np.array_equal(measure.grid, grid, equal_nan=True) for grid in design):
            yield name, measure


def strata_of(panel: Panel) -> Measure:
    """The strata as categories, under their own labels if one column holds them."""
    assert panel.strata is not None
    is_known = np.isfinite(panel.strata)
    numbers, first_cells = np.unique(panel.strata[is_known], return_index=True)
    positions = np.where(is_known, np.searchsorted(numbers, panel.strata), np.nan)
    names = panel.recipe.strata
    if len(names) != 1 or not panel.data.locate(names):
        return Measure("Stratum", positions, tuple(str(place + 1) for place in range(len(numbers))))
    column = panel.measure(names[0])
    held = column.grid[is_known][first_cells]
    if column.categories:
        return Measure(column.label, positions, tuple(column.categories[int(place)] for place in np.nan_to_num(held)))
    return Measure(column.label, positions, tuple((column.variable or Variable("")).labels_of(held.tolist())))


def _compact(measure: Measure) -> Floats:
    """Store a grid in half precision where that loses nothing, as with most answers, and else in single precision."""
    with np.errstate(over="ignore"):
        half = measure.grid.astype(np.float16)
        is_exact = measure.categories or ((half == measure.grid) | np.isnan(measure.grid)).all()
        return half if is_exact else measure.grid.astype(np.float32)
