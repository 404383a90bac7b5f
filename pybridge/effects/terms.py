"""Treatments as columns of the model: one term for a number, one for each category but the reference."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod

import numpy as np

from pybridge.archive import Column
from pybridge.archive.column import show
from pybridge.arrays import Floats
from pybridge.errors import InputError, listing
from pybridge.options import Code

MOST_CATEGORIES = 100
MOST_TERMS = 1_000


@dataclass(frozen=True, eq=False)
class Factor:
    """A treatment. `values` are standardised numbers, or positions in `categories` with the reference at 0."""

    name: str
    label: str
    values: Floats
    #: The original units in one step of `values`.
    unit: float = 1.0
    centre: float = 0.0
    categories: tuple[str, ...] = ()

    @property
    def levels(self) -> list[int | None]:
        return list(range(1, len(self.categories))) if self.categories else [None]


@dataclass(frozen=True, eq=False)
class Term:
    #: One (factor, level) for a main effect, two for an interaction; the level of a number is None.
    parts: tuple[tuple[Factor, int | None], ...]

    @property
    def name(self) -> str:
        return ":".join(
            f"{factor.name}={factor.categories[level]}" if level and len(factor.categories) > 2 else factor.name
            for factor, level in self.parts
        )

    @property
    def label(self) -> str:
        return " × ".join(_part_label(factor, level) for factor, level in self.parts)

    @property
    def factors(self) -> list[Factor]:
        return [factor for factor, _ in self.parts]

    @property
    def variable(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    @property
    def reference(self) -> str:
        return " × ".join(factor.categories[0] for factor in self.factors if factor.categories)

    @property
    def unit(self) -> float:
        return prod(factor.unit for factor in self.factors)

    def column(self, setting: Mapping[Factor, Floats | float] | None = None) -> Floats:
        """The term's values, with some factors set to other values."""
        columns = []
        for factor, level in self.parts:
            values = (setting or {}).get(factor, factor.values)
            columns.append(values if level is None else np.equal(values, level) * 1.0)
        return np.asarray(reduce(np.multiply, columns))


def _part_label(factor: Factor, level: int | None) -> str:
    if (
        level is None
        or factor.categories == ("0", "1")
        or factor.categories[level].casefold() == factor.label.casefold()
    ):
        return factor.label
    if factor.unit != 1:  # a number with two values
        return f"{factor.label}, per unit"
    return f"{factor.label}: {factor.categories[level]}"


def make_factor(column: Column, reference: Code | None, as_stored: bool) -> Factor:
    """`as_stored` leaves numbers unscaled, for hdm, whose results depend on their origin."""
    if column.kind not in ("numeric", "categorical"):
        raise InputError(
            f"The treatment {column.name} is of kind '{column.kind}'. Choose a numeric or categorical column, or set "
            f"its kind with --kind {column.name}=numeric (kinds=)."
        )
    levels = column.levels.tolist()
    if len(levels) < 2:
        raise InputError(
            f"The treatment {column.name} is constant: it has one value in all {len(column.values):,} rows used, "
            "so it can have no effect. Choose a treatment that varies."
        )
    if column.kind == "numeric" and reference is None:
        if not np.isfinite(column.levels).all():
            raise InputError(f"The treatment {column.name} holds infinite values. Set them to missing.")
        if as_stored:
            return Factor(column.name, column.title, column.values)
        if len(levels) > 2:
            centre, spread = float(column.values.mean()), float(column.values.std())
            return Factor(column.name, column.title, (column.values - centre) / spread, spread, centre)
        upper = (column.values == levels[1]) * 1.0
        return Factor(column.name, column.title, upper, levels[1] - levels[0], 0, tuple(map(show, levels)))
    if len(levels) > MOST_CATEGORIES:
        raise InputError(
            f"The treatment {column.name} has {len(levels):,} categories; the limit is {MOST_CATEGORIES}. "
            f"Merge some, or take it as a number with --kind {column.name}=numeric (kinds=)."
        )
    first = levels[:1] if reference is None else column.variable.matching([reference], levels)
    if len(first) != 1:
        raise InputError(
            f"The reference {reference} is not one category of {column.name} in the rows used. "
            f"Choose from {listing(column.variable.labels_of(levels), 10)}."
        )
    order = first + [code for code in levels if code != first[0]]
    positions = np.array([order.index(code) for code in levels], dtype=float)[column.positions()]
    return Factor(column.name, column.title, positions, categories=tuple(column.variable.labels_of(order)))


def make_terms(factors: Mapping[str, Factor], pairs: list[tuple[str, str]]) -> list[Term]:
    unique_pairs = {frozenset(pair): pair for pair in reversed(pairs)}.values()
    combinations = [(name,) for name in factors] + list(reversed(unique_pairs))
    terms = [
        Term(tuple(parts))
        for names in combinations
        for parts in product(*([(factors[name], level) for level in factors[name].levels] for name in names))
    ]
    if len(terms) > MOST_TERMS:
        raise InputError(f"The treatments make {len(terms):,} terms; the limit is {MOST_TERMS:,}. Merge categories.")
    return terms


def reference_dummies(factors: list[Factor]) -> dict[str, Floats]:
    """For factors of over two categories, whose reference is no term's mirror image."""
    return {
        f"{factor.name}={factor.categories[0]}": (factor.values == 0) * 1.0
        for factor in factors
        if len(factor.categories) > 2
    }
