"""The file's columns as a matrix of candidate controls, and that matrix's columns by name."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Literal

import numpy as np

from pybridge.arrays import Array, Floats, Ints
from pybridge.columns import Column, Variable, positions_in
from pybridge.declarations.effects import EffectsOptions
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.errors import InputError, spell
from pybridge.features.controls import RequestedControls, in_name_order, unusable_kind
from pybridge.features.groups import RARE
from pybridge.features.variables import Variables
from pybridge.numerics.binning import MOST_VALUES
from pybridge.numerics.matrix import Matrix, Predictor, build_matrix
from pybridge.numerics.shapes import Shape
from pybridge.progress import Progress

MOST_PRODUCT_CELLS = 500_000_000
_IN_PRODUCTS = (Shape.LINE, Shape.LEVEL, Shape.EITHER)


@dataclass(frozen=True, eq=False)
class Candidate:
    """What stands behind one of the matrix's predictors."""

    variable: Variable
    #: The codes of its categories; None for a number.
    levels: Array | None = None
    is_date: bool = False
    #: For a product or a stratum mean, the names of the variables that it is made of, and its values.
    factors: tuple[str, ...] = ()
    product: Floats | None = None

    @property
    def name(self) -> str:
        return self.variable.name


@dataclass(frozen=True, eq=False)
class Candidates:
    """The candidate controls: their matrix, and what stands behind each of its predictors."""

    matrix: Matrix
    #: One for each of the matrix's predictors.
    items: list[Candidate]
    #: Each row's person, where people have several rows.
    persons: Ints | None = None

    def name_of(self, column: int) -> str:
        """Name a column of the matrix. A category that few people hold is not named."""
        item = self.items[self.matrix.predictor[column]]
        if item.levels is None or self.matrix.shape[column] != Shape.LEVEL:
            return self.matrix.describe(column, item.name)
        rows = np.flatnonzero(self.matrix.take([column]))
        if len(rows if self.persons is None else np.unique(self.persons[rows])) < SMALLEST_GROUP:
            return f"{item.name}={RARE}"
        codes = item.levels.tolist()
        detail = self.matrix.detail[column]
        place = int(detail) if item.levels.dtype.kind != "f" else codes.index(detail)
        return f"{item.name}={item.variable.labels_of(codes)[place]}"

    def variable_of(self, column: int) -> str:
        return self.items[int(self.matrix.predictor[column])].name

    def is_wild(self, column: int) -> bool:
        """Whether the column is a clipped number whose far-out values held most of its variance."""
        if self.matrix.shape[column] != Shape.CLIPPED or self.items[self.matrix.predictor[column]].is_date:
            return False
        line = np.searchsorted(self.matrix.predictor, self.matrix.predictor[column])  # a number's first column
        return bool(np.corrcoef(self.matrix.take([int(line), column]).T)[0, 1] ** 2 < 0.5)

    def columns_of(self, names: Iterable[str]) -> Ints:
        wanted = set(names)
        is_wanted = np.array([item.name in wanted for item in self.items], dtype=bool)
        return np.flatnonzero(is_wanted[self.matrix.predictor])

    def closeness_to(self, outcome: Floats) -> Floats:
        """Each item's sum of squared covariances with the outcome, which no name, unit or order of rows changes."""
        standard = (outcome - outcome.mean()) / (outcome.std() or 1)
        covariances = self.matrix.cross(standard[:, None])[:, 0] / len(outcome)
        return np.round(np.bincount(self.matrix.predictor, covariances**2, len(self.items)), 12)

    def at(self, places: list[int]) -> "Candidates":
        """The candidates at these positions, in this order."""
        new_place = np.full(len(self.items), -1)
        new_place[places] = np.arange(len(places))
        owners = new_place[self.matrix.predictor]
        columns = np.argsort(owners, kind="stable")[np.count_nonzero(owners < 0) :]
        matrix = replace(
            self.matrix.subset(columns),
            sources=[self.matrix.sources[place] for place in places],
            predictor=owners[columns],
            fences=self.matrix.fences[places],
        )
        return Candidates(matrix, [self.items[place] for place in places])


