"""Columns as person × wave grids."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import Column, Variable
from pybridge.archive.column import distinct, show
from pybridge.archive.reading import Code
from pybridge.arrays import Array, Floats
from pybridge.errors import InputError, listing
from pybridge.panels.sheets import Sheet, Sheets
from pybridge.panels.vocabulary import meaning

Found = Iterable[tuple[Sheet, int, Column]]


@dataclass(frozen=True, eq=False)
class Measure:
    """One variable over the waves. A categorical one holds positions in `categories`."""

    label: str
    grid: Floats
    categories: tuple[str, ...] | None = None


def fill(sheets: Sheets, found: Found, numbers: Callable[[Column], Floats], grid: Floats | None = None) -> Floats:
    """Lay each column's `numbers` into the cells of `grid` that are still empty."""
    if grid is None:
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
    return np.asarray(numbers[pd.Index(list(table), dtype=cells.dtype).get_indexer(pd.Index(cells, dtype=cells.dtype))])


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


def classify(
    column: Column, codes: Array, groups: Mapping[str, Sequence[Code]], key: str, check_labels: bool
) -> dict[Any, str]:
    """Code -> the group that names it. A single code or label outranks a range or pattern; none is guessed."""
    variable = column.variable
    assigned: dict[Any, str] = {}
    for exact in (True, False):
        claims: dict[Any, str] = {}
        for group, words in groups.items():
            chosen = [word for word in words if exact != (isinstance(word, str) and (".." in word or "*" in word))]
            for code in variable.matching(chosen, codes.tolist()):
                if code not in assigned and claims.setdefault(code, group) != group:
                    raise InputError(f"Code {show(code)} is under both {claims[code]} and {group} in {key}. Keep one.")
        assigned |= claims
    if unknown := [_with_label(variable, code) for code in codes.tolist() if code not in assigned]:
        raise InputError(
            f"{column.name} holds codes that the recipe does not know: {listing(unknown)}. "
            f"Add each to one of {', '.join(groups)} under [{key}] in the recipe."
        )
    if check_labels:
        for code, group in assigned.items():
            read_as = meaning(key.rpartition(".")[2], variable.label_of(code))
            if read_as and group != "other" and _side(read_as) != _side(group):
                raise InputError(
                    f"The recipe takes code {_with_label(variable, code)} of {column.name} as {group}, but its label "
                    f"reads as {read_as}. Correct [{key}] in the recipe, or set check_labels = false if it is right."
                )
    return assigned


def measure(sheets: Sheets, reference: Sequence[str], key: str) -> Measure:
    found = sheets.require(reference, key)
    columns = list({id(column): column for _, _, column in found}.values())
    first = columns[0]
    labels = {code: label for column in columns for code, label in column.variable.value_labels.items()}
    kinds = {column.kind for column in columns if len(column.levels)}
    if kinds <= {"numeric"} or (all(column.is_number for column in columns) and "numeric" in kinds):
        return Measure(first.title, fill(sheets, found, lambda column: column.values))
    if len({column.values.dtype for column in columns if len(column.levels)}) > 1:
        raise InputError(f"{reference[0]} holds numbers in some waves and text in others. Code it the same way in all.")
    filled = [column.levels for column in columns if len(column.levels)]
    variable = replace(first.variable, value_labels=labels)
    levels = distinct(np.concatenate(filled), variable)
    index = pd.Index(levels)

    def positions(column: Column) -> Floats:
        return np.where(column.present, index.get_indexer(pd.Index(column.values)), np.nan)

    return Measure(first.title, fill(sheets, found, positions), tuple(variable.labels_of(levels)))


def carried_forward(grid: Floats) -> Floats:
    """Each cell's latest known value."""
    known = np.array(grid, order="F")
    for wave in range(1, known.shape[1]):
        np.copyto(known[:, wave], known[:, wave - 1], where=np.isnan(known[:, wave]))
    return known


def _with_label(variable: Variable, code: Any) -> str:
    label = variable.label_of(code)
    return show(code) if label == show(code) else f"{show(code)} '{label}'"


def _side(group: str) -> str:
    """Panels differ on who among the silent is still at risk, so a status is checked only for answered or not."""
    return (
        "not_responded" if group in ("not_invited", "exited", "ineligible") else group.replace("partial", "responded")
    )
