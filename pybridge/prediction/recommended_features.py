"""The recommended model's features. They are built forward, one wave at a time, so nothing later can enter.

All are on fixed scales of about unit size, with 0 for unknown, so that a coefficient means the same in every panel.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.panels.status import Status, answered
from pybridge.prediction.columns import PredictorColumns
from pybridge.prediction.features import (
    CHANGES,
    COVARIATES,
    DEMOGRAPHICS,
    HISTORY,
    HOUSEHOLD,
    ITEMS,
    Feature,
    FeatureValues,
    Snapshot,
)
from pybridge.prediction.history import DECAYS, History
from pybridge.prediction.running_values import LatestValue, RunningNumber, centred_rank, rank_of_category

#: A feature that only a birth cohort has, in which ages have a standard deviation of under this many years.
YOUTH = "age under 21"
_COHORT_YEARS = 3
#: The scale of a shape's coefficient, where it is not 1. Curves and changes usually matter less than the value.
_SCALES = {
    " order": 0.7,
    " squared": 0.5,
    " usual squared": 0.5,
    " lowest": 1 / 3,
    " highest": 1 / 3,
    " change": 0.3,
    " change squared": 0.3,
    " unrest": 0.3,
}
_CHANGES = (" change", " change squared", " unrest")


class KnownSoFar:
    """What is known of everybody before the wave at position `wave`."""

    def __init__(self, panel: Panel, columns: PredictorColumns) -> None:
        self.panel = panel
        self.columns = columns
        self.wave = 0
        #: The members before the wave, as positions in the panel's ids.
        self.people = np.zeros(0, dtype=int)
        self._history = History(len(panel.ids))
        #: The odd waves whose misses `_history` passes over.
        self._excused: set[int] = set()
        self._demographics = {name: _running_value(measure) for name, measure in columns.demographics.items()}
        #: Each column that has been asked for, with the number of waves that it has taken in.
        self._columns: dict[str, tuple[LatestValue, int]] = {}
        self._recruited = panel.status != Status.NOT_RECRUITED
        self._is_birth_cohort = "age" in columns.demographics and _are_of_one_cohort(
            columns.demographics["age"].grid[:, 0]
        )
        self._household = None if panel.household is None else LatestValue(panel.household)
        #: The members' features of the columns that have been asked for at this wave.
        self._member_features: dict[str, list[tuple[Feature, Floats]]] = {}
        self._unanswered = None if columns.unanswered is None else RunningNumber(columns.unanswered)

    def advance(self) -> None:
        """Take in one more wave."""
        status = self.panel.status[:, self.wave]
        recruited = self._recruited[:, self.wave]
        self._history.record(status)
        for running in self._demographics.values():
            running.record(self.wave, recruited)
        if self._household:
            self._household.record(self.wave, recruited)
        if self._unanswered:
            self._unanswered.record(self.wave, answered(status))
        self._member_features = {}
        self.wave += 1
        self.people = np.flatnonzero(self.panel.members(self.wave))

    def columns_so_far(self) -> list[str]:
        return [name for name in self.columns.measures if self._up_to_date(name).last_asked is not None]

    def _up_to_date(self, name: str) -> LatestValue:
        """Bring a column up to this wave. That is done only on demand, since the coming wave needs few columns."""
        running, taken_in = self._columns.get(name) or (_running_value(self.columns.measures[name]), 0)
        for wave in range(taken_in, self.wave):
            running.record(wave, self._recruited[:, wave])
        self._columns[name] = (running, self.wave)
        return running

    def history(self, excused: Collection[int]) -> History:
        """The response history in which a miss of an `excused` wave counts as no invitation."""
        if set(excused) != self._excused:
            self._excused = set(excused)
            self._history = History.of(self._status_without(excused))
        return self._history

    def history_if_all_had_answered(self, excused: Collection[int]) -> History:
        """The response history as it would be had everybody who was invited to the latest wave answered it."""
        status = self._status_without(excused)
        status[status[:, -1] == Status.NOT_RESPONDED, -1] = Status.RESPONDED
        return History.of(status)

    def snapshot(self, history: History, columns: Iterable[str]) -> Snapshot:
        """The features that mean the same in every panel, and those of some of this panel's columns."""

        def valued() -> FeatureValues:
            yield from _history_features(history, self.people)
            if self._household:
                yield from _household_features(history, self._household.latest, self.people)
            if self._unanswered:
                for name, values in (("items_last", self._unanswered.rank), ("items_usual", self._unanswered.usual)):
                    yield Feature(name, "Questions left unanswered", ITEMS), values[self.people]
            for name, measure in self.columns.demographics.items():
                yield from _demographic_features(name, measure, self._demographics[name], self.people)
            if self._is_birth_cohort:
                years_to_21 = np.nan_to_num(np.clip(21 - self._demographics["age"].latest[self.people], 0, 10))
                yield Feature(YOUTH, self.columns.demographics["age"].label, DEMOGRAPHICS), years_to_21 / 3
            for name in columns:
                if name not in self._member_features:
                    features = self.column_features(name, self.people)
                    self._member_features[name] = [(each, values.astype(np.float32)) for each, values in features]
                yield from self._member_features[name]

        return Snapshot.of(self.panel, self.wave, self.people, history, valued())

    def column_features(self, name: str, people: Ints) -> FeatureValues:
        label = self.columns.measures[name].label
        for shape, values in self.column_shapes(name, people).items():
            block = CHANGES if shape in _CHANGES else COVARIATES
            yield Feature(feature_name(name, shape), label, block, name, scale_of(shape)), values

    def column_shapes(self, name: str, people: Ints) -> dict[str, Floats]:
        """The ways in which a column may bear on the risk. The first of them is the rank of the latest value."""
        measure = self.columns.measures[name]
        running = self._up_to_date(name)
        latest = running.latest[people]
        if isinstance(running, RunningNumber):
            shapes = _number_shapes(running, people)
            changes = _change_shapes(running, people)
        else:
            shapes = {" order": rank_of_category(latest)}
            shapes |= {f"={category}": latest == place for place, category in enumerate(measure.categories or ())}
            changes = {}
        shapes[" unknown"] = np.isnan(latest)
        was_asked = self.panel.answered[:, self.wave - 1] & (running.last_asked == self.wave - 1)
        shapes[" skipped"] = (was_asked & np.isnan(measure.grid[:, self.wave - 1]))[people]
        return shapes | changes

    def _status_without(self, excused: Collection[int]) -> Ints:
        status = self.panel.status[:, : self.wave].copy()
        for wave in excused:
            status[status[:, wave] == Status.NOT_RESPONDED, wave] = Status.NOT_RECRUITED
        # Someone who joined at an odd wave still needs one invitation.
        never_invited = (status == Status.NOT_RECRUITED).all(axis=1)
        status[never_invited] = self.panel.status[never_invited, : self.wave]
        return status


