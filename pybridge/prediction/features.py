"""What was known of each member before each wave. The walk is forward only, so nothing later can enter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.errors import InputError
from pybridge.panels import Panel
from pybridge.panels.grids import Measure
from pybridge.panels.status import Status, answered, invited
from pybridge.prediction.history import DECAYS, History
from pybridge.prediction.tracks import NumberTrack, Track, centred_rank

MOST_FEATURES = 3_000

HISTORY, ITEMS, HOUSEHOLD = "Response history", "Item nonresponse", "Household"
DEMOGRAPHICS, COVARIATES, CHANGES = "Demographics", "Covariates and paradata", "Changes"


class Feature(NamedTuple):
    name: str
    #: What it tells of, in words; features of one variable share this.
    variable: str
    block: str


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The members before one wave, and what they then did."""

    people: Ints
    features: list[Feature]
    #: Person × feature; NaN where unknown.
    x: Floats
    #: Whether each was invited, and missed. Nobody is invited yet to the coming wave.
    asked: Mask
    missed: Mask
    answered_last: Mask

    def columns(self, names: list[str], rows: Mask | slice = slice(None)) -> Floats:
        """The named features; NaN for those this panel lacks."""
        places = {feature.name: place for place, feature in enumerate(self.features)}
        chosen = self.x[rows][:, [places.get(name, 0) for name in names]]
        chosen[:, [name not in places for name in names]] = np.nan
        return chosen


_Columns = Iterator[tuple[Feature, Floats]]


def snapshots(panel: Panel, rich: bool, last: int) -> dict[int, Snapshot]:
    return dict(walk(panel, rich, last))


def walk(panel: Panel, rich: bool, last: int) -> Iterator[tuple[int, Snapshot]]:
    """Each wave position from 1 to `last`, with the published study's predictors or the `rich` set."""
    history, memory = History(len(panel.ids)), _Memory(panel, rich)
    for wave in range(1, last + 1):
        history.record(panel.status[:, wave - 1])
        memory.record(wave - 1, panel.status[:, wave - 1])
        people = np.flatnonzero(panel.members(wave))
        columns = list(_rich(history, memory, people) if rich else _study(history, memory, people))
        if len(columns) > MOST_FEATURES:
            raise InputError(
                f"{panel.name}'s covariates make {len(columns):,} predictors (one a category, ten a number), "
                f"and the limit is {MOST_FEATURES:,}. Name fewer covariates."
            )
        status = panel.status[people, wave] if wave < len(panel.waves) else np.zeros(len(people), dtype=np.int8)
        x = np.array([values for _, values in columns], dtype=np.float32).T
        features = [feature for feature, _ in columns]
        missed, answered_last = status == Status.NOT_RESPONDED, history.recent[0, people] == 0
        yield wave, Snapshot(people, features, x, invited(status), missed, answered_last)


class _Memory:
    """A panel's tracks. Only the rich set needs more of a number than its latest value."""

    def __init__(self, panel: Panel, rich: bool) -> None:
        def tracks(measures: Mapping[str, Measure]) -> dict[str, tuple[Measure, Track]]:
            return {
                name: (found, (NumberTrack if rich and not found.categories else Track)(found.grid))
                for name, found in measures.items()
            }

        self.demographics = tracks(panel.demographics)
        self.covariates = tracks({**panel.covariates, **panel.paradata} if rich else panel.covariates)
        self.household = None if panel.household is None else Track(panel.household)
        self.items = None if panel.item_nonresponse is None else NumberTrack(panel.item_nonresponse)

    def record(self, wave: int, status: Ints) -> None:
        recruited = status != Status.NOT_RECRUITED
        for _, track in (*self.demographics.values(), *self.covariates.values()):
            track.record(wave, recruited)
        if self.household:
            self.household.record(wave, recruited)
        if self.items:
            self.items.record(wave, answered(status))


def _study(history: History, memory: _Memory, people: Ints) -> _Columns:
    asked = history.invited[people]
    yield Feature("missed_last", "Missed the last wave", HISTORY), history.recent[0, people]
    for span in (3, 6):
        rate = history.recent[:span, people].sum(axis=0) / np.minimum(asked, span)
        yield Feature(f"miss_rate_{span}", f"Share of the last {span} waves missed", HISTORY), rate
    yield Feature("miss_rate", "Share of all waves missed", HISTORY), history.missed[people] / asked
    yield Feature("waves_invited", "Waves invited", HISTORY), asked
    for name, (found, track) in memory.demographics.items():
        values = track.latest[people]
        yield Feature(name, found.label, DEMOGRAPHICS), centred_rank(values) if name == "income" else values
    for name, (found, track) in memory.covariates.items():
        if not found.categories:
            yield Feature(f"covariate:{name}", found.label, COVARIATES), track.latest[people]
        yield from _dummies(name, found, track.latest[people])


def _dummies(name: str, found: Measure, values: Floats) -> _Columns:
    for place, category in enumerate(found.categories or ()):
        yield Feature(f"covariate:{name}={category}", found.label, COVARIATES), (values == place) * 1.0


