"""One column: what the file says of it, and its values."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Ints, Mask
from pybridge.declarations.reading import Kind
from pybridge.options import Code
from pybridge.text import natural_order

_RANGE = re.compile(r"(-?\d+(?:\.\d+)?)?\.\.(-?\d+(?:\.\d+)?)?")
_CODE_PREFIX = re.compile(r"\s*(?:\[(-?\d+)\]|(-?\d+)[.:]\s)\s*")


@dataclass(frozen=True)
class Variable:
    """A column's metadata."""

    name: str
    label: str = ""
    value_labels: Mapping[Any, str] = field(default_factory=dict)
    #: Inclusive ranges that the file declares missing.
    declared_missing: tuple[tuple[Any, Any], ...] = ()
    #: For dates stored as numbers: the epoch, and the numpy unit counted from it.
    clock: tuple[str, str] | None = None
    single_precision: bool = False
    #: Set where the source is explicit, as with a factor.
    kind: Kind | None = None

    def label_of(self, code: Any) -> str:
        """A code's label without the "[1] " or "1. " that archives put before it; failing that, the code."""
        label = self.value_labels.get(code, "")
        prefix = _CODE_PREFIX.match(label)
        if prefix and str(int(prefix[1] or prefix[2])) == show(code):
            label = label[prefix.end() :]
        return label.strip() or show(code)

    def labels_of(self, codes: Iterable[Any]) -> list[str]:
        """Labels that tell the codes apart, even where the file gives two codes one label."""
        codes = list(codes)
        labels = [self.label_of(code) for code in codes]
        uses = Counter(labels)
        return [
            f"{label} [{show(code)}]" if uses[label] > 1 else label for code, label in zip(codes, labels, strict=True)
        ]

    def matching(self, wanted: Iterable[Code], among: Iterable[Any]) -> list[Any]:
        """Those codes of `among` that the user's numbers, ranges or labels name."""
        wanted = list(wanted)
        return [code for code in among if any(self._names(word, code) for word in wanted)] if wanted else []

    def _names(self, word: Code, code: Any) -> bool:
        if not isinstance(word, str):
            return show(code) == show(word)
        if (ends := _RANGE.fullmatch(word)) and isinstance(code, int | float):
            return bool(float(ends[1] or "-inf") <= code <= float(ends[2] or "inf"))
        return any(wildcard(word).fullmatch(text) for text in (show(code), self.label_of(code)))


@dataclass(frozen=True, eq=False)
class Column:
    """Values are float64 with NaN, text (object) with None, or datetime64 with NaT."""

    variable: Variable
    values: Array
    #: The cells as stored, missing codes included.
    raw: Array
    #: Missing code -> its reason.
    missing: Mapping[Any, str]
    kind: Kind
    #: None for a continuous column, whose distinct values would double its memory.
    kept_levels: Array | None

    @property
    def levels(self) -> Array:
        """The distinct values, in order."""
        return distinct(self.values) if self.kept_levels is None else self.kept_levels

    @property
    def is_scale(self) -> bool:
        """Numeric, with more than two values."""
        return self.kind == "numeric" and (self.kept_levels is None or len(self.kept_levels) > 2)

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def title(self) -> str:
        return self.variable.label or self.name

    @property
    def is_number(self) -> bool:
        return self.values.dtype.kind == "f"

    @cached_property
    def present(self) -> Mask:
        return ~(np.isnan(self.values) if self.is_number else pd.isna(self.values))

    def positions(self) -> Ints:
        """Each cell's position in `levels`; -1 where missing."""
        return positions_in(self.levels, self.values)

    def take(self, rows: Array) -> Column:
        values = self.values[rows]
        return Column(self.variable, values, self.raw[rows], self.missing, self.kind, distinct(values, self.variable))


def distinct(cells: Array, variable: Variable | None = None) -> Array:
    """The distinct filled cells: numbers and dates ascending, text in its labels' order or else naturally."""
    if cells.dtype != object:
        found = np.unique(cells)
        return found[:-1] if len(found) and found[-1] != found[-1] else found
    order = {code: place for place, code in enumerate(variable.value_labels)} if variable else {}
    texts = [text for text in pd.unique(cells) if text is not None]
    return np.array(sorted(texts, key=lambda text: (order.get(text, len(order)), natural_order(text))), dtype=object)


def positions_in(levels: Array, cells: Array) -> Ints:
    """Each cell's position among `levels`; -1 where it is none of them."""
    # Left to choose the type, pandas copies text into Arrow and back.
    return pd.Index(levels, dtype=levels.dtype).get_indexer(pd.Index(cells, dtype=cells.dtype))


def blank(like: Array, shape: int | tuple[int, ...]) -> Array:
    """An array of `like`'s type with every cell missing."""
    return np.full(shape, {"f": np.nan, "M": "NaT"}.get(like.dtype.kind), dtype=like.dtype)


def as_text(cells: Array) -> Array:
    return np.array([None if empty else show(cell) for cell, empty in zip(cells, pd.isna(cells), strict=True)], object)


def one_type(pieces: list[Array]) -> list[Array]:
    """Pieces of one column from several files, as text if the files disagree on its type."""
    return pieces if len({piece.dtype.kind for piece in pieces}) <= 1 else [as_text(piece) for piece in pieces]


def plain(code: Any) -> Any:
    """A code as Python would write it: 3 for 3.0, a date for a timestamp."""
    if isinstance(code, np.datetime64 | pd.Timestamp):
        moment = pd.Timestamp(code)
        return moment.date() if moment == moment.normalize() else moment.to_pydatetime()
    if isinstance(code, float | np.floating):
        return int(code) if float(code).is_integer() else float(code)
    return code


def show(code: Any) -> str:
    return str(plain(code))


def wildcard(pattern: str) -> re.Pattern[str]:
    """A case-blind pattern in which only * and ? are special."""
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.IGNORECASE | re.DOTALL)
