"""Columns as person × wave grids."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pybridge.arrays import Array, Floats
from pybridge.columns import Column, Variable, distinct, positions_in, show
from pybridge.errors import InputError, listing, spell
from pybridge.guessing.wave_names import WAVE, stem
from pybridge.options import Code
from pybridge.panels.panel_data import PanelData, SliceColumn


@dataclass(frozen=True, eq=False)
class Measure:
    """One variable over the waves."""

    label: str
    #: Person × wave: the value as known once that wave is over, or NaN. A categorical one holds positions in
    #: `categories`, and a date holds days since 1970.
    grid: Floats
    categories: tuple[str, ...] | None = None
    #: The file's code for each category.
    codes: Array | None = None
    #: What the files say of the column, with the value labels of all waves.
    variable: Variable | None = None
    is_date: bool = False

    @property
    def is_text(self) -> bool:
        """Whether the file holds its categories as text, and not as coded numbers."""
        return self.codes is not None and self.codes.dtype == object

    @property
    def numbers(self) -> Floats:
        """Person × wave: the file's own numbers, and NaN where it holds text."""
        if self.codes is None:
            return self.grid
        codes = self.codes if self.codes.dtype.kind == "f" else np.full(len(self.codes), np.nan)
        return np.asarray(np.append(codes, np.nan)[np.nan_to_num(self.grid, nan=len(codes)).astype(int)])


def columns_of(held: Iterable[SliceColumn]) -> list[Column]:
    """List each column once, though that of a long file serves every wave."""
    return list(dict.fromkeys(column for _, _, column in held))


def empty_grid(data: PanelData) -> Floats:
    return np.full(data.shape, np.nan, order="F")


def fill(data: PanelData, held: Iterable[SliceColumn], numbers: Callable[[Column], Floats]) -> Floats:
    """Lay each column's `numbers` into a grid; a later column fills only the gaps of an earlier one."""
    grid = empty_grid(data)
    touched = set()
    previous = None
    for part, wave, column in held:
        if column is not previous:
            previous = column
            values = numbers(column)
        cells = values[part.rows]
        if wave in touched:
            earlier = grid[part.people, wave]
            cells = np.where(np.isnan(earlier), cells, earlier)
        grid[part.people, wave] = cells
        touched.add(wave)
    return grid


def known_by_then(data: PanelData, held: Iterable[SliceColumn]) -> list[SliceColumn]:
    """Drop each column from the waves before it was asked."""
    held = list(held)
    slice_of = {column: part for part, _, column in held}
    first_wave = {column: data.first_known(part, column) for column, part in slice_of.items()}
    return [(part, wave, column) for part, wave, column in held if wave >= first_wave[column]]


def translate(cells: Array, table: Mapping[Any, float]) -> Floats:
    """Each cell's number in `table`, and NaN for the others."""
    numbers = np.array([*table.values(), np.nan], dtype=float)
    return np.asarray(numbers[positions_in(np.array(list(table), dtype=cells.dtype), cells)])


def level_numbers(levels: Array, column: Column) -> Floats:
    """Each cell's position among `levels`, and NaN where it is missing."""
    if not column.valid:
        return np.full(len(column.present), np.nan)
    positions = positions_in(levels, column.cells.table)
    return column.cells.by_row(np.where(positions < 0, np.nan, positions))


def days(column: Column) -> Floats:
    """A column of dates as days since 1970."""
    if not column.valid:
        return np.full(len(column.present), np.nan)
    return np.where(column.present, column.values.astype("datetime64[D]").astype(float), np.nan)


def has_code(
    data: PanelData, reference: Sequence[str], codes: Sequence[Code], key: str, optional: bool = False
) -> Floats:
    """Person × wave: 1 where the column holds one of the codes, and 0 where it holds another."""

    def numbers(column: Column) -> Floats:
        cells = column.raw  # a code that the user names counts even if it looks like a missing code
        wanted = column.variable.matching(codes, distinct(cells).tolist())
        return translate(cells, dict.fromkeys(column.levels.tolist(), 0) | dict.fromkeys(wanted, 1))

    grid = fill(data, data.columns(reference) if optional else data.require(reference, key), numbers)
    if not optional and not (grid == 1).any():
        raise InputError(
            f"Nobody has {listing(codes)} in {reference[0]}. Correct the codes in {spell(f'panel.{key}')}.",
            option=f"panel.{key}",
        )
    return grid


def measure(data: PanelData, reference: Sequence[str], key: str) -> Measure:
    """Read the column that the user named under `key` as one variable over the waves."""
    return measure_of(data, data.require(reference, key), reference[0])


def measure_of(data: PanelData, held: Sequence[SliceColumn], name: str, dates_as_days: bool = False) -> Measure:
    """Join a variable's columns from all slices into one grid, of numbers, days or positions among categories."""
    columns = columns_of(held)
    filled = [column for column in columns if column.valid]
    labels = {code: label for column in columns for code, label in column.variable.value_labels.items()}
    variable = replace(columns[0].variable, value_labels=labels)
    is_bare_series = WAVE in name and not columns[0].variable.label
    title = (stem(name) or name) if is_bare_series else columns[0].title
    held = known_by_then(data, [one for one in held if one[2] in filled])
    kinds = {column.kind for column in filled}
    if dates_as_days and kinds == {"date"}:
        return Measure(title, fill(data, held, days), variable=variable, is_date=True)
    if kinds <= {"numeric"} or (all(column.is_number for column in filled) and "numeric" in kinds):
        return Measure(title, fill(data, held, lambda column: column.values), variable=variable)
    if len({column.levels.dtype for column in filled}) > 1:
        raise InputError(
            f"{name} holds numbers in some waves and text in others, so it is not one variable. Name another column."
        )
    _check_labels_agree(columns)
    codes = distinct(np.concatenate([column.levels for column in filled]), variable)
    grid = fill(data, held, partial(level_numbers, codes))
    return Measure(title, grid, tuple(variable.labels_of(codes)), codes, variable)


def _check_labels_agree(columns: list[Column]) -> None:
    """Refuse a variable if an answer moves to another code between waves. Its wording may change."""
    seen: dict[str, tuple[Any, Column]] = {}
    for column in columns if len(columns) > 1 else ():
        codes = [code for code in column.variable.value_labels if code not in column.missing]
        for code, label in zip(codes, column.variable.labels_of(codes), strict=True):
            earlier, other = seen.setdefault(label.casefold(), (code, column))
            if earlier != code and code in other.variable.value_labels and code in column.levels:
                raise InputError(
                    f"'{label}' is code {show(earlier)} of {other.name} in one wave and code {show(code)} of "
                    f"{column.name} in another, so they are not one variable. Name another column."
                )


def carried_forward(grid: Floats) -> Floats:
    """Each cell's latest known value."""
    known = np.array(grid, order="F")
    for wave in range(1, known.shape[1]):
        np.copyto(known[:, wave], known[:, wave - 1], where=np.isnan(known[:, wave]))
    return known


def latest(grid: Floats, wave: int) -> Floats:
    """Each person's latest known value by a wave."""
    return first_known_values(grid[:, wave::-1])


def first_known_values(grid: Floats) -> Floats:
    return np.asarray(grid[np.arange(len(grid)), np.isnan(grid).argmin(axis=1)])