def feature_name(column: str, shape: str) -> str:
    return f"covariate:{column}{shape}"


def scale_of(shape: str) -> float:
    return _SCALES.get(shape, 1)


def _are_of_one_cohort(ages: Floats) -> bool:
    known = ages[~np.isnan(ages)]
    return len(known) > 1 and float(known.std()) < _COHORT_YEARS


def _running_value(measure: Measure) -> LatestValue:
    return LatestValue(measure.grid) if measure.categories else RunningNumber(measure.grid)


def _number_shapes(running: RunningNumber, people: Ints) -> dict[str, Floats]:
    """Make a number's features from its rank.

    Risk often turns in the tails, as in old age, so they get slopes of their own.
    """
    rank = running.rank[people]
    usual = running.usual[people]
    return {
        "": rank,
        " squared": rank**2,
        " lowest": 15 * np.maximum(-rank - 0.8, 0),
        " highest": 15 * np.maximum(rank - 0.8, 0),
        " usual": usual,
        " usual squared": usual**2,
    }


def _change_shapes(running: RunningNumber, people: Ints) -> dict[str, Floats]:
    """Make the features of a number's change, such as a move in income, or an exact age that shows a late interview."""
    change = running.change[people]
    return dict(zip(_CHANGES, (change, change**2, running.volatility[people]), strict=True))


