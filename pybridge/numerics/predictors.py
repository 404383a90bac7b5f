"""From predictors to the parts of a matrix: their cells, the columns over these, and the blocks that store them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from pybridge.arrays import Array, Floats, Ints
from pybridge.numerics.binning import MOST_VALUES, BinnedPredictor, cells_of_levels, cells_of_number
from pybridge.numerics.kernels import CELLS
from pybridge.numerics.shapes import FEWEST_ROWS, NumberShapes, Shape, ShapeColumns, dummies, gap_flags, trends

#: A number with up to this many values may be a code, such as a district's.
_MOST_CODES = 250


@dataclass(frozen=True, eq=False)
class Predictor:
    """One variable that may enter a regression, before it is given its shapes."""

    #: One for each row; NaN in a gap. Categories are numbers too.
    values: Floats
    #: A "number" may bend, a "line" may not, and "categories" become dummies. "ordered" categories have a trend too.
    kind: Literal["number", "line", "categories", "ordered"] = "number"
    #: The distinct values in ascending order, if they are at hand. They may include some that no row has.
    levels: Floats | None = None
    #: Gives `values` again. With it, the matrix does not hold on to them.
    reload: Callable[[], Floats] | None = None
    #: For finite values that are stored compactly: row i holds `values[slots[i]]`.
    slots: Ints | None = None


@dataclass(frozen=True, eq=False)
class PredictorPart:
    """Up to 63 cells of one predictor. A predictor with more categories than that has several parts."""

    predictor: int
    cells: BinnedPredictor
    #: "codes" are a number's values taken as categories.
    role: Literal["number", "line", "categories", "ordered", "many categories", "codes"]
    #: For dummies, each cell's value.
    levels: Floats = field(default_factory=lambda: np.empty(0))


def parts_of(place: int, predictor: Predictor) -> Iterator[PredictorPart]:
    """Sort a predictor's rows into cells. A number that may be a code is sorted a second time, as categories."""
    values = predictor.values
    levels = predictor.levels
    if predictor.slots is not None and levels is not None and len(levels) <= MOST_VALUES:
        yield PredictorPart(place, cells_of_levels(values, levels, predictor.slots), predictor.kind, levels)
        return
    values = values if predictor.slots is None else values[predictor.slots]
    if predictor.kind in ("number", "line"):
        cells = cells_of_number(values, levels)
        yield PredictorPart(place, cells, predictor.kind)
        if predictor.kind == "number" and not cells.exact and _may_be_code(values, levels):
            levels, counts = np.unique(values[np.isfinite(values)], return_counts=True)
            if len(levels) <= _MOST_CODES:
                yield from _split_levels(place, values, levels[counts >= FEWEST_ROWS], "codes")
        return
    if levels is None:
        levels = np.unique(values[np.isfinite(values)])
    if len(levels) <= MOST_VALUES:
        yield PredictorPart(place, cells_of_levels(values, levels), predictor.kind, levels)
    else:
        yield from _split_levels(place, values, levels, "many categories")
        yield PredictorPart(
            place, cells_of_levels(values * 0, np.zeros(1)), "line"
        )  # a constant, for the flag of its gaps


def _may_be_code(values: Floats, levels: Floats | None) -> bool:
    """Whether a number has few enough values to be a code. The first rows alone rule most numbers out."""
    return len(np.unique(values[:400]) if levels is None else levels) <= _MOST_CODES


def _split_levels(
    place: int, values: Floats, levels: Floats, role: Literal["many categories", "codes"]
) -> Iterator[PredictorPart]:
    for start in range(0, len(levels), MOST_VALUES):
        own_levels = levels[start : start + MOST_VALUES]
        own_values = np.where(np.isin(values, own_levels), values, np.nan)
        yield PredictorPart(place, cells_of_levels(own_values, own_levels), role, own_levels)


def columns_of(parts: Sequence[PredictorPart]) -> tuple[list[ShapeColumns], Floats]:
    """Make all the columns, shape by shape, and give each part's two fences. Owners are positions in `parts`."""
    groups: list[ShapeColumns] = []
    fences = np.tile([-np.inf, np.inf], (len(parts), 1))

    def having(*roles: str) -> tuple[Ints, list[BinnedPredictor]]:
        places = [place for place, part in enumerate(parts) if part.role in roles]
        return np.array(places, dtype=int), [parts[place].cells for place in places]

    def add(places: Ints, shapes: Iterable[ShapeColumns]) -> None:
        groups.extend(replace(columns, owner=places[columns.owner]) for columns in shapes)

    places, cells = having("number", "line")
    if cells:
        numbers = NumberShapes(cells, curved=np.array([parts[place].role == "number" for place in places]))
        fences[places] = numbers.fences
        add(places, numbers.columns())
    for role in ("categories", "ordered", "many categories", "codes"):
        places, cells = having(role)
        shapes = dummies(cells, [parts[place].levels for place in places], role in ("many categories", "codes"))
        add(places, (replace(columns, shape=Shape.VALUE) for columns in shapes) if role == "codes" else shapes)
    places, cells = having("ordered")
    if cells:
        add(places, trends(cells))
    places, cells = having("number", "line", "categories", "ordered")
    add(places, [gap_flags(cells)])
    return groups, fences


def pack(cells: list[BinnedPredictor], rows: int) -> tuple[Array, Ints, Ints]:
    """Let parts with few cells share a block, as the digits of one number.

    Returns block × row codes, each part's block, and part × block cell: the part's own cell.
    """
    widths = np.array([each.width for each in cells], dtype=int)
    block = np.zeros(len(cells), dtype=int)
    digit = np.ones(len(cells), dtype=int)
    blocks = 0
    used = CELLS + 1
    for part in np.argsort(widths, kind="stable").tolist():
        if used * widths[part] > CELLS:
            blocks += 1
            used = 1
        block[part] = blocks - 1
        digit[part] = used
        used *= widths[part]
    codes = np.zeros((blocks, rows), dtype=np.uint8)
    for each, place, factor in zip(cells, block.tolist(), digit.tolist(), strict=True):
        codes[place] += each.codes * np.uint8(factor)
    return codes, block, np.arange(CELLS) // digit[:, None] % widths[:, None]
