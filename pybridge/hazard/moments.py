"""At which wave each control is taken: no later than the treatment, since anything later may be its consequence."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.columns import show
from pybridge.errors import InputError, listing
from pybridge.features.known import first_answer, last_asked
from pybridge.features.variables import Earlier
from pybridge.hazard.sample import RiskSet, Timing
from pybridge.hazard.series import series_of
from pybridge.hazard.table import Lookup

LATEST = "at the wave before the outcome"
ON_JOINING = "on joining"
TOO_LATE = "may have changed since the treatment was measured"


@dataclass(frozen=True, eq=False)
class Moment:
    """A time at which controls are taken."""

    #: For each row, the position of that wave.
    waves: Ints
    #: To follow "as known".
    words: str
    #: Those whose controls are taken then.
    treatments: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class TimedControls:
    #: Each control under its own name, and its copies from earlier moments.
    lookups: dict[str, Lookup]
    #: Treatment -> column -> why it is no control for that treatment.
    barred: dict[str, dict[str, str]]
    #: The copies, each with the control that it is a copy of.
    earlier: dict[str, Earlier] = field(default_factory=dict)


def moments_of(rows: RiskSet, timings: Mapping[str, Timing], controls_at: str) -> list[Moment]:
    """The different times at which the treatments were measured, the latest first."""
    joining = first_answer(rows.panel)[rows.people]
    moments: list[Moment] = []
    for name, timing in timings.items():
        measured = np.maximum(timing.renewed[rows.waves], joining)
        waves = {"treatment": measured, "joining": joining, "latest": rows.waves}[controls_at]
        moment = next((moment for moment in moments if np.array_equal(moment.waves, waves)), None)
        if moment:
            moment.treatments.append(name)
        elif np.array_equal(waves, joining):
            moments.append(Moment(waves, ON_JOINING, [name]))
        elif np.array_equal(waves, rows.waves):
            moments.append(Moment(waves, LATEST, [name]))
        elif timing.is_fixed:
            moments.append(Moment(waves, f"at wave {show(rows.panel.waves[timing.first])}", [name]))
        else:
            moments.append(Moment(waves, f"when {name} last changed", [name]))
    return sorted(moments, key=lambda moment: -moment.waves.sum()) or [Moment(rows.waves, LATEST)]


def timed_controls(
    rows: RiskSet, moments: list[Moment], controls: Mapping[str, str], needed_latest: set[str]
) -> TimedControls:
    """`controls` maps the table's names to the panel's.

    Under its own name, a control is taken at the latest of the moments. Those in `needed_latest` hold their latest
    value instead, since they also choose rows or form subgroups.
    """
    timed = TimedControls({}, {name: {} for moment in moments for name in moment.treatments})
    if len(moments) > 1:
        rows.panel.data.preload(list(controls.values()))
    now = Moment(rows.waves, LATEST)
    for name, series in controls.items():
        times = [now, *moments] if name in needed_latest else moments
        timed.lookups[name] = Lookup(series, times[0].waves)
        if len(times) > 1:
            _add_earlier_copies(timed, rows, name, times)
    return timed


def _add_earlier_copies(timed: TimedControls, rows: RiskSet, name: str, moments: list[Moment]) -> None:
    """A copy for each moment at which the control differs, and each version barred for the treatments before it."""
    series = timed.lookups[name].series
    try:
        grid = series_of(rows.panel, series).grid
    except InputError:  # coded differently from wave to wave, so the table leaves it out
        return
    values = {moment: last_asked(rows.panel, grid, rows.people, moment.waves) for moment in moments}
    versions = {moments[0]: name}
    for moment in moments[1:]:
        is_new = not any(_same(values[moment], values[other]) for other in versions)
        if is_new and np.nan_to_num(values[moment]).any():
            versions[moment] = f"{name} ({moment.words})"
            timed.lookups[versions[moment]] = Lookup(series, moment.waves)
            timed.earlier[versions[moment]] = Earlier(name)
    for moment in moments:
        for other, version in versions.items():
            if (other.waves > moment.waves).any() and not _same(values[moment], values[other]):
                for treatment in moment.treatments:
                    timed.barred[treatment][version] = TOO_LATE


def _same(one: Floats, other: Floats) -> bool:
    return np.array_equal(one, other, equal_nan=True)


def timing_text(moments: list[Moment], named: list[str]) -> str:
    """`named` are the controls that hold their latest values whatever the moments."""
    times = [f"{moment.words} for {listing(moment.treatments)}" for moment in moments]
    text = f"Controls are taken as known {', and '.join(times) if len(moments) > 1 else moments[0].words}"
    if named and any(moment.words != LATEST for moment in moments):
        return f"{text}; those named ({listing(named)}) hold their latest values."
    return f"{text}."


def mediation_notes(moments: list[Moment]) -> list[str]:
    if len(moments) == 1:
        return []
    later = [name for moment in moments[:-1] for name in moment.treatments]
    return [
        f"The effect of {listing(moments[-1].treatments)} holds {listing(later)} fixed, which was measured later. For "
        "its whole effect, estimate it in a model of its own."
    ]
