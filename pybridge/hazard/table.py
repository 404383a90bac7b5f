"""A panel as a table with a row for each of some people at some waves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pybridge.archive import Dataset
from pybridge.archive.source import Source
from pybridge.arrays import Array, Floats, Ints
from pybridge.columns import Column, Variable, blank
from pybridge.declarations.reading import Kind, Reading
from pybridge.errors import InputError
from pybridge.hazard.timing import as_known
from pybridge.panels import Panel
from pybridge.panels.grids import Measure, columns_of, measure_of

#: A column that the panel's files do not hold, with a cell for each row.
Made = tuple[Variable, Array]


@dataclass(frozen=True, eq=False)
class Lookup:
    """Where one of the table's columns comes from."""

    #: The panel's name for it.
    series: str
    #: For each row, the position of the wave whose knowledge it holds.
    waves: Ints


class PersonWaves(Source):
    """Columns are stacked when asked for and not kept, so that a wide panel is never in memory twice."""

    blanked = True
    precedes_outcome = True

    def __init__(self, panel: Panel, people: Ints, made: Sequence[Made], lookups: Mapping[str, Lookup]) -> None:
        self._panel = panel
        self._people = people
        self._lookups = lookups
        self._made = {variable.name: (variable, cells) for variable, cells in made}
        self._doubts: dict[str, InputError] = {}
        self.names = [*self._made, *lookups]
        self.rows = len(people)
        self.title = panel.files[0].source.title

    @property
    def recoded(self) -> list[str]:
        """Of the columns read so far, those that could not be stacked."""
        return list(self._doubts)

    def variable(self, name: str) -> Variable:
        if name in self._made:
            return self._made[name][0]
        columns = self._file_columns(name)
        labels = {code: label for column in columns for code, label in column.variable.value_labels.items()}
        return Variable(name, columns[0].variable.label, labels, kind=_kind(columns))

    def cells(self, names: Sequence[str]) -> Iterator[Array]:
        self._panel.data.preload([self._lookups[name].series for name in names if name in self._lookups])
        return (self._made[name][1] if name in self._made else self._stacked(name) for name in names)

    def annotated(self, column: Column) -> Column:
        """A column that is ambiguous in a file, or coded differently from wave to wave, is refused if it is named."""
        if column.name in self._made:
            return column
        in_files = (each.doubt for each in self._file_columns(column.name) if each.doubt)
        doubt = next(in_files, self._doubts.get(column.name))
        return replace(column, doubt=doubt) if doubt else column

    def _file_columns(self, name: str) -> list[Column]:
        return columns_of(self._panel.data.columns([self._lookups[name].series]))

    def _stacked(self, name: str) -> Array:
        lookup = self._lookups[name]
        try:
            measure = series_of(self._panel, lookup.series)
        except InputError as refusal:
            self._doubts[name] = refusal
            return np.full(self.rows, np.nan)
        values = known_at(self._panel, measure.grid, self._people, lookup.waves)
        if measure.codes is not None:  # the file's own codes, so that the options can name them
            return np.append(measure.codes, blank(measure.codes, 1))[np.nan_to_num(values, nan=-1).astype(int)]
        return values.astype("datetime64[D]") if _kind(self._file_columns(name)) == "date" else values


def person_waves(
    panel: Panel, name: str, people: Ints, made: Sequence[Made], lookups: Mapping[str, Lookup], reading: Reading
) -> Dataset:
    """A column's kind and missing codes, if the user gives them, hold for its values at every wave."""
    spelled = {lookup.series.casefold(): column for column, lookup in reversed(lookups.items())}
    copies = {column: spelled[lookup.series.casefold()] for column, lookup in lookups.items()}
    kinds = {copy: reading.kinds[column] for copy, column in copies.items() if column in reading.kinds}
    missing = {copy: reading.missing[column] for copy, column in copies.items() if column in reading.missing}
    reading = reading.but(kinds=reading.kinds | kinds, missing=reading.missing | missing)
    origins = [origin for file in panel.files for origin in file.files]
    return Dataset(name, PersonWaves(panel, people, made, lookups), reading, origins)


def series_of(panel: Panel, name: str) -> Measure:
    return measure_of(panel.data, panel.data.require([name], "a variable"), name, dates_as_days=True)


def known_at(panel: Panel, grid: Floats, people: Ints, waves: Ints) -> Floats:
    """What was known of each person at the wave beside them."""
    values = grid[people, waves]
    return as_known(grid, panel.answered)[people, waves] if np.isnan(values).any() else values


def _kind(columns: list[Column]) -> Kind:
    """One kind for a series. A scale is a number even if some wave labels all its values."""
    kinds = {column.kind for column in columns if column.kept_levels is None or len(column.kept_levels)}
    order: tuple[Kind, ...] = ("text", "identifier", "date", "numeric", "categorical")
    return next((kind for kind in order if kind in kinds), "numeric")
