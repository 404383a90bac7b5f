"""The column by which a folder's files share people. Its name may change from file to file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pybridge.columns import Column, one_type
from pybridge.guessing.roles import may_be_person_id

#: The share of a file's rows that an id tells apart. The rest are people who answered twice, or test entries.
_DISTINCT = 0.8
#: Columns with unlike names are one id if the shorter has this share of the longer's values, and half are shared.
_LIKE_SIZE = 0.2


@dataclass(frozen=True)
class Link:
    """The columns by which several files are joined."""

    #: File -> its id column, for the files that share people.
    ids: dict[str, str]
    #: False if the columns merely count each file's rows, or nothing but their values connects them.
    is_certain: bool


def could_be_ids(columns: Sequence[Column]) -> list[Column]:
    """The columns that tell rows apart and are no measurements, likeliest first."""
    distinct = [column for column in columns if column.kind != "date" and _tells_rows_apart(column)]
    return sorted(distinct, key=lambda column: (not may_be_person_id(column.variable), column.kind != "identifier"))


def link(candidates: Mapping[str, Sequence[Column]]) -> Link | None:
    """Choose each file's id column so that the files share people. `candidates` has each file's possible ids."""
    longest = sorted(candidates, key=lambda file: -max(map(len, candidates[file]), default=0))
    links = []
    for file in longest[:3]:
        for anchor in candidates[file]:
            partners = {other: _partner(anchor, candidates[other]) for other in candidates if other != file}
            links.append({file: anchor} | {other: column for other, column in partners.items() if column is not None})
    best = max(links, key=_rank, default={})
    if len(best) < 2:
        return None
    first, *others = best.values()
    is_named = may_be_person_id(first.variable) or all(_named_alike(first, other) for other in others)
    ids = {file: best[file].name for file in candidates if file in best}
    return Link(ids, is_certain=is_named and (may_be_person_id(first.variable) or not _merely_number_rows(best)))


def _tells_rows_apart(column: Column) -> bool:
    cells = column.raw
    if cells.dtype.kind == "f" and np.any(cells % 1 > 0):
        return False
    return len(pd.unique(cells[pd.notna(cells)])) >= _DISTINCT * len(column)


def _partner(anchor: Column, columns: Sequence[Column]) -> Column | None:
    """The column of another file that holds the anchor's people."""
    shares = {column: _share_in_common(anchor, column) for column in columns}
    alike = [column for column in columns if shares[column] and _named_alike(anchor, column)]
    unlike = [column for column in columns if shares[column] > 0.5 and len(column) > _LIKE_SIZE * len(anchor)]
    return max(alike or unlike, key=shares.__getitem__, default=None)


def _share_in_common(one: Column, other: Column) -> float:
    """The share of the shorter column's values that the longer has."""
    shorter, longer = sorted(one_type([one.raw, other.raw]), key=len)
    return float(pd.Index(shorter).dropna().isin(longer).mean())


def _named_alike(one: Column, other: Column) -> bool:
    return re.sub(r"[\W\d_]", "", one.name).casefold() == re.sub(r"[\W\d_]", "", other.name).casefold()


def _merely_number_rows(columns: dict[str, Column]) -> bool:
    return all(column.is_number and np.all(np.diff(column.raw) == 1) for column in columns.values())


def _rank(columns: dict[str, Column]) -> tuple[float, ...]:
    """A sort key for a choice of id columns, under which the likeliest is the largest."""
    first, *others = columns.values()
    is_named = may_be_person_id(first.variable)
    alike = sum(_named_alike(first, other) for other in others)
    shared = sum(_share_in_common(first, other) for other in others)
    return len(others) > 0, is_named or not _merely_number_rows(columns), alike, is_named, len(others), shared
