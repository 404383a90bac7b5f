"""A table's candidate controls against its outcome and its treatments.

One pass over the matrix finds the few candidates that are close to either. Each of these is then judged on its values,
by the rules in `leaks`, `recodings` and `routing`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pybridge.arrays import Array, Floats, Ints, Mask
from pybridge.features import recodings
from pybridge.features.leaks import NEAR_COPY, adjusted_r2, gives_outcome_away
from pybridge.features.routing import ROUTED, routed_controls
from pybridge.numerics.algebra import side_by_side
from pybridge.numerics.matrix import Matrix
from pybridge.numerics.regression import fit_linear
from pybridge.numerics.selection import Selector
from pybridge.numerics.shapes import Shape
from pybridge.slips import TIMING_SLIPS, is_absent

#: A continuous outcome's parts explain much of it without being it.
_SAME_AS_TOTAL = 0.995
#: Below this sum of squared correlations, a candidate is neither a recoding nor a near copy.
_WORTH_A_LOOK = 0.3
_DUMMIES = (Shape.LEVEL, Shape.EITHER, Shape.GAP, Shape.VALUE)

#: From positions among the matrix's predictors to their values in its rows, as numbers with NaN in the gaps.
ValuesOf = Callable[[list[int]], Iterator[Floats]]


@dataclass(frozen=True, eq=False)
class TreatmentValues:
    """A treatment in the rows of the matrix."""

    #: Numbers, or positions among the categories with the reference at 0.
    values: Array
    #: 0 for a number.
    categories: int

    @property
    def columns(self) -> Array:
        """Row × column: the number, or each category's dummy. Of two categories, one is the other's mirror image."""
        if self.categories <= 2:
            return self.values[:, None]
        return np.asarray((self.values == np.arange(self.categories)[:, None]).T)


@dataclass(frozen=True, eq=False)
class TermVerdicts:
    """What the screen found for one term. Candidates go by their positions."""

    #: Those that are left out, each with the reason.
    barred: dict[int, str]
    #: Those that come close to the term, and stay in.
    near_copies: set[int]


def against_outcome(matrix: Matrix, values_of: ValuesOf, outcome: Floats, binary: bool) -> dict[int, bool]:
    """Find the candidates that give the outcome away, and say for each whether it does so exactly.

    One that is only close may be the outcome's own earlier value.
    """
    sums = matrix.cross(np.column_stack([outcome - outcome.mean(), 1 - outcome, outcome]))
    closeness = _by_predictor(matrix, _correlations(matrix, outcome[:, None], sums[:, :1])[:, 0] ** 2)
    is_suspect = closeness > _WORTH_A_LOOK
    if binary:
        sizes = np.bincount(outcome.astype(np.intp), minlength=2) * 1.0
        # A category that holds half of one outcome and none of the other explains over half the rarer outcome's share.
        is_suspect |= closeness > 0.4 * sizes.min() / len(outcome)
        is_suspect |= _has_one_outcome_beside_a_value(matrix, sums[:, 1:], sizes)
    suspects = np.flatnonzero(is_suspect).tolist()
    judge = _against_binary if binary else _against_number
    verdicts = zip(suspects, (judge(values, outcome) for values in values_of(suspects)), strict=True)
    return {place: is_exact for place, is_exact in verdicts if is_exact is not None}


def weight_follows_outcome(matrix: Matrix, weight: int, values: Floats, outcome: Floats, terms: Floats) -> bool:
    """Whether the sample was drawn by its outcome, so that the weight gives that away together with other columns.

    `weight` is its position among the predictors, and `terms` is row × term.
    """
    logs = np.log(values)
    others = np.flatnonzero((matrix.predictor != weight) & (matrix.variances > 1e-12))
    chosen = Selector(matrix, others).for_targets(logs[:, None], np.ones(len(logs)))[0]
    base = side_by_side(np.ones((len(logs), 1)), terms)
    without = side_by_side(base, matrix.take(chosen))
    with_outcome = side_by_side(without, base * outcome[:, None])
    left = [fit_linear(columns, logs, np.ones(len(logs))).residuals.var() for columns in (without, with_outcome)]
    return bool(left[0] > 1e-9 and left[1] < (1 - NEAR_COPY) * left[0] and len(logs) > 2 * with_outcome.shape[1])


def against_treatments(
    matrix: Matrix, values_of: ValuesOf, treatments: Sequence[TreatmentValues], ignored: Mask
) -> list[list[TermVerdicts]]:
    """For each treatment, the verdicts for each of its terms. `ignored` marks the candidates not to be judged."""
    passed = [treatment.columns for treatment in treatments]
    with_intercept = side_by_side(np.ones((matrix.height, 1)), *passed)
    together = with_intercept[:, 1:]
    owner = np.repeat(np.arange(len(treatments)), [columns.shape[1] for columns in passed])
    sums = matrix.cross(with_intercept)
    totals = sums[:, :1]
    correlations = _correlations(matrix, together, sums[:, 1:] - totals * together.mean(axis=0))
    verdicts = []
    for place, treatment in enumerate(treatments):
        own = owner == place
        by_term = [TermVerdicts({}, set()) for _ in range(max(treatment.categories - 1, 1))]
        if treatment.categories:
            by_category = sums[:, 1:][:, own]
            if treatment.categories == 2:
                by_category = np.hstack([totals - by_category, by_category])
            _bar_filtered(by_term, matrix, by_category, np.bincount(treatment.values), ignored)
        is_close = _is_close(matrix, np.square(correlations[:, own]).sum(axis=1), bool(treatment.categories))
        _bar_recodings(by_term, treatment, np.flatnonzero(is_close & ~ignored), values_of)
        if treatment.categories:
            _bar_routed(by_term, matrix, together[:, own], correlations[:, own], ignored)
        verdicts.append([TermVerdicts(each.barred, each.near_copies - each.barred.keys()) for each in by_term])
    return verdicts


def _is_close(matrix: Matrix, squares: Floats, to_categories: bool) -> Mask:
    """Mark the predictors that are worth judging, from their columns' squared correlations with a treatment.

    The curves of one number all say much the same of another, so they count singly and must say more.
    """
    is_dummy = np.isin(matrix.shape, _DUMMIES) | to_categories
    has_close_curve = _by_predictor(matrix, 1.0 * (squares > 2 * _WORTH_A_LOOK)) > 0
    return np.asarray(has_close_curve | (_by_predictor(matrix, squares * is_dummy) > _WORTH_A_LOOK))


def _against_binary(values: Floats, outcome: Floats) -> bool | None:
    """Say whether a column gives a yes/no outcome away exactly or only nearly, or give None if it does neither."""
    groups = outcome.astype(np.intp)
    overlap = recodings.with_categories(values, groups)
    if overlap.explained[0] <= NEAR_COPY and not gives_outcome_away(values, outcome):
        return None
    filled = np.bincount(groups, np.isfinite(values))[None]
    return bool(overlap.determines[0] or recodings.asked_in_one(filled, np.bincount(groups) * 1.0)[0, 0])


def _against_number(values: Floats, outcome: Floats) -> bool | None:
    is_filled = np.isfinite(values)
    is_copy = is_filled.mean() >= 0.5 and (
        adjusted_r2(outcome[is_filled], recodings.cells_of(values[is_filled])) > _SAME_AS_TOTAL
        or np.corrcoef(values[is_filled], outcome[is_filled])[0, 1] ** 2 > _SAME_AS_TOTAL
    )
    return True if is_copy else None


def _has_one_outcome_beside_a_value(matrix: Matrix, sums: Floats, sizes: Floats) -> Mask:
    """For each predictor, whether the rows outside its gaps, or outside one of its values, all have one outcome."""
    dummies = np.flatnonzero(np.isin(matrix.shape, _DUMMIES))
    outside = sizes - sums[dummies]
    expected = np.outer(outside.sum(axis=1), sizes / sizes.sum())
    has_one = is_absent(outside, expected, TIMING_SLIPS).any(axis=1)
    return np.isin(np.arange(len(matrix.sources)), matrix.predictor[dummies[has_one]])


def _bar_filtered(by_term: list[TermVerdicts], matrix: Matrix, sums: Floats, sizes: Ints, ignored: Mask) -> None:
    """Bar the controls that only one of a term's two categories was asked. `sums` is column × category."""
    flags = np.flatnonzero((matrix.shape == Shape.GAP) & ~ignored[matrix.predictor])
    is_filtered = recodings.asked_in_one(sizes - sums[flags], sizes * 1.0)
    for verdicts, own in zip(by_term, is_filtered.T, strict=True):
        verdicts.barred.update(dict.fromkeys(matrix.predictor[flags[own]].tolist(), recodings.FILTERED))