def _rich(history: History, memory: _Memory, people: Ints) -> _Columns:
    """On fixed scales of about unit size with 0 for unknown, so that coefficients mean the same in every panel."""
    yield from _rich_history(history, people)
    if memory.household:
        yield from _household(history, memory.household.latest, people)
    if memory.items:
        shapes = {"_last": memory.items.rank[people], "_usual": memory.items.usual[people]}
        yield from _shaped("items", "Questions left unanswered", ITEMS, shapes)
    for name, (found, track) in memory.demographics.items():
        yield from _shaped(name, found.label, DEMOGRAPHICS, _demographic(name, found, track.latest[people]))
        yield from _changes(name, found, track, people)
    for name, (found, track) in memory.covariates.items():
        if isinstance(track, NumberTrack):
            yield from _shaped(f"covariate:{name}", found.label, COVARIATES, _number(track, people))
        yield from _dummies(name, found, track.latest[people])
        yield from _changes(f"covariate:{name}", found, track, people)


def _shaped(name: str, variable: str, block: str, shapes: Mapping[str, Floats]) -> _Columns:
    return ((Feature(name + shape, variable, block), values) for shape, values in shapes.items())


def _number(track: NumberTrack, people: Ints) -> dict[str, Floats]:
    """Ranks flatten the tails, where risk often turns, as in old age. So the outer tenths have steep slopes too."""
    last, usual = track.rank[people], track.usual[people]
    return {
        "": last,
        " squared": last**2,
        " lowest": 15 * np.maximum(-last - 0.8, 0),
        " highest": 15 * np.maximum(last - 0.8, 0),
        " usual": usual,
        " usual squared": usual**2,
        " unknown": np.isnan(track.latest[people]) * 1.0,
    }


def _changes(name: str, found: Measure, track: Track, people: Ints) -> _Columns:
    """A move in income or household size; or, in an exact age, an interview that came unusually late."""
    if isinstance(track, NumberTrack):
        change = track.change[people]
        shapes = {" change": change, " change squared": change**2, " unrest": track.unrest[people]}
        yield from _shaped(name, found.label, CHANGES, shapes)


def _rich_history(history: History, people: Ints) -> _Columns:
    asked, missed, recent = history.invited[people], history.missed[people], history.recent[:, people]
    columns = {
        "missed_last": recent[0],
        **{f"missed_{back + 1}_back": recent[back] for back in (1, 2, 3)},
        "log_miss_run": np.log(np.maximum(history.miss_run[people], 1)),
        "log_answer_run": np.log(np.maximum(history.answer_run[people], 1)),
        "never_answered": (missed == asked) * 1.0,
        "ever_missed_before": (missed > history.miss_run[people]) * 1.0,
        "log_returns": np.log1p(history.returns[people]),
        "log_answers": np.log1p(asked - missed),
        "one_invitation": (asked == 1) * 1.0,
        "partial_last": history.partial[people],
        "partial_rate": history.partials[people] / (asked + 1),
        "not_invited_last": history.rested[people],
    }
    for decay, misses, invitations in zip(
        DECAYS, history.misses[:, people], history.invitations[:, people], strict=True
    ):
        columns[f"miss_odds_{decay:g}"] = np.log((misses + 0.25) / (invitations - misses + 1)) / 2
    yield from ((Feature(name, HISTORY, HISTORY), values) for name, values in columns.items())


def _household(history: History, household: Floats, people: Ints) -> _Columns:
    """Of the other members of each person's household, those who have left the panel included."""
    known = ~np.isnan(household) & (history.invited > 0)
    number = np.where(known, household, 0).astype(int)

    def others(values: Floats) -> Floats:
        return np.asarray((known * (np.bincount(number, known * values)[number] - values))[people])

    count = others(np.ones(len(number)))
    columns = {
        "household_others": (count > 0) * 1.0,
        "household_log_others": np.log1p(count),
        "household_missed_last": others(history.recent[0]) / np.maximum(count, 1),
        "household_just_missed": others(history.miss_run == 1) / np.maximum(count, 1),
        "household_miss_rate": others(history.misses[1] / np.maximum(history.invitations[1], 1)) / np.maximum(count, 1),
    }
    yield from (
        (Feature(name, "Response of others in the household", HOUSEHOLD), values) for name, values in columns.items()
    )


def _demographic(name: str, found: Measure, values: Floats) -> dict[str, Floats]:
    if name == "age":
        shapes = {"": (values - 45) / 20} | {f" under {age}": np.clip(age - values, 0, 10) / 10 for age in (25, 35)}
        shapes |= {f" over {age}": np.clip(values - age, 0, 10) / 5 for age in (55, 60, 70, 80)}
    elif name == "household_size":
        shapes = {"": np.log(np.maximum(values, 1) / 2.5)}
    elif name == "income":
        shapes = {"": centred_rank(values)}
    else:
        shapes = {"": values - (len(found.categories or ()) - 1) / 2}
    return {shape: np.nan_to_num(column) for shape, column in shapes.items()} | {" unknown": np.isnan(values) * 1.0}