@dataclass(frozen=True, eq=False)
class _CachedCandidates:
    """The candidates that were made of some columns. They are kept with the data, for the next model."""

    #: All that they depend on, beside the data.
    key: tuple[object, ...]
    names: set[str]
    candidates: Candidates
    #: Column -> why its kind keeps it from being a control.
    unusable: dict[str, str]


def candidates_for(
    variables: Variables,
    options: EffectsOptions,
    wanted: RequestedControls,
    treatments: list[str],
    rows: Ints | slice,
    outcome: Floats,
    curved: bool,
    progress: Progress,
) -> tuple[Candidates, dict[str, str]]:
    """Make the wanted columns in all their shapes, and give the reasons for those whose kind allows none."""
    data = variables.data
    in_rows = None if isinstance(rows, slice) else rows.tobytes()
    roles = (wanted.named, wanted.levels, wanted.strata, list(variables.earlier))
    key = (in_rows, curved, options.method == "hdm", options.variables, roles)
    cached: _CachedCandidates | None = data.cache.get("candidates")
    fits = cached and cached.key == key and cached.names >= set(wanted.names)
    if not cached or not fits or len(cached.names) > 2 * len(wanted.names):
        # The treatments are shaped too, since the next model may have them as controls.
        names = in_name_order({*wanted.names, *treatments})
        unusable: dict[str, str] = {}
        variables.prefetch(names)
        usable = _usable_columns(variables, options, wanted, names, unusable, progress)
        cached = _CachedCandidates(
            key, set(names), _make_candidates(variables, usable, rows, len(outcome), curved), unusable
        )
        data.cache["candidates"] = cached
    names_wanted = set(wanted.names)
    reasons = {name: reason for name, reason in cached.unusable.items() if name in names_wanted}
    places = [place for place, item in enumerate(cached.candidates.items) if item.name in names_wanted]
    if options.method != "hdm":  # of columns that say the same a lasso takes the first, so names must not order them
        places.sort(key=(-cached.candidates.closeness_to(outcome)).__getitem__)
    return cached.candidates.at(places), reasons


def values_of(variables: Variables, names: list[str], rows: Ints | slice, places: list[int]) -> Iterator[Floats]:
    """The values of the candidates at these places, with NaN in the gaps. Text is numbered."""
    for column in variables.scan([names[place] for place in places]):
        if column.is_number or column.kind == "date":
            yield _numbers(column, rows)
        else:
            positions = column.positions()[rows]
            yield np.where(positions < 0, np.nan, positions)


def _usable_columns(
    variables: Variables,
    options: EffectsOptions,
    wanted: RequestedControls,
    names: list[str],
    unusable: dict[str, str],
    progress: Progress,
) -> Iterator[Column]:
    """The columns whose kind allows them to be controls. The others are added to `unusable`."""
    for place, column in enumerate(variables.scan(names)):
        progress(place, len(names))
        is_named = column.name in wanted.named
        if column.name == wanted.strata:
            column = replace(column, kind="identifier", kept_levels=column.levels)
        is_meant = is_named or column.name == wanted.strata
        reason = unusable_kind(column.check() if is_named else column, is_meant, as_hdm=options.method == "hdm")
        if reason and is_named:
            raise InputError(
                f"{column.name} {reason}, so it cannot be a control. Take it off the controls, or give its kind with "
                f"{spell('reading.kinds', {column.name: 'categorical'})}.",
                option="effects.controls",
            )
        if reason and column.name not in wanted.levels:
            unusable[column.name] = reason
        else:
            yield column


