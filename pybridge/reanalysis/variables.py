"""The variables of a user's model, each as a grid of person × wave."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pybridge.archive.decoding import decode_column
from pybridge.arrays import Floats, Mask
from pybridge.columns import Column, Variable, show
from pybridge.errors import InputError, listing, spell
from pybridge.features.decisions import Decision
from pybridge.features.groups import FEWEST_TO_ESTIMATE
from pybridge.features.known import measure_named
from pybridge.features.variables import rows_with
from pybridge.guessing.wave_names import WAVE
from pybridge.guessing.yes_no import yes_code
from pybridge.options import Code
from pybridge.panels import Panel
from pybridge.panels.grids import Measure, carried_forward, measure
from pybridge.slips import TIMING_SLIPS
from pybridge.wording import quoted

_WAVE_IN_NAME = re.compile(rf"([_.](wave|w|t)?_?)?{re.escape(WAVE)}_?", re.IGNORECASE)
_LOGARITHM = re.compile(r"log\((.+)\)")
_SQUARE = re.compile(r"(.+)\^2")


@dataclass(frozen=True, eq=False)
class ModelOutcome:
    name: str
    title: str
    #: The answers that count as yes, where the title does not say.
    event: str
    #: Its series in a wide file.
    series: str | None
    #: Person × wave, and NaN for those who did not answer. A yes/no outcome is 1 or 0.
    grid: Floats
    is_binary: bool
    #: The position of the wave that its column's name points to, as math3 does in a wide file.
    named_wave: int | None
    decisions: tuple[Decision, ...]

    @property
    def label(self) -> str:
        return f"{self.title}: {self.event}" if self.event else self.title

    @property
    def asked(self) -> list[int]:
        """The positions of the waves at which enough people gave it."""
        return np.flatnonzero(np.isfinite(self.grid).sum(axis=0) >= FEWEST_TO_ESTIMATE).tolist()


def find_measure(panel: Panel, name: str) -> Measure:
    """Find a column of the files, a wide file's series by its stem, or a common demographic.

    "x@1" is x as it was at wave 1, "log(x)" is its logarithm and "x^2" its square.
    """
    if panel.data.locate([name]):
        return measure(panel.data, [name], "a variable")
    if square := _SQUARE.fullmatch(name):
        found = _as_number(square[1], find_measure(panel, square[1]))
        return Measure(f"{found.label}, squared", found.grid**2)
    if inner := inside_logarithm(panel, name):
        return _logarithm(inner, find_measure(panel, inner))
    stem, at, wave = name.rpartition("@")
    if at:
        return _as_at(panel, find_measure(panel, stem), panel.position(wave))
    if name.casefold() == "wave":
        positions = np.tile(np.arange(len(panel.waves), dtype=float), (len(panel.ids), 1))
        return Measure("Wave", positions, tuple(map(show, panel.waves)), np.array([*map(show, panel.waves)], object))
    return measure_named(panel, series_named(panel, name) or name)


def inside_logarithm(panel: Panel, name: str) -> str | None:
    """Give x if the name is "log(x)", unless a column is called so."""
    logarithm = _LOGARITHM.fullmatch(name)
    return logarithm[1] if logarithm and not panel.data.locate([name]) else None


def _logarithm(name: str, found: Measure) -> Measure:
    numbers = _as_number(name, found).grid
    return Measure(f"log of {found.label}", np.log(np.where(numbers > 0, numbers, np.nan)))


def _as_number(name: str, found: Measure) -> Measure:
    if found.categories:
        raise InputError(
            f"{name} is categorical, so it has no logarithm or square. If its codes are amounts, say so with "
            f"{spell('reading.kinds', {name: 'numeric'})}.",
            option="robustness.terms",
        )
    return Measure(found.label, found.grid.astype(float))


def as_first_asked(panel: Panel, series: str | None, found: Measure) -> Measure:
    """Give a wide file's series the label of its first wave, for a table or a sentence about first answers."""
    first = int(np.isfinite(found.grid).any(axis=0).argmax())
    return replace(found, label=label_at(panel, series, [first]) or found.label)


def series_named(panel: Panel, name: str) -> str | None:
    """The series of a wide file, such as math{wave}, that a name such as math stands for. A column outranks it."""
    if WAVE in name:
        return name
    if panel.data.locate([name]):
        return None
    return next((each for each in panel.columns if WAVE in each and _stem(each).casefold() == name.casefold()), None)


def label_at(panel: Panel, series: str | None, waves: Sequence[int]) -> str | None:
    """The label that a series has at all of these waves, or else its stem. Its first column's may name another year."""
    if series is None:
        return None
    located = ((part, name) for part, name in panel.data.locate([series]) if panel.data.positions[part.wave] in waves)
    labels = {part.data.variable(name).label for part, name in located}
    return (labels.pop() if len(labels) == 1 else "") or _stem(series)


def _stem(series: str) -> str:
    return _WAVE_IN_NAME.sub("", series)


