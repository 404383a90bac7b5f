"""A panel as a table with a row for each of some people at some waves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pybridge.archive import Dataset
from pybridge.archive.source import Source
from pybridge.arrays import Array, Ints, Mask
from pybridge.cells import Cells
from pybridge.columns import Column, Variable, blank
from pybridge.declarations.reading import Kind, Reading
from pybridge.errors import InputError
from pybridge.features.groups import value_labels
from pybridge.features.known import last_asked
from pybridge.features.timing import asked_afresh
from pybridge.hazard.series import is_worked_out, series_of
from pybridge.panels import Panel
from pybridge.panels.grids import columns_of, fill, known_by_then
from pybridge.panels.panel_data import SliceColumn

#: This many people show, for most columns, that a wave measured them afresh.
_SAMPLED_PEOPLE = 500


class OwnColumn(NamedTuple):
    """A column that is worked out for the table, with a cell for each row."""

    variable: Variable
    cells: Array


@dataclass(frozen=True, eq=False)
class Lookup:
    """Where one of the table's columns comes from."""

    #: The panel's name for it.
    series: str
    #: For each row, the position of the wave whose knowledge it holds.
    waves: Ints


class PersonWaves(Source):
    """A panel's person-waves as a table.

    Columns are stacked when asked for, so a wide panel is never in memory twice.
    """

    blanked = True
    precedes_outcome = True

    def __init__(self, panel: Panel, people: Ints, own: Sequence[OwnColumn], lookups: Mapping[str, Lookup]) -> None:
        self._panel = panel
        self._people = people
        self._lookups = lookups
        self._own = {column.variable.name: column for column in own}
        self._doubts: dict[str, InputError] = {}
        self._held: dict[str, list[SliceColumn]] = {}
        self._file_rows: dict[tuple[object, ...], _FileRows | None] = {}
        self.names = [*self._own, *lookups]
        self.rows = len(people)
        self.title = panel.files[0].source.title

    @property
    def recoded(self) -> list[str]:
        """Name the columns read so far that could not be stacked, since their codes change between waves."""
        return list(self._doubts)

    def variable(self, name: str) -> Variable:
        if name in self._own:
            return self._own[name].variable
        columns = self._file_columns(name)
        if not columns:
            measure = series_of(self._panel, self._lookups[name].series)
            categories = dict(enumerate(measure.categories or ()))
            labels = categories or value_labels(measure.variable)
            return Variable(name, measure.label, labels, kind="categorical" if categories else "numeric")
        labels = {code: label for column in columns for code, label in column.variable.value_labels.items()}
        return Variable(name, columns[0].variable.label, labels, kind=_kind(columns))

    def cells(self, names: Sequence[str]) -> Iterator[Array | Cells]:
        unread = [name for name in names if name in self._lookups and name not in self._held]
        self._panel.data.preload([self._lookups[name].series for name in unread])
        return (self._own[name].cells if name in self._own else self._stacked(name) for name in names)

    def annotated(self, column: Column) -> Column:
        """Mark a column that is ambiguous in a file, or coded differently from wave to wave, to be refused if named."""
        if column.name in self._own:
            return column
        in_files = (each.doubt for each in self._file_columns(column.name) if each.doubt)
        doubt = next(in_files, self._doubts.get(column.name))
        return replace(column, doubt=doubt) if doubt else column

    def _file_columns(self, name: str) -> list[Column]:
        if name not in self._held:
            series = self._lookups[name].series
            self._held[name] = [] if is_worked_out(self._panel, series) else list(self._panel.data.columns([series]))
        return columns_of(self._held[name])

    def _stacked(self, name: str) -> Array | Cells:
        lookup = self._lookups[name]
        if len(self._file_columns(name)) == 1 and (cells := self._as_stored(self._held[name], lookup.waves)):
            return cells
        try:
            measure = series_of(self._panel, lookup.series)
        except InputError as refusal:
            self._doubts[name] = refusal
            return np.full(self.rows, np.nan)
        values = last_asked(self._panel, measure.grid, self._people, lookup.waves)
        if measure.codes is not None:  # the file's own codes, so that the options can name them
            return np.append(measure.codes, blank(measure.codes, 1)).take(np.nan_to_num(values, nan=-1).astype(int))
        return values.astype("datetime64[D]") if _kind(self._file_columns(name)) == "date" else values

    def _as_stored(self, held: list[SliceColumn], waves: Ints) -> Cells | None:
        """Take the usual column of a long file straight from its rows, which is several times as fast as stacking.

        The result is None if a gap might have to be filled from an earlier wave.
        """
        panel = self._panel
        column = held[0][2]
        held = known_by_then(panel.data, held)
        key = (id(waves), *(part for part, _, _ in held))
        if key not in self._file_rows:
            grid = np.nan_to_num(fill(panel.data, held, lambda _: np.arange(len(column), dtype=float)), nan=-1)
            self._file_rows[key] = _FileRows.of(grid.astype(int), panel.answered, self._people, waves)
        rows = self._file_rows[key]
        if rows is None or not column.is_number:
            return None
        cells = column.cells.take(rows.wanted)
        is_gap = ~cells.filled()
        if not cells.counts[is_gap].any():
            return cells
        gaps = np.flatnonzero(cells.by_row(is_gap))
        gaps = gaps[waves[gaps] > 0]
        if not len(gaps):
            return cells
        some_values = np.where(
            rows.some < 0, np.nan, column.cells.take(rows.some.ravel()).array().reshape(rows.some.shape)
        )
        was_asked = (
            asked_afresh(some_values, rows.some_answered)[waves[gaps]] & panel.answered[self._people[gaps], waves[gaps]]
        )
        return cells if was_asked.all() else None