def _bar_recodings(by_term: list[TermVerdicts], treatment: TreatmentValues, close: Ints, values_of: ValuesOf) -> None:
    """Bar the controls that determine a term, and note those that only come close."""
    undecided = [place for place in close.tolist() if not all(place in each.barred for each in by_term)]
    for place, values in zip(undecided, values_of(undecided), strict=True):
        pair = (values, treatment.values, bool(treatment.categories))
        overlap = recodings.overlap_of(*pair)
        on_average = float(overlap.explained.mean())
        is_nested = on_average > NEAR_COPY and recodings.holds_many_groups(*pair, on_average)
        reason = recodings.NESTED if is_nested and not overlap.determines.all() else recodings.RECODES
        for verdicts, determines, share in zip(by_term, overlap.determines, overlap.explained, strict=True):
            if determines or is_nested:
                verdicts.barred.setdefault(place, reason)
            elif share > NEAR_COPY:
                verdicts.near_copies.add(place)


def _bar_routed(
    by_term: list[TermVerdicts], matrix: Matrix, dummies: Floats, correlations: Floats, ignored: Mask
) -> None:
    """Bar the controls whose gaps determine a category together.

    Gaps that determine the reference concern every term.
    """
    concerned = [by_term] if len(by_term) == 1 else [by_term, *([verdicts] for verdicts in by_term)]
    for terms, dummy, its_correlations in zip(concerned, dummies.T, correlations.T, strict=True):
        judged = ignored.copy()
        judged[[place for place in terms[0].barred if all(place in each.barred for each in terms)]] = True
        for place in routed_controls(matrix, dummy > 0, its_correlations, judged):
            for verdicts in terms:
                verdicts.barred.setdefault(place, ROUTED)


def _correlations(matrix: Matrix, targets: Floats, centred_products: Floats) -> Floats:
    deviations = np.outer(np.sqrt(matrix.variances), targets.std(axis=0))
    return np.asarray(centred_products / matrix.height / np.maximum(deviations, 1e-9))


def _by_predictor(matrix: Matrix, values: Floats) -> Floats:
    return np.bincount(matrix.predictor, values, len(matrix.sources))
