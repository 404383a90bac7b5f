"""Treatments as columns of the model: one term for a number, one for each category but the reference."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from math import prod
from typing import Any

import numpy as np

from pybridge.arrays import Array, Floats, Ints
from pybridge.columns import Column, plain, show
from pybridge.errors import InputError, listing, spell
from pybridge.features.groups import RARE
from pybridge.guessing.kinds import MOST_CATEGORIES
from pybridge.guessing.reasons import is_nonanswer
from pybridge.guessing.yes_no import says_yes, yes_code
from pybridge.options import Code

MOST_TERMS = 1_000
#: A category is rare with under this share of the rows, or with under this many rows and a fifth of the average size.
_RARE_SHARE = 0.01
_RARE_ROWS = 30


@dataclass(frozen=True, eq=False)
class Factor:
    """A treatment. `values` are standardised numbers, or positions in `categories` with the reference at 0."""

    name: str
    label: str
    values: Array
    #: The original units in one step of `values`.
    unit: float = 1.0
    centre: float = 0.0
    categories: tuple[str, ...] = ()
    #: The reference's code in the data; None for a number.
    reference: Any = None
    #: Why the reference is not the first category, if it was not the user's choice.
    note: str = ""
    #: Whether categories that few people hold were pooled or left out.
    had_rare: bool = False

    @property
    def levels(self) -> list[int | None]:
        return list(range(1, len(self.categories))) if self.categories else [None]


@dataclass(frozen=True, eq=False)
class Term:
    """One column of the model: a treatment's category or number, or the product of two."""

    #: One (factor, level) for a main effect, two for an interaction; the level of a number is None.
    parts: tuple[tuple[Factor, int | None], ...]

    @property
    def name(self) -> str:
        return ":".join(
            f"{factor.name}={factor.categories[level]}"
            if level and (len(factor.categories) > 2 or factor.had_rare)
            else factor.name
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
    def contrast(self) -> str:
        """What is compared with what, as "high vs low" or "per unit"."""
        return " × ".join(
            "per unit" if level is None or factor.unit != 1 else f"{factor.categories[level]} vs {factor.categories[0]}"
            for factor, level in self.parts
        )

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


def make_factor(
    column: Column, reference: Code | None, outcome: Floats, as_stored: bool, rare: Sequence[Any] = ()
) -> Factor:
    """Make a treatment of a column.

    `as_stored` leaves numbers unscaled and the first category as the reference, as they would reach hdm. The categories
    with the `rare` codes become one, since their names could point to a person.
    """
    if column.kind not in ("numeric", "categorical"):
        raise InputError(
            f"The treatment {column.name} is of kind '{column.kind}'. Choose a numeric or categorical column, or set "
            f"its kind with {spell('reading.kinds', {column.name: 'numeric'})}.",
            option="effects.treatments",
        )
    levels = column.levels
    if len(levels) < 2:
        raise InputError(
            f"The treatment {column.name} is constant: it has one value in all {len(outcome):,} rows used, "
            "so it can have no effect. Choose a treatment that varies.",
            option="effects.treatments",
        )
    if column.kind == "numeric" and reference is None:
        return _number(column, as_stored)
    if len(levels) > MOST_CATEGORIES:
        raise InputError(
            f"The treatment {column.name} has {len(levels):,} categories; the limit is {MOST_CATEGORIES}. "
            f"Merge some, or take it as a number with {spell('reading.kinds', {column.name: 'numeric'})}.",
            option="effects.treatments",
        )
    is_rare = np.array([level in rare for level in levels.tolist()])
    common = levels[~is_rare]
    positions = np.where(is_rare, len(common), np.cumsum(~is_rare) - 1)[column.positions()]
    labels = column.variable.labels_of(common.tolist()) + [RARE] * bool(is_rare.any())
    first, note = 0, ""
    if reference is not None:
        first = _named_reference(column, common.tolist(), reference)
    elif not as_stored:
        first, note = _default_reference(column, positions, labels, outcome)
    order = [first, *(place for place in range(len(labels)) if place != first)]
    values = np.argsort(order).astype(np.int8)[positions]
    categories = tuple(labels[place] for place in order)
    code = plain(common[first])
    return Factor(
        column.name, column.title, values, categories=categories, reference=code, note=note, had_rare=bool(rare)
    )


def _number(column: Column, as_stored: bool) -> Factor:
    values = column.values
    levels = column.levels
    if not np.isfinite(levels).all():
        raise InputError(f"The treatment {column.name} holds infinite values. Set them to missing.")
    if as_stored:
        return Factor(column.name, column.title, values)
    if len(levels) > 2:
        centre = float(values.mean())
        spread = float(values.std())
        return Factor(column.name, column.title, (values - centre) / spread, spread, centre)
    upper = (values == levels[1]).astype(np.int8)
    return Factor(column.name, column.title, upper, float(levels[1] - levels[0]), 0, tuple(map(show, levels)))


def _named_reference(column: Column, levels: list[Any], reference: Code) -> int:
    matches = column.variable.matching([reference], levels)
    if len(matches) != 1:
        raise InputError(
            f"The reference {reference} is not one category of {column.name} in the rows used. "
            f"Choose from {listing(column.variable.labels_of(levels), 10)}.",
            option=f"effects.references.{column.name}",
        )
    return int(levels.index(matches[0]))


def _default_reference(column: Column, positions: Ints, labels: list[str], outcome: Floats) -> tuple[int, str]:
    """Take the first category as the reference, unless no contrast with it would mean much. Another gets a sentence."""
    if (no := _place_of_no(column, labels)) is not None:
        return no, f"The reference of {column.name} is “{labels[no]}”, so that its effect is that of yes." * (no > 0)
    sizes = np.bincount(positions)
    rare = sizes < max(_RARE_SHARE * len(positions), min(_RARE_ROWS, sizes.mean() / 5))
    outcome_means = np.bincount(positions, outcome) / sizes
    constant = np.bincount(positions, np.abs(outcome - outcome_means[positions])) == 0
    faults = {"is no answer": np.array([is_nonanswer(label) for label in labels])}
    if len(labels) > 2:  # of two, either is the other's mirror image
        faults |= {"is rare": rare, "has one outcome only": constant}
    sound = ~np.any(list(faults.values()), axis=0) & (np.array(labels) != RARE)
    if sound[0] or not sound.any():
        return 0, ""
    fault = next(text for text, applies in faults.items() if applies[0])
    # After a refusal comes the first answer. After a small category the next is often small too.
    first = int(sound.argmax() if faults["is no answer"][0] else (sizes * sound).argmax())
    return first, (
        f"The reference of {column.name} is “{labels[first]}”, since its first category, “{labels[0]}”, {fault}. "
        f"Name another with {spell('effects.references')}."
    )


def _place_of_no(column: Column, labels: list[str]) -> int | None:
    """The position of "no" among a yes/no question's answers, which may include others such as "don't know"."""
    if RARE not in labels and (yes := yes_code(column)):
        return int(yes.value == column.levels[0])
    answers = [says_yes(label) for label in labels]
    return answers.index(False) if answers.count(False) == answers.count(True) == 1 else None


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
    """The dummies of the reference categories. A factor of two categories needs none, as its term mirrors it."""
    return {
        f"{factor.name}={factor.categories[0]}": (factor.values == 0) * 1.0
        for factor in factors
        if len(factor.categories) > 2
    }