@dataclass(frozen=True, eq=False)
class _FileRows:
    """Where a table's rows stand in a long file."""

    #: The file's row for each of the table's rows.
    wanted: Ints
    #: The file's rows as person × wave, for a sample of people, with -1 where there is none; and who of them answered.
    some: Ints
    some_answered: Mask

    @classmethod
    def of(cls, grid: Ints, answered: Mask, people: Ints, waves: Ints) -> "_FileRows | None":
        """Pick the rows from a grid of person × wave. The result is None if the file lacks one of them."""
        wanted = grid[people, waves]
        sample = slice(None, None, 1 + len(grid) // _SAMPLED_PEOPLE)
        return cls(wanted, grid[sample], answered[sample]) if wanted.min() >= 0 else None


def person_waves(
    panel: Panel, name: str, people: Ints, own: Sequence[OwnColumn], lookups: Mapping[str, Lookup], reading: Reading
) -> Dataset:
    """Make the table. A column's kind and missing codes, if the user gives them, hold for its values at every wave."""
    spelled = {lookup.series.casefold(): column for column, lookup in reversed(list(lookups.items()))}
    copies = {column: spelled[lookup.series.casefold()] for column, lookup in lookups.items()}
    kinds = {copy: reading.kinds[column] for copy, column in copies.items() if column in reading.kinds}
    missing = {copy: reading.missing[column] for copy, column in copies.items() if column in reading.missing}
    reading = reading.but(kinds=reading.kinds | kinds, missing=reading.missing | missing)
    origins = [origin for file in panel.files for origin in file.files]
    return Dataset(name, PersonWaves(panel, people, own, lookups), reading, origins)


def _kind(columns: list[Column]) -> Kind:
    """Choose one kind for a series. A scale is a number even if some wave labels all its values."""
    kinds = {column.kind for column in columns if column.kept_levels is None or len(column.kept_levels)}
    order: tuple[Kind, ...] = ("text", "identifier", "date", "numeric", "categorical")
    return next((kind for kind in order if kind in kinds), "numeric")