def _make_candidates(
    variables: Variables, columns: Iterable[Column], rows: Ints | slice, height: int, curved: bool
) -> Candidates:
    """Shape the columns into a matrix. They are visited once, and not kept."""
    items: list[Candidate] = []

    def predictors() -> Iterator[Predictor]:
        for column in columns:
            if column.is_scale or column.kind == "date":
                items.append(Candidate(column.variable, is_date=column.kind == "date"))
                yield _number(variables, column, rows, curved)
            else:
                items.append(Candidate(column.variable, column.levels))
                yield _categories(column, rows, curved)

    return Candidates(build_matrix(predictors(), height), items)


def _number(variables: Variables, column: Column, rows: Ints | slice, curved: bool) -> Predictor:
    kind: Literal["number", "line"] = "number" if curved else "line"
    levels = column.kept_levels if column.is_number else None
    slots = column.cells.slots
    if levels is not None and slots is not None and len(levels) <= MOST_VALUES and np.isfinite(levels).all():
        return Predictor(column.cells.table, kind, levels, slots=slots[rows])
    again = partial(_read_again, variables, column.name, rows)
    return Predictor(_numbers(column, rows), kind, levels if isinstance(rows, slice) else None, again)


def _categories(column: Column, rows: Ints | slice, curved: bool) -> Predictor:
    table = column.cells.table
    levels = column.levels
    is_ordered = curved and column.kind == "categorical" and len(levels) > 2
    kind: Literal["ordered", "categories"] = "ordered" if is_ordered else "categories"
    if not column.is_number:
        positions = positions_in(levels, table)
        table = np.where(positions < 0, np.nan, positions)
        levels = np.arange(len(levels)) * 1.0
    slots = column.cells.slots
    return Predictor(table[rows], kind, levels) if slots is None else Predictor(table, kind, levels, slots=slots[rows])


def with_products(candidates: Candidates, squared: Iterable[str], paired: Iterable[str]) -> Candidates:
    """Add squares and products.

    They are of centred columns, so neither a scale's origin nor a dummy's coding matters.
    """
    matrix = candidates.matrix
    squares = [column for column in candidates.columns_of(squared) if matrix.shape[column] == Shape.LINE]
    crossed = [column for column in candidates.columns_of(paired) if matrix.shape[column] in _IN_PRODUCTS]
    if (len(squares) + len(crossed) ** 2 / 2) * matrix.height > MOST_PRODUCT_CELLS:
        raise InputError(
            f"All pairs of {len(crossed):,} columns pass the limit of {MOST_PRODUCT_CELLS:,} cells. "
            f"Name fewer under {spell('effects.pairs')}.",
            option="effects.pairs",
        )
    pairs = [(column, column) for column in squares]
    pairs += [pair for pair in combinations(crossed, 2) if matrix.predictor[pair[0]] != matrix.predictor[pair[1]]]
    if not pairs:
        return candidates
    used = sorted({*squares, *crossed})
    centred = {column: values - values.mean() for column, values in zip(used, matrix.take(used).T, strict=True)}
    items = []
    for pair in pairs:
        one, other = sorted(pair, key=candidates.name_of)
        name = candidates.name_of(one) + ("²" if one == other else f" × {candidates.name_of(other)}")
        factors = (candidates.variable_of(one), candidates.variable_of(other))
        items.append(Candidate(Variable(name), factors=factors, product=centred[one] * centred[other]))
    return with_computed(candidates, items)


def with_computed(candidates: Candidates, items: list[Candidate]) -> Candidates:
    """Add candidates that were computed from others, each as a straight line."""
    if not items:
        return candidates
    matrix = candidates.matrix
    computed = build_matrix((Predictor(np.asarray(item.product), "line") for item in items), matrix.height)
    return replace(candidates, matrix=matrix.beside(computed), items=[*candidates.items, *items])


def _numbers(column: Column, rows: Ints | slice) -> Floats:
    """A column's values in these rows, with a date as a number of days."""
    values = column.values[rows]
    return values if column.is_number else (values - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")


def _read_again(variables: Variables, name: str, rows: Ints | slice) -> Floats:
    return _numbers(next(variables.scan([name])), rows)