def _named(variable: str, block: str, shapes: Mapping[str, Floats], stem: str = "") -> Iterator[tuple[Feature, Floats]]:
    return ((Feature(stem + shape, variable, block), values) for shape, values in shapes.items())


def _history_features(history: History, people: Ints) -> FeatureValues:
    invitations = history.invited
    shapes = {
        "missed_last": history.recent[0],
        **{f"missed_{back + 1}_back": history.recent[back] for back in (1, 2, 3)},
        "log_miss_run": np.log(np.maximum(history.miss_run, 1)),
        "log_answer_run": np.log(np.maximum(history.answer_run, 1)),
        "never_answered": history.missed == invitations,
        "ever_missed_before": history.missed > history.miss_run,
        "log_returns": np.log1p(history.returns),
        "log_answers": np.log1p(invitations - history.missed),
        "one_invitation": invitations == 1,
        "partial_last": history.partial,
        "partial_rate": history.partials / (invitations + 1),
        "not_invited_last": history.rested,
    }
    for decay, misses, discounted in zip(DECAYS, history.misses, history.invitations, strict=True):
        shapes[f"miss_odds_{decay:g}"] = np.log((misses + 0.25) / (discounted - misses + 1)) / 2
    return _named(HISTORY, HISTORY, {name: values[people] for name, values in shapes.items()})


def _household_features(history: History, household: Floats, people: Ints) -> FeatureValues:
    """Make the features of how the others in each person's household responded, those who left the panel included."""
    has_household = ~np.isnan(household) & (history.invited > 0)
    number = np.where(has_household, household, 0).astype(int)

    def total_of_others(values: Floats) -> Floats:
        totals = np.bincount(number, has_household * values)
        return np.asarray((has_household * (totals[number] - values))[people])

    others = total_of_others(np.ones(len(number)))
    divisor = np.maximum(others, 1)
    miss_rate = history.misses[1] / np.maximum(history.invitations[1], 1)
    shapes = {
        "household_others": others > 0,
        "household_log_others": np.log1p(others),
        "household_missed_last": total_of_others(history.recent[0]) / divisor,
        "household_just_missed": total_of_others(history.miss_run == 1) / divisor,
        "household_miss_rate": total_of_others(miss_rate) / divisor,
    }
    return _named("Response of others in the household", HOUSEHOLD, shapes)


def _demographic_features(name: str, measure: Measure, running: LatestValue, people: Ints) -> FeatureValues:
    values = running.latest[people]
    shapes: dict[str, Floats]
    if name == "age":
        shapes = {"": (values - 45) / 20}
        shapes |= {f" under {age}": np.clip(age - values, 0, 10) / 10 for age in (25, 35)}
        shapes |= {f" over {age}": np.clip(values - age, 0, 10) / 5 for age in (55, 60, 70, 80)}
    elif name == "household_size":
        shapes = {"": np.log(np.maximum(values, 1) / 2.5)}
    elif name == "income":
        shapes = {"": centred_rank(values)}
    else:
        shapes = {"": values - (len(measure.categories or ()) - 1) / 2}
    unknown = np.isnan(values)
    shapes = {shape: np.where(unknown, 0, column) for shape, column in shapes.items()} | {" unknown": unknown}
    yield from _named(measure.label, DEMOGRAPHICS, shapes, name)
    if isinstance(running, RunningNumber):
        yield from _named(measure.label, CHANGES, _change_shapes(running, people), name)
