"""How a variable is cut into groups, and how small a group may be shown."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.columns import Column, Variable
from pybridge.disclosure import SMALLEST_GROUP
from pybridge.numerics.groups import crossed
from pybridge.panels.grids import Measure, first_known_values

#: No model, weight or AUROC is fitted to fewer people. This guards against noise, and not against disclosure.
FEWEST_TO_ESTIMATE = 20
RARE = "rare answers"
UNKNOWN = "unknown"
#: A number with up to this many common values has a band for each. Any other is cut into quarters.
_MOST_SINGLE_VALUES = 6
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@dataclass(frozen=True, eq=False)
class Groups:
    """Rows sorted into named groups."""

    labels: list[str]
    #: Each row's position in `labels`; -1 where it belongs to none.
    positions: Ints

    def with_unknown(self) -> "Groups":
        """The same groups, and a last one for the rows that belong to none."""
        if (self.positions >= 0).all():
            return self
        return Groups([*self.labels, UNKNOWN], np.where(self.positions < 0, len(self.labels), self.positions))

    def without_empty(self) -> "Groups":
        filled = np.unique(self.positions[self.positions >= 0])
        positions = np.where(self.positions < 0, -1, np.searchsorted(filled, self.positions))
        return Groups([self.labels[place] for place in filled], positions)


@dataclass(frozen=True, eq=False)
class Bands:
    """The ranges into which a number is cut."""

    #: The upper end of each band but the last. A band includes its upper end.
    cuts: Floats
    labels: list[str]

    def groups(self, values: Floats) -> Groups:
        return Groups(self.labels, np.where(np.isnan(values), -1, np.searchsorted(self.cuts, values)))


def cross_classified(sides: Sequence[Groups]) -> Groups:
    """Make a group of each combination that occurs. A row that is in no group of some side is in none."""
    table = np.column_stack([side.positions for side in sides])
    is_known = (table >= 0).all(axis=1)
    positions = np.full(len(table), -1)
    positions[is_known] = crossed(*table[is_known].T)
    combinations = table[is_known][np.unique(positions[is_known], return_index=True)[1]]
    labels = [", ".join(side.labels[code] for side, code in zip(sides, row, strict=True)) for row in combinations]
    return Groups(labels, positions)


def groups_of_measure(measure: Measure, values: Floats) -> Groups:
    """The groups of `values`, which are cells of the measure's grid.

    The groups follow from the whole measure, so they are the same at every wave and in every analysis.
    """
    if not measure.categories:
        return bands_of_measure(measure).groups(values).without_empty()
    count = len(measure.categories)
    holders = np.array([np.count_nonzero((measure.grid == place).any(axis=1)) for place in range(count)])
    return _pooled(list(measure.categories), np.nan_to_num(values, nan=-1).astype(int), holders < SMALLEST_GROUP)


def groups_of_column(column: Column, people: Ints | None = None) -> Groups:
    """The groups of a table's column. `people` numbers each row's person, if people have several."""
    people = np.arange(len(column)) if people is None else people
    if column.is_scale:
        values = column.values
        known = np.flatnonzero(np.isfinite(values))
        first_rows = known[np.unique(people[known], return_index=True)[1]]
        return bands_of(values[first_rows], value_labels(column.variable)).groups(values).without_empty()
    is_rare = rare_levels(column, column.present, people)
    return _pooled(column.variable.labels_of(column.levels.tolist()), column.positions(), is_rare)


def rare_levels(column: Column, rows: Mask, people: Ints) -> Mask:
    """For each of the column's levels, whether some but too few people hold it in these rows.

    `people` numbers each row's person.
    """
    positions = column.positions()
    count = len(column.levels)
    held = np.unique((people * count + positions)[rows & (positions >= 0)]) % count
    holders = np.bincount(held, minlength=count)
    return np.asarray((holders > 0) & (holders < SMALLEST_GROUP))


def bands_of_measure(measure: Measure, halved: bool = False) -> Bands:
    """Cut a number into bands by each person's first value, so that frequent respondents count no more than others."""
    values = first_known_values(measure.grid).astype(float)
    return bands_of(values[np.isfinite(values)], value_labels(measure.variable), halved)


