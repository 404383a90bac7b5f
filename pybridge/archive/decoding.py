"""Stored cells become a Column: text is read, missing codes are blanked, dates are converted, and the kind is set.

The guesses are made in `pybridge.guessing`. Here they are applied, unless the user has said otherwise.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pybridge.archive import clocks
from pybridge.arrays import Array
from pybridge.cells import Cells
from pybridge.columns import Column, ReadingGuess, Variable, blank, distinct, positions_in, show
from pybridge.declarations.reading import Kind
from pybridge.errors import InputError, spell
from pybridge.guessing import dates
from pybridge.guessing.conventions import Conventions
from pybridge.guessing.guess import Guess
from pybridge.guessing.kinds import kind_of
from pybridge.guessing.missing import judge_codes
from pybridge.guessing.numerals import is_empty, read_numerals
from pybridge.guessing.tally import Tally
from pybridge.guessing.texts import read_texts, usual_spellings
from pybridge.options import Code

_MOST_KEPT_LEVELS = 10_000


def decode_column(
    variable: Variable,
    stored: Array | Cells,
    conventions: Conventions | None = None,
    kind: Kind | None = None,
    user_missing: Sequence[Code] | None = None,
) -> Column:
    """Make a Column from stored cells.

    `kind` and `user_missing` are what the user said. Without `conventions`, only labelled codes can be missing.
    """
    conventions = conventions or Conventions()
    cells = stored if isinstance(stored, Cells) else Cells.of(stored)
    has_metadata = variable.value_labels or variable.declared_missing or variable.clock
    if cells.table.dtype.kind == "f" and not (has_metadata or conventions.may_hide_codes or kind or user_missing):
        return _with_kind(_undecided(variable, cells), kind)  # bare numbers from memory hold no codes and no dates

    as_stored = _undecided(variable, cells)
    is_open_text = cells.table.dtype == object and (variable.kind is None or kind == "numeric")
    column = _with_text_read(as_stored, conventions, kind) if is_open_text else as_stored
    was_converted = column.is_number and not as_stored.is_number

    undated, tally = _with_codes_blanked(column, conventions, kind, user_missing)
    column = _with_dates_converted(undated, conventions, kind)
    column = _with_kind(column, kind, tally if column.cells is undated.cells else None)
    if was_converted and conventions.stores_types and column.kind in ("identifier", "text"):
        return decode_column(replace(variable, kind=column.kind), cells, conventions, kind, user_missing)
    return column


def _undecided(variable: Variable, cells: Cells) -> Column:
    return Column(variable, cells, cells, missing={}, kind="text", kept_levels=None)


def _with_text_read(column: Column, conventions: Conventions, kind: Kind | None) -> Column:
    """Read a column of text as numbers if it spells them. Otherwise give each word one spelling."""
    variable, cells = column.variable, column.cells
    if conventions.may_hide_codes:
        stands_for_nothing = [
            bool(text) and is_empty(text) and text not in variable.value_labels for text in cells.table
        ]
        cells = cells.with_table(np.where(stands_for_nothing, blank(cells.table, 1), cells.table))
    filled = pd.notna(cells.table)
    texts = cells.table[filled]
    counts = cells.counts[filled]
    reading = read_texts(variable, texts, counts, conventions, kind)

    def cells_of(by_text: Array) -> Cells:
        table = blank(by_text, len(filled))
        table[filled] = by_text
        return cells.with_table(table)

    decisions = reading.decisions
    if reading.numbers is None:
        words = usual_spellings(variable, texts, counts) if kind in (None, "categorical") else texts
        if np.any(words != texts):
            decisions += (ReadingGuess("Spellings are merged", "they differ only in letter case or a final full stop"),)
        return replace(_undecided(variable, cells_of(words)), decisions=decisions, doubt=reading.doubt)
    if conventions.stores_types and len(texts) and kind is None:
        decisions += (ReadingGuess("Text is read as numbers", "it consists of numerals", "kinds"),)
    marks = None if reading.marks is None else cells_of(reading.marks)
    as_numbers = _undecided(_with_numbers_as_codes(variable), cells_of(reading.numbers))
    return replace(as_numbers, decisions=decisions, marks=marks)


def _with_numbers_as_codes(variable: Variable) -> Variable:
    """Key a string variable's labels and declared missing values by the numbers that its texts spell."""

    def number(code: Any) -> Any:
        if not isinstance(code, str):
            return code
        value = read_numerals(np.array([code.strip()], dtype=object)).either[0]
        return code if np.isnan(value) else float(value)

    return replace(
        variable,
        value_labels={number(code): label for code, label in variable.value_labels.items()},
        declared_missing=tuple((number(low), number(high)) for low, high in variable.declared_missing),
    )


