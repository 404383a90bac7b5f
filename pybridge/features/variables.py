"""The file's columns and the study's derived variables under one set of names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pybridge.archive import Dataset
from pybridge.archive.decoding import decode_column
from pybridge.arrays import Ints, Mask
from pybridge.codes import ranges_named
from pybridge.columns import Column, Variable, distinct, show
from pybridge.declarations.effects import Derived
from pybridge.errors import InputError, listing, spell
from pybridge.options import Code

_CELLS_TO_KEEP = 30_000_000


@dataclass(frozen=True, eq=False)
class Earlier:
    """A control as it was at an earlier time, in a table in which people have several rows."""

    source: str
    #: For each row, the row whose value it takes. None if the table holds the earlier values already.
    rows: Ints | None = None


class Variables:
    """The variables of a study: a table's columns, those derived from them, and their earlier values."""

    def __init__(
        self, data: Dataset, derived: dict[str, Derived], earlier: Mapping[str, Earlier] | None = None
    ) -> None:
        self.data = data
        #: These are read like any other column, and are controls wherever their sources are.
        self.earlier = earlier or {}
        self._derived = {(data.find(name) if name in data else name): recipe for name, recipe in derived.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._derived or name in self.data

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.data.names, *self._derived]))

    def find(self, name: str) -> str:
        return name if name in self._derived else self.data.find(name)

    def pair(self, text: str) -> tuple[str, str]:
        """Split "online:education" into its two variables. Their names may hold colons too."""
        splits = [(text[:at].strip(), text[at + 1 :].strip()) for at, sign in enumerate(text) if sign == ":"]
        if len(splits) > 1:
            splits = [names for names in splits if all(name in self for name in names)]
        found = [self.find(name) for names in splits for name in names if name]
        if len(found) != 2 or found[0] == found[1]:
            raise InputError(f"The interaction '{text}' must name two variables, as in online:education.")
        return found[0], found[1]

    def select(self, patterns: Sequence[str]) -> list[str]:
        return [
            name
            for pattern in patterns
            for name in (
                [pattern] if pattern in self._derived or pattern in self.earlier else self.data.select([pattern])
            )
        ]

    def load(self, names: Sequence[str]) -> list[Column]:
        self.data.load(filter(self._is_stored, names))
        return list(self.scan(names))

    def prefetch(self, names: Sequence[str]) -> None:
        """Read the columns in one pass over the file, unless they are too many to keep."""
        if len(names) * self.data.rows <= _CELLS_TO_KEEP:
            self.data.load(filter(self._is_stored, names))

    def scan(self, names: Sequence[str]) -> Iterator[Column]:
        """The columns one by one. Those that were not read before are not kept."""
        stored = self.data.scan(filter(self._is_stored, names))
        for name in names:
            if self._is_stored(name):
                yield next(stored)
            else:
                yield self._derive(name, self._derived[name]) if name in self._derived else self._earlier(name)

    def with_earlier(self, names: Iterable[str]) -> set[str]:
        """The names, and those of their earlier values."""
        sources = set(names)
        return sources | {name for name, earlier in self.earlier.items() if earlier.source in sources}

    def rows_with(self, name: str, wanted: Sequence[Code]) -> Mask:
        """The rows with these codes. Of a recoded column, codes are the file's, and the new categories go by name."""
        name = self.find(name)
        if name not in self._derived or name not in self.data:
            return rows_with(self.column(name), wanted)
        recipe = self._derived[name]
        new_names = [word for word in wanted if word in (*recipe.categories, recipe.otherwise)]
        old_codes = [word for word in wanted if word not in new_names]
        rows = rows_with(self.column(name), new_names) if new_names else np.zeros(self.data.rows, dtype=bool)
        if old_codes:
            rows |= rows_with(self.data.column(name) if recipe.categories else self.column(name), old_codes)
        return rows

    def in_words(self, name: str, wanted: Sequence[Code]) -> str:
        """Word a restriction, such as "Age is up to 29" or "Mode is online or phone"."""
        name = self.find(name)
        variable = self.data.variable(name) if name in self.data else self.column(name).variable

        def worded(word: Code) -> str:
            low, is_range, high = str(word).partition("..")
            if is_range:
                return f"{low} to {high}" if low and high else f"{low} or more" if low else f"up to {high}"
            codes = variable.matching([word], variable.value_labels)
            return variable.label_of(codes[0]) if len(codes) == 1 else show(word)

        return f"{variable.label or name} is {' or '.join(map(worded, wanted))}"

    def column(self, name: str) -> Column:
        return self.load([self.find(name)])[0].check()

    def sources(self, name: str) -> list[str]:
        """The file's columns that a variable is made from."""
        if name not in self._derived:
            return [name]
        recipe = self._derived[name]
        tables = [rule for rule in recipe.categories.values() if isinstance(rule, dict)]
        named = [self.data.find(column) for table in tables for column in table]
        return named if tables and len(tables) == len(recipe.categories) else [self._source(name, recipe).name, *named]

    def sources_of_all(self, names: Iterable[str]) -> list[str]:
        return [source for name in names for source in self.sources(name)]

    def _is_stored(self, name: str) -> bool:
        return name not in self._derived and (name not in self.earlier or self.earlier[name].rows is None)

    def _earlier(self, name: str) -> Column:
        earlier = self.earlier[name]
        assert earlier.rows is not None
        column = self.load([earlier.source])[0].take(earlier.rows)
        return replace(column, variable=replace(column.variable, name=name))

    def _source(self, name: str, recipe: Derived) -> Column:
        reference = recipe.column or name
        if not reference.startswith("label:"):
            return self.data.column(reference)
        matches = self.data.labelled(reference.removeprefix("label:"))
        if len(matches) != 1:
            raise InputError(
                f"{f'Several columns ({listing(matches)}) fit' if matches else 'No column fits'} '{reference}'. "
                f"Look up '{recipe.label or name}' in the codebook, and give {name} its column in "
                f"{spell('effects.variables')}.",
                option="effects.variables",
            )
        return self.data.column(matches[0])

    def _derive(self, name: str, recipe: Derived) -> Column:
        """Make a derived variable: a renamed column, a number subtracted from a constant, or new categories."""
        sources = [column.check() for column in self.data.load(self.sources(name))]
        source = sources[0]
        label = recipe.label or source.variable.label
        if not recipe.categories:
            if recipe.subtract_from is None:
                return decode_column(
                    Variable(name, label, source.variable.value_labels), source.values, kind=source.kind
                )
            if not source.is_number:
                raise InputError(f"{source.name} is not numeric, so variables.{name} cannot subtract it. Check column.")
            return decode_column(Variable(name, label), recipe.subtract_from - source.values, kind="numeric")

        codes = np.full(self.data.rows, np.nan)
        labels = list(recipe.categories)
        for place, rule in enumerate(recipe.categories.values()):
            conditions = rule if isinstance(rule, dict) else {source.name: rule}
            fits = [rows_with(self.data.column(column), wanted) for column, wanted in conditions.items()]
            codes[np.isnan(codes) & np.logical_and.reduce(fits)] = place
        rest = np.isnan(codes) & source.present
        if recipe.otherwise:
            labels += [] if recipe.otherwise in labels else [recipe.otherwise]
            codes[rest] = labels.index(recipe.otherwise)
        elif len({column.name for column in sources}) == 1:
            remaining = source.take(np.flatnonzero(rest))
            codes[rest] = len(labels) + remaining.positions()
            labels += source.variable.labels_of(remaining.levels.tolist())
        return decode_column(Variable(name, label, dict(enumerate(labels))), codes, kind="categorical", user_missing=[])


