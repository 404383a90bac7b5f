"""Columns as person × wave grids."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pybridge.archive import Column
from pybridge.archive.column import distinct, positions_in, show
from pybridge.arrays import Array, Floats
from pybridge.errors import InputError, listing
from pybridge.options import Code
from pybridge.panels.sheets import Sheet, Sheets

Found = Iterable[tuple[Sheet, int, Column]]


@dataclass(frozen=True, eq=False)
class Measure:
    """One variable over the waves. A categorical one holds positions in `categories`."""

    label: str
    grid: Floats
    categories: tuple[str, ...] | None = None


def columns_of(found: Found) -> list[Column]:
    """Each column once, though a long file's serves every wave."""
    return list(dict.fromkeys(column for _, _, column in found))


def fill(sheets: Sheets, found: Found, numbers: Callable[[Column], Floats]) -> Floats:
    """Lay each column's `numbers` into a grid; a later column fills only the gaps of an earlier one."""
    grid = np.full((len(sheets.ids), len(sheets.waves)), np.nan, order="F")
    previous, values = None, np.empty(0)
    for sheet, wave, column in found:
        if column is not previous:
            previous, values = column, numbers(column)
        held = grid[sheet.people, wave]
        grid[sheet.people, wave] = np.where(np.isnan(held), values[sheet.rows], held)
    return grid


def translate(cells: Array, table: Mapping[Any, float]) -> Floats:
    """Each cell's number in `table`, and NaN for the others."""
    numbers = np.array([*table.values(), np.nan], dtype=float)
    return np.asarray(numbers[positions_in(np.array(list(table), dtype=cells.dtype), cells)])


def level_numbers(levels: Array, column: Column) -> Floats:
    """Each cell's position among `levels`, and NaN where it is missing."""
    return np.where(column.present, positions_in(levels, column.values), np.nan)


def has_code(sheets: Sheets, reference: Sequence[str], codes: Sequence[Code], key: str) -> Floats:
    """1 where the column holds one of the codes, 0 where it holds another."""

    def numbers(column: Column) -> Floats:
        levels = column.levels.tolist()
        wanted = column.variable.matching(codes, levels)
        return translate(column.values, {code: code in wanted for code in levels})

    grid = fill(sheets, sheets.require(reference, key), numbers)
    if not (grid == 1).any():
        raise InputError(f"Nobody has {listing(codes)} in {reference[0]}. Correct the codes under {key}.")
    return grid


def measure(sheets: Sheets, reference: Sequence[str], key: str) -> Measure:
    found = sheets.require(reference, key)
    columns = columns_of(found)
    first = columns[0]
    labels = {code: label for column in columns for code, label in column.variable.value_labels.items()}
    kinds = {column.kind for column in columns if len(column.levels)}
    if kinds <= {"numeric"} or (all(column.is_number for column in columns) and "numeric" in kinds):
        return Measure(first.title, fill(sheets, found, lambda column: column.values))
    if len({column.values.dtype for column in columns if len(column.levels)}) > 1:
        raise InputError(f"{reference[0]} holds numbers in some waves and text in others. Code it the same way in all.")
    _check_labels_agree(columns)
    filled = [column.levels for column in columns if len(column.levels)]
    variable = replace(first.variable, value_labels=labels)
    levels = distinct(np.concatenate(filled), variable)
    grid = fill(sheets, found, partial(level_numbers, levels))
    return Measure(first.title, grid, tuple(variable.labels_of(levels)))


def _check_labels_agree(columns: list[Column]) -> None:
    """Wording may change from wave to wave, but an answer that moves to another code would be taken for another."""
    seen: dict[str, tuple[Any, Column]] = {}
    for column in columns:
        codes = [code for code in column.variable.value_labels if code not in column.missing]
        for code, label in zip(codes, column.variable.labels_of(codes), strict=True):
            earlier, other = seen.setdefault(label.casefold(), (code, column))
            if earlier != code and code in other.variable.value_labels and code in column.levels:
                raise InputError(
                    f"'{label}' is code {show(earlier)} of {other.name} in one wave and code {show(code)} of "
                    f"{column.name} in another. Code it the same way in all."
                )


def carried_forward(grid: Floats) -> Floats:
    """Each cell's latest known value."""
    known = np.array(grid, order="F")
    for wave in range(1, known.shape[1]):
        np.copyto(known[:, wave], known[:, wave - 1], where=np.isnan(known[:, wave]))
    return known
