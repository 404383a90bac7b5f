"""The file's columns and the study's derived variables under one set of names."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from pybridge.archive import Column, Dataset, Variable
from pybridge.archive.column import distinct, show
from pybridge.archive.decisions import decide
from pybridge.arrays import Mask
from pybridge.declarations.effects import Derived
from pybridge.errors import InputError, listing
from pybridge.options import Code


class Variables:
    def __init__(self, data: Dataset, derived: dict[str, Derived]) -> None:
        self._data = data
        self._derived = {(data.find(name) if name in data else name): recipe for name, recipe in derived.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._derived or name in self._data

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self._data.names, *self._derived]))

    def find(self, name: str) -> str:
        return name if name in self._derived else self._data.find(name)

    def pair(self, text: str) -> tuple[str, str]:
        """The two variables of "online:education". Their names may hold colons too."""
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
            for name in ([pattern] if pattern in self._derived else self._data.select([pattern]))
        ]

    def load(self, names: Sequence[str]) -> list[Column]:
        plain = [name for name in names if name not in self._derived]
        loaded = dict(zip(plain, self._data.load(plain), strict=True))
        return [loaded.get(name) or self._derive(name, self._derived[name]) for name in names]

    def column(self, name: str) -> Column:
        return self.load([self.find(name)])[0]

    def sources(self, name: str) -> list[str]:
        """The file's columns that a variable is made from."""
        if name not in self._derived:
            return [name]
        recipe = self._derived[name]
        tables = [rule for rule in recipe.categories.values() if isinstance(rule, dict)]
        named = [self._data.find(column) for table in tables for column in table]
        return named if tables and len(tables) == len(recipe.categories) else [self._source(name, recipe).name, *named]

    def _source(self, name: str, recipe: Derived) -> Column:
        reference = recipe.column or name
        if not reference.startswith("label:"):
            return self._data.column(reference)
        matches = self._data.labelled(reference.removeprefix("label:"))
        if len(matches) != 1:
            raise InputError(
                f"{f'Several columns ({listing(matches)}) fit' if matches else 'No column fits'} '{reference}'. "
                "Look up "
                f"'{recipe.label or name}' in the codebook and set column under [effects.variables.{name}]."
            )
        return self._data.column(matches[0])

    def _derive(self, name: str, recipe: Derived) -> Column:
        sources = self._data.load(self.sources(name))
        source = sources[0]
        label = recipe.label or source.variable.label
        if not recipe.categories:
            if recipe.subtract_from is None:
                return decide(Variable(name, label, source.variable.value_labels), source.values, kind=source.kind)
            if not source.is_number:
                raise InputError(f"{source.name} is not numeric, so variables.{name} cannot subtract it. Check column.")
            return decide(Variable(name, label), recipe.subtract_from - source.values, kind="numeric")

        codes = np.full(self._data.rows, np.nan)
        labels = list(recipe.categories)
        for place, rule in enumerate(recipe.categories.values()):
            conditions = rule if isinstance(rule, dict) else {source.name: rule}
            fits = [rows_with(self._data.column(column), wanted) for column, wanted in conditions.items()]
            codes[np.isnan(codes) & np.logical_and.reduce(fits)] = place
        rest = np.isnan(codes) & source.present
        if recipe.otherwise:
            labels += [] if recipe.otherwise in labels else [recipe.otherwise]
            codes[rest] = labels.index(recipe.otherwise)
        elif len({column.name for column in sources}) == 1:
            remaining = source.take(np.flatnonzero(rest))
            codes[rest] = len(labels) + remaining.positions()
            labels += source.variable.labels_of(remaining.levels.tolist())
        return decide(Variable(name, label, dict(enumerate(labels))), codes, kind="categorical", user_missing=[])


def rows_with(column: Column, wanted: Sequence[Code]) -> Mask:
    """The rows that hold one of the codes, missing codes included."""
    cells = column.values if column.variable.clock else column.raw
    held = distinct(cells).tolist()
    known = [*held, *column.variable.value_labels]
    for word in wanted:
        if (
            isinstance(word, str)
            and ".." not in word
            and "*" not in word
            and not column.variable.matching([word], known)
        ):
            raise _no_such_code(column, word)
    if not column.variable.matching(wanted, known):
        raise _no_such_code(column, listing(wanted))
    return np.asarray(pd.Index(cells).isin(column.variable.matching(wanted, held)))


def _no_such_code(column: Column, word: str) -> InputError:
    shown = column.levels.tolist() if column.kind in ("numeric", "categorical") else []
    codes = (
        f"{show(code)} '{column.variable.label_of(code)}'" if code in column.variable.value_labels else show(code)
        for code in shown
    )
    return InputError(f"{column.name} has no code or label {word}. Choose from {listing(codes, 10) or 'its values'}.")