def _with_codes_blanked(
    column: Column, conventions: Conventions, kind: Kind | None, user_missing: Sequence[Code] | None
) -> tuple[Column, Tally]:
    """Blank the missing codes. Gives the column, and the frequencies of the values that are left."""
    variable = column.variable
    tally = Tally.of(column.cells, variable)
    codes = tally.values
    if user_missing is None:
        verdicts = judge_codes(variable, tally, conventions, kind)
    else:
        named = variable.matching(user_missing, codes.tolist()) if user_missing else []
        verdicts = dict.fromkeys(named, Guess(True, "you named them", "user"))
    missing = {
        code: _meaning(code, verdict, variable, conventions) for code, verdict in verdicts.items() if verdict.value
    }
    if variable.clock:
        impossible = codes[clocks.impossible(codes, variable.clock)].tolist()
        missing = dict.fromkeys(impossible, "impossible date") | missing

    decisions = list(column.decisions)
    for verdict in dict.fromkeys(verdict for verdict in verdicts.values() if verdict.is_inferred):
        conclusion = "Codes count as missing" if verdict.value else "Possible codes count as values"
        concerned = tuple(code for code in verdicts if verdicts[code] == verdict)
        decisions.append(ReadingGuess(conclusion, verdict.reason, "missing", concerned))

    cells = column.cells
    if missing:
        is_missing = tally.is_among(missing)
        cells = cells.with_table(np.where(_is_among(cells.table, codes[is_missing]), blank(codes, 1), cells.table))
        tally = tally.where(~is_missing)
    return replace(column, cells=cells, kept_levels=tally.values, missing=missing, decisions=tuple(decisions)), tally


def _is_among(cells: Array, codes: Array) -> Array:
    if cells.dtype == object:
        return positions_in(codes, cells) >= 0
    return np.asarray(codes[codes.searchsorted(cells).clip(max=len(codes) - 1)] == cells)


def _meaning(code: Any, verdict: Guess[bool], variable: Variable, conventions: Conventions) -> str:
    """What a missing code stands for."""
    if variable.value_labels.get(code) or verdict.evidence == "user":
        return variable.label_of(code)
    if verdict.evidence == "file":
        return "declared missing"
    if isinstance(code, str):
        return show(code)
    return conventions.file_codes.get(code, "unlabelled negative code" if code < 0 else "unlabelled code")


def _with_dates_converted(column: Column, conventions: Conventions, kind: Kind | None) -> Column:
    """Turn the column into dates, if its format, its values or the user say that it holds some."""
    variable, levels = column.variable, column.levels
    found: Guess[Array] | None = None
    if variable.clock:
        found = Guess(clocks.from_counts(levels, variable.clock), "the file gives them a date format", "file")
    elif kind not in (None, "date"):
        return column
    elif levels.dtype == object:
        readings = dates.date_readings(levels)
        if len(readings) > 1 and conventions.day_first is not None:
            readings = [readings[0 if conventions.day_first else 1]]
        if len(readings) > 1 and kind == "date":
            raise InputError(
                f"In column {variable.name}, day and month could be read either way round. Say which comes first with "
                f"{spell('reading.day_first', True)} or {spell('reading.day_first', False)}.",
                option="reading.day_first",
            )
        if len(readings) > 1:
            reason = "day and month could be read either way round"
            decision = ReadingGuess("Dates are kept as text", reason, "day_first")
            return replace(column, decisions=(*column.decisions, decision))
        found = Guess(readings[0], "they are written as dates", "file") if len(readings) == 1 else None
    elif column.is_number and (kind or (conventions.may_hide_codes and not variable.kind)):
        if clock := dates.spreadsheet_clock(variable, levels, kind):
            variable = replace(variable, clock=clock.value)
            found = Guess(clocks.from_counts(levels, clock.value), clock.reason, clock.evidence)
        else:
            found = dates.written_as_digits(levels, kind)

    if found is None:
        if kind == "date" and levels.dtype.kind != "M":
            raise InputError(
                f"Column {variable.name} holds cells that are no dates. Name those with {spell('reading.missing')}, "
                "or give the column another kind.",
                option="reading.kinds",
            )
        return column
    table = np.append(found.value, blank(found.value, 1))[positions_in(levels, column.cells.table)]
    decisions = column.decisions
    if found.is_inferred and kind is None:
        decisions += (ReadingGuess("Numbers are read as dates", found.reason, "kinds"),)
    cells = column.cells.with_table(table)
    return replace(column, variable=variable, cells=cells, kept_levels=distinct(found.value), decisions=decisions)


def _is_plainly_continuous(column: Column) -> bool:
    """Whether the first rows show so many fractions that sorting all of them would tell nothing new."""
    first_cells = column.cells.table[:_MOST_KEPT_LEVELS]
    if column.kept_levels is not None or len(column.cells.table) < 3 * _MOST_KEPT_LEVELS or not column.is_number:
        return False
    return bool(np.any(np.floor(first_cells) < first_cells)) and len(distinct(first_cells)) > _MOST_KEPT_LEVELS / 2


def _with_kind(column: Column, kind: Kind | None, tally: Tally | None = None) -> Column:
    if (kind or column.variable.kind) in (None, "numeric") and _is_plainly_continuous(column):
        return replace(column, kind="numeric", kind_reason="numbers without labels")
    tally = Tally.of(column.cells, column.variable) if tally is None else tally
    levels = tally.values
    if column.doubt:
        guess: Guess[Kind] = Guess("text", "its numbers can be read in several ways")
    elif kind:
        guess = Guess(kind, "you named it", "user")
    else:
        guess = kind_of(column.variable, tally)
    decisions = column.decisions
    if guess.evidence == "wording":
        decisions += (ReadingGuess(f"The kind is taken as {guess.value}", guess.reason, "kinds"),)
    is_continuous = guess.value == "numeric" and len(levels) > _MOST_KEPT_LEVELS
    kept_levels = None if is_continuous else levels
    return replace(column, kind=guess.value, kind_reason=guess.reason, kept_levels=kept_levels, decisions=decisions)
