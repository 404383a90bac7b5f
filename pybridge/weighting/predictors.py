"""What was last known of each person each time that they answered, in one byte a cell."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pybridge.arrays import Floats, Ints, Mask
from pybridge.features.groups import UNKNOWN, bands_of_measure
from pybridge.features.known import joining_wave, known_only_from_answers, last_known
from pybridge.features.usable import MOST_CATEGORIES_USED
from pybridge.guessing.reasons import is_reason
from pybridge.panels import Panel
from pybridge.panels.grids import Measure

#: A number with more distinct values is held as this many quantile bins, so that a code fits a byte.
_MOST_BINS = 240
#: The quantiles at which a number's effect may bend. It is flat beyond the outer ones, so that no outlier counts.
_KNOTS = (0.01, 0.15, 0.38, 0.62, 0.85, 0.99)
#: A category that occurs less often gets no column of its own.
_FEWEST_OCCASIONS = 10
#: A variable is as good as fixed if only this share of its later values differ, or their correlation is this near 1.
_SLIGHT_CHANGE = 0.05


@dataclass(frozen=True, eq=False)
class Occasions:
    """The times at which people are described: each wave that a person answered, and the one at which they joined.

    An occasion is a row, and the rows are in the order of the waves.
    """

    #: (rows,)
    person: Ints
    #: (rows,) The wave's position.
    wave: Ints
    #: (rows,) False for a joining wave that was missed.
    answered: Mask
    #: Person × wave: the row, or -1.
    row: Ints
    #: (people,) The row of joining; -1 for those who never joined.
    joining: Ints

    @classmethod
    def of(cls, panel: Panel) -> "Occasions":
        people = np.arange(len(panel.ids))
        joined = joining_wave(panel)
        present = panel.answered.copy()
        present[people, joined] |= panel.eligible.any(axis=1)
        wave, person = np.nonzero(present.T)
        row = np.full(present.shape, -1, dtype=np.int32, order="F")
        row[person, wave] = np.arange(len(person))
        return cls(person, wave, panel.answered[person, wave], row, row[people, joined])

    @cached_property
    def first_rows(self) -> Ints:
        """The rows of joining, of those who joined."""
        return np.asarray(self.joining[self.joining >= 0])


@dataclass(frozen=True, eq=False)
class Auxiliary:
    """An auxiliary variable as codes, with tables that turn a code into what a model or a report needs.

    The codes are in the order of the values, and the last one stands for "unknown".
    """

    name: str
    label: str
    #: (occasions,) uint8
    codes: Ints
    #: (codes, columns) How it enters a model: dummies, or a linear spline with a flag for gaps.
    shapes: Floats
    #: (codes,) The category, or the band of a number.
    bands: Ints
    band_names: list[str]
    #: (codes,) For a number, each code's value, or the median of its bin.
    values: Floats | None
    #: (people,) For a number that is held in bins, the exact values on joining.
    exact_on_joining: Floats | None
    #: Whether it is unknown for most who missed their first wave. Its gaps there would only restate that miss.
    from_answers: bool
    #: Whether it tells of a person's past in the panel, and is not their last known answer.
    is_history: bool = False
    #: For a crossing of two variables, their names.
    parts: tuple[str, ...] = ()
    #: The bands that lost everybody, each with the band that stands in for it.
    merged: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, name: str, measure: Measure, occasions: Occasions) -> "Auxiliary | None":
        """Code a measure's last known values, or give None if they do not vary."""
        latest = last_known(measure.grid, occasions.person, occasions.wave)
        known = np.isfinite(latest)
        if not known.any() or (known.all() and not np.ptp(latest)):
            return None
        first_rows = occasions.first_rows
        from_answers = known_only_from_answers(known[first_rows], occasions.answered[first_rows])

        if measure.categories:
            count = len(measure.categories)
            codes = np.where(known, latest, count).astype(np.uint8)
            shapes = _dummies(np.bincount(codes, minlength=count + 1))
            names = [*measure.categories, UNKNOWN]
            return cls(name, measure.label, codes, shapes, np.arange(count + 1), names, None, None, from_answers)

        eighths = bands_of_measure(measure, halved=True)
        cuts, names = eighths.cuts, eighths.labels
        ordered = np.sort(latest[known])
        levels = ordered[np.append(True, np.diff(ordered) > 0)]
        is_binned = len(levels) > _MOST_BINS
        upper_ends = np.union1d(_quantiles(ordered, np.linspace(0, 1, _MOST_BINS)), cuts) if is_binned else levels
        codes = np.where(known, np.searchsorted(upper_ends, latest), len(upper_ends)).astype(np.uint8)
        counts = np.bincount(codes, minlength=len(upper_ends) + 1)
        middles = np.minimum(np.cumsum(counts) - (counts + 1) // 2, len(ordered) - 1)
        values = np.append(ordered[middles[:-1]], np.nan)
        shapes = _dummies(counts) if len(levels) <= len(_KNOTS) else _spline(values, ordered, counts)
        bands = np.append(np.searchsorted(cuts, upper_ends), len(names))
        exact = latest[occasions.joining] if is_binned else None
        return cls(name, measure.label, codes, shapes, bands, [*names, UNKNOWN], values, exact, from_answers)

    @cached_property
    def width(self) -> int:
        return int(self.shapes.shape[1])

    @cached_property
    def line(self) -> Floats | None:
        """(codes,) A number that has more values than bands, standardised, with far values pulled in; 0 in a gap."""
        if self.values is None or len(self.values) <= len(self.band_names) or self.merged:
            return None
        counts = np.bincount(self.codes, minlength=len(self.values))[:-1]
        ends = np.searchsorted(np.cumsum(counts), np.array([_KNOTS[0], _KNOTS[-1]]) * counts.sum())
        clipped = np.clip(self.values[:-1], *self.values[ends])
        centred = clipped - np.average(clipped, weights=counts)
        spread = np.sqrt(np.average(centred**2, weights=counts))
        return np.append(centred / spread, 0) if ends[0] < ends[1] else None

    @cached_property
    def is_answer(self) -> Mask:
        """(codes,) False for "unknown", and for a category such as "Refused"."""
        are_labels = self.values is None and not self.parts
        bands = [not (are_labels and is_reason(name)) for name in self.band_names[:-1]]
        return np.append(bands, False)[self.bands].astype(bool)

    @property
    def is_merged_away(self) -> bool:
        """Whether merging the bands that lost everybody has left one band, which nothing can be adjusted for."""
        return bool(self.merged) and len(np.unique(self.bands[self.codes])) == 1

    @property
    def may_be_codes(self) -> bool:
        """Whether it is a number whose values might be mere codes, such as those of regions."""
        if self.values is None or not len(_KNOTS) + 1 < len(self.values) <= MOST_CATEGORIES_USED + 1:
            return False
        return not (self.values[:-1] % 1).any()

    def rests_on(self, names: Collection[str]) -> bool:
        """Say whether it is one of these variables, named in lower case, or a crossing with one."""
        return any(name.casefold() in names for name in (self.name, *self.parts))

    def numbers_at(self, rows: Ints) -> Floats:
        """Give a number's values, or the positions of categories; NaN where unknown."""
        positions = np.append(np.arange(len(self.bands) - 1), np.nan)
        return np.asarray((positions if self.values is None else self.values)[self.codes[rows]])

    def band_at(self, rows: Ints) -> Ints:
        return np.asarray(self.bands[self.codes[rows]])

    def changes(self, occasions: Occasions) -> bool:
        """Say whether later answers say much that those on joining do not. An age that merely rises does not."""
        first_rows = occasions.joining[occasions.person]
        later = (first_rows != np.arange(len(first_rows))) & (self.codes[first_rows] < len(self.bands) - 1)
        first = self.codes[first_rows[later]]
        latest = self.codes[later]
        if np.count_nonzero(first != latest) <= _SLIGHT_CHANGE * len(first):
            return False
        if self.line is None or not np.ptp(self.line[first]) or not np.ptp(self.line[latest]):
            return True
        return bool(np.corrcoef(self.line[first], self.line[latest])[0, 1] < 1 - _SLIGHT_CHANGE)

    def as_on_joining(self, occasions: Occasions) -> "Auxiliary":
        """Give each person their first value at all of their occasions, under the same name."""
        return replace(self, codes=self.codes[occasions.joining[occasions.person]], is_history=True)

    def as_codes(self) -> "Auxiliary":
        """Replace the spline by a dummy for each value."""
        return replace(self, shapes=_dummies(np.bincount(self.codes, minlength=len(self.shapes))))

    def as_bands(self, rows: Ints) -> "Auxiliary":
        """Replace the shapes by a dummy for each category or band that occurs at these occasions."""
        return replace(self, shapes=(self.bands[:, None] == np.flatnonzero(np.bincount(self.band_at(rows)))) * 1.0)


def columns_at(predictors: Sequence[Auxiliary], rows: Ints, leading: Floats | None = None) -> Floats:
    """Set the predictors' shapes side by side, after any `leading` columns, in single precision."""
    start = 0 if leading is None else leading.shape[1]
    x = np.empty((len(rows), start + sum(predictor.width for predictor in predictors)), dtype=np.float32, order="F")
    if leading is not None:
        x[:, :start] = leading
    for predictor in predictors:
        table = predictor.shapes.T.astype(np.float32, order="C")
        table.take(predictor.codes[rows], axis=1, out=x.T[start : start + predictor.width], mode="clip")
        start += predictor.width
    return x


def variances(x: Floats) -> Floats:
    """Give each column's variance, without a copy of x."""
    means = np.ones(len(x), dtype=x.dtype) @ x / len(x)
    return np.asarray(np.maximum(np.vecdot(x.T, x.T) / len(x) - means**2, 0))


def share_between_groups(values: Floats, groups: Ints) -> float:
    """Give the share of the variance of the columns of `values` that lies between the groups; 0 if they have none."""
    centred = values - values.mean(axis=0)
    sizes = np.maximum(np.bincount(groups), 1)
    between = sum(np.sum(np.bincount(groups, column) ** 2 / sizes) for column in centred.T)
    return float(between / np.sum(centred**2)) if np.ptp(values, axis=0).any() else 0.0


def history(panel: Panel, occasions: Occasions) -> Iterator[Auxiliary]:
    """Describe how each person has taken part so far."""
    missed = panel.eligible & ~panel.answered
    waves_so_far = np.cumsum(panel.eligible, axis=1)
    missed_before = np.column_stack([np.zeros(len(missed)), missed[:, :-1]])
    grids = {
        "share of waves missed": np.round(np.cumsum(missed, axis=1) / np.maximum(waves_so_far, 1), 2),
        "missed the wave before": missed_before,
        "share of items unanswered": panel.item_nonresponse,
    }
    for name, grid in grids.items():
        if grid is not None and (predictor := Auxiliary.of(name, Measure(name, grid), occasions)):
            yield replace(predictor, from_answers=True, is_history=True)


def _quantiles(ordered: Floats, shares: Floats) -> Floats:
    return np.asarray(ordered[(shares * (len(ordered) - 1)).astype(int)])


def _dummies(counts: Ints) -> Floats:
    """Make a dummy for every code, so that a ridge treats all alike; of two codes, one for the second."""
    common = np.flatnonzero(counts >= _FEWEST_OCCASIONS)
    if np.count_nonzero(counts) == len(common) == 2:
        common = common[1:]
    return np.eye(len(counts))[:, common]


def _spline(values: Floats, ordered: Floats, counts: Ints) -> Floats:
    """Make the basis of a linear spline, with a function that is 1 at each knot and 0 at the others."""
    knots = np.unique(_quantiles(ordered, np.array(_KNOTS)))
    tents = [np.interp(values, knots, peak) for peak in np.eye(len(knots))]
    flags = [np.isnan(values)] if counts[-1] >= _FEWEST_OCCASIONS else []
    return np.asarray(np.nan_to_num(np.column_stack([*tents, *flags])))