def bands_of(values: Floats, labels: Mapping[float, str], halved: bool = False) -> Bands:
    """About four bands of equal size, which end at round numbers. `values` has one known value for each person.

    With `halved`, each of those bands is cut once more, for a model that needs finer ones.
    """
    levels, holders = np.unique(values, return_counts=True)
    if len(levels) <= _MOST_SINGLE_VALUES + 4 * halved and (holders >= SMALLEST_GROUP).all():
        return Bands(levels[:-1], [labels.get(level) or _plain(level) for level in levels] or ["any value"])
    is_banded = set(levels.tolist()) <= labels.keys()
    private = np.empty(0) if is_banded else levels[holders < SMALLEST_GROUP]
    cuts = _cuts(values, np.array([0.25, 0.5, 0.75]), 0.125, private, rounded=not is_banded)
    if halved:
        finer = _cuts(values, np.array([0.125, 0.375, 0.625, 0.875]), 0.0625, private, rounded=not is_banded)
        cuts = np.union1d(cuts, finer)
    cuts = cuts[(cuts >= levels[0]) & (cuts < levels[-1])]
    if not len(cuts):
        return Bands(cuts, ["any value"])
    if is_banded:
        members = np.split(levels, np.searchsorted(levels, cuts, side="right"))
        return Bands(cuts, _names_from_labels([[labels[level] for level in band] for band in members]))
    ends = list(map(_plain, cuts))
    between = [f"over {low} to {high}" for low, high in pairwise(ends)]
    return Bands(cuts, [f"up to {ends[0]}", *between, f"over {ends[-1]}"])


def value_labels(variable: Variable | None) -> dict[float, str]:
    """The labels of a number's values, as of income in bands."""
    return {code: variable.label_of(code) for code in variable.value_labels} if variable else {}


def _pooled(labels: list[str], positions: Ints, is_rare: Mask) -> Groups:
    """Pool the categories that few people hold, since their names could point to a person."""
    place = np.append(np.where(is_rare, len(labels), np.arange(len(labels))), -1)
    return Groups([*labels, RARE], place[positions]).without_empty()


def _cuts(values: Floats, shares: Floats, margin: float, private: Floats, rounded: bool) -> Floats:
    """The quantiles at `shares`. Rounding moves each by a part of its distance to those a `margin` away."""
    below, quantiles, above = np.quantile(values, [shares - margin, shares, shares + margin], method="lower")
    if not rounded:
        return np.unique(quantiles)
    widths = (above - below) / 2
    return np.unique([_round_near(cut, width, private) for cut, width in zip(quantiles, widths, strict=True)])


def _round_near(value: float, width: float, private: Floats) -> float:
    """A round number within about half of `width` from `value`, and none of the `private` values."""
    if not width:  # so many hold the value that it fills the band
        return value if value not in private else np.inf
    power = 10 ** np.floor(np.log10(width))
    step = power * (5 if width >= 5 * power else 1)
    nearest = round(value / step)
    candidates = (float(_plain((nearest + offset) * step)) for offset in (0, 0.5, -0.5, 0.1, -0.1, 0.05))
    return next((candidate for candidate in candidates if candidate not in private), np.inf)


def _names_from_labels(bands: list[list[str]]) -> list[str]:
    """Name each band from the labels of its values, so that "45-49" and "50-54" make "45 to 54"."""
    numbers = [_NUMBER.findall(label) for band in bands for label in band]
    are_ranges = all(numbers) and all(len(found) == 2 for found in numbers[1:-1])
    names = []
    for band in bands:
        if len(band) == 1:
            names.append(band[0])
        elif not are_ranges:
            names.append(f"‘{band[0]}’ to ‘{band[-1]}’")
        else:
            low = _NUMBER.findall(band[0])[0]
            high = _NUMBER.findall(band[-1])[-1]
            names.append(
                f"up to {high}" if band is bands[0] else f"{low} or more" if band is bands[-1] else f"{low} to {high}"
            )
    return names


def _plain(value: float) -> str:
    return f"{value:.10g}"
