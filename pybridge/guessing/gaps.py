"""What empty cells show: which columns are a wave's answers, and which column says when they are empty.

`filled` is always rows × columns, and true where a cell holds a value.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column, plain
from pybridge.guessing.status_words import kind_of_label, status_of_label
from pybridge.slips import TIMING_SLIPS

#: A row is as good as empty if it holds no more than this share of what a full row holds.
_NEARLY_EMPTY = 0.25
#: Two columns are empty together if their gaps correlate this much. Item nonresponse keeps it well under 1.
_TOGETHER = 0.5
_LEAST_GAPS = 5
_MOST_STATUS_CODES = 30
#: Break-offs and those who were followed up later have answers, though the status calls them nonrespondents.
_MOST_CONTRADICTED = 0.25


@dataclass(frozen=True, eq=False)
class StatusColumn:
    """A column whose codes say when the answers are empty."""

    column: Column
    #: Code -> its status, in a recipe's terms.
    statuses: dict[Any, str]
    #: The share of rows in which it and the answers disagree.
    disagreement: float

    @property
    def is_worded(self) -> bool:
        """Whether a label says that the column is about taking part."""
        return any(status_of_label(self.column.variable.label_of(code)) for code in self.statuses)


def answers_among(filled: Mask) -> Ints:
    """The positions of the columns that nonrespondents leave empty, unlike weights, flags and preloaded facts."""
    incomplete = np.flatnonzero(filled.any(axis=0) & ~filled.all(axis=0))
    if len(incomplete) < 2:
        return incomplete
    filled = filled[:, incomplete]
    counts = filled.sum(axis=1)
    few = int(_NEARLY_EMPTY * (np.quantile(counts[counts > 0], 0.9) - 1))
    # Each column is judged in the rows that the other columns leave nearly empty.
    filled_there = filled[counts <= few + 1].sum(axis=0)
    empty_there = (~filled[counts <= few]).sum(axis=0)
    share_there = filled_there / np.maximum(filled_there + empty_there, 1)
    share_elsewhere = (filled.sum(axis=0) - filled_there) / np.maximum(len(filled) - filled_there - empty_there, 1)
    return np.asarray(incomplete[(empty_there > 0) & (share_there <= share_elsewhere / 3)])


def any_answer(filled: Mask) -> Mask:
    """The rows that hold any value."""
    return np.asarray(filled.any(axis=1))


def are_empty_together(filled: Mask) -> bool:
    """Whether clearly more rows lack every value than would if the columns' gaps were unrelated."""
    gaps = 1 - filled.mean(axis=0)
    empty = float((~filled.any(axis=1)).mean())
    fullest = np.sort(gaps)[:2]
    # Of the fullest column's gaps, the share in which all others are empty too; by chance, the next one's share.
    return bool(empty > 0 and (len(gaps) == 1 or empty / fullest[0] >= fullest[1] + (1 - fullest[1]) / 4))


def fewest_columns(filled: Mask) -> list[int]:
    """The positions of a few columns that between them have a value wherever any has."""
    chosen = []
    open_rows = filled[filled.any(axis=1)]
    while len(open_rows):
        chosen.append(int(open_rows.sum(axis=0).argmax()))
        open_rows = open_rows[~open_rows[:, chosen[-1]]]
    return chosen


def groups_empty_together(filled: Mask) -> list[Ints]:
    """Group the columns that have the same gaps, by position. A filtered block within a group becomes its own group."""
    counts = filled.sum(axis=0)
    gapped = np.flatnonzero((counts >= _LEAST_GAPS) & (len(filled) - counts >= _LEAST_GAPS))
    remaining = gapped[np.argsort(-counts[gapped], kind="stable")]
    groups = []
    while len(remaining):
        alike = _correlations(filled[:, remaining]) >= _TOGETHER
        members = np.sort(remaining[alike])
        remaining = remaining[~alike]
        has_answer = filled[:, members].any(axis=1)
        if len(members) < 2 or has_answer.all():
            continue
        nested = [members[inner] for inner in groups_empty_together(filled[has_answer][:, members])]
        outer = np.setdiff1d(members, np.concatenate([members[:0], *nested]))
        groups += [group for group in (outer, *nested) if len(group) > 1]
    return groups


def _correlations(filled: Mask) -> Floats:
    """Each column's correlation with the first."""
    shares = filled.mean(axis=0)
    jointly = filled[filled[:, 0]].sum(axis=0) / len(filled)
    spreads = np.sqrt(shares * (1 - shares))
    return np.asarray((jointly - shares * shares[0]) / (spreads * spreads[0]))


def status_columns(columns: Iterable[Column], has_answer: Mask) -> list[StatusColumn]:
    """Find the columns that say when the answers are empty. One that tells deaths and exits from misses comes first."""
    if np.count_nonzero(~has_answer) < _LEAST_GAPS:
        return []
    found = [status for column in columns if (status := _as_status(column, has_answer))]
    return sorted(found, key=lambda one: (-len(set(one.statuses.values())), one.disagreement, len(one.statuses)))


def _as_status(column: Column, has_answer: Mask) -> StatusColumn | None:
    """Read a column as a status, or give None if its codes do not go with the empty rows."""
    if column.kept_levels is None or len(column.kept_levels) > _MOST_STATUS_CODES or column.kind == "date":
        return None
    if column.stored.by_row(column.stored.filled())[~has_answer].sum() < 0.25 * np.count_nonzero(~has_answer):
        return None
    if not column.present[~has_answer].any() and not any(map(status_of_label, column.variable.value_labels.values())):
        return None  # a question, in which nonrespondents have a missing code
    code_of_row, codes = pd.factorize(column.raw)
    coded = code_of_row >= 0
    shares = np.bincount(code_of_row[coded], has_answer[coded]) / np.bincount(code_of_row[coded])
    statuses = {plain(code): _status(column, code, share) for code, share in zip(codes, shares, strict=True)}
    responded = np.append([status in ("responded", "partial") for status in statuses.values()], False)[code_of_row]
    silent = coded & ~responded
    if not responded.any() or not silent.any() or has_answer[responded].mean() < 1 - TIMING_SLIPS:
        return None
    # Empty rows that it calls responses, misses that have answers, and answers that it denies.
    contradictions = (responded[~has_answer], has_answer[~responded], ~responded[has_answer])
    if max(rows.mean() for rows in contradictions) > _MOST_CONTRADICTED:
        return None
    return StatusColumn(column, statuses, float((responded != has_answer).mean()))


def _status(column: Column, code: Any, share_with_answers: float) -> str:
    """Give a code the status that its label states, unless the answers contradict it. Otherwise the answers decide."""
    by_label = status_of_label(column.variable.label_of(code))
    if by_label in ("responded", "partial"):
        return by_label if share_with_answers > 0.1 else "not_responded"
    is_break_off = by_label == "not_responded" and kind_of_label(column.variable.label_of(code)) == "break_off"
    if by_label and (share_with_answers < 0.9 or is_break_off):
        return by_label
    return "responded" if share_with_answers > 0.5 else "not_responded"
