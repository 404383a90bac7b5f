"""What was known of each member before a wave, and the published study's predictors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.panels.status import Status, invited
from pybridge.prediction.history import History
from pybridge.prediction.running_values import LatestValue, centred_rank

HISTORY = "Response history"
ITEMS = "Item nonresponse"
HOUSEHOLD = "Household"
DEMOGRAPHICS = "Demographics"
COVARIATES = "Covariates and paradata"
CHANGES = "Changes"


class Feature(NamedTuple):
    """One number for each person, such as the square of the rank of their income."""

    name: str
    #: What it tells of, in words; the features of one variable share this.
    variable: str
    block: str
    #: The key of the panel's column that it is made from; empty for the history and the common demographics.
    column: str = ""
    #: How large its coefficient is expected to be, relative to those of the column's other features.
    scale: float = 1.0


#: Features, each with its value for some people.
FeatureValues = Iterator[tuple[Feature, Floats]]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The members before one wave, and what they then did. Every array has one row a member."""

    #: Positions in the panel's ids.
    people: Ints
    features: list[Feature]
    #: Member × feature; NaN where unknown.
    x: Floats
    #: Nobody is invited yet to the coming wave.
    asked: Mask
    missed: Mask
    answered_last: Mask

    @classmethod
    def of(
        cls, panel: Panel, wave: int, people: Ints, history: History, valued: Iterable[tuple[Feature, Floats]]
    ) -> Snapshot:
        features, values = zip(*valued, strict=True)
        status = panel.status[people, wave] if wave < len(panel.waves) else np.zeros(len(people), dtype=np.int8)
        return cls(
            people=people,
            features=list(features),
            x=np.array(values, dtype=np.float32).T,
            asked=invited(status),
            missed=status == Status.NOT_RESPONDED,
            answered_last=history.recent[0, people] == 0,
        )

    def columns(self, names: Sequence[str], rows: Mask | slice = slice(None)) -> Floats:
        """The named features, of some members."""
        places = {feature.name: place for place, feature in enumerate(self.features)}
        return self.x[:, [places[name] for name in names]][rows]


def study_snapshots(
    panel: Panel, demographics: Mapping[str, Measure], covariates: Mapping[str, Measure]
) -> dict[int, Snapshot]:
    """The predictors of Collins and Kern (2025) before each wave but the first, by the wave's position."""
    history = History(len(panel.ids))
    latest_demographics = {name: LatestValue(measure.grid) for name, measure in demographics.items()}
    latest_covariates = {name: LatestValue(measure.grid) for name, measure in covariates.items()}

    def valued(people: Ints) -> FeatureValues:
        yield from _study_history(history, people)
        for name, measure in demographics.items():
            values = latest_demographics[name].latest[people]
            yield Feature(name, measure.label, DEMOGRAPHICS), centred_rank(values) if name == "income" else values
        for name, measure in covariates.items():
            values = latest_covariates[name].latest[people]
            if not measure.categories:
                yield Feature(f"covariate:{name}", measure.label, COVARIATES), values
            for place, category in enumerate(measure.categories or ()):
                yield Feature(f"covariate:{name}={category}", measure.label, COVARIATES), values == place

    snapshots = {}
    for wave in range(1, len(panel.waves)):
        status = panel.status[:, wave - 1]
        history.record(status)
        for running in (*latest_demographics.values(), *latest_covariates.values()):
            running.record(wave - 1, status != Status.NOT_RECRUITED)
        people = np.flatnonzero(panel.members(wave))
        snapshots[wave] = Snapshot.of(panel, wave, people, history, valued(people))
    return snapshots


def _study_history(history: History, people: Ints) -> FeatureValues:
    invitations = history.invited[people]
    yield Feature("missed_last", "Missed the last wave", HISTORY), history.recent[0, people]
    for span in (3, 6):
        rate = history.recent[:span, people].sum(axis=0) / np.minimum(invitations, span)
        yield Feature(f"miss_rate_{span}", f"Share of the last {span} waves missed", HISTORY), rate
    yield Feature("miss_rate", "Share of all waves missed", HISTORY), history.missed[people] / invitations
    yield Feature("waves_invited", "Waves invited", HISTORY), invitations
