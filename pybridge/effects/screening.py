"""Columns that must not be controls, found from their names and from how they line up with outcome and treatments."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from pybridge.archive import Column
from pybridge.arrays import Floats, Ints, Mask
from pybridge.effects.lasso import LinearLassos
from pybridge.effects.matrix import Matrix
from pybridge.effects.terms import Factor

LEAKS = "gives the outcome away"
MIRRORS = "determines a treatment, or is a recoding of one"
FILTERED = "was asked only in some categories of a treatment"
ROUTED = "has gaps that, with others, reveal a treatment"
LATE = "was measured at or after the outcome's wave"
DESIGN = "is a weight, stratum or sampling unit"
KINDS = {"identifier": "is an id", "text": "is free text", "date": "is a date"}

_DESIGN_NAME = re.compile(
    r"^(wt|wgt)|(wt|wgt|wght|gewicht|weights?)(\d*$|[_.])|^v?(psu|strat(a|um)?)(\d*$|[_.])|^[ph](hrf|bleib)", re.I
)
_DESIGN_LABEL = re.compile(
    r"\bweight(s|ing)?\b|gewicht(ung|$|\s)|hochrechnungsfaktor|\bstrat(um|a)\b|\bpsu\b|sampling (unit|error|point)",
    re.I,
)
_BODY_WEIGHT = re.compile(r"body|körper|birth|geburt|\bkg\b|pounds|weighs|rating|los(e|s|ing)\b", re.IGNORECASE)
#: The share of a treatment's variance above which a control is the treatment over again.
_SAME_THING = 0.95
_SAME_AS_OUTCOME = 0.8
#: Gaps that together explain this share of a treatment follow from it, as do all gaps with this correlation.
_REVEALED, _RELATED = 0.8, 0.1
#: A cell is empty by design if it holds at most this share of the rows expected there, of which there are enough.
_EMPTY_SHARE, _ENOUGH_EXPECTED = 0.02, 15


def describes_design(column: Column) -> bool:
    name, label = column.name, column.variable.label
    return bool(_DESIGN_NAME.search(name) or _DESIGN_LABEL.search(label)) and not _BODY_WEIGHT.search(f"{name} {label}")


class Screen:
    """Verdicts on whole variables, from sums over their columns in the matrix."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix, self._n = matrix, matrix.height
        places: dict[str, int] = {}
        self._owner = np.array([places.setdefault(item.variable, len(places)) for item in matrix.candidates], dtype=int)
        self._names = np.array(list(places), dtype=object)
        roles = np.array([item.role for item in matrix.candidates], dtype=object)
        self._number, self._flag, self._either = roles == "number", roles == "missing", roles == "either"
        self._count = matrix.counts.astype(float)[:, None]
        self._filled = self._n - self._by_variable(self._count * self._flag[:, None])
        #: Each column's sum of squares about its mean.
        self._spread = np.where(self._number[:, None], self._n, self._count * (1 - self._count / self._n))

    def leaks(self, outcome: Floats, binary: bool) -> set[str]:
        if not binary:  # parts of a total explain much of it without being it
            return self._named(self._explained(outcome[:, None])[0][:, 0] > 0.995)
        leaking = self._explained(outcome[:, None])[0][:, 0] > _SAME_AS_OUTCOME
        groups = np.column_stack([1 - outcome, outcome])
        cells, sizes = self._matrix.cross(groups), groups.sum(axis=0)
        leaking |= self._filled_only_in_some(cells, sizes)
        # Categories found in one outcome only, which together cover most of it.
        covered = np.zeros((len(self._names), 2))
        for counts, used in ((cells, ~self._number), (sizes - cells, self._either)):
            expected = counts.sum(axis=1, keepdims=True) * sizes / self._n
            pure = _is_empty(counts, expected)[:, ::-1] & used[:, None]
            covered += self._by_variable(counts * pure)
        leaking |= (covered >= 0.5 * sizes).any(axis=1)
        splitting = self._owner[: len(self._matrix.numbers)][self._splits(outcome == 1)]
        return self._named(leaking) | set(self._names[splitting])

    def mirrors(self, treatments: Floats) -> set[str]:
        """`treatments` holds the main terms, with a dummy for each reference category too."""
        explained, cross = self._explained(treatments)
        centred = treatments - treatments.mean(axis=0)
        recoded = np.sum(cross @ np.linalg.pinv(centred.T @ centred, 1e-10, hermitian=True) * cross, axis=1)
        recoding = self._by_variable((recoded[:, None] > _SAME_THING * self._spread) * 1.0)[:, 0] > 0
        return self._named((explained > _SAME_THING).any(axis=1) | recoding)

    def filtered(self, factors: Sequence[Factor]) -> set[str]:
        dummies = [factor.values == level for factor in factors for level in range(len(factor.categories))]
        if not dummies or not self._flag.any():
            return set()
        groups = np.column_stack(dummies) * 1.0
        return self._named(self._filled_only_in_some(self._matrix.cross(groups), groups.sum(axis=0)))

    def routed(self, treatments: Floats, ignored: Collection[str]) -> set[str]:
        """Variables whose gaps give a treatment away together, as when modules are dealt out by ballot and form."""
        flags = self._flag & np.array([name not in ignored for name in self._names], dtype=bool)[self._owner]
        if not flags.any():
            return set()
        lassos = LinearLassos(self._matrix, np.empty(0, dtype=int), treatments, np.ones(self._n))
        squares, everyone = np.square(lassos.targets).sum(axis=0), np.arange(treatments.shape[1])
        correlation = max(_RELATED, 5 / np.sqrt(self._n))  # five standard errors, in a small sample
        limits = np.where(flags[:, None], correlation * np.sqrt(self._spread * squares), np.inf)
        lassos.fit(limits, everyone)
        revealed = np.square(lassos.residuals(everyone, refit=True)).sum(axis=0) < (1 - _REVEALED) * squares
        related = np.abs(self._matrix.cross(lassos.targets[:, revealed])) > limits[:, revealed]
        return set(self._names[self._owner[related.any(axis=1)]])

    def _explained(self, targets: Floats) -> tuple[Floats, Floats]:
        """The share of each target's variance that each variable explains where filled; and their cross products."""
        centred = targets - targets.mean(axis=0)
        squares = centred**2
        cross = self._matrix.cross(centred)
        flags = self._flag[:, None]
        lost_squares = self._by_variable(self._matrix.cross(squares) * flags) if flags.any() else 0.0
        filled = np.maximum(self._filled, 1)
        shift = self._by_variable(cross * flags) ** 2 / filled  # of the filled rows' mean
        by_level = ~(self._number | self._either | self._flag)[:, None]
        between = self._by_variable(
            ~flags * cross**2 / np.maximum(np.where(by_level, self._count, self._spread), 1e-300)
        )
        between -= shift * (self._by_variable(by_level * 1.0) > 0)
        total = squares.sum(axis=0) - lost_squares - shift
        # Each category explains one row's worth by chance.
        chance = self._by_variable(by_level * 1.0) / filled
        trusted = (self._filled >= self._n / 2) & (total > 1e-9 * squares.sum(axis=0)) & (chance < 1)
        return np.where(trusted, 1 - (1 - between / np.maximum(total, 1e-300)) / np.maximum(1 - chance, 1e-9), 0), cross

    def _filled_only_in_some(self, cells: Floats, sizes: Floats) -> Mask:
        filled = sizes - self._by_variable(cells * self._flag[:, None])
        return np.asarray(_is_empty(filled, self._filled * sizes / self._n).any(axis=1))

    def _splits(self, events: Mask) -> Mask:
        """Numbers whose ranges in the two outcomes meet in one value at most, which not most of both share."""
        found = np.zeros(len(self._matrix.numbers), dtype=bool)
        first, second = np.flatnonzero(events), np.flatnonzero(~events)
        few = self._matrix.numbers[:, first[:50]], self._matrix.numbers[:, second[:50]]
        possible = (few[0].min(axis=1) >= few[1].max(axis=1)) | (few[1].min(axis=1) >= few[0].max(axis=1))
        for column in np.flatnonzero(possible):
            values = self._matrix.numbers[column]
            low, high = sorted((values[first], values[second]), key=np.mean)
            clear = max(np.mean(high > low.max()), np.mean(low < high.min()))
            found[column] = low.max() <= high.min() and clear >= 0.5
        return found

    def _by_variable(self, values: Floats) -> Floats:
        sums = np.zeros((len(self._names), values.shape[1]))
        np.add.at(sums, self._owner, values)
        return sums

    def _named(self, verdicts: Mask) -> set[str]:
        return set(self._names[verdicts])


def _is_empty(observed: Floats, expected: Floats) -> Mask:
    return np.asarray((expected >= _ENOUGH_EXPECTED) & (observed <= _EMPTY_SHARE * expected))


def distinct_columns(matrix: Matrix, order: Ints) -> Ints:
    """Of the columns in `order`, those that vary and are no copy of an earlier one, up to origin, scale and sign."""
    probes = np.random.default_rng(0).standard_normal((matrix.height, 2))
    probes -= probes.mean(axis=0)
    spread = np.where(matrix.counts > 0, matrix.counts * (1 - matrix.counts / matrix.height), matrix.height)
    marks = np.round(np.abs(matrix.cross(probes)[order]) / np.sqrt(spread[order, None]), 7)
    _, first = np.unique(marks[:, 0] + 1j * marks[:, 1], return_index=True)
    return order[np.sort(first[marks[first].any(axis=1)])]
