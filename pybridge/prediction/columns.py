"""The columns that the recommended model may draw on: those that the recipe lists, or else all of the file's."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from pybridge.arrays import Floats
from pybridge.columns import Variable
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.reasons import is_reason
from pybridge.guessing.roles import may_be_design
from pybridge.guessing.wave_names import WAVE
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.prediction.leaks import LeakTest

#: The features that a recipe's covariates and paradata may make.
MOST_LISTED_FEATURES = 3_000
_FEATURES_OF_A_NUMBER = 10
#: An unlisted column with more categories, such as a code for occupations, is passed over.
_MOST_CATEGORIES = 60
#: A question that fewer of a wave's respondents answered was probably not put to all of them.
_PUT_TO_ALL = 0.75


@dataclass(frozen=True, eq=False)
class Columns:
    measures: Mapping[str, Measure]
    #: The keys of those that the recipe names.
    listed: tuple[str, ...]
    #: Person × wave: the share of questions left unanswered.
    unanswered: Floats | None
    #: The names of columns whose values know the future. They are left out unless the recipe names them.
    leaks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def only_listed(self) -> Columns:
        return replace(self, measures={name: self.measures[name] for name in self.listed})


def listed_columns(panel: Panel) -> Columns:
    measures = {**panel.covariates, **panel.paradata}
    features = sum(len(each.categories or ()) or _FEATURES_OF_A_NUMBER for each in measures.values())
    if features > MOST_LISTED_FEATURES:
        raise InputError(
            f"{panel.name}'s covariates make {features:,} predictors (one a category, ten a number), and the limit is "
            f"{MOST_LISTED_FEATURES:,}. Name fewer covariates, or none: the model then chooses among all columns.",
            option="panel.covariates",
        )
    return Columns(measures, tuple(measures), panel.item_nonresponse)


def usable_columns(panel: Panel) -> Columns:
    """The listed columns and, where the recipe does not keep to them, all others that do not know the future."""
    columns = listed_columns(panel)
    test = LeakTest(panel)
    notes = []
    if suspects := [name for name, measure in columns.measures.items() if test.knows_future(measure)]:
        notes.append(
            f"In {panel.name}, the values of {listing(suspects, 20)} tell with certainty who takes part later, as a "
            "count of all waves completed does. The recipe lists them as predictors, so they are used, but the "
            "figures are too good to be true if they were filled in afterwards."
        )
    if not _uses_whole_file(panel):
        return replace(columns, notes=notes)

    measures = dict(columns.measures)
    leaks = []
    unlisted = _unlisted(panel, columns.listed)
    for name, measure in panel.read(unlisted, dates=True):
        if len(measure.categories or ()) > _MOST_CATEGORIES:
            continue
        if test.knows_future(measure):
            leaks.append(name)
        else:
            measures[name] = replace(measure, grid=_compact(measure.grid))
    unread = [name for name in unlisted if name not in measures and name not in leaks]
    leaks += [
        name for name, measure in _weights(panel, unread) if not measure.categories and test.knows_future(measure)
    ]
    if leaks:
        notes.append(
            f"Left out of the predictors of {panel.name}, since their values tell with certainty who takes part "
            f"later: {listing(leaks, 20)}. If one was truly known at the time, name it with {spell('panel.paradata')}."
        )
    if len(measures) > len(columns.listed):
        notes.append(
            f"The recommended model chooses among {len(measures):,} columns of {panel.name}. If one that it rests on "
            f"was filled in with hindsight, leave it out with {spell('panel.future')}."
        )
    unanswered = columns.unanswered if columns.unanswered is not None else _share_unanswered(panel, measures)
    return Columns(measures, columns.listed, unanswered, leaks, notes)


def _uses_whole_file(panel: Panel) -> bool:
    recipe = panel.recipe
    return recipe.predictors == "all" or (recipe.predictors == "auto" and not (recipe.covariates or recipe.paradata))


def _unlisted(panel: Panel, listed: Collection[str]) -> list[str]:
    """The columns that the model does not have already, less those of the sample's design."""
    return [
        name
        for name, column in panel.columns.items()
        if column.role in ("", "cohort", "date")
        and not column.demographic
        and name.replace(WAVE, "").strip("_.").lower() not in listed
    ]


def _weights(panel: Panel, unread: Iterable[str]) -> Iterator[tuple[str, Measure]]:
    """Those of the columns passed over in reading that may be weights. None is a predictor, but a leak is named."""
    for name in unread:
        if may_be_design(Variable(name, panel.columns[name].label)):
            with suppress(InputError):  # coded differently from wave to wave
                yield name, panel.measure(name)


def _compact(grid: Floats) -> Floats:
    """In half precision where that loses nothing, as with most answers, and else in single."""
    with np.errstate(over="ignore"):
        half = grid.astype(np.float16)
        return half if np.array_equal(half, grid, equal_nan=True) else grid.astype(np.float32)


def _share_unanswered(panel: Panel, measures: Mapping[str, Measure]) -> Floats | None:
    """Of the questions that were put to all of a wave's respondents, the share that each left empty or refused."""
    responded = panel.answered
    respondents = responded.sum(axis=0)
    gaps = np.zeros(panel.status.shape, dtype=np.float32, order="F")
    questions = np.zeros(len(panel.waves))
    for measure in measures.values():
        refusals = [place for place, label in enumerate(measure.categories or ()) if is_reason(label)]
        has_gap = (np.isnan(measure.grid) | np.isin(measure.grid, refusals)) & responded
        put_to_all = has_gap.sum(axis=0) <= (1 - _PUT_TO_ALL) * respondents
        gaps += has_gap & put_to_all
        questions += put_to_all
    return gaps / np.maximum(questions, 1) if gaps.any() else None
