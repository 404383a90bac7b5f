"""What was decided about columns, as tables and sentences."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pybridge.cells import Cells
from pybridge.columns import Column, ReadingGuess, distinct, show
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import listing, spell
from pybridge.guessing.identifiers import named_like_id
from pybridge.guessing.yes_no import yes_code

_MOST_FREQUENCIES = 200
_BYTES_PER_BATCH = 400_000_000

#: A column's name, and a decision about it.
_Case = tuple[str, ReadingGuess]


def batches(columns: Iterable[Column]) -> Iterator[list[Column]]:
    """Group as many columns at a time as fit comfortably in memory."""
    batch: list[Column] = []
    size = 0
    for column in columns:
        batch.append(column)
        size += len(column) + column.cells.table.nbytes
        if size > _BYTES_PER_BATCH:
            yield batch
            batch, size = [], 0
    yield batch


def summary(column: Column, marks: Cells | None) -> dict[str, Any]:
    """Make one row of `describe`."""
    levels = column.levels
    valid = column.valid
    mean = np.nan
    if column.kind == "numeric" and column.is_number and valid:
        filled = ~np.isnan(column.cells.table)
        with np.errstate(all="ignore"):  # a column may hold both infinities
            mean = np.average(column.cells.table[filled], weights=column.cells.counts[filled])
    missing = [
        f"{code} {meaning} ({rows})" if meaning != code else f"{code} ({rows})"
        for code, meaning, rows in _missing_counts(column, marks)
    ]
    notes = [_sentence(decision) for decision in column.decisions]
    if column.kind == "categorical" and (yes := yes_code(column)) and yes.value == levels[0]:
        notes.append(yes.note("The lower code is taken as yes"))
    if column.doubt:
        notes.append(str(column.doubt))
    if column.kind == "categorical" and (shared := _sharing_a_label(column)):
        notes.append(f"Codes {listing(shared)} share a label and are kept apart.")
    return {
        "name": column.name,
        "label": column.variable.label,
        "kind": column.kind,
        "valid": valid,
        "missing": len(column) - valid,
        "distinct": len(levels),
        "mean": mean,
        "missing_codes": "; ".join(missing),
        "kind_reason": column.kind_reason,
        "note": " ".join(notes + _on_negative_answers(column)),
    }


def _on_negative_answers(column: Column) -> list[str]:
    is_short_scale = column.is_number and 0 < len(column.levels) <= 25
    return ["Negative values are answers."] if is_short_scale and column.levels[0] < 0 else []


def _sharing_a_label(column: Column) -> list[str]:
    codes_by_label = defaultdict(list)
    for code in column.levels.tolist():
        codes_by_label[column.variable.label_of(code)].append(show(code))
    return [code for codes in codes_by_label.values() if len(codes) > 1 for code in codes]


def _missing_counts(column: Column, marks: Cells | None) -> list[tuple[str, str, int]]:
    """Each missing code or mark, what it stands for, and its number of rows."""
    stored = column.stored
    counts = [
        (show(code), meaning, int(stored.counts[stored.table == code].sum()))
        for code, meaning in column.missing.items()
    ]
    if marks is not None:
        tally = sorted(marks.tally().items(), key=str)
        counts += [(show(mark), column.variable.label_of(mark), int(rows)) for mark, rows in tally]
    return counts


def missing_reasons(column: Column, marks: Cells | None) -> pd.Series:
    by_slot = np.array([column.missing.get(code, "empty") for code in column.stored.table.tolist()], dtype=object)
    reasons = column.stored.by_row(by_slot)
    if marks is not None:
        meanings = [None if mark is None else column.variable.label_of(mark) for mark in marks.table]
        marked = marks.by_row(np.array(meanings, dtype=object))
        reasons = np.where(pd.notna(marked), marked, reasons)
    return pd.Series(reasons, name=column.name, dtype=object).where(~column.present)


def frequencies(column: Column, marks: Cells | None) -> pd.DataFrame:
    variable = column.variable
    tally = column.cells.tally()
    is_labelled = tally.index.isin(list(variable.value_labels)) if column.kind != "date" else False
    may_be_ids = column.kind in ("identifier", "text") or (column.kind == "numeric" and named_like_id(variable))
    is_common = (tally >= SMALLEST_GROUP) & (not may_be_ids)
    shown = tally[is_common | is_labelled].nlargest(_MOST_FREQUENCIES)
    rows: list[tuple[str, str, int, str]] = [
        (show(code), variable.label_of(code) if code in variable.value_labels else "", int(shown.loc[code]), "")
        for code in distinct(shown.index.to_numpy(), variable)
    ]
    if pooled := column.valid - int(shown.sum()):
        rows.append(("", "other values", pooled, ""))
    rows += [(code, meaning, count, meaning) for code, meaning, count in _missing_counts(column, marks)]
    if empty := len(column) - sum(row[2] for row in rows):
        rows.append(("", "", empty, "empty"))
    table = pd.DataFrame(rows, columns=["code", "label", "rows", "missing"])
    table.insert(3, "percent", 100 * table["rows"] / max(len(column), 1))
    table.insert(4, "valid_percent", (100 * table["rows"] / max(column.valid, 1)).where(table["missing"] == ""))
    return table


def notes(
    decisions_by_column: Iterable[tuple[str, Sequence[ReadingGuess]]], most_reasons: int | None = None
) -> list[str]:
    """One note for each option that would override something, with one sentence for each conclusion.

    A conclusion with more than `most_reasons` reasons names its columns and codes, and leaves them to `describe`.
    """
    found: dict[str | None, dict[str, list[_Case]]] = defaultdict(lambda: defaultdict(list))
    for name, decisions in decisions_by_column:
        for decision in decisions:
            found[decision.option][decision.conclusion].append((name, decision))
    return [
        " ".join(f"{conclusion} {_where_and_why(cases, most_reasons)}." for conclusion, cases in by_conclusion.items())
        + (f" To decide otherwise, use {spell(f'reading.{option}')}." if option else "")
        for option, by_conclusion in found.items()
    ]


def _where_and_why(cases: list[_Case], most_reasons: int | None) -> str:
    by_reason = defaultdict(list)
    for name, decision in cases:
        by_reason[decision.reason].append((name, decision))
    if most_reasons and len(by_reason) > most_reasons:
        return f"{_where(cases)}; describe gives each column's reasons"
    return "; ".join(f"{_where(own)}, because {reason}" for reason, own in by_reason.items())


def _where(cases: list[_Case]) -> str:
    names = dict.fromkeys(name for name, _ in cases)
    codes = {code for _, decision in cases for code in decision.codes}
    return f"in {listing(names, 3)}{_codes(sorted(codes, key=lambda code: (isinstance(code, str), code)))}"


def _sentence(decision: ReadingGuess) -> str:
    return f"{decision.conclusion}{_codes(decision.codes)}, because {decision.reason}."


def _codes(codes: Sequence[Any]) -> str:
    return f" ({listing(map(show, codes), 10)})" if codes else ""
