"""The columns that the recommended model may draw on, which the features choose, and the share left unanswered."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from pybridge.arrays import Floats
from pybridge.errors import InputError, spell
from pybridge.features import usable
from pybridge.features.decisions import Decision
from pybridge.guessing.reasons import is_reason
from pybridge.panels import Panel
from pybridge.panels.grids import Measure

#: The features that a recipe's covariates and paradata may make.
MOST_LISTED_FEATURES = 3_000
_FEATURES_OF_A_NUMBER = 10
#: A question that fewer of a wave's respondents answered was probably not put to all of them.
_PUT_TO_ALL = 0.75


@dataclass(frozen=True, eq=False)
class PredictorColumns:
    """The columns of a panel that may predict nonresponse."""

    measures: Mapping[str, Measure]
    #: The keys of the columns that the recipe names.
    listed: tuple[str, ...]
    demographics: Mapping[str, Measure]
    #: Person × wave: the share of questions left unanswered.
    unanswered: Floats | None
    decisions: list[Decision] = field(default_factory=list)
    #: Whether columns that the recipe does not name are among them.
    is_whole_file: bool = False

    @property
    def notes(self) -> list[str]:
        return usable.future_notes(self.decisions)

    def covariates_of(self, panel: Panel) -> dict[str, Measure]:
        """Give the covariates that the recipe lists for every learner."""
        return {name: self.measures[name] for name in panel.covariates if name in self.listed}

    def only_listed(self) -> PredictorColumns:
        return replace(self, measures={name: self.measures[name] for name in self.listed}, is_whole_file=False)


def listed_columns(panel: Panel) -> PredictorColumns:
    """The recipe's covariates, paradata and demographics."""
    listed = {**panel.covariates, **panel.paradata}
    features = sum(len(each.categories or ()) or _FEATURES_OF_A_NUMBER for each in listed.values())
    if features > MOST_LISTED_FEATURES:
        raise InputError(
            f"{panel.name}'s covariates make {features:,} predictors (one a category, ten a number), and the limit is "
            f"{MOST_LISTED_FEATURES:,}. Name fewer covariates, or none: the model then chooses among all columns.",
            option="panel.covariates",
        )
    decisions: list[Decision] = []
    measures = usable.listed(panel, decisions)
    return PredictorColumns(
        measures, tuple(measures), usable.demographics(panel, decisions), panel.item_nonresponse, decisions
    )


def usable_columns(panel: Panel) -> PredictorColumns:
    """The listed columns, and the others that the features allow."""
    columns = listed_columns(panel)
    others = dict(usable.unlisted(panel, columns.decisions))
    measures = {**columns.measures, **others}
    is_whole_file = usable.uses_whole_file(panel)
    unanswered = columns.unanswered
    if unanswered is None and is_whole_file:
        unanswered = _share_unanswered(panel, measures)
    return replace(columns, measures=measures, unanswered=unanswered, is_whole_file=is_whole_file and bool(others))


def choice_note(columns: PredictorColumns) -> list[str]:
    """Say so if the model draws on columns that nobody named."""
    note = (
        "The recommended model chose among all the file's columns. If one that it rests on was filled in with "
        f"hindsight, leave it out with {spell('panel.future')}."
    )
    return [note] if columns.is_whole_file else []


def _share_unanswered(panel: Panel, measures: Mapping[str, Measure]) -> Floats | None:
    """Person × wave: the share left empty or refused, of the questions that were put to all of a wave's respondents."""
    responded = panel.answered
    respondents = responded.sum(axis=0)
    gaps = np.zeros(panel.status.shape, dtype=np.float32, order="F")
    questions = np.zeros(len(panel.waves))
    for measure in measures.values():
        refusals = [place for place, label in enumerate(measure.categories or ()) if is_reason(label)]
        has_gap = np.isnan(measure.grid)
        for refusal in refusals:
            has_gap |= measure.grid == refusal
        has_gap &= responded
        put_to_all = has_gap.sum(axis=0) <= (1 - _PUT_TO_ALL) * respondents
        gaps += has_gap & put_to_all
        questions += put_to_all
    return gaps / np.maximum(questions, 1) if gaps.any() else None
