"""One column: what the file says of it, its values, and what was decided about them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from pybridge.arrays import Array, Ints, Mask
from pybridge.cells import Cells, blank
from pybridge.codes import parse_codes, ranges_named
from pybridge.declarations.reading import Kind
from pybridge.errors import InputError
from pybridge.options import Code
from pybridge.text import natural_order

__all__ = [
    "Column",
    "ReadingGuess",
    "Variable",
    "as_text",
    "blank",
    "distinct",
    "one_type",
    "parse_codes",
    "plain",
    "positions_in",
    "show",
    "wildcard",
]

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
        return _without_code(self.value_labels.get(code, ""), code)

    def labels_of(self, codes: Iterable[Any]) -> list[str]:
        """Labels that tell the codes apart, even where the file gives two codes one label."""
        codes = list(codes)
        labels = [self.label_of(code) for code in codes]
        uses = Counter(labels)
        return [
            f"{label} [{show(code)}]" if uses[label] > 1 else label for code, label in zip(codes, labels, strict=True)
        ]

    def matching(self, wanted: Iterable[Code], among: Iterable[Any]) -> list[Any]:
        """Find the codes in `among` that the user's numbers, ranges or labels name."""
        among = list(among)
        named = {code for word in wanted for code in self._named_by(word, among)}
        return [code for code in among if code in named]

    def _named_by(self, word: Code, codes: list[Any]) -> list[Any]:
        """A number means that code, whatever the labels say. "18-29" is the label if there is one, else a range."""
        if not isinstance(word, str):
            return [code for code in codes if show(code) == show(word)]
        numbers = [code for code in codes if isinstance(code, int | float | np.number)]
        ranges = ranges_named(word)
        in_ranges = [code for code in numbers if any(low <= code <= high for low, high in ranges)]
        is_one_number = len(ranges) == 1 and ranges[0][0] == ranges[0][1]
        if is_one_number and (in_ranges or ranges[0][0] in self.value_labels):
            return in_ranges
        fits = wildcard(word).fullmatch
        by_text = [code for code in codes if fits(show(code)) or fits(self.label_of(code))]
        is_label = any(fits(self.label_of(code)) for code in self.value_labels)
        return by_text if by_text or is_label else in_ranges


@dataclass(frozen=True)
class ReadingGuess:
    """A guess that shaped a column, as `describe` and the notes report it: "{conclusion}, because {reason}"."""

    conclusion: str
    reason: str
    #: The reading option that overrides it.
    option: Literal["missing", "kinds", "decimal", "day_first", "encoding"] | None = None
    #: The codes concerned, which the conclusion does not spell out, so that one note can serve many columns.
    codes: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Column:
    """A variable's values in all rows, with the missing codes and the kind that were decided for it."""

    variable: Variable
    #: The cells with missing codes blanked and dates converted.
    cells: Cells
    #: The cells as stored, missing codes included.
    stored: Cells
    #: Missing code -> what it stands for.
    missing: Mapping[Any, str]
    kind: Kind
    #: The distinct values; None for a continuous column, where they would double its memory.
    kept_levels: Array | None
    #: Why it is of this kind.
    kind_reason: str = ""
    decisions: tuple[ReadingGuess, ...] = ()
    #: Where numbers were read from text: the texts such as "refused" that stood in place of one.
    marks: Cells | None = None
    #: Set if the column could be read in several ways. It is then kept as text, and `check` refuses it.
    doubt: InputError | None = None

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def values(self) -> Array:
        """(rows,) float64 with NaN, text (object) with None, or datetime64 with NaT. Written out at each use."""
        return self.cells.array()

    @property
    def raw(self) -> Array:
        """(rows,) The cells as stored, missing codes included. Written out at each use."""
        return self.stored.array()

    @property
    def present(self) -> Mask:
        return self.cells.by_row(self.cells.filled())

    @property
    def valid(self) -> int:
        """The number of rows that hold a value."""
        return int(self.cells.counts.sum(where=self.cells.filled()))

    @property
    def levels(self) -> Array:
        """The distinct values, in order."""
        return distinct(self.cells.table) if self.kept_levels is None else self.kept_levels

    @property
    def is_scale(self) -> bool:
        """Whether the column is numeric and has more than two values."""
        return self.kind == "numeric" and (self.kept_levels is None or len(self.kept_levels) > 2)

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def title(self) -> str:
        return self.variable.label or self.name

    @property
    def is_number(self) -> bool:
        return self.cells.table.dtype.kind == "f"

    def check(self) -> Column:
        """Return the column, or refuse it if it could be read in several ways.

        Call this for a column that the user named, since a result depends on it.
        """
        if self.doubt:
            raise self.doubt
        return self

    def positions(self) -> Ints:
        """(rows,) Each cell's position in `levels`; -1 where missing."""
        return self.cells.by_row(positions_in(self.levels, self.cells.table))

    def take(self, rows: Array) -> Column:
        """Keep some rows of the column, under the decisions that were made for all of them."""
        cells = self.cells.take(rows)
        return replace(
            self,
            cells=cells,
            stored=cells if self.stored is self.cells else self.stored.take(rows),
            kept_levels=distinct(cells.table, self.variable),
            marks=None if self.marks is None else self.marks.take(rows),
        )


