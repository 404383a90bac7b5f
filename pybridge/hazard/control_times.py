"""At which wave each control is taken: no later than the treatment, since anything later may be its consequence."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from pybridge.arrays import Floats, Ints
from pybridge.columns import show
from pybridge.errors import InputError, listing
from pybridge.features.known import first_answer, last_asked
from pybridge.features.timing import first_recorded, last_renewal
from pybridge.features.variables import Earlier
from pybridge.hazard.column_names import catalogue_entry
from pybridge.hazard.risk_set import RiskSet
from pybridge.hazard.series import is_worked_out, series_of
from pybridge.hazard.table import Lookup
from pybridge.panels import Panel

LATEST = "at the wave before the outcome"
ON_JOINING = "on joining"
TOO_LATE = "may have changed since the treatment was measured"
#: These are fixed on joining, though a few people's are recorded differently from wave to wave.
_FIXED_DEMOGRAPHICS = ("sex", "age")


@dataclass(frozen=True, eq=False)
class Timing:
    """When a treatment was measured."""

    #: For each wave, the position of the latest wave up to it that measured the treatment afresh.
    renewed: Ints
    #: The position of the first wave that measured it.
    first: int

    @property
    def is_fixed(self) -> bool:
        return bool(self.renewed.max() <= self.first)


@dataclass(frozen=True, eq=False)
class ControlTime:
    """A time at which controls are taken."""

    #: For each row, the position of that wave.
    waves: Ints
    #: Words that complete "as known", such as "on joining".
    words: str
    #: The treatments whose controls are taken then.
    treatments: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class TimedControls:
    """The controls at the times that the treatments need."""

    #: Each control under its own name, and its copies from earlier times.
    lookups: dict[str, Lookup]
    #: Treatment -> column -> why it is no control for that treatment.
    barred: dict[str, dict[str, str]]
    #: The copies, each with the control that it is a copy of.
    earlier: dict[str, Earlier] = field(default_factory=dict)


def timing_of(rows: RiskSet, sources: list[str], series: Mapping[str, str]) -> Timing:
    """Date a treatment by the columns that it is made of. It is as late as the latest of them."""
    panel = rows.panel
    waves = int(rows.waves.max()) + 1
    if not set(sources) <= series.keys():  # the table's own columns change with each wave
        return Timing(np.arange(waves), 0)
    renewals, firsts = [], []
    for source in sources:
        grid = series_of(panel, series[source]).grid[:, :waves]
        can_change = _demographic(panel, series[source]) not in _FIXED_DEMOGRAPHICS
        renewals.append(last_renewal(grid, panel.answered & can_change))
        firsts.append(first_recorded(grid))
    return Timing(np.max(renewals, axis=0), max(firsts))


def _demographic(panel: Panel, series: str) -> str | None:
    if is_worked_out(panel, series):
        return series
    entry = catalogue_entry(panel, series)
    return entry.demographic if entry else None


def control_times(rows: RiskSet, timings: Mapping[str, Timing], controls_at: str) -> list[ControlTime]:
    """List the different times at which the treatments were measured, the latest first."""
    joining = first_answer(rows.panel)[rows.people]
    times: list[ControlTime] = []
    for name, timing in timings.items():
        measured = np.maximum(timing.renewed[rows.waves], joining)
        waves = {"treatment": measured, "joining": joining, "latest": rows.waves}[controls_at]
        time = next((time for time in times if np.array_equal(time.waves, waves)), None)
        if time:
            time.treatments.append(name)
        elif np.array_equal(waves, joining):
            times.append(ControlTime(waves, ON_JOINING, [name]))
        elif np.array_equal(waves, rows.waves):
            times.append(ControlTime(waves, LATEST, [name]))
        elif timing.is_fixed:
            times.append(ControlTime(waves, f"at wave {show(rows.panel.waves[timing.first])}", [name]))
        else:
            times.append(ControlTime(waves, f"when {name} last changed", [name]))
    return sorted(times, key=lambda time: -time.waves.sum()) or [ControlTime(rows.waves, LATEST)]


def timed_controls(
    rows: RiskSet, times: list[ControlTime], controls: Mapping[str, str], needed_latest: set[str]
) -> TimedControls:
    """Take each control at each of the times. `controls` maps the table's names to the panel's.

    Under its own name, a control is taken at the latest of the times. Those in `needed_latest` hold their latest
    value instead, since they also choose rows or form subgroups.
    """
    timed = TimedControls({}, {name: {} for time in times for name in time.treatments})
    if len(times) > 1:
        rows.panel.data.preload(list(controls.values()))
    now = ControlTime(rows.waves, LATEST)
    for name, series in controls.items():
        own_times = [now, *times] if name in needed_latest else times
        timed.lookups[name] = Lookup(series, own_times[0].waves)
        if len(own_times) > 1:
            _add_earlier_copies(timed, rows, name, own_times)
    return timed


def _add_earlier_copies(timed: TimedControls, rows: RiskSet, name: str, times: list[ControlTime]) -> None:
    """Add a copy for each time at which the control differs, and bar each version for the treatments before it."""
    series = timed.lookups[name].series
    try:
        grid = series_of(rows.panel, series).grid
    except InputError:  # coded differently from wave to wave, so the table leaves it out
        return
    values = {time: last_asked(rows.panel, grid, rows.people, time.waves) for time in times}
    versions = {times[0]: name}
    for time in times[1:]:
        is_new = not any(_same(values[time], values[other]) for other in versions)
        if is_new and np.nan_to_num(values[time]).any():
            versions[time] = f"{name} ({time.words})"
            timed.lookups[versions[time]] = Lookup(series, time.waves)
            timed.earlier[versions[time]] = Earlier(name)
    for time in times:
        for other, version in versions.items():
            if (other.waves > time.waves).any() and not _same(values[time], values[other]):
                for treatment in time.treatments:
                    timed.barred[treatment][version] = TOO_LATE


def _same(one: Floats, other: Floats) -> bool:
    return np.array_equal(one, other, equal_nan=True)


def timing_text(times: list[ControlTime], named: list[str]) -> str:
    """Say when the controls are taken. Those that are `named` hold their latest values whatever the times."""
    clauses = [f"{time.words} for {listing(time.treatments)}" for time in times]
    text = f"Controls are taken as known {', and '.join(clauses) if len(times) > 1 else times[0].words}"
    if named and any(time.words != LATEST for time in times):
        return f"{text}; those named ({listing(named)}) hold their latest values."
    return f"{text}."


def mediation_notes(times: list[ControlTime]) -> list[str]:
    """Warn that the earliest treatment's effect leaves out what it does through the later ones."""
    if len(times) == 1:
        return []
    later = [name for time in times[:-1] for name in time.treatments]
    return [
        f"The effect of {listing(times[-1].treatments)} holds {listing(later)} fixed, which was measured later. For "
        "its whole effect, estimate it in a model of its own."
    ]