def find_outcome(panel: Panel, name: str, event: Sequence[Code]) -> ModelOutcome:
    """Read the outcome at all waves.

    One column of a wide file's series stands for the series, as earlier answers matter.
    """
    found, series, named_wave = _outcome_measure(panel, name)
    grid = np.where(panel.answered, found.grid, np.nan)
    known = np.isfinite(grid)
    if not known.any():
        raise InputError(f"No respondent has a value of {name}. Choose another outcome.", option="robustness.outcome")
    column = as_column(name, found, grid[known])
    event_label = ""
    decisions = []
    is_binary = bool(event) or (len(column.levels) == 2 and (column.kind != "numeric" or column.levels[1] == 1))
    if is_binary:
        yes = _codes_for_yes(column, event)
        grid[known] = np.isin(column.values, yes)
        if column.variable.value_labels or yes != [1]:
            event_label = " or ".join(column.variable.labels_of(yes))
        if not event and yes != [1]:
            decided = f"{quoted(column.variable.label_of(yes[0]))} counts as yes"
            decisions.append(Decision(name, decided, "it says yes, or is the higher of two", "robustness.event"))
    elif not column.is_number:
        raise InputError(
            f"The outcome {name} is text with {len(column.levels)} different values. Name those that count as yes "
            f"with {spell('robustness.event')}, or choose a number.",
            option="robustness.event",
        )
    elif found.categories:
        grid[known] = column.values
        decisions.append(Decision(name, "its codes are taken as a scale", "it is the outcome", "robustness.event"))
    return ModelOutcome(name, found.label, event_label, series, grid, is_binary, named_wave, tuple(decisions))


def without_copies_of_the_last(panel: Panel, outcome: ModelOutcome, last: int) -> ModelOutcome:
    """Blank the earlier waves at which a long file only repeats the final outcome, so that only the stayers have it."""
    grid = outcome.grid.copy()
    lost = panel.answered[:, :last] & np.isnan(grid[:, [last]])
    had_it = (lost & np.isfinite(grid[:, :last])).sum(axis=0)
    differs = (np.abs(grid[:, :last] - grid[:, [last]]) > 0).sum(axis=0)
    size = np.isfinite(grid[:, :last]).sum(axis=0)
    is_copy = (had_it < TIMING_SLIPS * lost.sum(axis=0)) & (differs < TIMING_SLIPS * size)
    if not is_copy.any():
        return outcome
    grid[:, np.flatnonzero(is_copy)] = np.nan
    waves = listing(show(panel.waves[wave]) for wave in np.flatnonzero(is_copy))
    decision = Decision(outcome.name, f"not used at wave {waves}", "there it only repeats the stayers' later answers")
    return replace(outcome, grid=grid, decisions=(*outcome.decisions, decision))


def carried_where_unasked(panel: Panel, found: Measure) -> Measure:
    """Carry the last answer into the waves that did not ask a variable again, as is usual for sex or schooling."""
    known = carried_forward(found.grid)
    could_repeat = panel.answered[:, 1:] & np.isfinite(known[:, :-1])
    repeated = (could_repeat & np.isfinite(found.grid[:, 1:])).sum(axis=0)
    is_unasked = np.append(False, repeated < TIMING_SLIPS * could_repeat.sum(axis=0))
    return replace(found, grid=np.where(is_unasked, known, found.grid))


def as_column(name: str, found: Measure, cells: Floats, categorical: bool = False) -> Column:
    """Some known cells of a measure's grid as a column, with the file's own codes and labels."""
    labels = found.variable.value_labels if found.variable else {}
    if found.categories:
        codes = np.arange(len(found.categories), dtype=float) if found.codes is None else found.codes
        labels = dict(zip(codes.tolist(), found.categories, strict=True))
        cells = codes[cells.astype(int)]
    variable = Variable(name, found.label, labels, kind="categorical" if found.categories or categorical else "numeric")
    return decode_column(variable, cells, kind=variable.kind, user_missing=[])


def has_codes(name: str, found: Measure, wanted: Sequence[Code]) -> Mask:
    """Person × wave: whether the last known value is one of these codes."""
    grid = carried_forward(found.grid)
    known = np.isfinite(grid)
    fits = np.zeros(grid.shape, dtype=bool)
    fits[known] = rows_with(as_column(name, found, grid[known]), wanted)
    return fits


def _outcome_measure(panel: Panel, name: str) -> tuple[Measure, str | None, int | None]:
    """The measure, the series to which it belongs, and the position of the wave that its name points to."""
    if inner := inside_logarithm(panel, name):
        found, _, wave = _outcome_measure(panel, inner)
        return _logarithm(inner, found), None, wave
    located = panel.data.locate([name])
    if not located or WAVE in name:
        return find_measure(panel, name), series_named(panel, name), None
    template = panel.data.template_of(located[0][1])
    if template != located[0][1] and template in panel.columns:
        return panel.measure(template), template, panel.data.wave_of(located[0][1]) or None
    found = find_measure(panel, name)
    if panel.recipe.layout != "wide":
        return found, None, None
    # A single column of a wide file is one answer, and not the same answer at every later wave.
    wave = int(np.isfinite(found.grid).any(axis=0).argmax())
    return replace(found, grid=np.where(np.arange(len(panel.waves)) == wave, found.grid, np.nan)), None, wave


def _as_at(panel: Panel, found: Measure, wave: int) -> Measure:
    grid = np.where(np.arange(len(panel.waves)) >= wave, found.grid[:, [wave]], np.nan)
    return replace(found, label=f"{found.label} at wave {show(panel.waves[wave])}", grid=grid)


def _codes_for_yes(column: Column, event: Sequence[Code]) -> list[Any]:
    levels = column.levels.tolist()
    if not event:
        guess = yes_code(column)
        return [guess.value if guess else levels[1]]
    codes = column.variable.matching(event, levels)
    if not 0 < len(codes) < len(levels):
        choices = "its values" if column.kind == "numeric" else listing(column.variable.labels_of(levels), 10)
        raise InputError(
            f"{listing(event)} must be some of the answers to {column.name}, but not all. Choose from {choices}.",
            option="robustness.event",
        )
    return codes