def rows_with(column: Column, wanted: Sequence[Code]) -> Mask:
    """The rows that hold one of the codes.

    A missing code counts if it is named, or lies in a closed range that holds no answer, as in -9..-1.
    """
    cells = column.values if column.variable.clock else column.raw
    held = distinct(cells).tolist()
    known = [*held, *column.variable.value_labels]
    for word in wanted:
        if (
            isinstance(word, str)
            and not ranges_named(word)
            and "*" not in word
            and not column.variable.matching([word], known)
        ):
            raise _no_such_code(column, word)
    if not column.variable.matching(wanted, known):
        raise _no_such_code(column, listing(wanted))
    matched = []
    for word in wanted:
        codes = column.variable.matching([word], held)
        if isinstance(word, str) and any(low < high for low, high in ranges_named(word)):
            answers = [code for code in codes if code not in column.missing]
            is_open = np.isinf(ranges_named(word)).any()
            codes = answers if answers or is_open else codes
        matched += codes
    return np.asarray(pd.Index(cells).isin(matched))


def _no_such_code(column: Column, word: str) -> InputError:
    shown = column.levels.tolist() if column.kind in ("numeric", "categorical") else []
    codes = (
        f"{show(code)} '{column.variable.label_of(code)}'" if code in column.variable.value_labels else show(code)
        for code in shown
    )
    return InputError(f"{column.name} has no code or label {word}. Choose from {listing(codes, 10) or 'its values'}.")