@lru_cache(maxsize=100_000, typed=True)  # thousands of columns share a few labels
def _without_code(label: str, code: Any) -> str:
    prefix = _CODE_PREFIX.match(label)
    if prefix and str(int(prefix[1] or prefix[2])) == show(code):
        label = label[prefix.end() :]
    return label.strip() or show(code)


def distinct(cells: Array, variable: Variable | None = None) -> Array:
    """The distinct filled cells: numbers and dates ascending, text in its labels' order or else naturally."""
    if cells.dtype != object:
        ordered = np.sort(cells, axis=None)
        is_first = ordered == ordered  # NaN and NaT do not equal themselves
        is_first[1:] &= ordered[1:] != ordered[:-1]
        return np.asarray(ordered[is_first])
    order = {code: place for place, code in enumerate(variable.value_labels)} if variable else {}
    texts = [text for text in pd.unique(cells) if text is not None]
    return np.array(sorted(texts, key=lambda text: (order.get(text, len(order)), natural_order(text))), dtype=object)


def positions_in(levels: Array, cells: Array) -> Ints:
    """Each cell's position among `levels`; -1 where it is none of them."""
    if levels.dtype.kind == cells.dtype.kind == "f" and 0 < len(levels) * len(cells) <= 10_000:
        matches = cells[:, None] == levels  # for a short scale, several times as fast as an index
        return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
    # Left to choose the type, pandas copies text into Arrow and back.
    return pd.Index(levels, dtype=levels.dtype).get_indexer(pd.Index(cells, dtype=cells.dtype))


def as_text(cells: Array) -> Array:
    return np.array([None if empty else show(cell) for cell, empty in zip(cells, pd.isna(cells), strict=True)], object)


def one_type(pieces: list[Array]) -> list[Array]:
    """Bring the pieces of a column from several files to one type, which is text if the files disagree."""
    return pieces if len({piece.dtype.kind for piece in pieces}) <= 1 else [as_text(piece) for piece in pieces]


def plain(code: Any) -> Any:
    """A code as Python would write it: 3 for 3.0, a date for a timestamp."""
    if isinstance(code, float | np.floating):
        return int(code) if float(code).is_integer() else float(code)
    if isinstance(code, np.datetime64 | pd.Timestamp):
        moment = pd.Timestamp(code)
        return moment.date() if moment == moment.normalize() else moment.to_pydatetime()
    return code


def show(code: Any) -> str:
    return str(plain(code))


@lru_cache(maxsize=1000)
def wildcard(pattern: str) -> re.Pattern[str]:
    """A case-blind pattern in which only * and ? are special."""
    return re.compile(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), re.IGNORECASE | re.DOTALL)
